package fn

import (
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/regex"
)

func init() {
	registerFamily("String Search",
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
	registerFamily("String Replacement",
		Function{Name: "regexp_replace", Signature: "regexp_replace(string, pattern, replacement [, start [, n]] [, flags])",
			Description: `Replaces the first or nth match or, with n = 0, flag g or in the clickhouse dialect, all of them. \1 to \9 stand for groups and \& for the match.`,
			Example:     "regexp_replace('abab', 'a', 'x')", Answer: "xbab", Bind: bindRegexpReplace},
		Function{Name: "replaceRegexpOne", Signature: "replaceRegexpOne(string, pattern, replacement)",
			Description: `Replaces the first match. \1 to \9 stand for groups and \0 for the match.`,
			Example:     "replaceRegexpOne('abab', 'a', 'x')", Answer: "xbab", Bind: replacer{count: 1}.bind},
		Function{Name: "replaceRegexpAll", Signature: "replaceRegexpAll(string, pattern, replacement)",
			Description: "Like replaceRegexpOne, for every match.",
			Example:     "replaceRegexpAll('abab', 'a', 'x')", Answer: "xbxb", Bind: replacer{count: everyMatch}.bind})
	for _, op := range []struct{ name, description, answer string }{
		{"~", "Whether the regular expression matches anywhere in the string.", "f"},
		{"~*", "Like ~, without regard to case.", "t"},
		{"!~", "The opposite of ~.", "t"},
		{"!~*", "The opposite of ~*.", "f"},
	} {
		options := regex.Options{Postgres: true, IgnoreCase: strings.HasSuffix(op.name, "*")}
		registerFamily("String Search", Function{Name: op.name, Signature: "string " + op.name + " pattern", Description: op.description,
			Example: "'ABC' " + op.name + " 'b'", Answer: op.answer,
			Bind: func(env *Env, args []Arg) (*Call, error) { return bindMatch(env, args, options, op.name[0] != '!') }})
	}
}

// patternTest is a compiled pattern, for one goroutine.
type patternTest struct {
	passes func(string) bool
	// required, if not empty, is in every string that passes, and if it suffices in no other.
	required string
	suffices bool
}

// testPatterns returns a call that tests its first argument against the pattern in its second.
func testPatterns(compile func(pattern string) (patternTest, error), args ...*column.Type) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var scratch column.Vector
		cache := textCache[patternTest]{compile: compile}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			flags, subjects, varies := dst.MakeBools(rows), values[string](args[0], &scratch), args[1].Shape != column.Const
			test, err := cache.get(args[1].Str(0))
			if err != nil {
				return err
			}
			if !varies && test.required != "" {
				clear(flags)
				search := newFinder(test.required)
				search.eachOccurrence(subjects, func(row, _ int) { flags[row] = flag(test.suffices || test.passes(subjects[row])) })
				return nil
			}
			for i, s := range subjects {
				if varies {
					if test, err = cache.get(args[1].Str(i)); err != nil {
						return err
					}
				}
				flags[i] = flag(test.passes(s))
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
		if err != nil || !wanted {
			return patternTest{passes: func(s string) bool { return !m.Match(s) }}, err
		}
		return patternTest{passes: m.Match, required: m.Required()}, nil
	}, column.TypeString, column.TypeString)
	if t := args[0].Type; t.Kind == column.Char && options.Postgres { // Its padding counts here.
		return call.after(caster{env: env}.toText(t), relabel(column.TypeString, column.TypeString)), nil
	}
	if source.constant != nil && wanted {
		call.Prefix = source.constant.TextPrefix()
	}
	return call, nil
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
				dst.MakeNulls()
			}
			var m *regex.Matcher
			for i, s := range values[string](args[0], &scratch) {
				if i == 0 || args[1].Shape != column.Const {
					var err error
					if m, err = cache.get(args[1].Str(i)); err != nil {
						return err
					}
				}
				at, err := m.Find(s, 0)
				if err != nil {
					return err
				}
				if group := 2 * min(m.Groups(), 1); at != nil && at[group] >= 0 {
					dst.Strings[i] = s[at[group]:at[group+1]]
				} else if postgres {
					dst.Nulls[i] = true
				}
			}
			return nil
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

// replacer is a way to replace matches.
type replacer struct {
	postgres bool
	// count numbers the match to replace, among those from an offset on.
	count int64
	from  int
}

const everyMatch = 0

// bind takes ClickHouse's patterns and templates.
func (r replacer) bind(_ *Env, args []Arg) (*Call, error) {
	text := column.TypeString
	if !accepts(args, text, text, text) {
		return nil, nil
	}
	source, err := newMatchers(args[1], regex.Options{})
	if err != nil {
		return nil, err
	}
	return buildText(text, func() rowWriter {
		cache := textCache[*regex.Matcher]{compile: source.matcher}
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			s, pattern := args[0].Strings[row], args[1].Strings[row]
			if pattern == "" {
				return append(text, s...), nil
			}
			m, err := cache.get(pattern)
			if err != nil {
				return text, err
			}
			return r.replace(text, m, s, args[2].Strings[row])
		}
	}, text, text, text), nil
}

func (r replacer) replace(text []byte, m *regex.Matcher, s, template string) ([]byte, error) {
	copied := 0
	for from := r.from; from <= len(s) && len(text) <= budget.MaxValue(); {
		at, err := m.Find(s, from)
		if err != nil {
			return text, err
		} else if at == nil {
			break
		}
		if r.count--; r.count <= 0 {
			if text, err = r.expand(appendShort(text, s[copied:], at[0]-copied), template, s, at); err != nil {
				return text, err
			}
			copied = at[1]
		}
		if from = afterMatch(s, at); r.count == 0 {
			break
		}
	}
	return append(text, s[copied:]...), nil
}

// appendShort appends the first n bytes of s. Where it can it moves a fixed number, which takes no call or branch on n.
func appendShort(text []byte, s string, n int) []byte {
	const width = 16
	if end := len(text); n <= width && len(s) >= width && cap(text)-end >= width {
		*(*[width]byte)(text[end : end+width]) = [width]byte(readOnly(s))
		return text[:end+n]
	}
	return append(text, s[:n]...)
}

// expand appends a template, with its references to the groups at the given bounds of s filled in.
func (r *replacer) expand(text []byte, template, s string, at []int) ([]byte, error) {
	for i := 0; i < len(template) && len(text) <= budget.MaxValue(); i++ {
		if template[i] != '\\' || i+1 == len(template) {
			text = append(text, template[i])
			continue
		}
		i++
		c, group := template[i], -1
		if c == '&' && r.postgres || c == '0' && !r.postgres {
			group = 0
		} else if c >= '1' && c <= '9' {
			group = 2 * int(c-'0')
		}
		switch {
		case c == '\\':
			text = append(text, c)
		case group < 0:
			text = append(text, '\\', c)
		case group < len(at) && at[group] >= 0:
			text = append(text, s[at[group]:at[group+1]]...)
		case group >= len(at) && !r.postgres:
			return text, sqlerr.New(sqlerr.InvalidParameterValue, `the replacement uses \%c, but the pattern has no such group`, c)
		}
	}
	return text, nil
}
