package table

import (
	"slices"
	"sync"
	"weak"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/skip"
)

// Coverage tells how much of a table an index or summary has been built for.
type Coverage struct {
	Parts, CoveredParts int
	// Rows and Bytes are the size of what is derived from the covered parts.
	Rows, Bytes int64
	// UncoveredRows is the rows of the other parts.
	UncoveredRows int64
}

// coverage divides a table's parts into those that a derivation stands for, and the others.
type coverage struct {
	*derivation // nil if the table has no such derivation
	sides       []*side
	uncovered   *tableView
}

// coverages keeps a snapshot's divisions, since sides come and go while it lasts
// and a query that reads both halves must count each part once.
type coverages struct {
	mu    sync.Mutex
	known map[derivedID]*coverage
}

func (c *coverages) release() {
	for _, known := range c.known {
		releaseSides(known.sides...)
	}
}

func (s *Snapshot) coverage(table, id catalog.ID) (*coverage, error) {
	s.covered.mu.Lock()
	defer s.covered.mu.Unlock()
	if c := s.covered.known[derivedID{table, id}]; c != nil {
		return c, nil
	}
	view, err := s.scannedTable(table)
	if err != nil {
		return nil, err
	}
	c, all := &coverage{derivation: findDerivation(view.derivations(), id), uncovered: view}, view.parts
	view.parts = nil
	for _, p := range all {
		var found *side
		if c.derivation != nil && !view.expiring(p) {
			found = p.side(c.derivation, view.deleted[p])
		}
		if found != nil && !found.opens(c.derivation) {
			releaseSides(found)
			found = nil
		}
		if found != nil {
			c.sides = append(c.sides, found)
		} else {
			view.parts = append(view.parts, p)
		}
	}
	if s.covered.known == nil {
		s.covered.known = map[derivedID]*coverage{}
	}
	s.covered.known[derivedID{table, id}] = c
	return c, nil
}

// ShunDamaged makes the snapshot do without the derived rows that have been found damaged, and
// reports whether it had any. Nothing may be reading it, and what was planned on it must be planned again.
func (s *Snapshot) ShunDamaged() (had bool) {
	s.covered.mu.Lock()
	defer s.covered.mu.Unlock()
	for id, c := range s.covered.known {
		if slices.ContainsFunc(c.sides, (*side).damaged) {
			releaseSides(c.sides...)
			delete(s.covered.known, id)
			had = true
		}
	}
	return had
}

// Derivation returns an index or summary as Options bound it, or nil.
func (s *Snapshot) Derivation(table, id catalog.ID) *Derivation {
	if entry := s.catalog.Table(table); entry != nil {
		if d := findDerivation(s.store.define(entry).derivations(), id); d != nil {
			return d.Derivation
		}
	}
	return nil
}

// Coverage describes an index or summary. An unknown one covers nothing.
func (s *Snapshot) Coverage(table, id catalog.ID) Coverage {
	c, err := s.coverage(table, id)
	if err != nil {
		return Coverage{}
	}
	described := Coverage{Parts: len(c.sides) + len(c.uncovered.parts), CoveredParts: len(c.sides)}
	for _, side := range c.sides {
		described.Rows, described.Bytes = described.Rows+side.Rows, described.Bytes+side.Bytes
	}
	for _, p := range c.uncovered.parts {
		described.UncoveredRows += p.at(s.sequence).Rows - int64(c.uncovered.deleted[p].len())
	}
	return described
}

// SummarySegments returns some columns of a summary's rows, for the parts that it covers.
func (s *Snapshot) SummarySegments(table, id uint64, columns []int) (segments []column.SegmentOpener, err error) {
	c, err := s.coverage(catalog.ID(table), catalog.ID(id))
	if err != nil {
		return nil, err
	}
	for _, side := range c.sides {
		more, err := side.segments(c.derivation, columns)
		if err != nil {
			return nil, err
		}
		segments = append(segments, more...)
	}
	return segments, nil
}

// UncoveredSegments is Segments for the parts that SummarySegments leaves out.
func (s *Snapshot) UncoveredSegments(table, id uint64, columns []int) ([]column.SegmentOpener, error) {
	c, err := s.coverage(catalog.ID(table), catalog.ID(id))
	if err != nil {
		return nil, err
	}
	return s.segmentsOf(c.uncovered, columns)
}

// indexedSegment is a row group of a part.
type indexedSegment struct {
	column.Segment
	def   *definition
	part  *part
	group int

	mu   sync.Mutex
	read map[uint64]*column.Batch
}

// withIndexes makes the row groups of a part column.IndexedSegments.
func (d *definition) withIndexes(p *part, groups []column.SegmentOpener) []column.SegmentOpener {
	if len(d.indexes()) == 0 {
		return groups
	}
	for i, group := range groups {
		groups[i].Open = func() (column.Segment, error) {
			segment, err := group.Open()
			return &indexedSegment{Segment: segment, def: d, part: p, group: i}, err
		}
	}
	return groups
}

func (s *indexedSegment) Index(id uint64) (entries *column.Batch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read == nil {
		s.read = map[uint64]*column.Batch{}
	}
	if s.read[id] == nil {
		if entries, err = s.readIndex(id); isDamage(err) {
			return nil, nil // the part is read without it
		} else if err != nil {
			return nil, err
		}
		s.read[id] = entries
	}
	return s.read[id], nil
}

func (s *indexedSegment) readIndex(id uint64) (_ *column.Batch, err error) {
	defer sqlerr.Recover(&err)
	d := findDerivation(s.def.indexes(), catalog.ID(id))
	if d == nil {
		return nil, nil
	}
	side := s.part.side(d, nil)
	if side == nil {
		return nil, nil
	}
	defer releaseSides(side)
	groups, err := side.file.reader.Segments(d.stored, side.Group+s.group, 1)
	if err != nil {
		return nil, err
	}
	entries := column.NewBatch(d.Types) // Flat, so that they outlive the side
	return entries, readSegments(groups, len(d.Types), func(b *column.Batch) error { entries.Append(b); return nil })
}

func (s *liveSegment) Index(id uint64) (*column.Batch, error) {
	whole, ok := s.whole.(column.IndexedSegment)
	if !ok {
		return nil, nil
	}
	entries, err := whole.Index(id)
	if entries == nil || err != nil || entries.Len == len(s.numbers) {
		return entries, err
	}
	live := new(column.Batch)
	live.Gather(entries, s.numbers)
	return live, nil
}

// SummaryPart is the rows that a summary has for one part. They can be read while their snapshot lasts.
type SummaryPart struct {
	side       *side
	derivation *derivation
}

// SummaryPartID is the same in all snapshots that have the same rows for the same part. It keeps nothing alive.
type SummaryPartID struct{ side weak.Pointer[side] }

// SummaryParts divides what SummarySegments returns. It leaves out parts for which the summary has no rows.
func (s *Snapshot) SummaryParts(table, id catalog.ID) (parts []SummaryPart, err error) {
	c, err := s.coverage(table, id)
	if err != nil {
		return nil, err
	}
	for _, side := range c.sides {
		if side.Rows > 0 {
			parts = append(parts, SummaryPart{side, c.derivation})
		}
	}
	return parts, nil
}

// ID identifies the rows.
func (p SummaryPart) ID() SummaryPartID { return SummaryPartID{weak.Make(p.side)} }

// Rows counts them.
func (p SummaryPart) Rows() int64 { return p.side.Rows }

// Segments returns some of their columns.
func (p SummaryPart) Segments(columns []int) ([]column.SegmentOpener, error) {
	return p.side.segments(p.derivation, columns)
}

// Indexes implements vexec.IndexedStorage.
func (s *Snapshot) Indexes(table uint64) *skip.Table {
	entry := s.catalog.Table(catalog.ID(table))
	if entry == nil || len(entry.PartitionBy)+len(entry.SkipIndexes)+len(entry.Indexes) == 0 {
		return nil
	}
	def, known := s.store.define(entry), &skip.Table{DecodePartition: decodePartition}
	for _, index := range def.indexes() {
		if bound, ok := index.Definition.(*skip.Index); ok {
			known.Indexes = append(known.Indexes, bound)
		}
	}
	if schema, err := def.schema(); err == nil { // Rows can be read without their keys.
		known.PartitionKey = schema.partitionKey.exprs
	}
	return known
}
