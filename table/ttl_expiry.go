package table

import (
	"iter"
	"slices"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// lifetime is a TTL as storage applies it.
type lifetime struct {
	*TTL
	// reads is the columns that the rules' times depend on.
	reads []int
	// late means that rows which collapse together may expire apart. Then only
	// their outcome says whether they are gone, and a merge of some of them must
	// drop none, or an older version could return.
	late   bool
	timers sync.Pool // of *timer
}

func (s *schema) newLifetime(ttl *TTL) (*lifetime, error) {
	l := &lifetime{TTL: ttl}
	varies := func(e expr.Expr) bool {
		return s.collapses() && slices.ContainsFunc(expr.Columns(e), func(col int) bool { return s.rules[col] != roleKey })
	}
	for _, at := range l.times() {
		l.reads = including(l.reads, expr.Columns(at)...)
	}
	l.late = slices.ContainsFunc(ttl.Deletes, varies)
	for _, reset := range ttl.Resets {
		c := &s.Columns[reset.Column]
		if slices.Contains(slices.Concat(s.orderKey.columns, s.partitionKey.columns, []int{s.version, s.sign, s.isDeleted}), reset.Column) {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot have a TTL, since a key or the engine depends on it", c.Name)
		}
		if s.collapses() && s.Engine.MergesRows() && (s.rules[reset.Column] == roleKey || varies(reset.At) || c.Default != "") {
			return nil, sqlerr.Unsupported("this TTL on column %q of a %s", c.Name, s.Engine).
				WithDetail("The column must be one that is merged, with no DEFAULT, and its time must come from columns that are not.")
		}
	}
	return l, nil
}

// times lists every rule's time: the deletes', the resets' and the roll-ups'.
func (l *lifetime) times() []expr.Expr {
	times := slices.Clone(l.Deletes)
	for _, reset := range l.Resets {
		times = append(times, reset.At)
	}
	for _, rollUp := range l.RollUps {
		times = append(times, rollUp.At)
	}
	return times
}

// timer computes the rules' times for blocks of rows. Its results last until its next call.
type timer struct {
	deletes, resets, rollUps []*expr.Evaluator
	flat                     column.Vector
	earliest                 []instant
}

// timer returns one to put back in l.timers.
func (l *lifetime) timer() *timer {
	if t, ok := l.timers.Get().(*timer); ok {
		return t
	}
	var all []*expr.Evaluator
	for _, at := range l.times() {
		all = append(all, expr.NewEvaluator(at))
	}
	deletes, resets := len(l.Deletes), len(l.Deletes)+len(l.Resets)
	return &timer{deletes: all[:deletes], resets: all[deletes:resets], rollUps: all[resets:]}
}

// first returns, for each row, the first of the rules' times that is after a given one.
func (t *timer) first(rules []*expr.Evaluator, b *column.Batch, after instant) ([]instant, error) {
	t.earliest = column.Resize(t.earliest, b.Len)
	earliest := t.earliest
	for row := range earliest {
		earliest[row] = never
	}
	for _, rule := range rules {
		v, err := rule.Eval(b)
		if err != nil {
			return nil, sqlerr.From(err).WithWhere("the table's TTL")
		}
		v = v.Flatten(&t.flat)
		for row, at := range v.Ints[:b.Len] {
			if at = max(at, always+1); at > after && !v.IsNull(row) {
				earliest[row] = min(earliest[row], at)
			}
		}
	}
	return earliest, nil
}

// check fails if a time cannot be computed for some row.
func (l *lifetime) check(b *column.Batch) error {
	t := l.timer()
	defer l.timers.Put(t)
	for _, rules := range [][]*expr.Evaluator{t.deletes, t.resets, t.rollUps} {
		if _, err := t.first(rules, b, always); err != nil {
			return err
		}
	}
	return nil
}

// expiry sums up when a part's rows expire. It is stored with the part, so that
// neither a query nor the cleaner reads a part whose time has not come.
type expiry struct {
	// Version is the TTL's. Under another, the rest means nothing.
	Version string
	// First and Last are the earliest and latest times at which a row is deleted.
	First, Last instant
	// Reset is when a stored value first gives way to its default, and RollUp when a row first rolls up.
	Reset, RollUp instant
	// Due is when a rewrite would first change a row, and Ripe when it would change one in purgeShare.
	Due, Ripe instant
	// Swept is a time up to which what a late TTL deletes has been masked or dropped.
	Swept instant
}

// applied is the times up to which each kind of rule has had its effect on some rows.
type applied struct{ deletes, resets, rollUps instant }

var nothingApplied = applied{always, always, always}

// ripeSampleRows rows are stood for by one in finding expiry.Ripe.
const ripeSampleRows = 256

// survey makes an expiry of the rows that it is shown.
type survey struct {
	*lifetime
	applied
	expiry  expiry
	due     []instant
	samples []instant
}

func (l *lifetime) survey(done applied) *survey {
	return &survey{lifetime: l, applied: done, expiry: expiry{
		Version: l.Version, First: never, Last: always, Reset: never, RollUp: never, Due: never, Swept: done.deletes,
	}}
}

// add takes a batch of the table's width that has the columns in reads.
func (s *survey) add(b *column.Batch) error {
	t := s.timer()
	defer s.timers.Put(t)
	block := column.Batch{Cols: make([]*column.Vector, len(b.Cols))}
	for lo := 0; lo < b.Len; lo += column.BlockRows {
		block.Len = min(column.BlockRows, b.Len-lo)
		for _, col := range s.reads {
			block.Cols[col] = b.Cols[col].Slice(lo, lo+block.Len)
		}
		if err := s.addBlock(t, &block); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) addBlock(t *timer, b *column.Batch) error {
	times, err := t.first(t.deletes, b, always)
	if err != nil {
		return err
	}
	e := &s.expiry
	e.First, e.Last = min(e.First, slices.Min(times)), max(e.Last, slices.Max(times))
	s.due = column.Resize(s.due, b.Len)
	for row, at := range times {
		if s.due[row] = at; at <= s.deletes {
			s.due[row] = never
		}
	}
	if len(t.resets) > 0 {
		if times, err = t.first(t.resets, b, s.resets); err != nil {
			return err
		}
		e.Reset = min(e.Reset, slices.Min(times))
		s.lowerDue(times, s.resets)
	}
	for i := range t.rollUps {
		if times, err = t.first(t.rollUps[i:i+1], b, always); err != nil {
			return err
		}
		e.RollUp = min(e.RollUp, slices.Min(times))
		s.lowerDue(times, s.rollUps)
	}
	e.Due = min(e.Due, slices.Min(s.due))
	for row := 0; row < b.Len; row += max(1, min(ripeSampleRows, b.Len/(2*purgeShare))) {
		s.samples = append(s.samples, s.due[row])
	}
	return nil
}

func (s *survey) lowerDue(times []instant, after instant) {
	for row, at := range times {
		if at > after {
			s.due[row] = min(s.due[row], at)
		}
	}
}

func (s *survey) result() expiry {
	if slices.Sort(s.samples); len(s.samples) > 0 {
		s.expiry.Ripe = s.samples[(len(s.samples)-1)/purgeShare]
	}
	return s.expiry
}

// surveyed passes on the row groups of a new part, whose expiry is in meta once
// they end. meta has one already if a merge has seen to that.
func (s *schema) surveyed(meta *partMeta, done applied, groups iter.Seq2[*column.Batch, error]) iter.Seq2[*column.Batch, error] {
	if s.ttl == nil || meta.Expiry != nil {
		return groups
	}
	result := new(expiry)
	meta.Expiry = result
	return func(yield func(*column.Batch, error) bool) {
		survey := s.ttl.survey(done)
		for group, err := range groups {
			if err == nil {
				err = survey.add(group)
			}
			if !yield(group, err) {
				return
			}
		}
		*result = survey.result()
	}
}
