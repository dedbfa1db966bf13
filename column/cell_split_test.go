package column_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestSplitCellsAreThoseOfTheFields(t *testing.T) {
	const alphabet = "aaaaaaaa,-\x00\x01\x02\x80\xff"
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		s := make([]byte, r.IntN(40))
		for i := range s {
			s[i] = alphabet[r.IntN(len(alphabet))]
		}
		separator := alphabet[r.IntN(len(alphabet)):][:1]
		want, fields := []byte("kept"), strings.Split(string(s), separator)
		for _, field := range fields {
			want = column.AppendStringCell(want, field)
		}
		if got, count := column.AppendSplitCells([]byte("kept"), string(s), separator[0]); count != len(fields) || !bytes.Equal(got, want) {
			t.Fatalf("%q by %q: got %d cells %q, want %q", s, separator, count, got, want)
		}
	}
}
