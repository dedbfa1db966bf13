package fn

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/go-faster/city"

	"github.com/pgch/pgch/column"
)

// Users store these hashes and sample by them, so they match ClickHouse's bit for bit.

func init() {
	Register(Function{Name: "cityHash64", Signature: "cityHash64(value, ...)",
		Description: "ClickHouse's 64-bit hash of any values. It depends on their types.",
		Example:     "cityHash64('')", Answer: "11160318154034397263", Bind: bindCityHash})
	Register(Function{Name: "intHash64", Signature: "intHash64(integer)", Description: "ClickHouse's 64-bit hash of an integer.",
		Example: "intHash64(0)", Answer: "4761183170873013810", Bind: bindIntHash})
	Register(Function{Name: "md5", Signature: "md5(string)",
		Description: "The MD5 digest in hexadecimal or, in the clickhouse dialect, as 16 bytes.",
		Example:     "md5('')", Answer: "d41d8cd98f00b204e9800998ecf8427e", Bind: bindMD5})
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

// storedType returns the type that ClickHouse would give an argument, or nil if it has none.
func storedType(arg Arg) *column.Type {
	switch t := arg.Type.WithNullable(false); {
	case arg.Literal && t.Kind == column.Numeric:
		return column.TypeFloat64
	case arg.Literal:
		return clickHouseOperand(arg)
	case t.Kind == column.Unknown:
		return column.TypeString
	case t.Kind == column.Numeric, t.Kind == column.Interval, t.Kind == column.State:
		return nil
	default:
		return t
	}
}

// storedSize returns how many bytes ClickHouse takes for a value that is not a string.
func storedSize(t *column.Type) int {
	switch k := t.Kind; {
	case t.Class() == column.Wides:
		return 16
	case k == column.Bool, k == column.Int8, k == column.UInt8, k == column.Enum && t.Narrow:
		return 1
	case k == column.Int16, k == column.UInt16, k == column.Enum, k == column.Date && t.Narrow:
		return 2
	case k == column.Int32, k == column.UInt32, k == column.Float32, k == column.Date, t.Narrow, k == column.Decimal && t.Precision <= 9:
		return 4
	}
	return 8
}

// isStoredAsInteger reports whether ClickHouse holds a type as a plain number of up to 64 bits.
func isStoredAsInteger(t *column.Type) bool {
	return t.Class() <= column.Floats && t.Kind != column.Decimal && (!hasClock(t) || t.Narrow)
}

func floatBits(t *column.Type, x float64) uint64 {
	if t.Kind == column.Float32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// appendStored appends the bytes in which ClickHouse holds a row that is not a string.
func appendStored(data []byte, v *column.Vector, row int) []byte {
	var first, second uint64
	switch t := v.Type; {
	case t.Kind == column.UUID:
		first, second = uint64(v.Wide(row).Hi)^1<<63, v.Wide(row).Lo
	case t.Class() == column.Wides:
		first, second = v.Wide(row).Lo, uint64(v.Wide(row).Hi)
	case t.Class() == column.Floats:
		first = floatBits(t, v.Float(row))
	default:
		first = uint64(v.Int(row))
	}
	end := len(data) + storedSize(v.Type)
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(data, first), second)[:end]
}

// readOnly views a string as bytes, for a hash function that neither changes nor keeps them.
func readOnly(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// intHash is MurmurHash3's finalizer, after ClickHouse's seed.
func intHash(x uint64) int64 {
	x ^= 0x4cf2d2baae6da887
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return int64(x ^ x>>33)
}

// foldHashes is CityHash's reduction of 128 bits to 64.
func foldHashes(low, high uint64) int64 {
	const multiplier = 0x9ddfea08eb382d69
	a := (low ^ high) * multiplier
	b := (high ^ a ^ a>>47) * multiplier
	return int64((b ^ b>>47) * multiplier)
}

func bindIntHash(_ *Env, args []Arg) (*Call, error) {
	t := soleType(args)
	if t == nil || t.IsFloat() || !isStoredAsInteger(t) {
		return nil, nil
	}
	return mapSlice(t, column.TypeUInt64, func(dst, src []int64) error {
		for i, x := range src {
			dst[i] = intHash(uint64(x))
		}
		return nil
	}), nil
}

func bindCityHash(_ *Env, args []Arg) (*Call, error) {
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		if types[i] = storedType(arg); types[i] == nil {
			return nil, nil
		}
	}
	if len(args) == 0 {
		return nil, nil
	}
	return newCall(column.TypeUInt64, func() Kernel {
		var in flatArgs
		var next []int64
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			args = in.of(args)
			out := dst.MakeInts(column.TypeUInt64, rows)
			cityHashes(out, args[0])
			for _, arg := range args[1:] {
				next = column.Resize(next, rows)
				cityHashes(next, arg)
				for i := range out {
					out[i] = foldHashes(uint64(out[i]), uint64(next[i]))
				}
			}
			return nil
		}
	}, types...), nil
}

// cityHashes hashes the rows of a Flat vector.
func cityHashes(out []int64, v *column.Vector) {
	switch t := v.Type; {
	case t.Class() == column.Strings:
		for i := range out {
			out[i] = int64(city.CH64(readOnly(v.Strings[i])))
		}
	case !isStoredAsInteger(t):
		var buf [16]byte
		for i := range out {
			out[i] = int64(city.CH64(appendStored(buf[:0], v, i)))
		}
	case t.IsFloat():
		for i := range out {
			out[i] = intHash(floatBits(t, v.Floats[i]))
		}
	default:
		mask := uint64(math.MaxUint64) >> (64 - 8*storedSize(t))
		for i, x := range v.Ints[:len(out)] {
			out[i] = intHash(uint64(x) & mask)
		}
	}
}

func bindMD5(env *Env, args []Arg) (*Call, error) {
	t := column.TypeString
	if len(args) == 1 && holdsBytes(args[0].Type) {
		t = args[0].Type
	}
	clickHouse := env.ClickHouse
	result := column.TypeString
	if clickHouse {
		result = &column.Type{Kind: column.FixedString, Length: md5.Size}
	}
	return fixed(buildText(result, func() rowWriter {
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			digest := md5.Sum(readOnly(args[0].Strings[row]))
			if clickHouse {
				return append(text, digest[:]...), nil
			}
			return hex.AppendEncode(text, digest[:]), nil
		}
	}, t))(env, args)
}
