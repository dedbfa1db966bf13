package shards

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pgch/pgch/cluster"
)

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte(valueFrame(endFrame, totals{Rows: 3})))
	f.Add([]byte(valueFrame(headerFrame, strings.Repeat("long", 1<<19))))
	f.Add([]byte{rowsFrame, 255, 255, 255, 255, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		read, err := readFrame(nil, bytes.NewReader(data))
		if err != nil {
			if err != errProtocol {
				t.Fatal(err)
			}
		} else if !bytes.HasPrefix(data, read.sealed()) {
			t.Fatal("the frame is not what was sent")
		}
	})
}

func TestFirstToOpenPassesOverBrokenAndSilentReplicas(t *testing.T) {
	const broken, silent, sound, unneeded = 1, 2, 3, 4
	var discarded []uint32
	first, errs := firstToOpen(t.Context(), []cluster.Member{{Number: broken}, {Number: silent}, {Number: sound}, {Number: unneeded}},
		func(ctx context.Context, m cluster.Member) (uint32, error) {
			switch m.Number {
			case broken:
				return 0, errors.New("refused")
			case silent, unneeded:
				<-ctx.Done()
			}
			return m.Number, nil
		}, func(number uint32) { discarded = append(discarded, number) })
	if errs != nil || first.value != sound || len(discarded) == 0 {
		t.Fatalf("took %d, discarded %v: %v", first.value, discarded, errs)
	}
	first.stop()
}
