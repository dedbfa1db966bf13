package fn_test

import (
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

func TestCastModes(t *testing.T) {
	const never = fn.Explicit + 1
	enum, state := &column.Type{Kind: column.Enum}, &column.Type{Kind: column.State, Function: "count"}
	for _, c := range []struct {
		from, to *column.Type
		least    fn.CastMode
	}{
		{column.TypeBool, column.TypeUInt8, fn.Implicit},
		{column.TypeUInt32, column.TypeInt64, fn.Implicit},
		{column.TypeDate16, column.TypeDateTime, fn.Implicit},
		{column.TypeUnknown, column.TypeUUID, fn.Implicit},
		{state, state.WithNullable(true), fn.Implicit},
		{column.TypeUInt64, column.TypeInt64, fn.Assignment},
		{column.TypeFloat64, column.DecimalType(5, 2), fn.Assignment},
		{column.TypeString, enum, fn.Assignment},
		{column.TypeDateTime, column.TypeDate, fn.Assignment},
		{column.TypeInt32, column.TypeString, fn.Assignment},
		{column.TypeString, column.TypeInt32, fn.Explicit},
		{column.TypeInt32, column.TypeDate, fn.Explicit},
		{column.TypeUUID, column.TypeInt64, never},
		{state, &column.Type{Kind: column.State, Function: "sum"}, never},
	} {
		for mode := range never {
			if _, err := fn.Cast(new(fn.Env), c.from, c.to, mode); (err == nil) != (mode >= c.least) {
				t.Errorf("%s to %s in mode %d: %v", c.from, c.to, mode, err)
			}
		}
	}
}

func TestAssignmentLosesNothingSilently(t *testing.T) {
	price := &expr.Const{Value: column.ConstFloat(column.TypeFloat64, 19.99)}
	e, err := expr.Cast(&fn.Env{ClickHouse: true}, price, column.DecimalType(10, 2), fn.Assignment)
	if err != nil || e.(*expr.Const).Value.Int(0) != 1999 {
		t.Errorf("19.99 was stored as %v, %v", e, err)
	}
	long := &expr.Const{Value: column.ConstString(column.TypeString, "long")}
	_, err = expr.Cast(new(fn.Env), long, &column.Type{Kind: column.VarChar, Length: 3}, fn.Assignment)
	if err == nil || sqlerr.From(err).Code != sqlerr.StringDataRightTruncation {
		t.Errorf("a long string gave %v", err)
	}
}

// Whatever the types, a cast or operator gives a printable value or a user's
// error, and both sides cast implicitly to their common type.
func TestEveryPairOfTypes(t *testing.T) {
	run := func(what string, bind func() (expr.Expr, error), batch *column.Batch) {
		err := func() (err error) {
			defer sqlerr.Recover(&err)
			e, err := bind()
			if err != nil {
				return err
			}
			v, err := expr.NewEvaluator(e).Eval(batch)
			if err == nil && v.Type.Same(e.Type()) {
				exprtest.Text(v, 0, column.TextOptions{})
			} else if err == nil {
				t.Errorf("%s has type %s, want %s", what, v.Type, e.Type())
			}
			return err
		}()
		if err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
			t.Errorf("%s: %v", what, err)
		}
	}
	for _, env := range []*fn.Env{{}, {ClickHouse: true}} {
		for _, x := range oneOfEachType {
			for _, y := range oneOfEachType {
				batch := &column.Batch{Cols: []*column.Vector{column.DefaultValue(x), column.DefaultValue(y)}, Len: 1}
				a, b, pair := &expr.Column{Of: x}, &expr.Column{Index: 1, Of: y}, x.String()+", "+y.String()
				run("cast "+pair, func() (expr.Expr, error) { return expr.Cast(env, a, y, fn.Explicit) }, batch)
				for _, name := range []string{"+", "-", "*", "/", "%", "intDiv", "<", "&", "round", "least", "isDistinctFrom"} {
					for _, right := range []expr.Expr{b, &expr.Const{Value: batch.Cols[1]}, &expr.Const{Value: column.ConstNull(y)}} {
						run(name+" "+pair, func() (expr.Expr, error) { return expr.Apply(env, name, a, right) }, batch)
					}
				}
				if common, err := fn.CommonType(env, []fn.Arg{{Type: x}, {Type: y}}); err == nil {
					if _, err := fn.Cast(env, x, common, fn.Implicit); err != nil {
						t.Errorf("common type of %s: %v", pair, err)
					}
				}
			}
		}
	}
}
