package fn

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// RandomSizes are the greatest lengths of the strings, and of the arrays and maps, that RandomValues makes.
type RandomSizes struct{ String, Array int }

const (
	// MaxRandomSize bounds the bytes and elements in one value, however deep they nest.
	MaxRandomSize = 1 << 20
	// One value of a nullable type in nullOdds is NULL.
	nullOdds = 16
	// The days from 1970 back to 1900, and on to 2300, between which a Date32 lies.
	daysSince1900, daysUntil2300 = 25567, 120530
)

// RandomValues returns a call that makes a value of type t from a seed and a row's number, both
// UInt64. It depends on nothing else, so workers may take the rows in any order.
func RandomValues(t *column.Type, sizes RandomSizes) (*Call, error) {
	if err := sizes.check(t, 1); err != nil {
		return nil, err
	}
	newDraw := func() func(args []*column.Vector, row int) *column.Vector {
		source := new(rand.PCG)
		d := newDrawer(t, sizes, rand.New(source))
		return func(args []*column.Vector, row int) *column.Vector {
			// Neighbouring seeds would start alike, so the number is scattered first.
			source.Seed(uint64(args[0].Ints[row]), uint64(args[1].Ints[row]))
			source.Seed(source.Uint64(), source.Uint64())
			return d.draw()
		}
	}
	var call *Call
	if t.Class() == column.Strings {
		call = writeValues(t, func() rowWriter {
			draw := newDraw()
			return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
				if v := draw(args, row); !v.IsNull(0) {
					return append(dst, v.Strings[0]...), nil
				}
				return nil, nil
			}
		}, column.TypeUInt64, column.TypeUInt64)
	} else {
		call = pushValues(t, func() rowPusher {
			draw := newDraw()
			return func(dst *column.Vector, args []*column.Vector, row int) error {
				dst.Append(draw(args, row))
				return nil
			}
		}, column.TypeUInt64, column.TypeUInt64)
	}
	call.Name = "generateRandom"
	return call, nil
}

// check refuses a type, of which one value may hold so many copies, that a drawer cannot make.
func (s RandomSizes) check(t *column.Type, copies int) error {
	switch t.Kind {
	case column.String:
		copies *= s.String
	case column.FixedString:
		copies *= t.Length
	case column.Array, column.Map:
		copies *= s.Array
	case column.Record, column.Bool, column.Enum, column.Decimal, column.Date, column.Instant, column.Timestamp, column.UUID, column.IPv4, column.IPv6:
	default:
		if !t.IsInteger() && !t.IsFloat() {
			return sqlerr.Unsupported("a random value of type %s", t)
		}
	}
	if copies > MaxRandomSize {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a random value could have more than %d bytes or elements", MaxRandomSize)
	}
	if t.IsContainer() {
		for _, member := range t.Members() {
			if err := s.check(member, copies); err != nil {
				return err
			}
		}
	}
	return nil
}

// drawer makes random values of one type.
type drawer struct {
	*rand.Rand
	of      *column.Type
	sizes   RandomSizes
	members []*drawer
	value   column.Vector
	bytes   []byte
}

func newDrawer(t *column.Type, sizes RandomSizes, source *rand.Rand) *drawer {
	d := &drawer{Rand: source, of: t, sizes: sizes}
	if t.IsContainer() {
		for _, member := range t.Members() {
			d.members = append(d.members, newDrawer(member, sizes, source))
		}
	}
	return d
}

// draw returns one row, which lasts until the next call.
func (d *drawer) draw() *column.Vector {
	switch d.value.MakeZeros(d.of, 1); {
	case d.of.Nullable && d.IntN(nullOdds) == 0:
		d.value.MakeNulls()[0] = true
	case d.of.Class() == column.Ints:
		d.value.Ints[0] = d.word()
	case d.of.Class() == column.Floats:
		d.value.Floats[0] = d.float()
	case d.of.Class() == column.Wides:
		d.value.Wides[0] = d.wide()
	default:
		d.bytes = d.appendBytes(d.bytes[:0])
		d.value.Strings[0] = viewOf(d.bytes)
	}
	return &d.value
}

func (d *drawer) word() int64 {
	switch t := d.of; {
	case t.Kind == column.Int64 || t.Kind == column.UInt64:
		return int64(d.Uint64())
	case t.Kind == column.Enum:
		return t.Labels[d.IntN(len(t.Labels))].Value
	case t.Kind == column.Date && !t.Narrow:
		return d.Int64N(daysSince1900+daysUntil2300) - daysSince1900
	case t.Kind == column.Instant || t.Kind == column.Timestamp:
		return d.Int64N(column.Pow10[t.Scale] << 32)
	}
	least, most := d.of.IntRange()
	return least + d.Int64N(most-least+1)
}

// float gives any finite value.
func (d *drawer) float() float64 {
	for {
		x := math.Float64frombits(d.Uint64())
		if d.of.Kind == column.Float32 {
			x = float64(math.Float32frombits(d.Uint32()))
		}
		if isFinite(x) {
			return x
		}
	}
}

func (d *drawer) wide() column.Wide {
	x := column.Wide{Lo: d.Uint64(), Hi: int64(d.Uint64())}
	if d.of.Kind == column.Decimal {
		_, x = x.QuoRem(column.WidePow10(d.of.Precision))
	}
	return x
}

func (d *drawer) appendBytes(dst []byte) []byte {
	switch d.of.Kind {
	case column.String:
		for range d.IntN(d.sizes.String + 1) {
			dst = append(dst, byte(' '+d.IntN('~'-' '+1)))
		}
		return dst
	case column.FixedString:
		for len(dst) < d.of.Length {
			dst = binary.LittleEndian.AppendUint64(dst, d.Uint64())
		}
		return dst[:d.of.Length]
	}
	count := 1
	if d.of.Kind != column.Record {
		count = d.IntN(d.sizes.Array + 1)
	}
	for range count {
		for _, member := range d.members {
			dst = column.AppendCell(dst, member.draw(), 0)
		}
	}
	if d.of.Kind == column.Array {
		return column.EndList(dst, count)
	}
	return dst
}
