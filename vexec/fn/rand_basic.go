package fn

import (
	"math/rand/v2"

	"github.com/pgch/pgch/column"
)

func init() {
	Register(Function{Name: "random", Aliases: []string{"randCanonical"}, Signature: "random()",
		Description: "A random double precision from 0 up to 1.", Example: "random() < 1", Answer: "t",
		Bind: fixed(volatile(column.TypeFloat64, rand.Float64))})
	Register(Function{Name: "rand", Aliases: []string{"rand32"}, Signature: "rand([anything])",
		Description: "A random UInt32.", Example: "rand() >= 0", Answer: "t", Bind: bindRand(column.TypeUInt32, 32)})
	Register(Function{Name: "rand64", Signature: "rand64([anything])",
		Description: "A random UInt64.", Example: "rand64() >= 0", Answer: "t", Bind: bindRand(column.TypeUInt64, 64)})
}

// bindRand allows the argument with which ClickHouse keeps two calls apart.
func bindRand(t *column.Type, bits int) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) > 1 {
			return nil, nil
		}
		call := volatile(t, func() int64 { return int64(rand.Uint64() >> (64 - bits)) }).ignoring(args...)
		call.HandlesNulls = true
		return call, nil
	}
}
