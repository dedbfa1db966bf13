package table

import (
	"cmp"
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/parts"
)

// partMeta is what is stored about a part. It is stored as JSON, so renaming a
// field changes the storage format.
type partMeta struct {
	Table catalog.ID
	// Partition is the partition key's values, as appendPartition encodes them.
	Partition []byte `json:",omitempty"`
	// The part is Groups row groups of a file, from Group on.
	File          uint64
	Group, Groups int
	// MinSequence and MaxSequence are 0 until the part's rows are committed.
	MinSequence, MaxSequence uint64
	// Level counts the merges that the rows have been through.
	Level                 int
	Rows, Bytes, RawBytes int64
	// Rules is the schema's rulesByID when the rows were sorted and collapsed.
	Rules    string `json:",omitempty"`
	Modified time.Time
	// Expiry tells when the rows expire. It is nil without a TTL.
	Expiry *expiry `json:",omitempty"`
	// Shared is the random number by which all replicas know a part of a replicated table, and Content its file's.
	Shared  uint64 `json:",omitempty"`
	Content Blob   `json:",omitempty"`
}

func (m *partMeta) key() kv.Key { return kv.Parts.Key(uint64(m.Table), m.File, uint64(m.Group)) }

func (m *partMeta) maskKey(page int) kv.Key {
	return kv.Masks.Key(uint64(m.Table), m.File, uint64(m.Group), uint64(page))
}

// partID tells a part in a file from all others.
type partID struct {
	file  uint64
	group int
}

func (m *partMeta) id() partID { return partID{m.File, m.Group} }

func indexByID(list []*part) map[partID]*part {
	index := make(map[partID]*part, len(list))
	for _, p := range list {
		index[p.id()] = p
	}
	return index
}

// partPlace tells a part from the others of its table, and is that of the first part that it was merged from.
type partPlace struct {
	partition string
	sequence  uint64
}

func (m *partMeta) start() partPlace { return partPlace{string(m.Partition), m.MinSequence} }

func byStart(list []*part) map[partPlace]*part {
	index := make(map[partPlace]*part, len(list))
	for _, p := range list {
		index[p.start()] = p
	}
	return index
}

func (m *partMeta) committed() bool { return m.MinSequence != 0 }

// part is some rows of one partition, at least one, either in a file or in memory.
type part struct {
	partMeta
	file   *file
	memory *memoryRows
	// successor is set by the commit of a merge that replaces the part and leaves a trail.
	successor atomic.Pointer[successor]
	// expired caches what a TTL hides.
	expired atomic.Pointer[expiredRows]
	// filed is the part's key in kv.Due, or nil. The sequencer guards it.
	filed kv.Key

	// Guarded by the merger's mutex.
	merging bool
	retry   backoff
}

// lastSequence is a sequence number that covers every commit.
const lastSequence = math.MaxUint64

// at describes the part as it was at a sequence number.
func (p *part) at(sequence uint64) partMeta {
	meta := p.partMeta
	if p.memory != nil {
		p.memory.mu.Lock()
		defer p.memory.mu.Unlock()
		size := p.memory.sizeAt(sequence)
		meta.MaxSequence, meta.Rows, meta.Bytes, meta.RawBytes = size.sequence, int64(size.rows), size.bytes, size.bytes
	}
	return meta
}

func (p *part) rowsNow() int { return int(p.at(lastSequence).Rows) }

func newMemoryPart(def *definition, partition string, sequence uint64) *part {
	return &part{
		partMeta: partMeta{Table: def.ID, Partition: []byte(partition), MinSequence: sequence, Modified: time.Now()},
		memory:   &memoryRows{def: def, batch: column.NewBatch(def.types)},
	}
}

// memoryRows is logged rows in the order of their commits. It only grows, and a
// snapshot sees the prefix that its sequence number covers. So a small commit
// derives no new layout.
type memoryRows struct {
	def *definition // gives batch its columns
	// first is the place of the first row, in a part made of a transaction's own small blocks.
	first place
	// loggedBefore is the sequencer's count of logged bytes when the part began.
	loggedBefore int64

	mu    sync.Mutex
	batch *column.Batch
	sizes []memorySize
}

// memorySize is how large a memory part was after a commit.
type memorySize struct {
	sequence uint64
	rows     int
	bytes    int64
}

// add appends a chunk that a commit logged, and returns the memory that it takes.
func (m *memoryRows) add(c chunk, sequence uint64, decoder *chunkDecoder) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.def.appendChunk(m.batch, c, decoder); err != nil {
		return 0, err
	}
	bytes := int64(len(c.data) + 8*c.rows*len(m.batch.Cols))
	if len(m.sizes) == 0 { // or rows over many partitions would take many times the buffer's limit
		bytes += int64(unsafe.Sizeof(part{})) + int64(len(m.batch.Cols))*int64(unsafe.Sizeof(column.Vector{}))
	}
	size := memorySize{sequence, m.batch.Len, bytes}
	if last := len(m.sizes) - 1; last >= 0 {
		size.bytes += m.sizes[last].bytes
	}
	m.sizes = append(m.sizes, size)
	return bytes, nil
}

func (m *memoryRows) sizeAt(sequence uint64) memorySize {
	return m.sizes[sort.Search(len(m.sizes), func(i int) bool { return m.sizes[i].sequence > sequence })-1]
}

// span returns how many rows came before those logged under a sequence number,
// and how many there are in all. It reports false if it has none of that number.
func (m *memoryRows) span(sequence uint64) (before, all int, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := sort.Search(len(m.sizes), func(i int) bool { return m.sizes[i].sequence >= sequence })
	if i > 0 {
		before = m.sizes[i-1].rows
	}
	return before, m.batch.Len, i < len(m.sizes) && m.sizes[i].sequence == sequence
}

// view returns some columns of the rows committed up to a sequence number.
func (m *memoryRows) view(columns []parts.Column, sequence uint64) *column.Batch {
	m.mu.Lock()
	defer m.mu.Unlock()
	return conform(m.batch, m.def.ids, columns, m.sizeAt(sequence).rows)
}

// retainFiles keeps the parts' files until releaseFiles.
func retainFiles(list []*part) {
	for _, p := range list {
		if p.file != nil {
			p.file.refs.Add(1)
		}
	}
}

func releaseFiles(list []*part) {
	for _, p := range list {
		if p.file != nil {
			p.file.release()
		}
	}
}

// byPartition divides parts, keeping their order. Partitions come in the order of their first parts.
func byPartition(list []*part) [][]*part {
	var partitions [][]*part
	index := map[string]int{}
	for _, p := range list {
		i, ok := index[string(p.Partition)]
		if !ok {
			i, partitions = len(partitions), append(partitions, nil)
			index[string(p.Partition)] = i
		}
		partitions[i] = append(partitions[i], p)
	}
	return partitions
}

// appendNeighbours adds the longest runs of a partition's parts that are all eligible.
func appendNeighbours(dst [][]*part, partition []*part, eligible func(*part) bool) [][]*part {
	start := 0
	for i := 0; i <= len(partition); i++ {
		if i == len(partition) || !eligible(partition[i]) {
			if start < i {
				dst = append(dst, partition[start:i])
			}
			start = i + 1
		}
	}
	return dst
}

func byMinSequence(a, b *part) int { return cmp.Compare(a.MinSequence, b.MinSequence) }

// commitOf returns the place in sizes of the commit that added a row. The caller holds the sequencer.
func (m *memoryRows) commitOf(row int) int {
	return sort.Search(len(m.sizes), func(i int) bool { return m.sizes[i].rows > row })
}

func countRows(list []*part) (rows int64) {
	for _, p := range list {
		rows += p.Rows
	}
	return rows
}

func countBytes(list []*part) (bytes int64) {
	for _, p := range list {
		bytes += p.Bytes
	}
	return bytes
}
