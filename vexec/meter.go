package vexec

import (
	"sync/atomic"

	"github.com/pgch/pgch/column"
)

// Meter counts what the scans of any number of runs read. It may be read while they run.
type Meter struct {
	// Rows counts the rows of every block that was read, before filters, and Bytes the size of the
	// values that were decoded.
	Rows, Bytes atomic.Int64
	// ExpectedRows is what Rows will come to if the scans that have started run to their ends.
	ExpectedRows atomic.Int64
}

// read counts a block. m may be nil.
func (m *Meter) read(rows, bytes int) {
	if m != nil {
		m.Rows.Add(int64(rows))
		m.Bytes.Add(int64(bytes))
	}
}

// expect changes the forecast. m may be nil.
func (m *Meter) expect(rows int) {
	if m != nil {
		m.ExpectedRows.Add(int64(rows))
	}
}

// meteredBytes is the size of a vector's values. A dictionary's entries may never be decoded, so
// its codes count instead, and the first of other strings stands for them all.
func meteredBytes(v *column.Vector) int {
	switch {
	case v.Shape == column.Dict:
		return 4 * v.Len
	case v.Type.Class() == column.Strings:
		return (8 + len(v.Str(0))) * v.Len
	case v.Type.Class() == column.Wides:
		return 16 * v.Len
	}
	return 8 * v.Len
}
