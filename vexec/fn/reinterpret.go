package fn

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	as := func(name string, to func(from *column.Type) *column.Type, description, argument, answer string) {
		name = "reinterpretAs" + name
		registerFamily(conversionCategory, Function{Name: name, Signature: name + "(value)", Description: description, Example: name + "(" + argument + ")", Answer: answer,
			Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) != 1 || storedType(args[0]) == nil {
					return nil, nil
				}
				return Reinterpret(env, args[0], to(storedType(args[0])))
			}})
	}
	asType := func(t *column.Type, argument, answer string) {
		as(t.String(), func(*column.Type) *column.Type { return t }, "Reads the value's first bytes, least significant first, as "+t.String()+".", argument, answer)
	}
	for _, t := range []*column.Type{
		column.TypeInt8, column.TypeInt16, column.TypeInt32, column.TypeInt64, column.TypeInt128,
		column.TypeUInt8, column.TypeUInt16, column.TypeUInt32, column.TypeUInt64,
	} {
		asType(t, "'A'", "65")
	}
	asType(column.TypeFloat32, "1065353216", "1")
	asType(column.TypeFloat64, "4607182418800017408", "1")
	asType(column.TypeDate16, "'A'", "1970-03-07")
	asType(column.TypeDateTime, "'A'", "1970-01-01 00:01:05+00")
	asType(column.TypeUUID, "'A'", "00000000-0000-0041-0000-000000000000")
	as("String", func(*column.Type) *column.Type { return column.TypeString }, "The value's bytes, least significant first, without the zeros that end them.", "65", "A")
	as("FixedString", func(from *column.Type) *column.Type {
		if from.Kind == column.FixedString {
			return from
		}
		return &column.Type{Kind: column.FixedString, Length: storedSize(from)}
	}, "The value's bytes, least significant first.", "65", "A")
	registerFamily(conversionCategory, Function{Name: "toStringCutToZero", Signature: "toStringCutToZero(string)", Description: "The text before the first zero byte.",
		Example: "toStringCutToZero(toFixedString('ab', 4))", Answer: "ab",
		Bind: fixed(map1(column.TypeString, column.TypeString, func(s string) (string, error) { s, _, _ = strings.Cut(s, "\x00"); return s, nil }))})
}

// Reinterpret returns the call that reads, as another type, the bytes in which ClickHouse holds a value.
// It cuts them to size, or fills them with zeros.
func Reinterpret(env *Env, arg Arg, to *column.Type) (*Call, error) {
	from, to := storedType(arg), to.WithNullable(false)
	hasBytes := from != nil && (from.Class() != column.Strings || from.IsText() || from.Kind == column.Bytea)
	// Other types have bit patterns that are no value.
	takesAnyBytes := to.IsInteger() || to.IsFloat() || to.Kind == column.UUID || to.Narrow && isTemporal(to)
	var call *Call
	switch {
	case hasBytes && takesAnyBytes:
		call = newCall(to, func() Kernel { return reinterpreting(to) }, from)
	case hasBytes && to.Kind == column.String:
		call = writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			all := appendOwnBytes(text, args[0], row)
			if from.Class() == column.Strings && from.Kind != column.FixedString {
				return all, nil
			}
			return all[:len(text)+len(bytes.TrimRight(all[len(text):], "\x00"))], nil
		}, from)
	case hasBytes && to.Kind == column.FixedString && (from.Class() != column.Strings || from.Kind == column.FixedString):
		zeros := make([]byte, to.Length)
		call = writeAs(to, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			return append(appendOwnBytes(text, args[0], row), zeros...)[:len(text)+to.Length], nil
		}, from)
	default:
		return nil, sqlerr.Unsupported("reinterpreting %s as %s", arg.Type, to)
	}
	call.Name, call.Result, call.Meaning = "reinterpret", to.WithNullable(arg.nullable()), env.Meaning()
	return call, nil
}

func appendOwnBytes(data []byte, v *column.Vector, row int) []byte {
	if v.Type.Class() == column.Strings {
		return append(data, v.Str(row)...)
	}
	return appendStored(data, v, row)
}

func reinterpreting(to *column.Type) Kernel {
	var flat column.Vector
	var data []byte
	var words []column.Wide
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		v := args[0].Flatten(&flat)
		words = column.Resize(words, rows)
		for row := range words {
			var word [16]byte
			data = appendOwnBytes(data[:0], v, row)
			copy(word[:storedSize(to)], data)
			words[row] = column.Wide{Lo: binary.LittleEndian.Uint64(word[:]), Hi: int64(binary.LittleEndian.Uint64(word[8:]))}
		}
		switch to.Class() {
		case column.Wides:
			out := dst.MakeWides(to, rows)
			for i, w := range words {
				if out[i] = w; to.Kind == column.UUID {
					out[i] = column.Wide{Hi: int64(w.Lo ^ 1<<63), Lo: uint64(w.Hi)}
				}
			}
		case column.Floats:
			out := dst.MakeFloats(to, rows)
			for i, w := range words {
				if out[i] = math.Float64frombits(w.Lo); to.Kind == column.Float32 {
					out[i] = float64(math.Float32frombits(uint32(w.Lo)))
				}
			}
		default:
			out := dst.MakeInts(to, rows)
			for i, w := range words {
				out[i] = int64(w.Lo)
			}
			if to.IsInteger() {
				wrap(out, to)
			}
		}
		return nil
	}
}
