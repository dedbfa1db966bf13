package order

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// A Builder makes a vector of strings that come a few at a time, much as EncodeRepeated
// would of them all. It hashes or copies each while it is in the cache, and refers to
// none afterwards. It is for one goroutine, and for one column: each vector
// shows how to treat the next.
type Builder struct {
	typ  *column.Type
	room int
	// plain says that the strings are copied to flat, and not numbered by set.
	plain, judged bool
	set           *stringSet
	codes         []uint32
	flat          []string
	nulls         []bool
}

// NewBuilder returns a builder for a type of class Strings.
func NewBuilder(t *column.Type) *Builder {
	return &Builder{typ: t, set: newStringSet(), plain: t.Kind == column.State, judged: t.Kind == column.State}
}

// Reset begins a vector of about so many rows, in the memory of the last.
func (b *Builder) Reset(room int) {
	clear(b.flat)
	b.set.reset()
	b.room, b.codes, b.flat, b.nulls = room, b.codes[:0], b.flat[:0], b.nulls[:0]
}

// Add appends the rows of a Flat vector.
func (b *Builder) Add(v *column.Vector) {
	values, before := v.Strings[:v.Len], len(b.codes)+len(b.flat)
	if len(v.Nulls) > 0 {
		b.padNulls(before)
		b.nulls = append(b.nulls, v.Nulls...)
	}
	if !b.plain {
		b.codes = slices.Grow(b.codes, max(v.Len, b.room-before))[:before+v.Len]
		b.set.fill(b.codes[before:], values, max(b.room, 2*before))
		if b.judged || len(b.set.members) < v.Len-v.Len/16 {
			b.judged = true
			return
		}
		b.codes, b.plain, b.judged = b.codes[:0], true, true
	}
	b.flat = append(slices.Grow(b.flat, max(v.Len, b.room-before)), values...)
	detach(b.flat[before:])
}

func (b *Builder) padNulls(rows int) { b.nulls = append(b.nulls, make([]bool, rows-len(b.nulls))...) }

// Vector ends a vector, which is valid until Reset.
func (b *Builder) Vector() *column.Vector {
	v := &column.Vector{Type: b.typ, Len: len(b.flat), Strings: b.flat}
	if len(b.codes) > 0 {
		v = dictVector(b.typ, b.codes, b.set.rank(b.codes))
	}
	if len(b.nulls) > 0 {
		b.padNulls(v.Len)
		v.Nulls = b.nulls
	}
	if b.typ.Kind == column.State {
		return v
	}
	if b.plain = NearlyDistinct(v); b.plain {
		return v
	}
	return Encode(v)
}
