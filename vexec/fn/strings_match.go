package fn

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/regex"
)

func init() {
	registerFamily(searchCategory,
		Function{Name: "match", Signature: "match(string, pattern)",
			Description: "1 if the regular expression, in RE2's syntax, matches anywhere in the string, else 0.",
			Example:     "match('abc', '^a.c$')", Answer: "1",
			Bind: func(env *Env, args []Arg) (*Call, error) {
				call, err := bindMatch(env, args, regex.Options{}, true)
				if call == nil {
					return nil, err
				}
				return call.asUInt8(), nil
			}})
	registerFamily(replacementCategory,
		Function{Name: "regexp_replace", Signature: "regexp_replace(string, pattern, replacement [, start [, n]] [, flags])",
			Description: `Replaces the first or nth match or, with n = 0, flag g or in the clickhouse dialect, all of them. \1 to \9 stand for groups and \& for the match.`,
			Example:     "regexp_replace('abab', 'a', 'x')", Answer: "xbab", Bind: bindRegexpReplace},
		Function{Name: "replaceRegexpOne", Signature: "replaceRegexpOne(string, pattern, replacement)",
			Description: `Replaces the first match. \1 to \9 stand for groups and \0 for the match.`,
			Example:     "replaceRegexpOne('abab', 'a', 'x')", Answer: "xbab", Bind: bindReplaceRegexp(1)},
		Function{Name: "replaceRegexpAll", Signature: "replaceRegexpAll(string, pattern, replacement)",
			Description: "Like replaceRegexpOne, for every match.",
			Example:     "replaceRegexpAll('abab', 'a', 'x')", Answer: "xbxb", Bind: bindReplaceRegexp(everyMatch)})
	for _, op := range []struct{ name, description, answer string }{
		{"~", "Whether the regular expression matches anywhere in the string.", "f"},
		{"~*", "Like ~, without regard to case.", "t"},
		{"!~", "The opposite of ~.", "t"},
		{"!~*", "The opposite of ~*.", "f"},
	} {
		options := regex.Options{Postgres: true, IgnoreCase: strings.HasSuffix(op.name, "*")}
		registerFamily(searchCategory, Function{Name: op.name, Signature: "string " + op.name + " pattern", Description: op.description,
			Example: "'ABC' " + op.name + " 'b'", Answer: op.answer,
			Bind: func(env *Env, args []Arg) (*Call, error) { return bindMatch(env, args, options, op.name[0] != '!') }})
	}
}

// patternTest is a compiled pattern, for one goroutine.
type patternTest struct {
	passes func(string) bool
	// all, unless nil, sets the flags of many rows at once.
	all func(flags []uint32, rows []string)
}

func matchTest(m *regex.Matcher) patternTest { return patternTest{m.Match, m.MatchAll} }

// each is all for any test.
func (t patternTest) each(flags []uint32, rows []string) {
	if t.all != nil && len(rows) > 1 {
		t.all(flags, rows)
		return
	}
	for i, s := range rows {
		flags[i] = flag(t.passes(s))
	}
}

// testPatterns returns a call that tests its first argument against the pattern in its second.
func testPatterns(compile func(pattern string) (patternTest, error), args ...*column.Type) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var scratch column.Vector
		cache := textCache[patternTest]{compile: compile}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			flags, subjects := dst.MakeBools(rows), values[string](args[0], &scratch)
			for row, step := 0, rowsAlike(args[1:2], rows); row < rows; row += step {
				test, err := cache.get(args[1].Str(row))
				if err != nil {
					return err
				}
				test.each(flags[row:row+step], subjects[row:row+step])
			}
			return nil
		}
	}, args...)
}

// matchers makes a Matcher for each worker and pattern, compiling a constant pattern only once.
type matchers struct {
	options  regex.Options
	constant *regex.Pattern
}

func newMatchers(arg Arg, options regex.Options) (m matchers, err error) {
	m.options = options
	if pattern, ok := knownText(arg); ok {
		m.constant, err = regex.Compile(pattern, options)
	}
	return m, err
}

func (m matchers) matcher(pattern string) (_ *regex.Matcher, err error) {
	compiled := m.constant
	if compiled == nil {
		if compiled, err = regex.Compile(pattern, m.options); err != nil {
			return nil, err
		}
	}
	return compiled.NewMatcher(), nil
}

func bindMatch(env *Env, args []Arg, options regex.Options, wanted bool) (*Call, error) {
	if !accepts(args, column.TypeString, column.TypeString) {
		return nil, nil
	}
	source, err := newMatchers(args[1], options)
	if err != nil {
		return nil, err
	}
	call := testPatterns(func(pattern string) (patternTest, error) {
		m, err := source.matcher(pattern)
		if err != nil {
			return patternTest{}, err
		}
		if wanted {
			return matchTest(m), nil
		}
		return patternTest{func(s string) bool { return !m.Match(s) }, func(flags []uint32, rows []string) {
			m.MatchAll(flags, rows)
			kernel.InRange(flags, flags, 0, 0)
		}}, nil
	}, column.TypeString, column.TypeString)
	if t := args[0].Type; t.Kind == column.Char && options.Postgres { // Its padding counts here.
		return call.after(caster{env: env}.toText(t), relabel(column.TypeString, column.TypeString)), nil
	}
	if source.constant != nil && wanted {
		call.Prefix = source.constant.TextPrefix()
	}
	return call, nil
}

// eachMatchOf is Matcher.Each for a pattern that may differ from row to row.
func eachMatchOf(cache *textCache[*regex.Matcher], subjects []string, patterns *column.Vector, visit func(row int, at []int) bool) error {
	if patterns.Shape == column.Const {
		m, err := cache.get(patterns.Str(0))
		if err != nil {
			return err
		}
		return m.Each(subjects, 0, visit)
	}
	for row, s := range subjects {
		m, err := cache.get(patterns.Str(row))
		if err == nil {
			err = eachMatch(m, s, 0, func(at []int) bool { return visit(row, at) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bindFirstMatch gives the first group of a match, or all of it if the pattern
// has none. No match is NULL for PostgreSQL and empty for ClickHouse.
func bindFirstMatch(args []Arg, postgres bool) (*Call, error) {
	source, err := newMatchers(args[1], regex.Options{Postgres: postgres})
	if err != nil {
		return nil, err
	}
	text := column.TypeString
	call := newCall(text, func() Kernel {
		var scratch column.Vector
		cache := textCache[*regex.Matcher]{compile: source.matcher}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			dst.MakeZeros(text, rows)
			if postgres {
				nulls := dst.MakeNulls()
				for i := range nulls {
					nulls[i] = true
				}
			}
			subjects := values[string](args[0], &scratch)
			return eachMatchOf(&cache, subjects, args[1], func(row int, at []int) bool {
				if group := min(len(at)-2, 2); at[group] >= 0 {
					if dst.Strings[row] = subjects[row][at[group]:at[group+1]]; postgres {
						dst.Nulls[row] = false
					}
				}
				return false
			})
		}
	}, text, text)
	call.Result = text.WithNullable(postgres)
	return call, nil
}

// similarSubstring is substring(string SIMILAR pattern ESCAPE escape).
func similarSubstring() (*Call, error) {
	text := column.TypeString
	match, err := bindFirstMatch([]Arg{{Type: text}, {Type: text}}, true)
	if err != nil {
		return nil, err
	}
	return newCall(text, func() Kernel {
		translate, find, between := writeText(writeSimilar, text, text).NewKernel(), match.NewKernel(), []*column.Vector{nil, {}}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := translate(between[1], args[1:], rows); err != nil {
				return err
			}
			between[0] = args[0]
			return find(dst, between, rows)
		}
	}, text, text, text).orNull(), nil
}
