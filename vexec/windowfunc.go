package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

var errExcludeInFrame = sqlerr.Unsupported("EXCLUDE with lagInFrame or leadInFrame")

func argumentsOf(call *WindowCall, b *column.Batch) []*column.Vector {
	args := make([]*column.Vector, len(call.Args))
	for i, col := range call.Args {
		args[i] = b.Cols[col]
	}
	return args
}

// evaluate makes dst a call's value for each of the sorted rows.
func (w *windowWorker) evaluate(r *run, dst *column.Vector, call *WindowCall, orderBy []SortKey) error {
	args := argumentsOf(call, &w.rows)
	switch call.Func {
	case RowNumber, Rank, DenseRank:
		w.ranks(dst.MakeInts(call.Result, w.rows.Len), call.Func)
	case PercentRank, CumeDist:
		w.shares(dst.MakeFloats(call.Result, w.rows.Len), call.Func)
	case Ntile:
		return w.ntile(dst, call.Result, args[0])
	case Lag, Lead:
		w.neighbours(dst, call.Func, args[0], args[1], args[2])
	case LagInFrame, LeadInFrame:
		if len(w.findFrames(call.Frame, orderBy)) > 1 {
			return errExcludeInFrame
		}
		w.neighbours(dst, call.Func, args[0], args[1], args[2])
	case FirstValue, LastValue, NthValue:
		picks, missing, err := framePicks(call.Func, args, w.findFrames(call.Frame, orderBy))
		if err != nil {
			return err
		}
		dst.Gather(args[0], picks)
		dst.AddNulls(missing)
	case OverAggregate:
		return w.aggregate(r, dst, call, args, w.findFrames(call.Frame, orderBy))
	}
	return nil
}

func (w *windowWorker) ranks(dst []int64, kind WindowFunc) {
	for peers := range w.eachPartition {
		for group, first := range peers[:len(peers)-1] {
			for row := first; row < peers[group+1]; row++ {
				switch kind {
				case RowNumber:
					dst[row] = int64(row-peers[0]) + 1
				case Rank:
					dst[row] = int64(first-peers[0]) + 1
				default:
					dst[row] = int64(group) + 1
				}
			}
		}
	}
}

func (w *windowWorker) shares(dst []float64, kind WindowFunc) {
	for peers := range w.eachPartition {
		for group, first := range peers[:len(peers)-1] {
			share := peerShare(kind, first-peers[0], peers[group+1]-peers[0], peers[len(peers)-1]-peers[0])
			for row := first; row < peers[group+1]; row++ {
				dst[row] = share
			}
		}
	}
}

// peerShare is the PercentRank or CumeDist of the peers from start to end of a partition of some size.
func peerShare(kind WindowFunc, start, end, size uint32) float64 {
	if kind == PercentRank {
		return float64(start) / float64(max(size-1, 1))
	}
	return float64(end) / float64(size)
}

func (w *windowWorker) ntile(dst *column.Vector, t *column.Type, counts *column.Vector) error {
	tiles := dst.MakeInts(t, w.rows.Len)
	for i, end := range w.partitions[1:] {
		first := int(w.partitions[i])
		if counts.IsNull(first) {
			if len(dst.Nulls) == 0 {
				dst.MakeNulls()
			}
			for row := first; row < int(end); row++ {
				tiles[row], dst.Nulls[row] = 0, true
			}
			continue
		}
		if err := fillTiles(tiles[first:end], 0, int64(end)-int64(first), counts.Int(first)); err != nil {
			return err
		}
	}
	return nil
}

// fillTiles deals a partition of some size into count tiles, the larger ones first, and sets those of its rows from first on.
func fillTiles(tiles []int64, first, size, count int64) error {
	if count <= 0 {
		return sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
	}
	small, larger := size/count, size%count
	for i := range tiles {
		if at, inLarger := first+int64(i), larger*(small+1); at < inLarger {
			tiles[i] = at/(small+1) + 1
		} else {
			tiles[i] = larger + (at-inLarger)/small + 1
		}
	}
	return nil
}

func (w *windowWorker) neighbours(dst *column.Vector, kind WindowFunc, values, offsets, defaults *column.Vector) {
	// Row i of the defaults is picked as row i after the values.
	picks, missing := make([]uint32, w.rows.Len), false
	for i, end := range w.partitions[1:] {
		first := w.partitions[i]
		for row := first; row < end; row++ {
			lo, hi := first, end
			if kind == LagInFrame || kind == LeadInFrame {
				lo, hi = w.frames[0].starts[row], w.frames[0].ends[row]
			}
			if at, found := neighbour(kind, row, offsets.Int(int(row)), lo, hi); found {
				picks[row] = at
			} else {
				picks[row], missing = uint32(w.rows.Len)+row, true
			}
		}
	}
	if missing {
		values = order.Concat(values.Type, []*column.Vector{values, defaults})
	}
	dst.Gather(values, picks)
	dst.AddNulls(offsets.Nulls)
}

// neighbour returns the row that a Lag or Lead looks at, and whether that is from lo to hi.
func neighbour(kind WindowFunc, row uint32, offset int64, lo, hi uint32) (uint32, bool) {
	if offset = nearOffset(offset); kind == Lag || kind == LagInFrame {
		offset = -offset
	}
	at := int64(row) + offset
	return uint32(at), at >= int64(lo) && at < int64(hi)
}

// framePicks returns the row of each frame that a FirstValue, LastValue or NthValue looks at.
func framePicks(kind WindowFunc, args []*column.Vector, frames []spans) (picks []uint32, missing []bool, _ error) {
	picks, missing = make([]uint32, args[0].Len), make([]bool, args[0].Len)
	for row := range picks {
		size, nth := int64(0), int64(1)
		for _, piece := range frames {
			size += int64(piece.ends[row] - piece.starts[row])
		}
		switch {
		case kind == LastValue:
			nth = max(size, 1)
		case kind == NthValue && args[1].IsNull(row):
			nth = size + 1
		case kind == NthValue:
			if nth = args[1].Int(row); nth <= 0 {
				return nil, nil, sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			}
		}
		missing[row] = nth > size
		for _, piece := range frames {
			if length := int64(piece.ends[row] - piece.starts[row]); nth > length {
				nth -= length
			} else {
				picks[row] = piece.starts[row] + uint32(nth-1)
				break
			}
		}
	}
	return picks, missing, nil
}
