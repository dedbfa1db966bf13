package mv

import (
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxShownBytes cuts each value of a failing row short, as PostgreSQL does.
const maxShownBytes = 64

// rowCheck is a CHECK constraint, bound over whole rows.
type rowCheck struct {
	name      string
	condition expr.Expr
	evaluator *expr.Evaluator
}

// addChecks binds the table's constraints, which are tried in order of name.
func (p *fillPlan) addChecks() error {
	for _, check := range p.def.Checks {
		env, err := ownersEnv(p.caller, p.def.ID, check.Settings)
		if err != nil {
			return err
		}
		scalar, err := bindStored(env, p.def, check.Expr, nil)
		if err != nil {
			return err
		}
		condition, err := expr.Cast(env, scalar.Expr, column.TypeBool.WithNullable(scalar.Expr.Type().Nullable), fn.Explicit)
		if err != nil {
			return err
		}
		p.checks = append(p.checks, rowCheck{check.Name, condition, expr.NewEvaluator(condition)})
		p.reusable = p.reusable && scalar.Stability == fn.Immutable
	}
	slices.SortFunc(p.checks, func(a, b rowCheck) int { return strings.Compare(a.name, b.name) })
	return nil
}

// checkRows reports the first row of the block that breaks a constraint.
func (f *Filler) checkRows() error {
	var first *RowError
	for _, check := range f.checks {
		row := 0
		v, err := check.evaluator.Eval(&f.block)
		if err != nil {
			row, err = firstFailure(check.condition, &f.block, err)
		} else if row = firstFalse(v); row >= 0 {
			err = sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", f.def.Name, check.name).
				About(sqlerr.Subject{Schema: f.def.Schema, Table: f.def.Name, Constraint: check.name}).
				WithDetail("Failing row contains (%s).", showRow(&f.block, row, f.zone))
		}
		if err != nil && (first == nil || int64(row) < first.Row) {
			first = &RowError{Row: int64(row), Err: err}
		}
	}
	if first == nil {
		return nil
	}
	return first
}

// firstFalse passes over NULLs, which satisfy a constraint.
func firstFalse(v *column.Vector) int {
	for row := range v.Len {
		if v.Int(row) == 0 && !v.IsNull(row) {
			return row
		}
	}
	return -1
}

func showRow(b *column.Batch, row int, zone *time.Location) string {
	texts := make([]string, len(b.Cols))
	for i, v := range b.Cols {
		if texts[i] = "null"; !v.IsNull(row) {
			texts[i] = string(column.TextEncoder(v.Type, column.TextOptions{Zone: zone})(nil, v, row))
		}
		if len(texts[i]) > maxShownBytes {
			texts[i] = strings.ToValidUTF8(texts[i][:maxShownBytes], "") + "..."
		}
	}
	return strings.Join(texts, ", ")
}

func sameChecks(a, b *catalog.Table) bool {
	return slices.EqualFunc(a.Checks, b.Checks, func(x, y catalog.Check) bool { return x.Expr == y.Expr })
}
