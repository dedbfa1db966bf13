package table

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Snapshot is every table and definition at one moment. It keeps the files that
// it may read until Release.
type Snapshot struct {
	store    *Store
	layout   *layout
	sequence uint64
	catalog  *catalog.Snapshot
	// own is what the snapshot's transaction had written.
	own []write
	// err fails every read, if catalog does not describe layout.
	err error
}

// Snapshot returns the latest commit.
func (s *Store) Snapshot() *Snapshot {
	snapshot := &Snapshot{store: s}
	s.publishing.Lock()
	snapshot.layout, snapshot.sequence = s.current.Load(), s.sequence
	snapshot.layout.refs.Add(1)
	s.publishing.Unlock()
	snapshot.catalog = snapshot.layout.catalog
	return snapshot
}

// Release ends the snapshot, and every segment and dictionary that came from it.
// A second call does nothing.
func (s *Snapshot) Release() {
	if s.layout == nil {
		return
	}
	for i := range s.own {
		for _, written := range s.own[i].written {
			releaseFiles(written.parts)
		}
	}
	s.layout.release()
	s.layout = nil
}

// Catalog returns the definitions.
func (s *Snapshot) Catalog() *catalog.Snapshot { return s.catalog }

// rowsOf returns a table's committed parts that are visible, and its transaction's changes or nil.
func (s *Snapshot) rowsOf(id catalog.ID) (committed []*part, own *write) {
	if state := s.layout.tables[id]; state != nil {
		committed = state.parts
	}
	for i := range s.own {
		if own = &s.own[i]; own.def.ID == id {
			if own.truncated {
				return nil, own
			}
			return committed, own
		}
	}
	return committed, nil
}

// table returns a table's definition and its parts, oldest first.
func (s *Snapshot) table(id catalog.ID) (*definition, []*part, error) {
	if s.err != nil {
		return nil, nil, s.err
	}
	entry := s.catalog.Table(id)
	if entry == nil {
		return nil, nil, sqlerr.New(sqlerr.UndefinedTable, "the table no longer exists")
	}
	list, own := s.rowsOf(id)
	if own != nil {
		uncommitted, err := own.asParts()
		if err != nil {
			return nil, nil, err
		}
		list = slices.Concat(list, uncommitted)
	}
	return s.store.define(entry), list, nil
}

// Segments implements vexec.Storage. With final, each partition's rows are
// collapsed as a merge of all its parts would leave them.
func (s *Snapshot) Segments(table uint64, final bool, columns []int) ([]column.SegmentOpener, error) {
	def, list, err := s.table(catalog.ID(table))
	if err != nil {
		return nil, err
	}
	reader := newPartReader(def, columns, s.sequence)
	if final {
		schema, err := def.schema()
		if err != nil {
			return nil, err
		}
		if schema.collapses() {
			return s.finalSegments(schema, list, reader)
		}
	}
	var segments []column.SegmentOpener
	for _, p := range list {
		if segments, err = reader.appendSegments(segments, p); err != nil {
			return nil, err
		}
	}
	return segments, nil
}

func (s *Snapshot) finalSegments(schema *schema, list []*part, reader *partReader) (segments []column.SegmentOpener, err error) {
	for _, partition := range byPartition(list) {
		if len(partition) == 1 && schema.settled(partition[0]) {
			if segments, err = reader.appendSegments(segments, partition[0]); err != nil {
				return nil, err
			}
			continue
		}
		m, err := newMerge(schema, partition, s.sequence, s.store.limits.finalRows, s.store.limits.rangeBytes)
		if err != nil {
			return nil, err
		}
		segments = m.appendOpeners(segments, reader.columns)
	}
	return segments, nil
}

// Rows returns how many rows a table stores, without reading any.
func (s *Snapshot) Rows(id catalog.ID) (rows int64) {
	committed, own := s.rowsOf(id)
	for _, p := range committed {
		rows += p.at(s.sequence).Rows
	}
	if own != nil {
		rows += int64(own.heldRows)
		for _, written := range own.written {
			for _, p := range written.parts {
				rows += p.Rows
			}
		}
	}
	return rows
}

// PartInfo describes a part.
type PartInfo struct {
	Name string
	// Partition is the partition key's value as text, or "tuple()" if there is no key.
	Partition string
	// Bytes is the size on disk, or in memory. Parts that share a file divide its
	// size by their rows. RawBytes is the size before encoding.
	Rows, Bytes, RawBytes int64
	// Level counts the merges that the rows have been through.
	Level int
	// MinSequence and MaxSequence are 0 for a transaction's own parts.
	MinSequence, MaxSequence uint64
	InMemory                 bool
	Modified                 time.Time
}

// Parts describes a table's parts, oldest first. An unknown table has none.
func (s *Snapshot) Parts(id catalog.ID) []PartInfo {
	def, list, err := s.table(id)
	if err != nil {
		return nil
	}
	infos := make([]PartInfo, len(list))
	for i, p := range list {
		meta := p.at(s.sequence)
		label, prefix := def.partitionLabel(meta.Partition), "all"
		if len(meta.Partition) > 0 {
			prefix = label
		}
		infos[i] = PartInfo{
			Name: fmt.Sprintf("%s_%d_%d_%d", prefix, meta.MinSequence, meta.MaxSequence, meta.Level), Partition: label,
			Rows: meta.Rows, Bytes: meta.Bytes, RawBytes: meta.RawBytes, Level: meta.Level,
			MinSequence: meta.MinSequence, MaxSequence: meta.MaxSequence, InMemory: p.memory != nil, Modified: meta.Modified,
		}
	}
	return infos
}

// partitionLabel prints a partition's key as ClickHouse does, or in hex if the
// key cannot be bound.
func (d *definition) partitionLabel(partition []byte) string {
	if len(partition) == 0 {
		return "tuple()"
	}
	var values *column.Batch
	schema, err := d.schema()
	if err == nil {
		values = column.NewBatch(schema.partitionKey.types())
		err = new(chunkDecoder).appendRows(values, chunk{rows: 1, data: string(partition)})
	}
	if err != nil {
		return fmt.Sprintf("%x", partition)
	}
	texts := make([]string, len(values.Cols))
	for i, v := range values.Cols {
		if v.IsNull(0) {
			texts[i] = "NULL"
			continue
		}
		texts[i] = string(column.TextEncoder(v.Type, column.TextOptions{Zone: time.UTC, ClickHouse: true})(nil, v, 0))
		if len(texts) > 1 && !v.Type.IsNumber() && v.Type.Kind != column.Bool {
			texts[i] = "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(texts[i]) + "'"
		}
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ",") + ")"
}
