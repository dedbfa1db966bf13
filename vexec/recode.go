package vexec

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// Each row group has a dictionary of its own. An aggregate that will meet much of several large ones, in
// a key or a count of distinct values, unites them first, and then sees the column as if it had one.

// recoder turns the vectors of one scanned column into vectors over a united dictionary. Workers share it.
type recoder struct {
	// column counts the aggregate's keys and then its arguments.
	column int
	dict   *unitedDictionary
	codes  map[column.Dictionary][]uint32
	// loose, unless nil, is one more source: the strings of the segments that have no dictionary.
	loose column.Dictionary
	// pagedBytes is what the sources take in the cache of pages.
	pagedBytes int
}

// pagedDictionary is a stored one, whose pages are loaded into a cache.
type pagedDictionary interface{ Bytes() int }

const (
	// minUnitedEntries is where an interner outgrows the cache.
	minUnitedEntries = 1 << 15
	// United sources are read at random, so they may take only the part of the memory that the cache can hold while statements spill.
	pagedShare = 6
	// Uniting so many entries takes as long as interning the entry of one row, or as finding one loose string.
	entriesPerRow, entriesPerLooseRow = 8, 16
)

// findRecoders decides by the first batch, which shows what share of a block's rows get here.
func (op *aggregateOp) findRecoders(r *run, worker int, first *column.Batch) {
	if r.sourceRows < op.minUnited {
		return
	}
	exprs := slices.Clone(op.Keys)
	for _, call := range op.Calls {
		if exprs = append(exprs, make([]expr.Expr, len(call.Args))...); call.Func.CountsDistinct() {
			exprs[len(exprs)-len(call.Args)] = call.Args[0]
		}
	}
	for i, e := range exprs {
		c, ok := e.(*expr.Column)
		if !ok || c.Of.Class() != column.Strings {
			continue
		}
		// Rows in memory may come first, and say nothing of the stored ones.
		if v := first.Cols[c.Index]; v.Shape == column.Dict && !hasScatteredCodes(v) {
			continue
		}
		origins(op.input, c.Index, false, func(scan *scanOp, col int) {
			if !scan.readsParts() || len(scan.openers) < 2 {
				return
			}
			w := scan.workers.of(worker)
			rowsLeft := first.Len * column.BlockRows / w.plan.segment.Rows(w.block)
			// A failure is for the scan to report, since the query may not need what is damaged.
			if rec, err := op.newRecoder(r, scan, col, rowsLeft); rec != nil && err == nil {
				rec.column, op.recoders = i, append(op.recoders, rec)
			}
		})
	}
}

// hasScatteredCodes leaves out a sort key, whose groups are complete soon after they begin, and a column of few values.
func hasScatteredCodes(v *column.Vector) bool {
	return v.Dict.Sorted() && v.Dict.Len() > maxTwinEntries && !slices.IsSorted(v.Codes[:v.Len])
}

// newRecoder returns nil unless it pays, if each block of a scan has so many rows left.
func (op *aggregateOp) newRecoder(r *run, scan *scanOp, col, rowsLeft int) (_ *recoder, err error) {
	defer sqlerr.Recover(&err)
	found, err := scan.dictionaries(r, col)
	if err != nil {
		return nil, err
	}
	sources, entries, pagedBytes := found.sorted, 0, 0
	for _, source := range sources {
		entries += source.Len()
		if paged, ok := source.(pagedDictionary); ok {
			pagedBytes += paged.Bytes()
		}
	}
	allPagedBytes := pagedBytes
	for _, rec := range op.recoders {
		allPagedBytes += rec.pagedBytes
	}
	switch {
	case len(sources) < 2, entries < op.minUnited, entries > math.MaxInt32/2:
		return nil, nil
	case entries > entriesPerRow*found.blocks*rowsLeft, entries < entriesPerLooseRow*found.looseRows:
		return nil, nil
	case r.account != nil && op.recodersBytes()+unitedEntryBytes*entries > op.room(r)/4:
		return nil, nil
	case r.account != nil && int64(allPagedBytes) > r.account.Portion(pagedShare):
		return nil, nil
	}
	rec := &recoder{pagedBytes: pagedBytes, codes: map[column.Dictionary][]uint32{}}
	if found.looseRows > 0 {
		if rec.loose, err = looseStrings(found.loose, col); err != nil {
			return nil, err
		}
		sources = append(sources, rec.loose)
	}
	if rec.dict, err = unite(r, sources); err != nil {
		return nil, err
	}
	for i, source := range sources {
		rec.codes[source] = rec.dict.codesOf(i)
	}
	return rec, nil
}

func (op *aggregateOp) recodersBytes() (bytes int) {
	for _, rec := range op.recoders {
		bytes += unitedEntryBytes * len(rec.dict.codes)
	}
	return bytes
}

// scannedDictionaries is how a column is stored in the blocks that a scan will read.
type scannedDictionaries struct {
	sorted []column.Dictionary
	// loose are the segments that have none.
	loose             []*segmentPlan
	blocks, looseRows int
}

// dictionaries takes a running scan. It finds none if the first is not worth uniting.
func (op *scanOp) dictionaries(r *run, col int) (found scannedDictionaries, _ error) {
	w, listed := op.workers.create(), map[column.Dictionary]bool{}
	defer w.finish()
	for _, opener := range op.openers {
		segment, err := opener.Open()
		if err != nil {
			return found, err
		}
		p, err := op.plan(w, segment)
		if err != nil {
			return found, err
		}
		if p.listBlocks(); len(p.blocks) == 0 {
			continue
		}
		v, err := w.readBlock(p, p.blocks[0], col)
		switch found.blocks += len(p.blocks); {
		case err != nil:
			return found, err
		case v.Shape != column.Dict || !v.Dict.Sorted():
			found.loose, found.looseRows = append(found.loose, p), found.looseRows+p.rows()
		case len(listed) == 0 && !hasScatteredCodes(v):
			return found, nil
		case !listed[v.Dict]:
			found.sorted, listed[v.Dict] = append(found.sorted, v.Dict), true
		}
		if err := r.proceed(); err != nil {
			return found, err
		}
	}
	return found, nil
}

func looseStrings(plans []*segmentPlan, col int) (column.Dictionary, error) {
	w, all := newColumnReader(col), column.NewVector(column.TypeString, 0)
	defer w.finish()
	for _, p := range plans {
		for _, block := range p.blocks {
			v, err := w.readBlock(p, block, col)
			if err != nil {
				return nil, err
			}
			all.Append(v)
		}
	}
	return order.Encode(all).Dict, nil
}

// recode returns v as dst, over the united dictionary, or v itself if that lacks its strings.
func (rec *recoder) recode(dst, v *column.Vector) *column.Vector {
	codes := dst.MakeDict(v.Type, v.Len, rec.dict)
	if dst.Nulls = v.Nulls; v.Shape == column.Dict && rec.codes[v.Dict] != nil {
		kernel.Gather(codes, rec.codes[v.Dict], v.Codes)
		return dst
	}
	if rec.loose == nil {
		return v
	}
	for row := range codes {
		code, found := rec.loose.Search(v.Str(row))
		if !found {
			return v
		}
		codes[row] = uint32(code)
	}
	kernel.Gather(codes, rec.codes[rec.loose], slices.Clone(codes))
	return dst
}

// recode replaces the vectors that have recoders.
func (op *aggregateOp) recode(w *aggregateWorker, keys, args *column.Batch) {
	w.recoded = column.Resize(w.recoded, len(op.recoders))
	for i, rec := range op.recoders {
		cols, at := keys.Cols, rec.column
		if at >= len(cols) {
			cols, at = args.Cols, at-len(cols)
		}
		cols[at] = rec.recode(&w.recoded[i], cols[at])
	}
}
