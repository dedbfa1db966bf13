package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// sizelessStates are the aggregates whose states have the same bytes for integers of any size.
var sizelessStates = []string{"sum", "avg", "min", "max"}

// stateConversion lets the state of one type of integer stand for that of another, if
// its result fits. ClickHouse's if(c, 1, 0) and x > 0 are UInt8, and here they need not be.
func stateConversion(from, to *column.Type) *conversion {
	isWord := func(t *column.Type) bool { return t.IsInteger() && t.Class() == column.Ints }
	if from.Function != to.Function || !slices.Contains(sizelessStates, to.Function) ||
		!isWord(to.Args[0]) || !isWord(from.Args[0]) && from.Args[0].Kind != column.Bool {
		return nil
	}
	return &conversion{Assignment, func(c caster) *Call {
		result := finalizing(from)
		check := result.then(c.cast(result.Result.WithNullable(false), finalizing(to).Result.WithNullable(false)))
		return newCall(to, func() Kernel {
			var unused column.Vector
			try := check.NewKernel()
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				borrowAs(dst, args[0], to)
				return try(&unused, args, rows)
			}
		}, from)
	}}
}

// finalizing returns the call that gives the result of each state, and 0 for an empty one.
func finalizing(state *column.Type) *Call {
	plain := *state
	plain.Args = []*column.Type{state.Args[0].WithNullable(false)}
	call, err := Resolve(&Env{ClickHouse: true}, "finalizeAggregation", []Arg{{Type: &plain}})
	if err != nil {
		panic(err) // the package that made the type registers the function, which takes any state
	}
	return call
}
