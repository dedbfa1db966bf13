package vexec

import (
	"math"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/spill"
)

// largePartition is a partition of a window that does not fit in memory. It is written to
// disk in order, with each row's peer group in a last column, and then computed a chunk at
// a time. The edges of frames only move forward, so a cursor for each finds them in one
// pass, and a few cached chunks serve all that the calls read.
//
// One that does fit may have all its chunks resident. Each worker then has a copy, and takes some of them in order.
//
// Methods that read the rows report failure by sqlerr.Raise.
type largePartition struct {
	*windowOp
	r *run

	writer tapeWriter
	last   *column.Batch
	groups int64

	tape     *tape
	resident []*partitionChunk
	types    []*column.Type
	// starts has the first row of each chunk, and then the number of rows.
	starts []uint32
	reader spill.Reader
	cache  []*partitionChunk // the most recently used first

	// current is the chunk being computed, and peers, once found, the peer group of each of its rows.
	current     *partitionChunk
	peers       spans
	peerCursors [2]uint32
	frameAggregator
	calls []largeCall
	out   column.Batch
}

type partitionChunk struct {
	*column.Batch
	first  uint32
	groups []int64
}

func (c *partitionChunk) has(row uint32) bool { return row-c.first < uint32(c.Len) }

// largeCall is the progress of one call through a large partition.
type largeCall struct {
	*WindowCall
	cursors [2]uint32
	frames  [3]spans
	result  column.Vector
	largeAggregate
}

func newLargePartition(r *run, op *windowOp) *largePartition {
	return &largePartition{windowOp: op, r: r, writer: tapeWriter{tape: tape{file: op.quota.newFile(r)}}}
}

func (p *largePartition) add(b *column.Batch) error {
	groups := new(column.Vector)
	codes := groups.MakePacked(column.TypeInt64, b.Len, p.groups, 1, uint32(b.Len))
	clear(codes)
	starts := runStarts(p.OrderBy, p.last, b)
	for _, row := range starts {
		codes[row] = 1
	}
	for row := 1; row < len(codes); row++ {
		codes[row] += codes[row-1]
	}
	p.last, p.groups = lastRow(b), p.groups+int64(len(starts))
	return p.writer.write(&column.Batch{Cols: append(slices.Clip(b.Cols), groups), Len: b.Len})
}

func (p *largePartition) rows() uint32 { return p.starts[len(p.starts)-1] }
func (p *largePartition) chunks() int  { return len(p.starts) - 1 }

// cachedChunks allows for the current row, its peers, and what each call reads at both ends of its frames.
func (p *largePartition) cachedChunks() int { return 4 + 4*len(p.Calls) }

func (p *largePartition) compute(emit sink) (err error) {
	defer p.writer.file.Close()
	if p.tape, err = p.writer.finish(); err != nil {
		return err
	}
	if p.tape.rows >= math.MaxUint32 {
		return tooManyRows(p.tape.rows)
	}
	var bytes int
	if err := p.quota.need(p.r, &bytes, p.cachedChunks()*p.tape.widest); err != nil {
		return err
	}
	p.starts, p.types = []uint32{0}, p.tape.types
	for i, c := range p.tape.chunks {
		p.starts = append(p.starts, p.starts[i]+c.Rows)
	}
	p.calls = p.newCalls()
	for _, first := range p.starts[:p.chunks()] {
		out, err := p.computeChunk(p.chunkOf(first))
		if err != nil {
			return err
		}
		if err := emit(0, out); err != nil {
			return err
		}
	}
	for i := range p.calls {
		if err := p.quota.need(p.r, &p.calls[i].bytes, 0); err != nil {
			return err
		}
	}
	return p.quota.need(p.r, &bytes, 0)
}

func (p *largePartition) newCalls() []largeCall {
	calls := make([]largeCall, len(p.Calls))
	for i := range calls {
		call := &p.Calls[i]
		calls[i].WindowCall, calls[i].tree = call, sync.OnceValues(func() (agg.Accumulator, error) { return p.buildTree(call) })
	}
	return calls
}

// computeChunk returns a chunk's columns and then the calls' values. No earlier chunk may follow.
func (p *largePartition) computeChunk(c *partitionChunk) (*column.Batch, error) {
	p.current, p.peers.starts = c, p.peers.starts[:0]
	p.out.Cols, p.out.Len = append(p.out.Cols[:0], c.Cols...), c.Len
	for i := range p.calls {
		if err := p.evaluate(&p.calls[i]); err != nil {
			return nil, err
		}
		p.out.Cols = append(p.out.Cols, &p.calls[i].result)
	}
	return &p.out, nil
}

// chunkNumber returns that of the chunk which has a row, or for the row after the last the number of chunks.
func (p *largePartition) chunkNumber(row uint32) int {
	number, isStart := slices.BinarySearch(p.starts, row)
	return number - int(flag(!isStart))
}

func (p *largePartition) chunkOf(row uint32) *partitionChunk {
	if p.resident != nil {
		return p.resident[row/column.BlockRows]
	}
	at := slices.IndexFunc(p.cache, func(c *partitionChunk) bool { return c.has(row) })
	if at < 0 {
		if err := p.r.proceed(); err != nil {
			sqlerr.Raise(err)
		}
		number, b := p.chunkNumber(row), column.NewBatch(p.tape.types)
		if err := p.reader.Read(b, p.tape.file, p.tape.chunks[number]); err != nil {
			sqlerr.Raise(err)
		}
		groups := b.Cols[len(b.Cols)-1].Flatten(new(column.Vector)).Ints
		b.Cols = b.Cols[:len(b.Cols)-1]
		at = min(len(p.cache), p.cachedChunks()-1)
		p.cache = append(p.cache[:at], &partitionChunk{b, p.starts[number], groups})
	}
	c := p.cache[at]
	copy(p.cache[1:], p.cache[:at])
	p.cache[0] = c
	return c
}

// evaluate makes call.result its value for the rows of the current chunk.
func (p *largePartition) evaluate(call *largeCall) error {
	c, dst, size := p.current, &call.result, int64(p.rows())
	switch call.Func {
	case RowNumber:
		countUp(dst.MakePacked(call.Result, c.Len, int64(c.first)+1, 1, uint32(c.Len-1)), 0, c.Len)
	case DenseRank:
		copy(dst.MakeInts(call.Result, c.Len), c.groups)
	case Rank:
		ranks := dst.MakeInts(call.Result, c.Len)
		for row, start := range p.findPeers().starts {
			ranks[row] = int64(start) + 1
		}
	case PercentRank, CumeDist:
		shares, peers := dst.MakeFloats(call.Result, c.Len), p.findPeers()
		for row := range shares {
			shares[row] = peerShare(call.Func, peers.starts[row], peers.ends[row], p.rows())
		}
	case Ntile:
		counts := p.chunkOf(0).Cols[call.Args[0]]
		if counts.IsNull(0) {
			dst.MakeConst(column.ConstNull(call.Result), 0, c.Len)
			return nil
		}
		return fillTiles(dst.MakeInts(call.Result, c.Len), int64(c.first), size, counts.Int(0))
	case Lag, Lead, LagInFrame, LeadInFrame:
		return p.neighbours(call)
	case FirstValue, LastValue, NthValue:
		picks, missing, err := framePicks(call.Func, argumentsOf(call.WindowCall, c.Batch), p.findFrames(call))
		if err != nil {
			return err
		}
		p.gather(dst, call.Args[0], picks)
		dst.AddNulls(missing)
	case OverAggregate:
		return p.aggregate(call, p.findFrames(call))
	}
	return nil
}

func (p *largePartition) findPeers() *spans {
	if len(p.peers.starts) == 0 {
		p.peers.resize(p.current.Len)
		p.byGroups(p.peers.starts, &p.peerCursors[0], 0)
		p.byGroups(p.peers.ends, &p.peerCursors[1], 1)
	}
	return &p.peers
}

// findFrames is as a windowWorker's, for the rows of the current chunk.
func (p *largePartition) findFrames(call *largeCall) []spans {
	frame, whole := call.Frame, &call.frames[0]
	whole.resize(p.current.Len)
	bounds, limits := [2]int64{frame.Start, frame.End}, [2]int{frame.StartValue, frame.EndValue}
	for past, edges := range [][]uint32{whole.starts, whole.ends} {
		switch offset := nearOffset(bounds[past]) + int64(past); {
		case frame.Unit == FrameRange && isOffset(bounds[past]):
			p.byValue(edges, &call.cursors[past], frame.Key, limits[past], past)
		case frame.Unit == FrameRows || max(offset, -offset) > int64(p.rows()):
			for row := range edges {
				edges[row] = uint32(min(max(int64(p.current.first)+int64(row)+offset, 0), int64(p.rows())))
			}
		default:
			p.byGroups(edges, &call.cursors[past], offset)
		}
	}
	if whole.orderEdges(); frame.Exclude == ExcludeNone {
		return call.frames[:1]
	}
	return exclude(&call.frames, frame.Exclude, p.current.first, p.findPeers())
}

// passChunks moves a cursor past the chunks that lie wholly behind, such as those that other workers have taken.
func (p *largePartition) passChunks(edge uint32, behind func(*partitionChunk) bool) uint32 {
	for edge < p.rows() {
		c := p.chunkOf(edge)
		if !behind(c) {
			break
		}
		edge = c.first + uint32(c.Len)
	}
	return edge
}

// byGroups sets each edge to the first row of the peer group so far from its row's.
func (p *largePartition) byGroups(edges []uint32, cursor *uint32, offset int64) {
	// The edges of a row's own group lie within the chunk, but for one group at its start or its end.
	switch groups, last := p.current.groups, len(edges)-1; offset {
	case 0:
		p.seekGroups(edges[:1], groups, cursor, offset)
		spreadStarts(edges, groups, p.current.first)
	case 1:
		p.seekGroups(edges[last:], groups[last:], cursor, offset)
		spreadEnds(edges, groups, p.current.first)
	default:
		p.seekGroups(edges, groups, cursor, offset)
	}
}

func (p *largePartition) seekGroups(edges []uint32, groups []int64, cursor *uint32, offset int64) {
	c, rows := p.current, p.rows()
	edge := p.passChunks(*cursor, func(c *partitionChunk) bool { return c.groups[c.Len-1] < groups[0]+offset })
	for row, group := range groups[:len(edges)] {
		for ; edge < rows; edge++ {
			if !c.has(edge) {
				c = p.chunkOf(edge)
			}
			if c.groups[edge-c.first] >= group+offset {
				break
			}
		}
		edges[row] = edge
	}
	*cursor = edge
}

// spreadStarts sets the start of each row's group, given that of the first row's.
func spreadStarts(starts []uint32, groups []int64, first uint32) {
	start := starts[0]
	for row := 1; row < len(groups); row++ {
		start = max(start, (first+uint32(row))&-flag(groups[row] != groups[row-1]))
		starts[row] = start
	}
}

// spreadEnds sets the end of each row's group, given that of the last row's.
func spreadEnds(ends []uint32, groups []int64, first uint32) {
	end := ends[len(groups)-1]
	for row := len(groups) - 1; row > 0; row-- {
		end = min(end, (first+uint32(row))|-flag(groups[row] == groups[row-1]))
		ends[row-1] = end
	}
}

// byValue is as a windowWorker's.
func (p *largePartition) byValue(edges []uint32, cursor *uint32, key, limit, past int) {
	c, rows := p.current, p.rows()
	edge := p.passChunks(*cursor, func(c *partitionChunk) bool {
		return p.OrderBy[0].compare(c.Cols[key], c.Len-1, p.current.Cols[limit], 0) < past
	})
	for row := range edges {
		for ; edge < rows; edge++ {
			if !c.has(edge) {
				c = p.chunkOf(edge)
			}
			if p.OrderBy[0].compare(c.Cols[key], int(edge-c.first), p.current.Cols[limit], row) >= past {
				break
			}
		}
		edges[row] = edge
	}
	*cursor = edge
}

func (p *largePartition) neighbours(call *largeCall) error {
	var frames *spans
	if call.Func == LagInFrame || call.Func == LeadInFrame {
		if frames = &p.findFrames(call)[0]; call.Frame.Exclude != ExcludeNone {
			return errExcludeInFrame
		}
	}
	c, args := p.current, argumentsOf(call.WindowCall, p.current.Batch)
	picks, choices := make([]uint32, c.Len), make([]uint32, c.Len)
	for row := range picks {
		lo, hi := uint32(0), p.rows()
		if frames != nil {
			lo, hi = frames.starts[row], frames.ends[row]
		}
		at, found := neighbour(call.Func, c.first+uint32(row), args[1].Int(row), lo, hi)
		if picks[row], choices[row] = at, uint32(row); !found {
			picks[row], choices[row] = c.first, uint32(c.Len+row)
		}
	}
	var values column.Vector
	p.gather(&values, call.Args[0], picks)
	call.result.Gather(order.Concat(values.Type, []*column.Vector{&values, args[2]}), choices)
	call.result.AddNulls(args[1].Nulls)
	return nil
}

// gather makes dst some rows of a column, and may change their list. It reads no chunk twice.
func (p *largePartition) gather(dst *column.Vector, col int, rows []uint32) {
	if !slices.IsSorted(rows) {
		wanted := slices.Compact(slices.Sorted(slices.Values(rows)))
		var values column.Vector
		p.gather(&values, col, wanted)
		for i, row := range rows {
			at, _ := slices.BinarySearch(wanted, row)
			rows[i] = uint32(at)
		}
		dst.Gather(&values, rows)
		return
	}
	dst.MakeZeros(p.types[col], 0)
	var piece column.Vector
	for len(rows) > 0 {
		c, within := p.chunkOf(rows[0]), make([]uint32, 0, len(rows))
		for ; len(rows) > 0 && c.has(rows[0]); rows = rows[1:] {
			within = append(within, rows[0]-c.first)
		}
		piece.Gather(c.Cols[col], within)
		dst.Append(&piece)
	}
}
