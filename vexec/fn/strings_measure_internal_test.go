//go:build long

package fn

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLengthsOfAdjoiningRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 7))
	rows := make([]string, 2000)
	for i := range rows {
		rows[i] = strings.Repeat("a", r.IntN(3)*r.IntN(40)) + strings.Repeat("é", r.IntN(9)/8) + strings.Repeat("b", r.IntN(3))
	}
	all := strings.Join(rows, "")
	for i, row := range rows {
		if r.IntN(50) > 0 {
			rows[i] = all[:len(row)]
		}
		all = all[len(row):]
	}
	lengths := make([]int64, len(rows))
	inCharacters.lengths(lengths, rows)
	for i, row := range rows {
		if lengths[i] != int64(utf8.RuneCountInString(row)) {
			t.Fatalf("the length of %q is %d", row, lengths[i])
		}
	}
}
