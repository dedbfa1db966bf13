package column_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestIntegersPrintAsInPackageFmt(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		v := column.NewVector([]*column.Type{column.TypeInt64, column.TypeUInt64}[r.IntN(2)], 0)
		for range 1 + r.IntN(30) {
			round := column.Pow10[r.IntN(19)] * (1 - 2*r.Int64N(2))
			v.PushInt([]int64{int64(r.Uint64()) >> r.IntN(64), round, round - 1, -1 << 63}[r.IntN(31)/10])
		}
		texts, encode := make([]string, v.Len), column.TextEncoder(v.Type, column.TextOptions{})
		column.FormatInts(texts, v)
		for row, x := range v.Ints {
			want := fmt.Sprint(x)
			if v.Type.Kind == column.UInt64 {
				want = fmt.Sprint(uint64(x))
			}
			if alone := string(encode([]byte("="), v, row)); texts[row] != want || alone != "="+want {
				t.Fatalf("%s: got %s and %s", want, texts[row], alone)
			}
		}
	}
}

func TestIPv4PrintsAsInPackageNetip(t *testing.T) {
	for octet := range int64(256) {
		address := octet<<24 | octet*7%256<<16 | (255-octet)<<8 | octet*31%256
		if got, want := string(column.AppendIPv4([]byte("="), address)), "="+column.AddrOfIPv4(address).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
