package column

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRowWriterKeepsOrderUpToTheFirstFault(t *testing.T) {
	random, errBad := rand.New(rand.NewPCG(1, 1)), errors.New("bad row")
	var got strings.Builder
	w := RowWriter{
		NewEncoder: func() RowEncoder {
			return func(dst []byte, vectors []*Vector, row int) ([]byte, error) {
				if s := vectors[0].Strings[row]; s != "bad" {
					return append(dst, s...), nil
				}
				return dst, errBad
			}
		},
		Emit: func(text []byte, ends []int) error {
			start := 0
			for _, end := range ends {
				got.Write(text[start:end])
				got.WriteByte('\n')
				start = end
			}
			return nil
		},
	}
	dict := &StringList{Entries: []string{"", "a", "bc", strings.Repeat("long", 100), "bad"}}
	for range 200 {
		var v Vector
		codes, kinds := v.MakeDict(TypeString, random.IntN(BlockRows), dict), 3+random.IntN(2)
		var want strings.Builder
		var wantErr error
		for row := range codes {
			if codes[row] = uint32(random.IntN(kinds)); random.IntN(BlockRows) == 0 {
				codes[row], wantErr = 4, errBad
			}
			if wantErr == nil {
				want.WriteString(v.Str(row) + "\n")
			}
		}
		b := &Batch{Len: v.Len}
		for range 1 + random.IntN(20) {
			b.Cols = append(b.Cols, &v)
		}
		got.Reset()
		if err := w.Write(b); !errors.Is(err, wantErr) || got.String() != want.String() {
			t.Fatalf("%d rows of %d columns: got %d bytes and %v, want %d and %v", b.Len, len(b.Cols), got.Len(), err, want.Len(), wantErr)
		}
	}
}
