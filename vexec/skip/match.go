package skip

import (
	"slices"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// renumbered returns e over a list of the table's columns, or nil if it reads another.
func renumbered(e expr.Expr, columns []int) expr.Expr {
	if slices.ContainsFunc(expr.Columns(e), func(col int) bool { return !slices.Contains(columns, col) }) {
		return nil
	}
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		if c, ok := e.(*expr.Column); ok {
			return &expr.Column{Index: slices.Index(columns, c.Index), Of: c.Of}
		}
		return e
	})
}

// same reports whether a stored expression and one of a query always have the same value. They may
// be spelt alike and yet have been bound in different dialects or zones.
func same(a, b expr.Expr) bool {
	return expr.Equal(a, b) && slices.Equal(meanings(a), meanings(b))
}

type meaning struct {
	clickHouse              bool
	sessionZone, serverZone string
}

func meanings(e expr.Expr) (list []meaning) {
	isTime := func(t *column.Type) bool { return memberType(t).Kind == column.Instant || t.Kind == column.Record }
	expr.Walk(e, func(e expr.Expr) bool {
		if call, ok := e.(*expr.Call); ok {
			f := call.Func
			m := meaning{clickHouse: f.Meaning.ClickHouse}
			if isTime(f.Result) || slices.ContainsFunc(f.Args, isTime) {
				m.sessionZone, m.serverZone = f.Meaning.SessionZone.String(), f.Meaning.ServerZone.String()
			}
			list = append(list, m)
		}
		return true
	})
	return list
}

// inTermsOf returns the condition over a batch of the keys' values, or nil if it depends on more.
// A key may be nil.
func inTermsOf(condition expr.Expr, keys ...expr.Expr) expr.Expr {
	// A key first becomes a column with a negative number, which none of the table's has.
	const offset = 1 << 30
	marked := expr.Rewrite(condition, func(e expr.Expr) expr.Expr {
		if i := slices.IndexFunc(keys, func(key expr.Expr) bool { return key != nil && same(e, key) }); i >= 0 {
			return &expr.Column{Index: i - offset, Of: e.Type()}
		}
		return e
	})
	complete := marked != condition
	restated := expr.Rewrite(marked, func(e expr.Expr) expr.Expr {
		switch e := e.(type) {
		case *expr.Column:
			complete = complete && e.Index < 0
			return &expr.Column{Index: e.Index + offset, Of: e.Of}
		case *expr.Call:
			complete = complete && e.Func.Stability != fn.Volatile
		}
		return e
	})
	if !complete {
		return nil
	}
	return restated
}

// predicate returns x for x <> 0, x > 0 or x = 1, which is how a function that gives a number is made a condition.
func predicate(condition expr.Expr) expr.Expr {
	call, ok := condition.(*expr.Call)
	if !ok || call.Func.Relation == 0 {
		return condition
	}
	inner, isCall := call.Args[0].(*expr.Call)
	c, isConst := call.Args[1].(*expr.Const)
	if !isCall || !isConst || c.Value.IsNull(0) || !isWhole(inner.Type()) || !isWhole(c.Type()) {
		return condition
	}
	atZero := fn.Equal
	if c.Value.Int(0) < 0 {
		return condition
	} else if c.Value.Int(0) > 0 {
		atZero = fn.Less
	}
	if call.Func.Relation&atZero != 0 {
		return condition
	}
	return inner
}

func isWhole(t *column.Type) bool {
	return t.Class() == column.Ints && (t.IsInteger() || t.Kind == column.Bool)
}

func isExact(t *column.Type) bool { return t.IsInteger() || t.Kind == column.Decimal }

// isPlainText leaves out the types that pad or cut their values.
func isPlainText(t *column.Type) bool { return t.Kind == column.String || t.Kind == column.VarChar }

// standsFor reports whether e is the key, perhaps widened to a type that has all its values.
func standsFor(e, key expr.Expr) bool {
	if same(e, key) {
		return true
	}
	call, ok := e.(*expr.Call)
	if !ok || call.Func.Name != fn.CastName || (key.Type().Kind == column.Array) != (e.Type().Kind == column.Array) {
		return false
	}
	return widens(memberType(key.Type()), memberType(e.Type())) && same(call.Args[0], key)
}

// widens reports whether a cast keeps every value as it is, or else fails.
func widens(from, to *column.Type) bool {
	switch {
	case from.IsUnsigned() && to.IsInteger() && !to.IsUnsigned():
		return to.Kind-column.Int8 > from.Kind-column.UInt8 // Int128 comes after them all
	case from.IsInteger() && to.IsInteger():
		return from.IsUnsigned() == to.IsUnsigned() && from.Kind <= to.Kind
	case isExact(from) && to.Kind == column.Decimal:
		return from.Scale <= to.Scale
	}
	return from.Same(to) || isPlainText(from) && to.Kind == column.String
}

// constantMembers returns a constant's elements or, if it is no array, its value. It returns nil for any other e.
func constantMembers(e expr.Expr) *column.Vector {
	c, ok := e.(*expr.Const)
	if !ok {
		return nil
	}
	return new(scratch).members(c.Value)
}

// sought is the values without which a condition cannot be true. They have the type of a key's members.
type sought struct {
	values *column.Vector
	// all says that each is needed. Otherwise any will do.
	all bool
}

// test returns the test of Bloom filters, given the hashes that each value sets. s may be nil.
func (s *sought) test(hashes func(values *column.Vector, row int) []uint64) entryTest {
	if s == nil {
		return nil
	}
	alternatives := make([][]uint64, s.values.Len)
	for row := range alternatives {
		alternatives[row] = hashes(s.values, row)
	}
	if s.all {
		alternatives = [][]uint64{slices.Concat(alternatives...)}
	}
	return needsOneOf(alternatives)
}

// soughtIn returns what the condition looks for among the key's values, or its elements, or else nil.
func soughtIn(key, condition expr.Expr) *sought {
	var s sought
	if key.Type().Kind == column.Array {
		s = soughtElements(key, condition)
	} else if operand, values := equated(condition); operand != nil && standsFor(operand, key) {
		s.values = values
	}
	if s.values == nil || s.values.HasNulls() {
		return nil
	}
	if s.values = converted(s.values, memberType(key.Type())); s.values == nil {
		return nil
	}
	return &s
}

// equated returns an operand and constants, one of which it equals wherever the condition is true, or nil.
func equated(condition expr.Expr) (operand expr.Expr, values *column.Vector) {
	if in, ok := condition.(*expr.In); ok {
		return in.Value, in.Set
	}
	if call, ok := condition.(*expr.Call); ok && call.Func.Relation == fn.Equal {
		for side, arg := range call.Args {
			if c, ok := arg.(*expr.Const); ok {
				return call.Args[1-side], c.Value
			}
		}
	} else if call, ok := predicate(condition).(*expr.Call); ok && call.Func.Name == "= ANY" {
		return call.Args[0], constantMembers(call.Args[1])
	} else if ok && call.Func.Name == "has" && call.Args[0].Type().Kind == column.Array {
		return call.Args[1], constantMembers(call.Args[0])
	}
	return nil, nil
}

func soughtElements(key, condition expr.Expr) sought {
	if operand, values := equated(condition); values != nil {
		if s := soughtEntry(key, operand, values); s.values != nil {
			return s
		}
	}
	call, ok := predicate(condition).(*expr.Call)
	if !ok || len(call.Args) != 2 {
		return sought{}
	}
	name := call.Func.Name
	all := name == "hasAll" || name == "@>" || name == "<@"
	if slices.Contains([]string{"has", "indexOf", "hasAny", "hasAll", "&&", "@>"}, name) && standsFor(call.Args[0], key) ||
		slices.Contains([]string{"has", "mapContainsKey"}, name) && isCallOn(key, "mapKeys", call.Args[0]) ||
		name == "mapContainsValue" && isCallOn(key, "mapValues", call.Args[0]) {
		return sought{constantMembers(call.Args[1]), all}
	}
	if slices.Contains([]string{"= ANY", "hasAny", "&&", "<@"}, name) && standsFor(call.Args[1], key) {
		return sought{constantMembers(call.Args[0]), all}
	}
	return sought{}
}

// soughtEntry handles m[k] equal to one of some values. A missing key gives zero, so that proves nothing.
func soughtEntry(key, operand expr.Expr, values *column.Vector) sought {
	call, ok := operand.(*expr.Call)
	if !ok || len(call.Args) != 2 || call.Func.Name != "arrayElement" && call.Func.Name != "subscript" || !isPlainText(call.Type()) && !call.Type().IsInteger() {
		return sought{}
	}
	if values = converted(values, call.Type()); values == nil {
		return sought{}
	}
	var zero column.Vector
	zero.MakeZeros(values.Type, 1)
	for row := range values.Len {
		if column.CompareRows(values, row, &zero, 0) == 0 {
			return sought{}
		}
	}
	switch {
	case isCallOn(key, "mapKeys", call.Args[0]):
		return sought{values: constantMembers(call.Args[1])}
	case isCallOn(key, "mapValues", call.Args[0]), standsFor(call.Args[0], key):
		return sought{values: values}
	}
	return sought{}
}

func isCallOn(e expr.Expr, function string, arg expr.Expr) bool {
	call, ok := e.(*expr.Call)
	return ok && call.Func.Name == function && same(call.Args[0], arg)
}

// converted returns, for each constant, the only value of a type that can equal it. It returns nil
// where comparison is not that exact.
func converted(values *column.Vector, to *column.Type) *column.Vector {
	switch from := values.Type; {
	case from.Same(to), isPlainText(from) && isPlainText(to):
		return values
	case isExact(to) && (isExact(from) || from.Kind == column.Numeric), to.IsFloat() && from.IsNumber():
	case from.Kind == to.Kind && (to.Kind == column.Date || to.Kind == column.Instant || to.Kind == column.Timestamp):
	default:
		return nil
	}
	cast, err := expr.Cast(&fn.Env{SessionZone: time.UTC, ServerZone: time.UTC}, &expr.Column{Of: values.Type}, to, fn.Explicit)
	if err != nil {
		return nil
	}
	return computed(cast, 0, values)
}

// computed returns e, which reads one column, for each of some values, or nil if that fails.
func computed(e expr.Expr, col int, values *column.Vector) *column.Vector {
	if values.Len > column.BlockRows {
		return nil
	}
	batch := &column.Batch{Cols: make([]*column.Vector, col+1), Len: values.Len}
	batch.Cols[col] = values
	results, err := expr.NewEvaluator(e).Eval(batch)
	if err != nil {
		return nil
	}
	return results
}
