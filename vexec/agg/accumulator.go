package agg

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

// stateVersion starts every stored state that is not empty.
const stateVersion = 1

// folder is the part of an Accumulator that differs between functions. Its
// methods follow the Accumulator's, except as noted.
type folder interface {
	resize(groups int)
	// add gets at least one row and a group for each, and ignores NULL masks.
	add(groups []uint32, args []*column.Vector) error
	// merge gets a folder of its own type.
	merge(groups []uint32, from folder, fromGroups []uint32) error
	// result makes dst Flat, of type t, and NULL for the groups that have no value.
	result(dst *column.Vector, t *column.Type, lo, hi int) error
	// appendState appends nothing for an empty group, and something for any other.
	appendState(dst []byte, group int) []byte
	// mergeState reports a malformed state through r.
	mergeState(group uint32, r *stateReader) error
}

// runFolder is a folder with a faster way to add rows that share a group: it
// can use vector instructions, and no row waits for the store of the one before.
type runFolder interface {
	addRun(group uint32, args []*column.Vector, rows int) error
}

// accumulator puts NULLs, conditions, -Merge and -State around a folder.
type accumulator struct {
	call          *Call
	folder        folder
	ifEmpty       *column.Vector // replaces a NULL result, unless nil
	ignoresValues bool
	keepsNulls    int

	flags, kept, run []uint32
	subset           subset
	states           column.Vector
	reader           stateReader
}

func (a *accumulator) Resize(groups int) { a.folder.resize(groups) }

func (a *accumulator) Add(groups []uint32, args []*column.Vector, rows int) error {
	if rows == 0 {
		return nil
	}
	if groups != nil {
		groups = groups[:rows]
	}
	group, isRun := soleGroup(groups)
	if isRun {
		groups = nil
	}
	split := len(args) - a.call.Conditions
	flags := a.passing(args, split, rows)
	if args = args[:split]; a.ignoresValues {
		args = nil
	}
	if flags != nil {
		a.kept = column.Resize(a.kept, rows)
		kept := kernel.Select(a.kept, flags)
		if len(kept) == 0 {
			return nil
		}
		if len(kept) < rows {
			a.subset.bare = len(args) - a.keepsNulls
			groups, args = a.subset.gather(groups, args, kept)
			rows = len(kept)
		}
	}

	if isRun {
		if f, ok := a.folder.(runFolder); ok && !a.call.Merges {
			return f.addRun(group, args, rows)
		}
		a.run = repeat(a.run, group, rows)
		groups = a.run
	}
	if !a.call.Merges {
		return a.folder.add(groups, args)
	}
	for i, state := range args[0].Flatten(&a.states).Strings[:rows] {
		if err := a.MergeState(groups[i], state); err != nil {
			return err
		}
	}
	return nil
}

// soleGroup reports whether all rows go to one group.
func soleGroup(groups []uint32) (uint32, bool) {
	n := len(groups)
	if n == 0 {
		return 0, true
	}
	if groups[0] != groups[n-1] || groups[0] != groups[n/2] {
		return 0, false
	}
	lo, hi := kernel.MinMax32(groups)
	return lo, lo == hi
}

// passing flags the rows in which no argument that counts is NULL and all those
// from split on are true. It returns nil if there is nothing to test.
func (a *accumulator) passing(args []*column.Vector, split, rows int) (flags []uint32) {
	own := func() []uint32 {
		if flags == nil {
			a.flags = repeat(a.flags, 1, rows)
		} else {
			a.flags = column.Resize(a.flags, rows)
			copy(a.flags, flags)
		}
		return a.flags
	}
	for _, v := range args[split:] {
		if flags == nil && v.Shape == column.Packed && v.Base == 0 {
			flags = v.Codes[:rows]
			continue
		}
		flags = own()
		for i := range flags {
			flags[i] *= flag(v.Int(i) != 0)
		}
	}
	for i, v := range args {
		if len(v.Nulls) > 0 && (i < split-a.keepsNulls || i >= split) {
			if flags == nil {
				a.flags = column.Resize(a.flags, rows)
				flags = a.flags
				kernel.FromBools(flags, v.Nulls, false)
				continue
			}
			flags = own()
			for i, null := range v.Nulls[:len(flags)] {
				flags[i] &= flag(null) - 1
			}
		}
	}
	return flags
}

func (a *accumulator) Merge(groups []uint32, from Accumulator, fromGroups []uint32) error {
	return a.folder.merge(groups, from.(*accumulator).folder, fromGroups[:len(groups)])
}

func (a *accumulator) Result(dst *column.Vector, lo, hi int) error {
	if a.call.State {
		exportStates(dst.MakeStrings(a.call.Result, hi-lo), a, lo)
		return nil
	}
	if err := a.folder.result(dst, a.call.Result, lo, hi); err != nil || a.ifEmpty == nil {
		return err
	}
	for i, null := range dst.Nulls {
		if null {
			copyCell(dst, i, a.ifEmpty, 0)
		}
	}
	dst.Nulls = nil
	return nil
}

// exportStates sets dst to the states of the groups from first on. They share
// allocations of a few kilobytes.
func exportStates(dst []string, a Accumulator, first int) {
	const chunkBytes = 16 << 10
	buf := make([]byte, 0, min(32*len(dst), chunkBytes))
	var ends [128]int
	for len(dst) > 0 {
		n := 0
		for buf = buf[:0]; n < min(len(dst), len(ends)) && len(buf) < chunkBytes; n++ {
			buf = a.AppendState(buf, first+n)
			ends[n] = len(buf)
		}
		chunk, start := string(buf), 0
		for i, end := range ends[:n] {
			dst[i], start = chunk[start:end], end
		}
		dst, first = dst[n:], first+n
	}
}

func (a *accumulator) AppendState(dst []byte, group int) []byte {
	out := a.folder.appendState(append(dst, stateVersion), group)
	if len(out) == len(dst)+1 {
		return out[:len(dst)]
	}
	return out
}

func (a *accumulator) MergeState(group uint32, state string) error {
	if state == "" {
		return nil
	}
	if state[0] != stateVersion {
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "state of aggregate function %s has unknown format version %d", a.call.Base, state[0])
	}
	a.reader = stateReader{rest: state[1:]}
	err := a.folder.mergeState(group, &a.reader)
	if a.reader.failed || err == nil && a.reader.rest != "" {
		return malformedState(a.call.Base)
	}
	return err
}

func malformedState(function string) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "malformed state of aggregate function %s", function)
}

// subset holds some rows of a batch.
type subset struct {
	groups []uint32
	args   []*column.Vector
	// bare is how many of the first arguments are NULL in none of the rows.
	bare int
	view column.Vector
}

// gather returns the given rows of groups, unless that is nil, and of args.
func (s *subset) gather(groups []uint32, args []*column.Vector, rows []uint32) ([]uint32, []*column.Vector) {
	if groups != nil {
		s.groups = column.Resize(s.groups, len(rows))
		kernel.Gather(s.groups, groups, rows)
		groups = s.groups
	}
	for len(s.args) < len(args) {
		s.args = append(s.args, new(column.Vector))
	}
	for i, v := range args {
		if i < s.bare && len(v.Nulls) > 0 {
			s.view.Borrow(v, 0, v.Len)
			v, s.view.Nulls = &s.view, nil
		}
		s.args[i].Gather(v, rows)
	}
	return groups, s.args[:len(args)]
}
