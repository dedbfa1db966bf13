package agg

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

// Function is an entry of the registry.
type Function struct {
	// Name and Aliases match without regard to case.
	Name    string
	Aliases []string
	// Signature shows how to call it, in the hint after a wrong call.
	Signature   string
	Description string
	// Example is a call over the rows x = 1, 2, 2, 7 of an integer column, and
	// Answer its value as text. A test runs it.
	Example, Answer string

	// postgres lists the spellings that PostgreSQL has too. Any other spelling
	// has ClickHouse's meaning in both dialects.
	postgres []string
	// withinGroup functions are called with WITHIN GROUP, and no others are.
	withinGroup bool
	// defaults stand in for the first parameters. maxParams is how many the function
	// takes, if more than those, and textParams whether any may be a string.
	defaults   []column.Param
	maxParams  int
	textParams bool
	// family is shared by functions that can merge each other's states.
	family string
	// bind returns nil and no error if the function does not take such arguments.
	bind func(r *request) (*binding, error)
}

// request is a call of a function, without its combinators.
type request struct {
	env    *fn.Env
	params []column.Param
	args   []*column.Type
	// direct holds the constants before WITHIN GROUP.
	direct []*column.Vector
	// clickHouse picks ClickHouse's result type. It must not change the state.
	clickHouse bool
}

// binding is a function's answer to a request.
type binding struct {
	// args are the types that the folder reads.
	args      []*column.Type
	result    *column.Type
	newFolder func() folder
	// finish stands in for newFolder where the function needs all its rows, in order.
	finish finisher
	// anyOrder means that finish gives the same result however the rows arrive, and
	// keepsOrder that the folder does not.
	anyOrder, keepsOrder bool
	// fixedParams means that states merge only under the parameters that made them.
	fixedParams bool
	// keepsNulls is how many of the last arguments may be NULL without the row being skipped.
	keepsNulls int
	// ifEmpty is ClickHouse's result for no rows, if not the type's default.
	ifEmpty *column.Vector
	// neverNull results have a value even for no rows, and sometimesNull results
	// may lack one even for some.
	neverNull, sometimesNull bool
	// ownsNulls means that result is nullable just if the folder can give a NULL.
	ownsNulls bool
	// ignoresRepeats means that a row seen before changes nothing.
	ignoresRepeats bool
	// ignoresValues means that the arguments matter only for their NULLs.
	ignoresValues bool
	chainable     bool // see Call
}

var registry = map[string]*Function{}

func register(f Function) {
	for _, name := range append([]string{f.Name}, f.Aliases...) {
		key := strings.ToLower(name)
		if registry[key] != nil {
			panic("agg: " + name + " is registered twice")
		}
		registry[key] = &f
	}
}

// Lookup finds a function by its name or an alias, without combinators.
func Lookup(name string) (*Function, bool) {
	f, ok := registry[strings.ToLower(name)]
	return f, ok
}

// Names returns every name and alias, sorted, without combinators.
func Names() []string {
	names := make([]string, 0, len(registry))
	for key, f := range registry {
		if strings.EqualFold(key, f.Name) {
			names = append(append(names, f.Name), f.Aliases...)
		}
	}
	slices.Sort(names)
	return names
}

// Exists reports whether name is an aggregate, with or without combinators.
func Exists(name string) bool {
	_, ok := parseName(name)
	return ok
}

// spelling is a name taken apart. Its parts come in this order:
//
//	function [Distinct] [If] [Merge] [If] [State | SimpleState] [If]
//
// The function is one of the registry's, or another spelling and a combinator.
type spelling struct {
	function               *Function
	postgres               bool // the whole name is one of PostgreSQL's
	distinct, merge, state bool
	// conditions counts the Ifs that take an argument. One before Merge does not:
	// it tells how the states were made.
	conditions int
}

// maxNameLength bounds how deep combinators nest.
const maxNameLength = 100

func parseName(name string) (s spelling, ok bool) {
	if len(name) > maxNameLength {
		return s, false
	}
	whole := strings.ToLower(name)
	rest := whole
	cut := func(suffix string) (found bool) {
		if registry[rest] == nil {
			rest, found = strings.CutSuffix(rest, suffix)
		}
		return found
	}
	if cut("if") {
		s.conditions++
	}
	// The state of a simple aggregate is its value.
	if s.state = !cut("simplestate") && cut("state"); cut("if") {
		s.conditions++
	}
	if s.merge = cut("merge"); s.merge {
		cut("if")
	}
	s.distinct = cut("distinct")
	if s.function = registry[rest]; s.function == nil {
		s.function = combined(rest)
	}
	if s.function == nil {
		return s, false
	}
	s.postgres = slices.Contains(s.function.postgres, whole)
	return s, true
}

// stateName is the function that the call's states belong to. It has no If: a
// state does not show which rows were left out of it.
func (s spelling) stateName() string {
	if s.distinct {
		return s.function.Name + "Distinct"
	}
	return s.function.Name
}

// merges reports whether the call can merge states of type t.
func (s spelling) merges(t *column.Type) bool {
	if t.Kind != column.State {
		return false
	}
	maker := registry[strings.ToLower(t.Function)]
	return t.Function == s.stateName() || maker != nil && !s.distinct && maker.family != "" && maker.family == s.function.family
}

func (s spelling) String() string {
	name := s.stateName()
	if s.merge {
		name += "Merge"
	}
	if s.state {
		name += "State"
	}
	return name + strings.Repeat("If", s.conditions)
}
