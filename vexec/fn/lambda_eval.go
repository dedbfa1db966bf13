package fn

import (
	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func errUnequalLengths() error {
	return sqlerr.New(sqlerr.ArraySubscriptError, "the arrays must have equal lengths")
}

const (
	// pieceBytes is about how many bytes of containers are exploded at once. It keeps their
	// elements in the cache, and a long constant array from being laid out once for each row of a batch.
	pieceBytes = 128 << 10
	// wholeBytes is the size up to which a batch is not cut, since joining the results would encode them.
	wholeBytes = 1 << 20
)

// inPieces returns the kernel that gives run a few rows at a time, by the sizes of the containers in one argument.
func inPieces(index int, result *column.Type, run Kernel) Kernel {
	var scratch, part column.Vector
	var flat, piece column.Batch
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		if elements, _ := args[index].Lists(); elements != nil {
			return run(dst, args, rows)
		}
		flat.Cols = append(flat.Cols[:0], args...)
		flat.Cols[index] = args[index].Flatten(&scratch)
		containers := flat.Cols[index].Strings[:rows]
		if totalSize(containers) <= wholeBytes {
			return run(dst, flat.Cols, rows)
		}
		dst.MakeZeros(result, 0)
		for lo, hi, made := 0, 0, 0; lo < rows; lo = hi {
			for size := 0; hi < rows && size < pieceBytes; hi++ {
				size += len(containers[hi])
			}
			// Only the last container of a piece can be long.
			if last := containers[hi-1]; args[index].Type.Kind == column.Array && len(last) > wholeBytes {
				if err := budget.AffordElements(column.ArrayLen(last)); err != nil {
					return err
				}
			}
			piece.Borrow(&flat, lo, hi)
			if err := run(&part, piece.Cols, hi-lo); err != nil {
				return err
			}
			if dst.Append(&part); result.Class() == column.Strings {
				made += totalSize(dst.Strings[lo:hi])
			}
			if err := checkRoom(nil, int64(made), 1); err != nil {
				return err
			}
		}
		return nil
	}
}

func totalSize(texts []string) (size int) {
	for _, s := range texts {
		size += len(s)
	}
	return size
}

// exploder lays the elements of containers end to end, and runs a lambda over them.
type exploder struct {
	elements
	lambda Lambda
	body   Body

	masked   column.Batch
	lengths  []int64
	fields   []*column.Vector
	rowOf    []uint32
	batch    column.Batch
	computed column.Vector
}

func newVectors(n int) []*column.Vector {
	vectors := make([]*column.Vector, n)
	for i := range vectors {
		vectors[i] = new(column.Vector)
	}
	return vectors
}

// explode sets all of elements but values and limits.
func (x *exploder) explode(containers []*column.Vector, rows int) error {
	x.masked.Borrow(&column.Batch{Cols: containers}, 0, rows)
	for _, v := range x.masked.Cols {
		for _, other := range containers {
			v.AddNulls(other.Nulls)
		}
	}
	x.first = x.masked.Cols[0]
	if x.first.Type.Kind == column.Map {
		if x.members == nil {
			x.members = newVectors(2)
		}
		x.ends = explodeMaps(x.members, x.ends, x.first)
		return nil
	}
	if x.members == nil {
		x.members = newVectors(len(containers))
	}
	x.ends = column.Explode(x.members[0], x.ends, x.first)
	for i, arrays := range x.masked.Cols[1:] {
		// Lengths are compared first, as a constant array may be far too long to lay out for each row.
		x.lengths = column.Resize(x.lengths, rows)
		countMembers(x.lengths, arrays, &x.computed)
		for row, length := range x.lengths {
			if lo, hi := x.span(row); int64(hi-lo) != length && !arrays.IsNull(row) {
				return errUnequalLengths()
			}
		}
		x.ends = column.Explode(x.members[1+i], x.ends, arrays)
	}
	return nil
}

// evaluate sets values. The body sees at most a block of elements at a time.
func (x *exploder) evaluate(captured []*column.Vector) error {
	params, count := x.members, x.members[0].Len
	if plain, ok := x.lambda.(callLambda); ok && plain.identity {
		x.values = params[0]
		return nil
	}
	if n := x.lambda.Params(); n > len(params) {
		if x.fields == nil {
			x.fields = newVectors(n)
		}
		column.ExplodeRecords(x.fields, params[0])
		params = x.fields
	}
	if x.batch.Cols == nil {
		x.batch.Cols = newVectors(len(params) + len(captured))
	}
	if len(captured) > 0 {
		x.rowOf = column.Resize(x.rowOf, count)
		for row := range x.ends {
			for i, hi := x.span(row); i < hi; i++ {
				x.rowOf[i] = uint32(row)
			}
		}
	}
	x.values = &x.computed
	x.values.MakeZeros(x.lambda.Type(), 0)
	for lo := 0; lo < count; lo += column.BlockRows {
		hi := min(lo+column.BlockRows, count)
		for i, param := range params {
			x.batch.Cols[i].Borrow(param, lo, hi)
		}
		for i, v := range captured {
			x.batch.Cols[len(params)+i].Gather(v, x.rowOf[lo:hi])
		}
		x.batch.Len = hi - lo
		v, err := x.body(&x.batch)
		if err != nil {
			return err
		}
		x.values.Append(v)
	}
	return nil
}

// folder runs arrayFold. Step n computes the lambda for element n of every row that has one.
type folder struct {
	exploder
	result *column.Type
	arrays int

	live, places, at []uint32
	running, spare   column.Vector
	ended            column.Vector
}

func newFolder(lambda Lambda, result *column.Type, arrays int) *folder {
	f := &folder{exploder: exploder{body: lambda.NewBody()}, result: result, arrays: arrays}
	f.batch.Cols = newVectors(1 + arrays + lambda.Captures())
	return f
}

func (f *folder) run(dst *column.Vector, args []*column.Vector, rows int) error {
	if err := f.explode(args[:f.arrays], rows); err != nil {
		return err
	}
	// ended gathers the accumulators of rows as they run out, and final tells where each lies.
	final, accumulators := make([]uint32, rows), args[f.arrays]
	f.ended.MakeZeros(f.result, 0)
	f.live = f.live[:0]
	for row := range rows {
		f.live = append(f.live, uint32(row))
	}
	for step := 0; ; step++ {
		var done []uint32
		live := f.live[:0]
		f.places, f.at = f.places[:0], f.at[:0]
		for place, row := range f.live {
			if lo, hi := f.span(int(row)); lo+step < hi {
				live, f.places, f.at = append(live, row), append(f.places, uint32(place)), append(f.at, uint32(lo+step))
			} else {
				final[row], done = uint32(f.ended.Len+len(done)), append(done, uint32(place))
			}
		}
		if f.live = live; len(done) > 0 {
			f.spare.Gather(accumulators, done)
			f.ended.Append(&f.spare)
		}
		if len(live) == 0 {
			break
		}
		f.batch.Len = len(live)
		f.batch.Cols[0].Gather(accumulators, f.places)
		for i, member := range f.members {
			f.batch.Cols[1+i].Gather(member, f.at)
		}
		for i, v := range args[f.arrays+1:] {
			f.batch.Cols[1+f.arrays+i].Gather(v, live)
		}
		v, err := f.body(&f.batch)
		if err != nil {
			return err
		}
		accumulators = &f.running
		accumulators.MakeZeros(f.result, 0)
		accumulators.Append(v)
	}
	dst.Gather(&f.ended, final)
	for _, arg := range args[:f.arrays] {
		dst.AddNulls(arg.Nulls)
	}
	return nil
}
