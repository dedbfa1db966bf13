package mv

import (
	"cmp"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Input is one of the columns that a statement or a view supplies to a table.
type Input struct {
	// Position is the table's column that it goes to, or Ignored.
	Position int
	Type     *column.Type
	// Gaps, unless 0, is a later input: a Bool that marks the rows which take the column's
	// default instead. Type must then be the column's.
	Gaps int

	parses  bool // text is parsed even for a column of a PostgreSQL type
	trusted bool // its aggregate states are known to be well formed
	extreme bool // it feeds a min or max, so NULL means that no row counted
}

// Ignored is the Position of an input that goes nowhere.
const Ignored = -1

// RowError is the failure of one row of a block.
type RowError struct {
	Row    int64  // from 0
	Column string // empty if no one value is at fault
	Err    error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// Filler makes whole rows of a table from some of its columns. It casts what is
// given, computes defaults and identities for the rest, and checks NULLs,
// aggregate states and constraints. It belongs to one goroutine.
type Filler struct {
	def      *catalog.Table
	steps    []fillStep // each after those whose columns it reads
	checks   []rowCheck
	block    column.Batch
	zone     *time.Location
	store    *table.Store // of identities' sequences
	reusable bool
	siblings []siblings
	// blanks stand in, by position, for the columns that are not stored.
	blanks map[int]*column.Vector
}

// fillStep produces one column.
type fillStep struct {
	position int
	input    int // -1 for a default
	// value is nil for an input of the column's own type, and for an identity. A
	// cast reads the inputs, and a default the table's columns.
	value     expr.Expr
	evaluator *expr.Evaluator
	states    agg.Accumulator // reads states to check them
	neutral   *column.Vector  // if not nil, stands in for NULL
	// pads, for an array of a Nested that is left out, makes the values.
	pads *padder
	// patch, for a default, is the input that has the values of the other rows.
	patch *patch
	// own holds the values of an identity, or those with neutral among them.
	own, retyped column.Vector
}

// NewFiller prepares to fill def from inputs, which name no column twice. The
// casts have env's meaning, and the defaults that of the table's definition.
func (w *Writer) NewFiller(env *fn.Env, def *catalog.Table, inputs []Input) (*Filler, error) {
	f, err := NewFiller(env, def, inputs)
	if err == nil {
		f.store = w.store
	}
	return f, err
}

// NewFiller is Writer.NewFiller for checking a definition: its filler cannot draw identities.
func NewFiller(env *fn.Env, def *catalog.Table, inputs []Input) (*Filler, error) {
	f := &Filler{def: def, zone: env.SessionZone, reusable: true, block: column.Batch{Cols: make([]*column.Vector, len(def.Columns))}}
	plan := fillPlan{Filler: f, caller: env, progress: make([]progress, len(def.Columns)), patches: map[int]*patch{}}
	for i, input := range inputs {
		if err := plan.addInput(i, input); err != nil {
			return nil, err
		}
	}
	if err := plan.addSiblings(); err != nil {
		return nil, err
	}
	for position, c := range def.Columns {
		if !c.Stored() {
			if f.blanks == nil {
				f.blanks = make(map[int]*column.Vector)
			}
			f.blanks[position] = new(column.Vector)
		}
		if c.Computed == catalog.Alias { // expressions that read it have its expression in its place
			continue
		}
		if err := plan.addDefault(position); err != nil {
			return nil, err
		}
	}
	return f, plan.addChecks()
}

type progress uint8

const (
	unvisited progress = iota
	visiting
	visited
)

type fillPlan struct {
	*Filler
	caller   *fn.Env
	progress []progress
	patches  map[int]*patch // by position
}

func (p *fillPlan) addInput(i int, input Input) error {
	if input.Position == Ignored {
		return nil
	}
	c := &p.def.Columns[input.Position]
	if c.Computed == catalog.Alias {
		return nil
	}
	if input.Gaps != 0 {
		p.patches[input.Position] = &patch{values: i, gaps: input.Gaps}
		return nil
	}
	step := fillStep{position: input.Position, input: i}
	if !input.Type.Same(c.Type) {
		mode := fn.Assignment
		if (input.parses || !c.Postgres) && input.Type.IsText() && !c.Type.IsText() {
			mode = fn.Explicit
		}
		cast, err := expr.Cast(p.caller, &expr.Column{Index: i, Of: input.Type}, c.Type.WithNullable(input.Type.Nullable), mode)
		if err != nil {
			to, from := c.Type.String(), input.Type.String()
			if c.Postgres {
				to, from = c.Type.PGName(), input.Type.PGName()
			}
			return sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s but expression is of type %s", c.Name, to, from).
				WithHint("You will need to rewrite or cast the expression.")
		}
		step.value = cast
	}
	if input.extreme && input.Type.Nullable && !c.Type.Nullable {
		step.neutral = neutralValue(c)
	}
	return p.add(step, input.trusted)
}

func (p *fillPlan) addDefault(position int) error {
	c := &p.def.Columns[position]
	switch p.progress[position] {
	case visited:
		return nil
	case visiting:
		return errCircularDefault(c)
	}
	p.progress[position] = visiting
	step := fillStep{position: position, input: -1, patch: p.patches[position]}
	if c.Identity != nil {
		return p.add(step, true)
	}
	if c.Default == "" {
		step.value = &expr.Const{Value: column.DefaultValue(c.Type.WithNullable(c.Type.Nullable || c.Postgres))}
		return p.add(step, true)
	}
	env, err := ownersEnv(p.caller, p.def.ID, p.def.DefaultSettings(c))
	if err != nil {
		return err
	}
	scalar, err := bindStored(env, p.def, c.Default, &column.Field{Name: c.Name, Type: c.Type})
	if err != nil {
		return err
	}
	for _, read := range expr.Columns(scalar.Expr) {
		if err := p.addDefault(read); err != nil {
			return err
		}
	}
	step.value, p.reusable = scalar.Expr, p.reusable && scalar.Stability == fn.Immutable
	return p.add(step, false)
}

func (p *fillPlan) add(step fillStep, trusted bool) error {
	if step.value != nil {
		step.evaluator = expr.NewEvaluator(step.value)
	}
	if t := p.def.Columns[step.position].Type; t.Kind == column.State && (!trusted || step.patch != nil) {
		call, err := agg.OfState(t)
		if err != nil {
			return err
		}
		step.states = call.New()
	}
	p.steps, p.progress[step.position] = append(p.steps, step), visited
	return nil
}

// Reusable reports whether the filler may serve later statements too. It may
// not if a default holds a value of this one, such as now().
func (f *Filler) Reusable() bool { return f.reusable }

// Fill returns whole rows for a non-empty batch of the inputs. They are valid
// until the next call, and while given is. A bad value is a *RowError, after
// which the filler must not be used again.
func (f *Filler) Fill(given *column.Batch) (*column.Batch, error) {
	f.block.Len = given.Len
	for i := range f.steps {
		step := &f.steps[i]
		v, row, err := f.compute(step, given)
		if err == nil && step.neutral != nil && v.HasNulls() {
			v = step.neutralized(v)
		}
		if err == nil {
			row, err = f.check(step, v)
		}
		c := &f.def.Columns[step.position]
		if err != nil {
			return nil, &RowError{Row: int64(row), Column: c.Name, Err: err}
		}
		if v.Type != c.Type || len(v.Nulls) > 0 && !c.Type.Nullable {
			step.retyped.Borrow(v, 0, v.Len)
			v = &step.retyped
			if v.Type = c.Type; !c.Type.Nullable {
				v.Nulls = nil
			}
		}
		f.block.Cols[step.position] = v
	}
	f.blank(catalog.Alias)
	err := cmp.Or(f.checkSiblings(), f.checkRows())
	f.blank(catalog.Ephemeral)
	return &f.block, err
}

// blank gives the columns of one kind, which is not stored, the constant that storage holds for them.
func (f *Filler) blank(kind catalog.Computed) {
	for position, v := range f.blanks {
		if c := &f.def.Columns[position]; c.Computed == kind {
			v.MakeConst(column.DefaultValue(c.Type), 0, f.block.Len)
			f.block.Cols[position] = v
		}
	}
}

func (f *Filler) compute(step *fillStep, given *column.Batch) (v *column.Vector, badRow int, err error) {
	if step.pads != nil {
		return step.pads.pad(&f.block), 0, nil
	}
	if step.value == nil && step.input >= 0 {
		return given.Cols[step.input], 0, nil
	}
	if step.patch != nil {
		return f.patched(step, given)
	}
	if step.input < 0 {
		return f.evaluate(step, &f.block)
	}
	return f.evaluate(step, given)
}

func (f *Filler) evaluate(step *fillStep, from *column.Batch) (v *column.Vector, badRow int, err error) {
	if step.value == nil {
		badRow, err = f.drawIdentity(&step.own, &f.def.Columns[step.position], from.Len)
		return &step.own, badRow, err
	}
	if v, err = step.evaluator.Eval(from); err != nil {
		badRow, err = firstFailure(step.value, from, err)
	}
	return v, badRow, err
}

func (s *fillStep) neutralized(v *column.Vector) *column.Vector {
	var both column.Vector
	both.MakeZeros(s.neutral.Type, 0)
	both.Append(s.neutral)
	both.Append(v)
	rows := make([]uint32, v.Len)
	for row, null := range v.Nulls {
		if !null {
			rows[row] = uint32(row + 1)
		}
	}
	s.own.Gather(&both, rows)
	return &s.own
}

// firstFailure finds by bisection the first row of b for which e fails, given that it failed with err.
func firstFailure(e expr.Expr, b *column.Batch, err error) (int, error) {
	reads := expr.Columns(e)
	try := func(lo, hi int) error {
		rows := &column.Batch{Cols: make([]*column.Vector, len(b.Cols)), Len: hi - lo}
		for _, i := range reads {
			rows.Cols[i] = b.Cols[i].Slice(lo, hi)
		}
		_, err := expr.NewEvaluator(e).Eval(rows)
		return err
	}
	lo, hi := 0, b.Len
	for hi-lo > 1 {
		if mid := lo + (hi-lo)/2; try(lo, mid) != nil {
			hi = mid
		} else {
			lo = mid
		}
	}
	if own := try(lo, hi); own != nil {
		err = own
	}
	return lo, err
}

func (f *Filler) check(step *fillStep, v *column.Vector) (badRow int, err error) {
	if c := &f.def.Columns[step.position]; !c.Type.Nullable {
		if row := slices.Index(v.Nulls, true); row >= 0 {
			return row, sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", c.Name, f.def.Name).
				About(sqlerr.Subject{Schema: f.def.Schema, Table: f.def.Name, Column: c.Name})
		}
	}
	if c := &f.def.Columns[step.position]; mayForbidNullMember(c.Type) {
		for row := range v.Len {
			if !v.IsNull(row) && c.Type.BreaksNotNull(v.Str(row)) {
				return row, sqlerr.New(sqlerr.NotNullViolation, "null element in column %q of relation %q, whose type is %s", c.Name, f.def.Name, c.Type).
					About(sqlerr.Subject{Schema: f.def.Schema, Table: f.def.Name, Column: c.Name})
			}
		}
	}
	if step.states == nil {
		return 0, nil
	}
	for row := range v.Len {
		if v.IsNull(row) {
			continue
		}
		step.states.Resize(0)
		step.states.Resize(1)
		if err := step.states.MergeState(0, v.Str(row)); err != nil {
			return row, err
		}
	}
	return 0, nil
}

func mayForbidNullMember(t *column.Type) bool {
	return t.IsContainer() && !(t.Kind == column.Array && t.Elem.Nullable && !t.Elem.IsContainer())
}
