package agg

import "github.com/pgch/pgch/column"

// Calls that see the same rows, such as count(*) and several averages, can share one count of them.

// countingFolder is a folder that counts its rows apart from all else.
type countingFolder interface {
	rowCounts() *counter
	addUncounted(groups []uint32, args []*column.Vector) error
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
	counts := a.(*accumulator).folder.(countingFolder).rowCounts().counts
	for group, n := range rows {
		counts[group] += int64(n)
	}
}

func (c *counter) rowCounts() *counter                           { return c }
func (c *counter) addUncounted([]uint32, []*column.Vector) error { return nil }

func (m *mean) rowCounts() *counter { return &m.count }

func (m *mean) addUncounted(groups []uint32, args []*column.Vector) error {
	return m.sum.add(groups, args)
}

// KeepsSet reports whether the call keeps the distinct values of each group.
func (c *Call) KeepsSet() bool { return c.Distinct || c.Base == "uniqExact" }
