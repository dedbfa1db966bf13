package fn

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// registry maps every name and alias, in lower case, to its function. It
// changes only while packages are initialized.
var registry = map[string]*Function{}

// unsupported lists the functions that pgch refuses: PostgreSQL's, and then those of ClickHouse's
// that depend on where blocks begin or return a type that pgch lacks.
var unsupported = strings.Fields(`convert setseed to_ascii hashtext pg_column_size nextval currval lastval setval
	enum_first enum_last enum_range txid_current like_escape jsonb_concat jsonb_contains jsonb_contained jsonb_delete inet_merge inet_same_family
	int4range int8range numrange daterange tsrange tstzrange int4multirange int8multirange nummultirange
	datemultirange tsmultirange tstzmultirange multirange range_agg range_intersect_agg range_merge
	to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery array_to_tsvector
	json_to_tsvector jsonb_to_tsvector ts_headline ts_rank ts_rank_cd xpath xpath_exists xmlcomment query_to_xml
	jsonb_path_exists_tz jsonb_path_match_tz jsonb_path_query_tz jsonb_path_query_array_tz jsonb_path_query_first_tz

	blocknumber blocksize rownumberinblock rownumberinallblocks neighbor runningaccumulate runningdifference
	runningdifferencestartingwithfirstvalue runningconcurrency touint128 touint256 toint256 todecimal256 tobfloat16`)

// Register adds a function. Call it from init.
func Register(f Function) {
	for _, name := range append([]string{f.Name}, f.Aliases...) {
		key := strings.ToLower(name)
		if registry[key] != nil {
			panic("fn: " + name + " is registered twice")
		}
		registry[key] = &f
	}
}

// registerFamily adds functions of one Category.
//
//go:noinline
func registerFamily(category string, functions ...Function) {
	for _, f := range functions {
		f.Category = category
		Register(f)
	}
}

// overloaded holds further meanings of registered functions, by their Name.
var overloaded = map[string][]bindFunc{}

// overload lets a family of types give a function a meaning of its own, which is tried first. Call it from init.
func overload(name string, bind bindFunc) { overloaded[name] = append(overloaded[name], bind) }

func (f *Function) bind(env *Env, args []Arg) (*Call, error) {
	for _, bind := range overloaded[f.Name] {
		if call, err := bind(env, args); call != nil || err != nil {
			return call, err
		}
	}
	return f.Bind(env, args)
}

// Lookup finds a function by its name or an alias, in any case.
func Lookup(name string) (*Function, bool) {
	f, ok := registry[strings.ToLower(name)]
	return f, ok
}

// Names returns the name of every function, sorted and without aliases.
func Names() []string {
	names := make([]string, 0, len(registry))
	for _, f := range registry {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Parameters returns the names by which a function's arguments may be given, in order, if it has any.
func Parameters(function string) []string {
	if f, ok := Lookup(function); ok {
		return strings.Fields(f.parameters)
	}
	return nil
}

// Resolve binds the named function to its arguments.
func Resolve(env *Env, name string, args []Arg) (*Call, error) {
	f, ok := Lookup(name)
	if !ok && slices.Contains(unsupported, strings.ToLower(name)) {
		return nil, sqlerr.Unsupported("the function %s", name)
	}
	if !ok {
		var spellings []string
		for _, known := range Names() {
			f, _ := Lookup(known)
			spellings = append(append(spellings, known), f.Aliases...)
		}
		return nil, undefined(name, args).Suggest(name, spellings)
	}
	call, err := f.bind(env, args)
	if err != nil {
		return nil, err
	}
	return f.finish(env, call, name, args)
}

// finish completes what Bind returned.
func (f *Function) finish(env *Env, call *Call, name string, args []Arg) (*Call, error) {
	if call == nil {
		return nil, f.errMisused(name, args)
	}
	bound := *call
	bound.Name, bound.Result, bound.Meaning = f.Name, call.Result.AsDerived(), env.Meaning()
	bound.Given = args
	if !bound.HandlesNulls && slices.ContainsFunc(args, Arg.nullable) {
		bound.Result = bound.Result.WithNullable(true)
	}
	return &bound, nil
}

func (f *Function) errMisused(name string, args []Arg) error {
	return undefined(name, args).WithHint("It is used as %s. A cast may help.", f.Signature)
}

// IsOperator reports whether a function's name is a symbol.
func IsOperator(name string) bool { return strings.ContainsAny(name, "+-*/%^=<>|~&#@?") }

// shownName names a type in an error: as PostgreSQL would, unless that would mislead.
func shownName(t *column.Type) string {
	if t.Kind == column.Map || t.Kind == column.Record && t.Declared || t.Kind == column.Array && t.Elem.Kind == column.Array {
		return t.String()
	}
	return t.PGName()
}

func undefined(name string, args []Arg) *sqlerr.Error {
	types := make([]string, len(args))
	for i, arg := range args {
		types[i] = shownName(arg.Type)
	}
	if IsOperator(name) && len(args) == 2 {
		return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s %s %s", types[0], name, types[1])
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(types, ", "))
}

var swelling = strings.Fields(`range arrayWithConstant arrayResize array_fill timeSlots mapPopulateSeries
	repeat space lpad rpad leftPad rightPad leftPadUTF8 rightPadUTF8 randomString randomStringUTF8 randomPrintableASCII`)

// Swells reports whether numbers among the call's arguments decide the size of its result, so that a small row can take long.
func (c *Call) Swells() bool { return slices.Contains(swelling, c.Name) }
