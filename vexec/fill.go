package vexec

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

type fillOp struct {
	*Fill
	input operator
}

func (n *Fill) compile() operator { return &fillOp{n, n.Input.compile()} }

// filler is one run of a Fill.
type filler struct {
	*Fill
	r    *run
	emit sink
	rows *column.Batch
	// next and stale have an evaluator for each key, and interpolate one for each column.
	next, stale, interpolate []*expr.Evaluator
	// added is the row to add, a vector for each column.
	added []*column.Vector
	// previous is the last row output, if started: an input row has been.
	previous    column.Batch
	started     bool
	out         *column.Batch
	view, piece column.Batch
}

func (op *fillOp) run(r *run, _ ordering, emit sink) (err error) {
	f := &filler{Fill: op.Fill, r: r, emit: emit, out: column.NewBatch(op.Types), interpolate: evaluators(op.Interpolate...)}
	if f.rows, err = collect(r, op.input, naturalOrder); err != nil {
		return err
	}
	if f.rows == nil {
		f.rows = column.NewBatch(op.Types)
	}
	for _, key := range op.Keys {
		f.next, f.stale = append(f.next, evaluators(key.Next)...), append(f.stale, evaluators(key.Stale)...)
	}
	for _, t := range op.Types {
		f.added = append(f.added, column.DefaultValue(t))
	}
	starts := []uint32{0}
	if len(op.Prefix) > 0 {
		var prefix []*column.Vector
		for _, col := range op.Prefix {
			prefix = append(prefix, f.rows.Cols[col])
		}
		starts = order.Boundaries(prefix, f.rows.Len)
	}
	starts = append(starts, uint32(f.rows.Len))
	for i, end := range starts[1:] {
		first := int(starts[i])
		for _, col := range op.Prefix {
			f.added[col] = f.rows.Cols[col].Slice(first, first+1)
		}
		if err := f.fill(0, first, int(end)); err != nil {
			return err
		}
	}
	return f.flush()
}

// evaluators returns nil for an expression that is.
func evaluators(exprs ...expr.Expr) []*expr.Evaluator {
	all := make([]*expr.Evaluator, len(exprs))
	for i, e := range exprs {
		if e != nil {
			all[i] = expr.NewEvaluator(e)
		}
	}
	return all
}

// fill outputs input rows lo to hi, which agree on the keys before level, and the
// rows that they lack.
func (f *filler) fill(level, lo, hi int) error {
	if level == len(f.Keys) {
		return f.output(lo, hi)
	}
	key := &f.Keys[level]
	if lo == hi && level > 0 && (key.From == nil || key.To == nil) {
		f.added[key.Column] = cmp.Or(key.From, column.DefaultValue(f.Types[key.Column]))
		return f.fill(level+1, lo, hi)
	}
	values := f.rows.Cols[key.Column]
	s := &series{filler: f, FillKey: key, level: level, value: key.From}
	for lo < hi {
		value, end := values.Slice(lo, lo+1), lo+1
		for end < hi && values.IsNull(end) == value.IsNull(0) && (value.IsNull(0) || column.CompareRows(values, end, values, lo) == 0) {
			end++
		}
		if err := s.reach(value); err != nil {
			return err
		}
		f.added[key.Column] = value
		if err := f.fill(level+1, lo, end); err != nil {
			return err
		}
		lo = end
	}
	return s.finish()
}

// series is the values that a key takes among rows that agree on the keys before it.
type series struct {
	*filler
	*FillKey
	level int
	// value is the next to add. It is nil before the first is known, and once ended.
	value *column.Vector
	ended bool
	// limit, if not nil, is where values become stale.
	limit *column.Vector
}

func (s *series) before(a, b *column.Vector) bool {
	if s.Descending {
		a, b = b, a
	}
	return column.CompareRows(a, 0, b, 0) < 0
}

// reach adds the values before that of an input row.
func (s *series) reach(target *column.Vector) (err error) {
	if last, ok := s.outside(target); ok {
		if last {
			return s.finish()
		}
		return nil
	}
	if s.value == nil && !s.ended {
		s.value = target
	}
	if err := s.addUpTo(target); err != nil {
		return err
	}
	if s.value != nil && !s.before(target, s.value) {
		err = s.step()
	}
	if s.Stale != nil && err == nil {
		s.limit, err = shifted(s.stale[s.level], target)
	}
	return err
}

// outside reports whether no series can reach a value, and if so whether it sorts after all that one can.
func (s *series) outside(v *column.Vector) (last, ok bool) {
	switch t := v.Type; {
	case v.IsNull(0):
		return !s.NullsFirst, true
	case t.IsFloat():
		x := v.Float(0)
		return (x < 0) == s.Descending, math.IsNaN(x) || math.IsInf(x, 0)
	case t.Class() == column.Ints:
		return (v.Int(0) < 0) == s.Descending, t.IsInfinite(v.Int(0))
	}
	return false, false
}

// finish adds the values after the last input row's.
func (s *series) finish() (err error) {
	if end := cmp.Or(s.limit, s.To); end != nil {
		err = s.addUpTo(end)
	}
	s.value, s.ended = nil, true
	return err
}

func (s *series) addUpTo(end *column.Vector) error {
	for s.value != nil && s.before(s.value, end) && (s.To == nil || s.before(s.value, s.To)) {
		if s.limit == nil || s.before(s.value, s.limit) {
			s.added[s.Column] = s.value
			if err := s.fill(s.level+1, 0, 0); err != nil {
				return err
			}
		}
		if err := cmp.Or(s.step(), s.r.proceed()); err != nil {
			return err
		}
	}
	return nil
}

func (s *series) step() error {
	next, err := shifted(s.next[s.level], s.value)
	if next != nil && !s.before(s.value, next) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the STEP of WITH FILL does not move its key in the direction of the sort")
	}
	s.value, s.ended = next, next == nil
	return err
}

// shifted computes a value from another. It returns nil if that is past the range of their type.
func shifted(e *expr.Evaluator, from *column.Vector) (*column.Vector, error) {
	to, err := e.Eval(&column.Batch{Cols: []*column.Vector{from}, Len: 1})
	if err == nil {
		return to.Clone(), nil
	}
	if slices.Contains([]sqlerr.Code{sqlerr.NumericValueOutOfRange, sqlerr.DatetimeFieldOverflow}, sqlerr.From(err).Code) {
		return nil, nil
	}
	return nil, err
}

// output passes on input rows lo to hi or, if there are none, adds a row.
func (f *filler) output(lo, hi int) error {
	if lo == hi {
		f.view.Cols, f.view.Len = append(f.view.Cols[:0], f.added...), 1
		for col, e := range f.interpolate {
			if e != nil && f.started {
				value, err := e.Eval(&f.previous)
				if err != nil {
					return err
				}
				f.view.Cols[col] = value
			}
		}
		return f.push(&f.view)
	}
	for f.started = true; lo < hi; {
		end := min(hi, lo+column.BlockRows-f.out.Len)
		f.piece.Borrow(f.rows, lo, end)
		if err := f.push(&f.piece); err != nil {
			return err
		}
		lo = end
	}
	return nil
}

func (f *filler) push(rows *column.Batch) error {
	f.out.Append(rows)
	if f.previous.Borrow(f.out, f.out.Len-1, f.out.Len); f.out.Len < column.BlockRows {
		return nil
	}
	return f.flush()
}

// flush starts a new batch, since previous points into the last.
func (f *filler) flush() error {
	full := f.out
	if f.out = column.NewBatch(f.Types); full.Len == 0 {
		return nil
	}
	return f.emit(0, full)
}
