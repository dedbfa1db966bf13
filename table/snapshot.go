package table

import (
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

// Snapshot is every table and definition at one moment. It keeps the files that
// it may read until Release.
type Snapshot struct {
	store    *Store
	layout   *layout
	sequence uint64
	// now is the time by which rows have expired.
	now     instant
	catalog *catalog.Snapshot
	// committed is catalog without its transaction's changes. Under RepeatReads it may be later than layout.
	committed *catalog.Snapshot
	// own is what the snapshot's transaction had written.
	own []write
	// err fails every read, if catalog does not describe layout.
	err     error
	covered coverages
}

// Snapshot returns the latest commit.
func (s *Store) Snapshot() *Snapshot {
	snapshot := &Snapshot{store: s, now: s.clock.now()}
	s.publishing.Lock()
	snapshot.layout, snapshot.sequence = s.current.Load(), s.sequence
	snapshot.layout.refs.Add(1)
	s.publishing.Unlock()
	snapshot.catalog, snapshot.committed = snapshot.layout.catalog, snapshot.layout.catalog
	return snapshot
}

// ShowExpired makes the snapshot show rows and values as they are stored, for a
// copy that has the same TTL. Leaving one out could bring an older version back.
func (s *Snapshot) ShowExpired() { s.now = always }

// share returns another snapshot of the same commit.
func (s *Snapshot) share() *Snapshot {
	s.layout.refs.Add(1)
	return &Snapshot{store: s.store, layout: s.layout, sequence: s.sequence, now: s.now}
}

// Release ends the snapshot, and every segment and dictionary that came from it.
// A second call does nothing.
func (s *Snapshot) Release() {
	if s.layout == nil {
		return
	}
	s.covered.release()
	releaseWrites(s.own)
	s.layout.release()
	s.layout = nil
}

// Catalog returns the definitions.
func (s *Snapshot) Catalog() *catalog.Snapshot { return s.catalog }

// rowsOf returns a table's committed state if it is visible, and its transaction's changes. Either may be nil.
func (s *Snapshot) rowsOf(id catalog.ID) (committed *tableState, own *write) {
	for i := range s.own {
		if s.own[i].def.ID == id {
			if own = &s.own[i]; own.truncated {
				return nil, own
			}
			return own.undropped(s.layout.tables[id]), own
		}
	}
	return s.layout.tables[id], own
}

// tableView is a table as a snapshot has it.
type tableView struct {
	*definition
	parts []*part // oldest first
	// masked is the rows that were deleted, and deleted is those with the ones that have expired.
	masked, deleted masks
	sequence        uint64
	now             instant
	// expiries has every part if the table has a TTL, but for those that are unreadable. resets is what its columns with one show.
	expiries   map[*part]*expiry
	unreadable map[*part]error
	resets     formulas
}

func (s *Snapshot) table(id catalog.ID) (*tableView, error) {
	view, err := s.storedTable(id)
	if err != nil {
		return nil, err
	}
	return view, view.expire()
}

// scannedTable is table for one who reads the rows through the view's reader, and so may never meet a damaged part.
func (s *Snapshot) scannedTable(id catalog.ID) (*tableView, error) {
	view, err := s.storedTable(id)
	if err != nil {
		return nil, err
	}
	return view, view.expireReadable()
}

// storedTable is table before anything expires.
func (s *Snapshot) storedTable(id catalog.ID) (*tableView, error) {
	if s.err != nil {
		return nil, s.err
	}
	entry := s.catalog.Table(id)
	if entry == nil {
		return nil, errNoTable
	}
	view := &tableView{definition: s.store.define(entry), sequence: s.sequence, now: s.now}
	committed, own := s.rowsOf(id)
	if committed != nil {
		if s.committed != s.layout.catalog && tightens(committed.Table, s.committed.Table(id)) {
			return nil, conflict("Table %q was altered.", entry.Name)
		}
		view.parts, view.deleted = committed.parts, committed.deleted
	}
	if own == nil {
		return view, nil
	}
	moved, ok := own.deleted.movedTo(committed)
	if !ok {
		return nil, rowsChanged(entry)
	}
	if len(moved) > 0 {
		view.deleted = view.deleted.clone()
		for p, rows := range moved {
			view.deleted[p] = view.deleted[p].union(rows)
		}
	}
	uncommitted, err := own.asParts(view.definition)
	view.parts = slices.Concat(view.parts, uncommitted)
	return view, err
}

// Segments implements vexec.Storage. With final, each partition's rows are
// collapsed as a merge of all its parts would leave them. Without it, one of the
// columns may be column.RowID, and others column.PartName and column.PartitionID.
func (s *Snapshot) Segments(table uint64, final bool, columns []int) ([]column.SegmentOpener, error) {
	if final {
		return s.FinalSegments(table, false, columns, nil)
	}
	view, err := s.scannedTable(catalog.ID(table))
	if err != nil {
		return nil, err
	}
	return s.segmentsOf(view, columns)
}

// segmentsOf returns the rows of a view's parts as they are stored.
func (s *Snapshot) segmentsOf(view *tableView, columns []int) (segments []column.SegmentOpener, err error) {
	stored := slices.DeleteFunc(slices.Clone(columns), isLabel)
	reader := view.reader(stored, view.deleted)
	for i, p := range view.parts {
		first := len(segments)
		if segments, err = reader.appendSegments(segments, p, i); err != nil {
			return nil, err
		}
		for at := first; at < len(segments); at++ {
			segments[at].Part, segments[at].Partition = i+1, p.Partition
		}
		if len(stored) < len(columns) {
			view.label(segments[first:], p, columns)
		}
	}
	return segments, nil
}

// Rows returns how many rows a table has. It reads only parts that have partly expired.
func (s *Snapshot) Rows(id catalog.ID) (rows int64) {
	if entry := s.catalog.Table(id); entry != nil && len(entry.TTL) > 0 {
		if view, err := s.table(id); err == nil { // or else the scan will report it
			for _, p := range view.parts {
				rows += p.at(s.sequence).Rows - int64(view.deleted[p].len())
			}
			return rows
		}
	}
	committed, own := s.rowsOf(id)
	if committed != nil {
		for _, p := range committed.parts {
			rows += p.at(s.sequence).Rows
		}
		rows -= committed.deleted.rows()
	}
	if own != nil {
		rows += int64(own.heldRows) - own.deleted.rows()
		for _, written := range own.written {
			rows += countRows(written.parts)
		}
	}
	return max(rows, 0) // in a transaction that will fail, both may have masked one row
}

// PartInfo describes a part.
type PartInfo struct {
	Name string
	// Partition is the partition key's value as text, or "tuple()" if there is no key.
	Partition string
	// PartitionID is the name by which PARTITION ID knows it.
	PartitionID string
	// Rows leaves out the DeletedRows, which count those that have expired.
	// Bytes is the size on disk, or in memory. Parts that share a file divide its
	// size by their rows. RawBytes is the size before encoding.
	Rows, DeletedRows, Bytes, RawBytes int64
	// Level counts the merges that the rows have been through.
	Level int
	// MinSequence and MaxSequence are 0 for a transaction's own parts.
	MinSequence, MaxSequence uint64
	InMemory                 bool
	Modified                 time.Time
	// MinExpiry and MaxExpiry are when a TTL deletes the first and last row, or zero for never.
	MinExpiry, MaxExpiry time.Time

	view *tableView
	part *part
}

// Parts describes a table's parts, oldest first. An unknown table has none.
func (s *Snapshot) Parts(id catalog.ID) []PartInfo {
	view, err := s.scannedTable(id)
	if err != nil { // a part must be listed, even if its expired rows cannot be counted
		if view, err = s.storedTable(id); err != nil {
			return nil
		}
	}
	infos := make([]PartInfo, len(view.parts))
	for i, p := range view.parts {
		meta := p.at(s.sequence)
		infos[i] = PartInfo{
			Name: view.partName(&meta), Partition: view.partitionLabel(meta.Partition), PartitionID: view.partitionID(meta.Partition),
			Rows: meta.Rows - int64(view.deleted[p].len()), Bytes: meta.Bytes, RawBytes: meta.RawBytes, Level: meta.Level,
			MinSequence: meta.MinSequence, MaxSequence: meta.MaxSequence, InMemory: p.memory != nil, Modified: meta.Modified,
			DeletedRows: int64(view.deleted[p].len()), view: view, part: p,
		}
		if e := view.expiries[p]; e != nil {
			infos[i].MinExpiry, infos[i].MaxExpiry = timeOf(e.First), timeOf(e.Last)
		}
	}
	return infos
}
