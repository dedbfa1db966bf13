package table

import "github.com/pgch/pgch/column"

// fewRows is the size up to which comparing every pair of rows, or starting a
// chunk at every change of partition, costs less than sorting.
const fewRows = 32

// chunkEncoder turns small blocks into chunks. It computes every key, so that
// a row that would fail a flush fails its insert instead.
type chunkEncoder struct {
	*schema
	partitions, keys *keyEvaluator
	buf              []byte
	starts           []int
	chunks           []chunk
}

// encoder returns an encoder to put back in s.encoders, unless it fails.
func (s *schema) encoder() *chunkEncoder {
	if e, ok := s.encoders.Get().(*chunkEncoder); ok {
		return e
	}
	return &chunkEncoder{schema: s, partitions: s.partitionKey.evaluator(), keys: s.sortKey.evaluator()}
}

// encode returns the block's rows, collapsed as they would be in a part but not
// always sorted. The slice is valid until the next call.
func (e *chunkEncoder) encode(block *column.Batch) ([]chunk, error) {
	e.chunks = e.chunks[:0]
	partitions, err := e.partitions.eval(block)
	if err != nil {
		return nil, err
	}
	keys, err := e.keys.eval(block)
	if err != nil {
		return nil, err
	}
	if e.mayCollapse(block, keys) || !e.findStarts(partitions, block.Len) {
		err := e.split(block, func(partition string, rows *column.Batch, _ bool) error {
			e.buf = append(e.buf[:0], partition...)
			e.add(rows, 0, rows.Len)
			return nil
		})
		return e.chunks, err
	}
	for i, start := range e.starts[:len(e.starts)-1] {
		e.buf = appendPartition(e.buf[:0], partitions, start)
		e.add(block, start, e.starts[i+1])
	}
	return e.chunks, nil
}

// mayCollapse is false if collapsing is sure to leave the block as it is.
func (e *chunkEncoder) mayCollapse(block *column.Batch, keys []*column.Vector) bool {
	if !e.collapses() {
		return false
	}
	if block.Len > fewRows || e.dropsZeros && e.anyVanishes(block.Cols, block.Len) {
		return true
	}
	for i := range block.Len {
		for j := range i {
			if compareKeys(keys, i, keys, j) == 0 {
				return true
			}
		}
	}
	return false
}

// findStarts lists where the partition changes, then the end. It gives up if that is often.
func (e *chunkEncoder) findStarts(partitions []*column.Vector, rows int) bool {
	e.starts = append(e.starts[:0], 0)
	for row := 1; row < rows && len(partitions) > 0; row++ {
		if compareKeys(partitions, row-1, partitions, row) != 0 {
			if e.starts = append(e.starts, row); len(e.starts) > fewRows {
				return false
			}
		}
	}
	e.starts = append(e.starts, rows)
	return true
}

// add makes a chunk of rows lo to hi, in the partition that buf holds.
func (e *chunkEncoder) add(block *column.Batch, lo, hi int) {
	if lo == hi {
		return
	}
	var c chunk
	c, e.buf = e.chunkOf(e.buf, block, lo, hi)
	e.chunks = append(e.chunks, c)
}
