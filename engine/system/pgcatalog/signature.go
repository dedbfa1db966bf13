package pgcatalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec/fn"
)

// A registry's entry lists no overloads: it binds whatever it is given, or
// refuses. So its signatures are found by offering it arguments.

type signature struct {
	args             []*column.PGType
	result           *column.PGType
	stability        fn.Stability
	strict, variadic bool
}

var (
	anyType, anyElement, anyArray = typeNamed("any"), typeNamed("anyelement"), typeNamed("anyarray")

	// A function that takes these, and intervals in their place, takes any type.
	opaque, opaqueArray = typeNamed("uuid"), typeNamed("uuid[]")

	// offered are the types to try for each number of arguments. They thin out, as the combinations multiply.
	offered = [][]*column.PGType{
		nil,
		typesNamed("bool int2 int4 int8 float4 float8 numeric text bytea date time timestamp timestamptz interval json jsonb uuid uuid[]"),
		typesNamed("bool int4 int8 float8 numeric text bytea date timestamp timestamptz interval jsonb uuid uuid[]"),
		typesNamed("int4 int8 float8 text timestamptz uuid uuid[]"),
		typesNamed("int8 float8 text"),
	}
)

func typesNamed(names string) []*column.PGType { return mapped(strings.Fields(names), typeNamed) }

func signatureOf(args []*column.Type, result *column.Type, stability fn.Stability, strict bool) signature {
	return signature{args: mapped(args, (*column.Type).PG), result: result.PG(), stability: stability, strict: strict}
}

// discover returns the signatures that bind takes without a cast. usage, which
// shows how to call the function, bounds the number of arguments.
func discover(usage string, bind func([]fn.Arg) (signature, bool)) (all []signature) {
	takes := func(types []*column.PGType) (signature, bool) {
		s, ok := bind(mapped(types, func(t *column.PGType) fn.Arg { return fn.Arg{Type: t.Type} }))
		return s, ok && slices.Equal(s.args, types)
	}
	most := strings.Count(usage, ",") + either(strings.Contains(usage, "("), 1, 2)
	for arity := range min(most+1, len(offered)) {
		var found []signature
		combinations(offered[arity], make([]*column.PGType, arity), 0, func(types []*column.PGType) {
			if s, ok := takes(types); ok {
				found = append(found, s)
			}
		})
		all = append(all, generalize(found, func(types []*column.PGType) bool { _, ok := takes(types); return ok })...)
	}
	if all != nil {
		return all
	}
	for arity := 1; arity <= most; arity++ { // untyped arguments let it pick types that were not offered
		if s, ok := bind(slices.Repeat([]fn.Arg{{Type: column.TypeUnknown}}, arity)); ok {
			all = append(all, s)
		}
	}
	if all == nil { // it wants constants, or a record
		return []signature{{args: []*column.PGType{anyType}, result: anyElement, variadic: true}}
	}
	return all
}

func windowSignatures(f planner.WindowFunction) (all []signature) {
	args, result := typesNamed("anyelement int4 anyelement"), anyElement
	if f.Result != nil {
		args, result = args[1:], f.Result.PG()
	}
	for n := f.Least; n <= f.Most; n++ {
		all = append(all, signature{args: args[:n], result: result})
	}
	return all
}

func combinations(choices, types []*column.PGType, from int, visit func([]*column.PGType)) {
	if from == len(types) {
		visit(types)
		return
	}
	for _, types[from] = range choices {
		combinations(choices, types, from+1, visit)
	}
}

// generalize replaces signatures that differ only where any type would do by one with anyelement or anyarray.
func generalize(found []signature, takes func([]*column.PGType) bool) (kept []signature) {
	replaced := func(types []*column.PGType, element, array *column.PGType) []*column.PGType {
		return mapped(types, func(t *column.PGType) *column.PGType {
			return either(t == opaque, element, either(t == opaqueArray, array, t))
		})
	}
	breadth := func(s signature) (n int) {
		for _, t := range s.args {
			n += either(t == opaque, 2, either(t == opaqueArray, 1, 0))
		}
		return n
	}
	slices.SortStableFunc(found, func(a, b signature) int { return breadth(b) - breadth(a) })
	for _, s := range found {
		covers := func(general signature) bool {
			return slices.EqualFunc(general.args, s.args, func(g, t *column.PGType) bool { return g == t || g == anyElement })
		}
		if slices.ContainsFunc(kept, covers) {
			continue
		}
		if breadth(s) > 0 && takes(replaced(s.args, typeNamed("interval"), typeNamed("interval[]"))) {
			s.args, s.result = replaced(s.args, anyElement, anyArray), replaced([]*column.PGType{s.result}, anyElement, anyArray)[0]
		}
		kept = append(kept, s)
	}
	return kept
}
