package fn

import (
	"math/rand/v2"

	"github.com/pgch/pgch/column"
)

func init() {
	registerFamily(randomCategory,
		Function{Name: "random", Aliases: []string{"randCanonical"}, Signature: "random()", Description: "A random double precision from 0 up to 1.",
			Example: "random() < 1", Answer: "t", Bind: randomly(func() *Call { return volatile(column.TypeFloat64, rand.Float64) })},
		Function{Name: "rand", Aliases: []string{"rand32"}, Signature: "rand([anything])", Description: "A random UInt32.",
			Example: "rand() >= 0", Answer: "t", Bind: randomly(func() *Call { return randomWords(column.TypeUInt32) })},
		Function{Name: "rand64", Signature: "rand64([anything])", Description: "A random UInt64.",
			Example: "rand64() >= 0", Answer: "t", Bind: randomly(func() *Call { return randomWords(column.TypeUInt64) })})
}

func randomWords(t *column.Type) *Call {
	return newCall(t, func() Kernel {
		source, mask := rand.NewPCG(rand.Uint64(), rand.Uint64()), wordMask(t)
		return func(dst *column.Vector, _ []*column.Vector, rows int) error {
			out := dst.MakeInts(t, rows)
			for i := range out {
				out[i] = int64(source.Uint64() & mask)
			}
			return nil
		}
	}).drawnAnew()
}
