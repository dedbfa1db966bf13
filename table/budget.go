package table

import (
	"runtime"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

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

// Gathers reports whether blocks for a table stay in memory until an edit of it ends, which then copies them twice.
func (t *Txn) Gathers(table catalog.ID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(t.writes, func(w *write) bool { return w.def.ID == table && w.replacing != nil })
}

// BlockBytes implements vexec.SizedStorage, going by the part with the widest rows.
func (s *Snapshot) BlockBytes(table uint64, columns []int) (bytes int) {
	const narrowRow = 128
	view, err := s.table(catalog.ID(table))
	if err != nil {
		return 0
	}
	var widest *part
	var widestBlock int64
	for _, p := range view.parts {
		if p.file == nil || p.RawBytes <= narrowRow*p.Rows {
			continue
		}
		if block := p.RawBytes / p.Rows * min(p.Rows, column.BlockRows); block > widestBlock {
			widest, widestBlock = p, block
		}
	}
	for _, position := range columns {
		if widest != nil && position >= 0 && position < len(view.ids) {
			// Damage is for the scan to report.
			size, _ := PartInfo{view: view, part: widest}.ColumnSize(position)
			bytes += int(size.RawBytes / widest.Rows * min(widest.Rows/int64(widest.Groups), column.BlockRows))
		}
	}
	return bytes
}

// cacheBytes bounds the cache of parts' decoded pages.
func cacheBytes(memory int64) int64 { return max(min(512<<20, memory/8), memory/16) }
