package agg

import "github.com/pgch/pgch/column"

// Calls that see the same rows, such as count(*) and several averages, can share one count of them.

// countingFolder is a folder that can leave it to settle to count its rows, or to note which groups have any.
type countingFolder interface {
	addUncounted(groups []uint32, args []*column.Vector) error
	settle(rows []uint32)
}

// CountsRows reports whether AddUncounted and AddCounts may stand in for a's Add.
func CountsRows(a Accumulator) bool {
	plain, ok := a.(*accumulator)
	if !ok || plain.call.Merges || plain.call.Conditions > 0 {
		return false
	}
	_, ok = plain.folder.(countingFolder)
	return ok
}

// AddUncounted is Add for arguments without NULLs, but leaves the rows for AddCounts to count.
func AddUncounted(a Accumulator, groups []uint32, args []*column.Vector) error {
	return a.(*accumulator).folder.(countingFolder).addUncounted(groups, args)
}

// AddCounts tells a how many uncounted rows each of its groups has had. It must come before a is read.
func AddCounts(a Accumulator, rows []uint32) {
	a.(*accumulator).folder.(countingFolder).settle(rows)
}

func (c *counter) addUncounted([]uint32, []*column.Vector) error { return nil }

func (c *counter) settle(rows []uint32) {
	counts := c.counts[:len(rows)]
	for group, n := range rows {
		counts[group] += int64(n)
	}
}

func (s *intSum) addUncounted(groups []uint32, args []*column.Vector) error {
	return s.addTerms(groups, args[0], false)
}

func (s *intSum) settle(rows []uint32) {
	narrow := s.narrow[:len(rows)]
	for group, n := range rows {
		narrow[group] |= int64(flag(n > 0))
	}
}

func (m *mean) addUncounted(groups []uint32, args []*column.Vector) error {
	if sum, ok := m.sum.(countingFolder); ok {
		return sum.addUncounted(groups, args)
	}
	return m.sum.add(groups, args)
}

func (m *mean) settle(rows []uint32) {
	m.count.settle(rows)
	if sum, ok := m.sum.(countingFolder); ok {
		sum.settle(rows)
	}
}
