package expr_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
)

// generator makes random expressions over the integers a and b and the strings
// c and d, and batches for them. Some rows divide by zero or do not parse.
type generator struct {
	*rand.Rand
	dicts [2]*column.StringList
}

func newGenerator(seed uint64) generator {
	return generator{rand.New(rand.NewPCG(seed, 2)), [2]*column.StringList{
		{Entries: []string{"", "-3", "0", "1", "12", "2", "7", "x"}, Ascending: true},
		{Entries: []string{"7", "x", "1", "7", "0"}},
	}}
}

// expand replaces I, S and B with random integer, string and boolean expressions.
func (g generator) expand(form string, depth int) string {
	forms := map[rune][]string{
		'I': {"a", "b", "0", "1", "7", "null::int4", "(I + I)", "(I / I)", "(I % 3)", "S::int4", "greatest(I, I)", "assumeNotNull(I)",
			"case when B then I else I end", "case when B then I end", "case when B then null when B then I end", "case when B then 5 when B then -2 end",
			"coalesce(I, I, I)", "(I / 0.3)::int4", "(2.5 / a)::int4"},
		'S': {"c", "c", "d", "'1'::text", "'y'::text", "null::text", "I::text", "least(S, S)", "S::varchar(1)::text",
			"case when B then S else S end", "case when B then 'z' when B then '2' end",
			"case when B then c else 'w' end", "case when B then '1' when B then c when B then '' end", "coalesce(S, S)", "(I / 4.0)::text"},
		'B': {"(a > 1)", "(b = 0)", "(c >= '12')", "(d <> '7')", "(c < '3')", "null::bool", "(I < I)", "(S = S)", "(S <= S)", "(not B)", "isnull(S)", "isnotnull(I)",
			"(B and B)", "(B or B or B)", "(I in (1, 2, 7))", "(I in (0, null))", "(S in ('1', 'x', 'w'))", "(S is distinct from S)", "(3 >= I + 1)", "(b / 2.0 > 1)"},
	}
	var out strings.Builder
	for i, symbol := range form {
		choices := forms[symbol]
		if choices == nil || i > 0 && form[i-1] >= 'a' {
			out.WriteRune(symbol)
			continue
		}
		if depth <= 0 {
			choices = choices[:6]
		}
		out.WriteString(g.expand(choices[g.IntN(len(choices))], depth-1))
	}
	return out.String()
}

func (g generator) batch(rows int) *column.Batch {
	b := &column.Batch{Len: rows}
	for col := range 4 {
		v := new(column.Vector)
		if col < 2 {
			v.MakePacked(column.TypeInt32.WithNullable(true), rows, g.Int64N(8)-3, 1+g.Int64N(2), g.Uint32N(5))
		} else {
			v.MakeDict(column.TypeString.WithNullable(true), rows, g.dicts[g.IntN(8)/7^col&1])
			v.MinCode = g.Uint32N(v.MaxCode)
			v.MaxCode -= g.Uint32N(v.MaxCode - v.MinCode)
		}
		for i := range rows {
			v.Codes[i] = v.MinCode + g.Uint32N(v.MaxCode-v.MinCode+1)
		}
		switch other := new(column.Vector); g.IntN(6) {
		case 0:
			v = v.Flatten(other)
		case 1:
			other.MakeConst(v, 0, rows)
			v = other
		}
		if share := g.IntN(8); share < 4 {
			for i := range v.MakeNulls() {
				v.Nulls[i] = g.IntN(3) < share
			}
		}
		b.Cols = append(b.Cols, v)
	}
	return b
}

func bind(t testing.TB, text string, b *column.Batch) expr.Expr {
	t.Helper()
	e, err := (&exprtest.Binder{Batch: *b}).Bind(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return e
}

// interpret is the model: it computes one row, and only the parts that it reaches.
func interpret(e expr.Expr, b *column.Batch, row int) (*column.Vector, error) {
	boolean := map[bool]*column.Vector{false: column.ConstInt(column.TypeBool, 0), true: column.ConstInt(column.TypeBool, 1)}
	switch e := e.(type) {
	case *expr.Column:
		return b.Cols[e.Index].Slice(row, row+1).Flatten(new(column.Vector)), nil
	case *expr.Const:
		return e.Value, nil
	case *expr.Logic:
		result := boolean[!e.Or]
		for _, term := range e.Terms {
			v, err := interpret(term, b, row)
			if err != nil || !v.IsNull(0) && (v.Int(0) == 1) == e.Or {
				return v, err
			} else if v.IsNull(0) {
				result = v
			}
		}
		return result, nil
	case *expr.Case:
		for i, when := range e.When {
			if v, err := interpret(when, b, row); err != nil {
				return nil, err
			} else if isTrue(v, 0) {
				return interpret(e.Then[i], b, row)
			}
		}
		return interpret(e.Else, b, row)
	case *expr.Coalesce:
		for _, arg := range e.Args {
			if v, err := interpret(arg, b, row); err != nil || !v.IsNull(0) {
				return v, err
			}
		}
		return column.ConstNull(e.Of), nil
	case *expr.In:
		v, err := interpret(e.Value, b, row)
		if err != nil || v.IsNull(0) {
			return column.ConstNull(column.TypeBool), err
		}
		result := boolean[false]
		for i := range e.Set.Len {
			if e.Set.IsNull(i) {
				result = column.ConstNull(column.TypeBool)
			} else if column.CompareRows(v, 0, e.Set, i) == 0 {
				return boolean[true], nil
			}
		}
		return result, nil
	}
	call := e.(*expr.Call)
	args := make([]*column.Vector, len(call.Args))
	for i, arg := range call.Args {
		var err error
		if args[i], err = interpret(arg, b, row); err != nil {
			return nil, err
		}
	}
	if !call.Func.HandlesNulls && slices.ContainsFunc(args, (*column.Vector).HasNulls) {
		return column.ConstNull(e.Type()), nil
	}
	out := new(column.Vector)
	return out, call.Func.NewKernel()(out, args, 1)
}

func interpretAll(e expr.Expr, b *column.Batch) (*column.Vector, error) {
	all := &column.Vector{Type: e.Type()}
	for row := range b.Len {
		v, err := interpret(e, b, row)
		if err != nil {
			return nil, err
		}
		all.Append(v)
	}
	return all, nil
}

func isTrue(v *column.Vector, row int) bool { return !v.IsNull(row) && v.Int(row) == 1 }

func TestEvalMatchesRowByRow(t *testing.T) {
	for seed := range effort.Choose[uint64](500, 2000) {
		g := newGenerator(seed)
		text := g.expand("ISB"[seed%3:][:1], 1+g.IntN(4))
		e, err := (&exprtest.Binder{Batch: *g.batch(1)}).Bind(text)
		if err != nil {
			continue // a constant that does not parse
		}
		plain, folded, filter := expr.NewEvaluator(e), expr.NewEvaluator(expr.Fold(e)), expr.NewEvaluator(e)
		for i := range 5 {
			rows := 1 + g.IntN(32)
			if i%2 == 1 && seed%4 == 0 {
				rows += 256 // enough for repeats to be looked for
			}
			b := g.batch(rows)
			before := b.Clone()
			want, wantErr := interpretAll(e, b)
			got, err := plain.Eval(b)
			if (err != nil) != (wantErr != nil) {
				t.Fatalf("seed %d: %s: error %v, want %v", seed, text, err, wantErr)
			}
			if err != nil {
				continue
			}
			simpler, err := folded.Eval(b)
			if err != nil {
				t.Fatalf("seed %d: %s, folded: %v", seed, text, err)
			}
			for i, diff := range []error{columntest.Diff(got, want), columntest.Diff(simpler, want),
				columntest.Diff(b.Cols[0], before.Cols[0]), columntest.Diff(b.Cols[2], before.Cols[2])} {
				if diff != nil {
					t.Fatalf("seed %d: %s: check %d: %v", seed, text, i, diff)
				}
			}
			if e.Type().Kind == column.Bool {
				rows, err := filter.Select(b)
				for row := range b.Len {
					if err != nil || slices.Contains(rows, uint32(row)) != isTrue(want, row) {
						t.Fatalf("seed %d: %s selects %v, %v", seed, text, rows, err)
					}
				}
			}
		}
	}
}

func TestEvalDoesNotAllocate(t *testing.T) {
	g := newGenerator(1)
	batches := []*column.Batch{g.batch(100), g.batch(100), g.batch(4)}
	for _, text := range []string{
		"a * b + 1 > 3 and c = '7' or b in (1, 5)", "abs(a)::float8 / 3 > 1", "case when b <> 0 then 9 / b else a % 7 end",
		"case when a = 0 then null else a end", "case when a > 1 then 'x' else 'y' end", "d <> '7' and a * 1.5 < b",
	} {
		for _, b := range batches {
			ev := expr.NewEvaluator(bind(t, text, b))
			if allocations := testing.AllocsPerRun(10, func() {
				if _, err := ev.Eval(b); err != nil {
					t.Fatal(err)
				}
			}); allocations > 0 {
				t.Errorf("%s allocates %v times", text, allocations)
			}
		}
	}
}

// Each level tries all rows and then those that count, which must not multiply.
func TestNestedRetriesStayCheap(t *testing.T) {
	const rows = 100
	a := new(column.Vector)
	for i := range a.MakeInts(column.TypeInt32, rows) {
		a.Ints[i] = int64(i)
	}
	text := "1 / (a - a)"
	for level := range rows - 1 {
		text = fmt.Sprintf("case when a <> %d then %s else 0 end", level, text)
	}
	b := &column.Batch{Cols: []*column.Vector{a}, Len: rows}
	if _, err := expr.NewEvaluator(bind(t, text, b)).Eval(b); err == nil {
		t.Error("the last row must divide by zero")
	}
}
