package order

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"unsafe"

	"github.com/pgch/pgch/column"
)

func TestBuilderKeepsValuesAndNotTheirMemory(t *testing.T) {
	random, typ := rand.New(rand.NewPCG(1, 1)), column.TypeString.WithNullable(true)
	for _, spans := range [][]int{{5, 1 << 40, 1 << 40, 300, 300}, {1 << 40, 5000, 1}} {
		b := NewBuilder(typ)
		for round, span := range spans {
			b.Reset(random.IntN(20_000))
			want := column.NewVector(typ, 0)
			for want.Len < 2*column.BlockRows {
				n := 500 + random.IntN(500)
				kept, lent, text := new(column.Vector), new(column.Vector), make([]byte, 0, 20*n)
				kept.MakeStrings(typ, n)
				for row := range lent.MakeStrings(typ, n) {
					start := len(text)
					text = strconv.AppendInt(text, int64(random.IntN(span)), 10)
					kept.Strings[row], lent.Strings[row] = string(text[start:]), unsafe.String(&text[start], len(text)-start)
				}
				if random.IntN(4) == 0 {
					kept.MakeNulls()[random.IntN(n)] = true
					lent.Nulls = kept.Nulls
				}
				want.Append(kept)
				b.Add(lent)
				clear(text)
			}
			got := b.Vector()
			if repeats := span < want.Len; got.Len != want.Len || repeats && (got.Shape != column.Dict || !got.Dict.Sorted()) ||
				!repeats && round != 1 && got.Shape != column.Flat {
				t.Fatalf("round %d of %v has %d rows of shape %v", round, spans, got.Len, got.Shape)
			}
			for row := range want.Len {
				if got.IsNull(row) != want.IsNull(row) || got.Str(row) != want.Str(row) {
					t.Fatalf("round %d of %v, row %d: got %q, want %q", round, spans, row, got.Str(row), want.Str(row))
				}
			}
		}
	}
}
