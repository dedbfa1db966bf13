package native

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// decoder turns rows of a part into a vector of the type that is wanted. It is for one goroutine.
type decoder struct {
	*part
	pieces *pieces
	// Values are made as the type own, and converted if that is not want.
	own, want *column.Type
	parse     column.Decoder // converts text
	members   []*decoder
	// hidden tells which rows lie in a NULL tuple, and hold nothing that means anything.
	hidden []bool

	row, at int // the next string
	keys    *column.Vector
	entries column.Dictionary

	raw, flat column.Vector
	fields    []*column.Vector
	ints      []int64
	codes     []uint32
	builder   column.Builder
}

func (p *pieces) newDecoder(from *part, want *column.Type) *decoder {
	d := &decoder{part: from, pieces: p, own: from.t, want: want}
	switch t := from.t; {
	case t.IsContainer():
		// Members are converted one by one, so that the cases below hold at any depth.
		if t.Kind == want.Kind && len(t.Fields) == len(want.Fields) && want.Flavor == 0 {
			d.own = want
		}
		for i, member := range d.own.Members() {
			d.members, d.fields = append(d.members, p.newDecoder(from.parts[placeOf(t, d.own, i)], member)), append(d.fields, new(column.Vector))
		}
	case t.Same(want), t.Kind == column.Unknown,
		t.Class() == column.Strings && (want.Kind == column.Bytea || want.Kind == column.State),
		t.Kind == column.Instant && want.Kind == column.Instant && t.Narrow == want.Narrow && t.Scale == want.Scale,
		t.Kind == column.Instant && want.Kind == column.Timestamp && t.Zone == "UTC" && t.Scale == want.Scale:
		d.own = want
	case t.Kind == column.String:
		d.parse = column.TextDecoder(want, p.request.Text)
	}
	return d
}

// placeOf returns which of a container's members stands for member i of want:
// that of the same name if both have all the same names, and else the same place.
func placeOf(t, want *column.Type, i int) int {
	if t.Kind != column.Record || slices.ContainsFunc(want.Fields, func(f column.Field) bool { return formats.FieldNamed(t.Fields, f.Name) < 0 }) {
		return i
	}
	return formats.FieldNamed(t.Fields, want.Fields[i].Name)
}

// decode makes dst the rows from lo to hi. It is fastest in ascending order.
func (d *decoder) decode(dst *column.Vector, lo, hi int) error {
	if d.own == d.want && (!d.nullable || d.want.Nullable) && d.hidden == nil {
		return d.values(dst, lo, hi)
	}
	if err := d.values(&d.raw, lo, hi); err != nil {
		return err
	}
	if err := d.convert(dst); err != nil || d.want.Nullable {
		return err
	}
	for row, null := range dst.Nulls {
		if null && (d.hidden == nil || !d.hidden[row]) {
			if err := d.pieces.request.CheckNull(); err != nil {
				return err
			}
			break
		}
	}
	formats.DefaultNulls(dst)
	return nil
}

// convert makes dst a Flat copy of d.raw in the type that is wanted.
func (d *decoder) convert(dst *column.Vector) (err error) {
	v := &d.raw
	dst.MakeZeros(d.want, 0)
	switch {
	case d.parse != nil:
		texts := v.Flatten(&d.flat).Strings[:v.Len]
		for row, text := range texts {
			if err := column.CheckText(text); err != nil && !v.IsNull(row) {
				return err
			}
		}
		_, err = column.DecodeNullable(d.parse, dst, texts, v.Nulls)
		return err
	case d.own != d.want:
		if v, err = d.pieces.request.Cast(v, d.want.WithNullable(true)); err != nil {
			return err
		}
	}
	dst.Append(v)
	return nil
}

// values makes dst the rows as the type d.own.
func (d *decoder) values(dst *column.Vector, lo, hi int) error {
	if lo == hi {
		dst.MakeZeros(d.own, 0)
		return nil
	}
	switch d.form {
	case fixed:
		if d.t.Kind == column.Unknown {
			dst.MakeZeros(d.own, hi-lo)
		} else {
			d.fixedValues(dst, d.data[lo*d.width:hi*d.width])
		}
	case text:
		d.strings(dst.MakeStrings(d.own, hi-lo), lo)
	case dictionary:
		return d.lookUp(dst, lo, hi)
	default:
		if err := d.containers(dst, lo, hi); err != nil {
			return err
		}
	}
	d.mask(dst, lo, hi)
	if d.form == fixed {
		return checkValues(dst)
	}
	return nil
}

func (d *decoder) mask(dst *column.Vector, lo, hi int) {
	if d.nulls != nil {
		nulls := dst.MakeNulls()
		for i, flag := range d.nulls[lo:hi] {
			nulls[i] = flag != 0
		}
	}
	dst.AddNulls(d.hidden)
}

func (d *decoder) strings(dst []string, lo int) {
	if lo < d.row {
		d.row, d.at = 0, 0
	}
	all, at := unsafe.String(unsafe.SliceData(d.data), len(d.data)), d.at
	for i := d.row - lo; i < len(dst); i++ {
		size, n := uint64(all[at]), 1
		if size >= 0x80 {
			size, n = binary.Uvarint(d.data[at:])
		}
		start := at + n
		if at = start + int(size); i >= 0 {
			dst[i] = all[start:at]
		}
	}
	d.row, d.at = lo+len(dst), at
}

func (d *decoder) containers(dst *column.Vector, lo, hi int) error {
	first, last := lo, hi
	if d.form == list {
		if first, last = d.end(lo), d.end(hi); last-first > column.MaxElements {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of rows has more than %d elements", column.MaxElements)
		}
	} else if d.nulls != nil || d.hidden != nil {
		d.flat.MakeZeros(column.TypeBool, hi-lo)
		d.mask(&d.flat, lo, hi)
		for _, member := range d.members {
			member.hidden = d.flat.Nulls
		}
	}
	for i, member := range d.members {
		if err := member.decode(d.fields[i], first, last); err != nil {
			return err
		}
	}
	if d.form == tuple {
		column.ImplodeRecords(dst, d.own, d.fields, hi-lo)
		return nil
	}
	b := &d.builder
	for row := lo; row < hi; row++ {
		start, end := d.end(row)-first, d.end(row+1)-first
		if d.own.Kind == column.Array {
			b.Bytes = column.EndList(column.AppendCells(b.Bytes, d.fields[0], start, end), end-start)
		} else {
			for entry := start; entry < end; entry++ {
				b.Bytes = column.AppendCell(column.AppendCell(b.Bytes, d.fields[0], entry), d.fields[1], entry)
			}
		}
		b.End()
	}
	b.Finish(dst, d.own)
	return nil
}

// lookUp reads a LowCardinality column. Strings stay a dictionary.
func (d *decoder) lookUp(dst *column.Vector, lo, hi int) error {
	keys := d.parts[0]
	if d.keys == nil {
		d.keys = new(column.Vector)
		// Keys are checked as rows use them, since those for NULL and the default may be no value.
		if all := (decoder{part: keys, own: d.own}); keys.form == fixed && d.t.Kind != column.Unknown {
			all.fixedValues(d.keys, keys.data)
		} else if err := all.values(d.keys, 0, keys.rows); err != nil {
			return err
		}
		d.entries = &column.StringList{Entries: d.keys.Strings}
	}
	width := len(d.data) / d.rows
	d.ints, d.codes = column.Resize(d.ints, hi-lo), column.Resize(d.codes, hi-lo)
	widen(d.ints, d.data[lo*width:], width, false)
	for i, key := range d.ints {
		if uint64(key) >= uint64(keys.rows) {
			return damaged("a row has key %d of a dictionary of %d", uint64(key), keys.rows)
		}
		d.codes[i] = uint32(key)
	}
	if d.own.Class() == column.Strings {
		copy(dst.MakeDict(d.own, hi-lo, d.entries), d.codes)
	} else {
		dst.Gather(d.keys, d.codes)
	}
	if d.nullable {
		nulls := dst.MakeNulls()
		for i, code := range d.codes {
			nulls[i] = code == 0
		}
	}
	dst.AddNulls(d.hidden)
	return checkValues(dst)
}
