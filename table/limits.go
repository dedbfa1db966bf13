package table

import (
	"runtime"
	"slices"
	"time"

	"github.com/pgch/pgch/column"
)

// limits are the sizes at which the write path changes course. Tests shrink
// them to reach every path with few rows.
type limits struct {
	directRows   int           // a block this long becomes a part at once
	directBytes  int           // and so does one this large
	partRows     int           // the most rows that an insert sorts together
	spillRows    int           // a transaction's small blocks for a table become a part at this size
	spillBytes   int           // the most that a transaction holds in small blocks
	logBytes     int           // the most that a commit logs for one table
	sharedRows   int           // parts smaller than this share a file
	groupRows    int           // the most rows that a merge puts in a row group
	finalRows    int           // the same for a range read with FINAL
	rangeBytes   int64         // bounds both of those when rows are wide
	mergedText   int64         // unless 0, about the most bytes of dictionaries that a merge reads from
	flushBytes   int64         // a table's memory parts are flushed at this size
	flushAge     time.Duration // or this age, which bounds the log and the time to replay it
	bufferBytes  int64         // writers wait when all memory parts together pass this
	reserveBytes int64         // inserts are refused when the disk has less room
	maxParts     int           // or, unless this is 0, when all tables would have more parts
}

var defaultLimits = limits{
	directRows:  32 << 10,
	directBytes: 16 << 20,
	// Sorting costs a third more per row at 3M rows than at 1M, and parts under
	// 256K rows cost more to merge than they save.
	partRows:   1 << 20,
	spillRows:  256 << 10,
	spillBytes: 32 << 20,
	logBytes:   1 << 20,
	sharedRows: 16 << 10,
	// A dictionary serves one row group, and queries gain little beyond 1M rows.
	groupRows:   2 << 20,
	finalRows:   512 << 10,
	rangeBytes:  256 << 20,
	flushBytes:  16 << 20,
	flushAge:    10 * time.Second,
	bufferBytes: 256 << 20,
	// Flushes, deletes and Pebble go on in this room. A small disk keeps less.
	reserveBytes: 192 << 20,
}

// within returns the limits for a process that has so much memory. Merges and write buffers
// belong to no statement, so they are sized to take about a quarter of it at the very most.
func (l limits) within(memory int64) limits {
	const leastRange, rowBytes, partBytes = 2 << 20, 32, 1 << 10
	// While a range is sorted it takes several times its size, and each core may have one.
	l.rangeBytes = min(l.rangeBytes, max(leastRange, memory/16/int64(runtime.GOMAXPROCS(0))))
	l.groupRows = min(l.groupRows, int(l.rangeBytes/rowBytes))
	l.finalRows = min(l.finalRows, l.groupRows/4)
	l.mergedText = memory / 8
	l.bufferBytes = min(l.bufferBytes, memory/16)
	l.flushBytes = min(l.flushBytes, l.bufferBytes/8)
	l.spillBytes = min(l.spillBytes, int(memory/64))
	l.directBytes = min(l.directBytes, l.spillBytes/2)
	l.maxParts = int(memory / 4 / partBytes)
	return l
}

// weight returns the share of mergedText that a part takes. Any range of a merge may need every
// page of a row group's dictionaries, and decodes them again unless the cache has kept them.
func (l *limits) weight(def *definition, p *part) float64 {
	// Strings that are far smaller on the disk than in rows repeat, and so have a small dictionary.
	const valueBytes, compression = 4, 8
	isString := func(t *column.Type) bool { return t.Class() == column.Strings }
	if l.mergedText == 0 || !slices.ContainsFunc(def.types, isString) {
		return 0
	}
	text := min(p.RawBytes-valueBytes*p.Rows*int64(len(def.types)), compression*p.Bytes)
	return float64(max(0, text)) / float64(p.Groups) / float64(l.mergedText)
}

// oneMerge returns as many of some parts, from the first on, as a merge has the memory for.
func (l *limits) oneMerge(def *definition, list []*part) []*part {
	var weight float64
	for i, p := range list {
		if weight += l.weight(def, p); tooHeavy(i+1, weight) {
			return list[:i]
		}
	}
	return list
}

// pieceRows is how many rows a summary is given at once: eight full row groups where memory is
// plentiful. It bounds the memory of an aggregate whose keys seldom repeat.
func (l *limits) pieceRows() int { return l.groupRows * int(max(1, l.rangeBytes/(32<<20))) }

// cacheBytes bounds the cache of parts' decoded pages.
func cacheBytes(memory int64) int64 { return max(min(512<<20, memory/8), memory/16) }
