package vexec

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// evaluate makes dst a call's value for each of the sorted rows.
func (w *windowWorker) evaluate(r *run, dst *column.Vector, call *WindowCall, orderBy []SortKey) error {
	args := make([]*column.Vector, len(call.Args))
	for i, col := range call.Args {
		args[i] = w.rows.Cols[col]
	}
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
			return sqlerr.Unsupported("EXCLUDE with lagInFrame or leadInFrame")
		}
		w.neighbours(dst, call.Func, args[0], args[1], args[2])
	case FirstValue, LastValue, NthValue:
		return frameValues(dst, call.Func, args, w.findFrames(call.Frame, orderBy))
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
		size := float64(peers[len(peers)-1] - peers[0])
		for group, first := range peers[:len(peers)-1] {
			share := float64(peers[group+1]-peers[0]) / size
			if kind == PercentRank {
				share = float64(first-peers[0]) / max(size-1, 1)
			}
			for row := first; row < peers[group+1]; row++ {
				dst[row] = share
			}
		}
	}
}

// ntile deals each partition into tiles, the larger ones first.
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
		size, count := int64(end)-int64(first), counts.Int(first)
		if count <= 0 {
			return sqlerr.New(sqlerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
		}
		small, larger := size/count, size%count
		for at := range size {
			if inLarger := larger * (small + 1); at < inLarger {
				tiles[first+int(at)] = at/(small+1) + 1
			} else {
				tiles[first+int(at)] = larger + (at-inLarger)/small + 1
			}
		}
	}
	return nil
}

func (w *windowWorker) neighbours(dst *column.Vector, kind WindowFunc, values, offsets, defaults *column.Vector) {
	// Row i of the defaults is picked as row i after the values.
	picks, missing := make([]uint32, w.rows.Len), false
	for i, end := range w.partitions[1:] {
		first := int64(w.partitions[i])
		for row := first; row < int64(end); row++ {
			offset := min(max(offsets.Int(int(row)), -noGroup), noGroup)
			if kind == Lag || kind == LagInFrame {
				offset = -offset
			}
			lo, hi := first, int64(end)
			if kind == LagInFrame || kind == LeadInFrame {
				lo, hi = int64(w.frames[0].starts[row]), int64(w.frames[0].ends[row])
			}
			if at := row + offset; at >= lo && at < hi {
				picks[row] = uint32(at)
			} else {
				picks[row], missing = uint32(w.rows.Len)+uint32(row), true
			}
		}
	}
	if missing {
		values = order.Concat(values.Type, []*column.Vector{values, defaults})
	}
	dst.Gather(values, picks)
	dst.AddNulls(offsets.Nulls)
}

func frameValues(dst *column.Vector, kind WindowFunc, args []*column.Vector, frames []spans) error {
	picks, missing := make([]uint32, args[0].Len), make([]bool, args[0].Len)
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
				return sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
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
	dst.Gather(args[0], picks)
	dst.AddNulls(missing)
	return nil
}
