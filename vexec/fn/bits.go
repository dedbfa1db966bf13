package fn

import "github.com/pgch/pgch/column"

func init() {
	registerFamily(bitCategory,
		Function{Name: "&", Aliases: []string{"bitAnd"}, Signature: "integer & integer",
			Description: "The bits set in both.",
			Example:     "12 & 10", Answer: "8", Bind: bitAnd.bind},
		Function{Name: "|", Aliases: []string{"bitOr"}, Signature: "integer | integer",
			Description: "The bits set in either.",
			Example:     "12 | 10", Answer: "14", Bind: bitOr.bind},
		Function{Name: "#", Aliases: []string{"bitXor"}, Signature: "integer # integer",
			Description: "The bits set in just one.",
			Example:     "12 # 10", Answer: "6", Bind: bitXor.bind},
		Function{Name: "<<", Aliases: []string{"bitShiftLeft"}, Signature: "integer << bits",
			Description: "Shifts left, dropping the bits that leave the type.",
			Example:     "3 << 2", Answer: "12", Bind: bitShiftLeft.bind},
		Function{Name: ">>", Aliases: []string{"bitShiftRight"}, Signature: "integer >> bits",
			Description: "Shifts right, keeping the sign.",
			Example:     "-12 >> 2", Answer: "-3", Bind: bitShiftRight.bind},
		Function{Name: "bitNot", Signature: "~integer",
			Description: "Inverts every bit.",
			Example:     "bitNot(5)", Answer: "-6", Bind: bindBitNot})
}

type bitOperator uint8

const (
	bitAnd bitOperator = iota
	bitOr
	bitXor
	bitShiftLeft
	bitShiftRight
)

// asWord takes an Int128, which is what sums of unsigned integers are, as a UInt64.
func asWord(t *column.Type) *column.Type {
	if t.Kind == column.Int128 {
		return column.TypeUInt64
	}
	return t
}

func (op bitOperator) bind(env *Env, args []Arg) (*Call, error) {
	if len(args) != 2 {
		return nil, nil
	}
	x, y, clickHouse := operandTypes(env, args[0], args[1])
	if x, y = asWord(x), asWord(y); !x.IsInteger() || !y.IsInteger() {
		return nil, nil
	}
	t := integerType(max(sizeOf(x), sizeOf(y)), !x.IsUnsigned() || !y.IsUnsigned())
	countMask := ^uint64(0)
	if op >= bitShiftLeft && !clickHouse { // PostgreSQL leaves the count to the processor, which masks it
		t, countMask = x, uint64(8*max(sizeOf(x), 4)-1)
	}
	return newCall(t, func() Kernel {
		var a, b operand
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out := dst.MakeInts(t, rows)
			op.run(out, a.ints(args[0]), b.ints(args[1]), signMask(x), countMask)
			wrap(out, t)
			return nil
		}
	}, x, y), nil
}

func (op bitOperator) run(out, x, y []int64, signed int64, countMask uint64) {
	x, y = x[:len(out)], y[:len(out)]
	switch op {
	case bitAnd:
		for i := range out {
			out[i] = x[i] & y[i]
		}
	case bitOr:
		for i := range out {
			out[i] = x[i] | y[i]
		}
	case bitXor:
		for i := range out {
			out[i] = x[i] ^ y[i]
		}
	case bitShiftLeft:
		for i := range out {
			out[i] = x[i] << (uint64(y[i]) & countMask)
		}
	case bitShiftRight:
		for i := range out {
			sign := x[i] >> 63 & signed
			out[i] = int64(uint64(x[i]^sign)>>(uint64(y[i])&countMask)) ^ sign
		}
	}
}

// wrap keeps as many low bits as an integer type has.
func wrap(rows []int64, t *column.Type) {
	if sizeOf(t) == 8 {
		return
	}
	lo, hi := t.IntRange()
	for i, x := range rows {
		rows[i] = (x-lo)&(hi-lo) + lo
	}
}

func bindBitNot(_ *Env, args []Arg) (*Call, error) {
	t := soleNumber(args)
	if t == nil || !t.IsInteger() {
		return nil, nil
	}
	t = asWord(t)
	return mapSlice(t, t, func(dst, src []int64) error {
		for i, x := range src {
			dst[i] = ^x
		}
		wrap(dst, t)
		return nil
	}), nil
}
