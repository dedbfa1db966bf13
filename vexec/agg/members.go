package agg

import (
	"iter"
	"slices"

	"github.com/pgch/pgch/column"
)

// States makes dst the stored states of groups lo to hi.
func States(dst *column.Vector, a Accumulator, lo, hi int) {
	exportStates(dst.MakeStrings(column.TypeBytea, hi-lo), a, lo)
}

// OverMembers returns nil unless the call keeps a set of distinct rows for each group, and
// its result is small. It then returns a call that has the same result when it is given
// each of the Members once. So a set can be taken apart, where a state has to be whole.
func (c *Call) OverMembers() *Call {
	a, set, _ := setOf(c.New())
	if set == nil || a.call.State || c.Result.IsContainer() || c.Result.IsText() || set.newInner != nil && set.canonical != nil {
		return nil
	}
	over := &Call{Name: c.Name, Base: c.Base, Args: []*column.Type{set.memberType()}, Result: c.Result}
	over.New = func() Accumulator {
		var f folder = new(counter)
		if set.newInner != nil {
			f = &memberFolder{folder: set.newInner(), set: set, rows: column.NewBatch(set.types).Cols}
		}
		return &accumulator{call: over, folder: f, ifEmpty: a.ifEmpty}
	}
	return over
}

// setOf returns a nil set if the accumulator keeps none. The marks are members too.
func setOf(a Accumulator) (*accumulator, *distinct, marks) {
	switch a := a.(type) {
	case *importer:
		return setOf(a.Accumulator)
	case *accumulator:
		switch f := a.folder.(type) {
		case *distinct:
			return a, f, nil
		case *textCount:
			return a, f.hashed, f.marks
		}
	}
	return nil, nil, nil
}

func (d *distinct) memberType() *column.Type {
	if d.isWord {
		return column.TypeInt64
	}
	return column.TypeBytea
}

// Members yields, a batch at a time, what is in the sets of groups lo to hi of a call that
// has OverMembers, with the group of each. A member may come more than once.
func Members(a Accumulator, lo, hi int) iter.Seq2[[]uint32, *column.Vector] {
	_, set, marked := setOf(a)
	return func(yield func([]uint32, *column.Vector) bool) {
		var groups []uint32
		members := column.NewVector(set.memberType(), 0)
		for group := uint32(lo); group < uint32(hi); group++ {
			for hash := range set.all(group) {
				if key := unmix(hash); set.isWord {
					members.PushInt(key)
				} else {
					members.PushString(set.records.text(uint32(key)))
				}
				if groups = append(groups, group); len(groups) == column.BlockRows {
					if !yield(groups, members) {
						return
					}
					groups = groups[:0]
					members.MakeZeros(members.Type, 0)
				}
			}
		}
		if len(groups) > 0 && !yield(groups, members) {
			return
		}
		for group := uint32(lo); group < uint32(min(hi, markedGroups)); group++ {
			for entries := range marked.entries(group) {
				for batch := range slices.Chunk(entries, column.BlockRows) {
					copy(members.MakeStrings(members.Type, len(batch)), batch)
					if groups = repeat(groups, group, len(batch)); !yield(groups, members) {
						return
					}
				}
			}
		}
	}
}

// memberFolder passes on the rows that members stand for.
type memberFolder struct {
	folder
	set  *distinct
	rows []*column.Vector
}

func (m *memberFolder) add(groups []uint32, args []*column.Vector) error {
	for _, v := range m.rows {
		resizeCells(v, len(groups))
	}
	for row := range groups {
		if m.set.isWord {
			setWord(m.rows[0], row, args[0].Int(row))
		} else {
			m.set.decodeRecord(m.rows, row, args[0].Str(row))
		}
	}
	return m.folder.add(groups, m.rows)
}

func (m *memberFolder) merge(groups []uint32, from folder, fromGroups []uint32) error {
	return m.folder.merge(groups, from.(*memberFolder).folder, fromGroups)
}
