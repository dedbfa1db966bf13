package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/spill"
)

// largePartition is a partition of a window that does not fit in memory. It is written to
// disk in order, with each row's peer group in a last column, and then computed a chunk at
// a time. The edges of frames only move forward, so a cursor for each finds them in one
// pass, and a few cached chunks serve all that the calls read.
//
// Methods that read the rows report failure by sqlerr.Raise.
type largePartition struct {
	*windowOp
	r *run

	writer tapeWriter
	last   *column.Batch
	groups int64

	tape *tape
	// starts has the first row of each chunk, and then the number of rows.
	starts []uint32
	reader spill.Reader
	cache  []*partitionChunk // the most recently used first

	// current is the chunk being computed, and peers, once found, the peer group of each of its rows.
	current     *partitionChunk
	peers       spans
	peerCursors [2]uint32
	frameAggregator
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

func (p *largePartition) rows() uint32 { return uint32(p.tape.rows) }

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
	p.starts = []uint32{0}
	for i, c := range p.tape.chunks {
		p.starts = append(p.starts, p.starts[i]+c.Rows)
	}
	calls := make([]largeCall, len(p.Calls))
	var out column.Batch
	for _, first := range p.starts[:len(p.tape.chunks)] {
		p.current, p.peers.starts = p.chunkOf(first), p.peers.starts[:0]
		out.Cols, out.Len = append(out.Cols[:0], p.current.Cols...), p.current.Len
		for i := range calls {
			calls[i].WindowCall = &p.Calls[i]
			if err := p.evaluate(&calls[i]); err != nil {
				return err
			}
			out.Cols = append(out.Cols, &calls[i].result)
		}
		if err := emit(0, &out); err != nil {
			return err
		}
	}
	for i := range calls {
		if err := p.quota.need(p.r, &calls[i].bytes, 0); err != nil {
			return err
		}
	}
	return p.quota.need(p.r, &bytes, 0)
}

// chunkNumber returns that of the chunk which has a row, or for the row after the last the number of chunks.
func (p *largePartition) chunkNumber(row uint32) int {
	number, isStart := slices.BinarySearch(p.starts, row)
	return number - int(flag(!isStart))
}

func (p *largePartition) chunkOf(row uint32) *partitionChunk {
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

// byGroups sets each edge to the first row of the peer group so far from its row's.
func (p *largePartition) byGroups(edges []uint32, cursor *uint32, offset int64) {
	c, edge, rows := p.current, *cursor, p.rows()
	for row, group := range p.current.groups {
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

// byValue is as a windowWorker's.
func (p *largePartition) byValue(edges []uint32, cursor *uint32, key, limit, past int) {
	c, edge, rows := p.current, *cursor, p.rows()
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
	dst.MakeZeros(p.tape.types[col], 0)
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
