package fn

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/regex"
)

// This file holds ClickHouse's functions that take matches of a regular expression out of a string.

func init() {
	text, integer := column.TypeString, column.TypeInt64
	list, patterns := column.ArrayOf(text), column.ArrayOf(text.WithNullable(true))
	registerFamily(searchCategory,
		Function{Name: "extractAll", Signature: "extractAll(string, pattern)",
			Description: "The first group, or else the whole, of each match up to the first empty one.",
			Example:     "extractAll('a1b22', '[0-9]+')", Answer: "{1,22}", Bind: withMatchers(regex.Options{}, extractAll)},
		Function{Name: "extractGroups", Signature: "extractGroups(string, pattern)", Description: "The groups of the first match, or an empty array.",
			Example: "extractGroups('a=1', '(.)=(.)')", Answer: "{a,1}", Bind: extracting(list, (*extractor).writeFirstGroups)},
		Function{Name: "extractAllGroupsHorizontal", Signature: "extractAllGroupsHorizontal(string, pattern)", Description: "For each group, an array of what it holds in each match.",
			Example: "extractAllGroupsHorizontal('a=1 b=2', '(.)=(.)')", Answer: "{{a,b},{1,2}}", Bind: extracting(column.ListOf(list), (*extractor).writeByGroup)},
		Function{Name: "countMatches", Signature: "countMatches(string, pattern)", Description: "How many matches there are that are not empty.",
			Example: "countMatches('a1b22', '[0-9]+')", Answer: "2", Bind: bindCountMatches(regex.Options{})},
		Function{Name: "countMatchesCaseInsensitive", Signature: "countMatchesCaseInsensitive(string, pattern)", Description: "Like countMatches, without regard to case.",
			Example: "countMatchesCaseInsensitive('aA', 'a')", Answer: "2", Bind: bindCountMatches(regex.Options{IgnoreCase: true})},
		Function{Name: "multiMatchAny", Signature: "multiMatchAny(string, patterns)", Description: "1 if any of the regular expressions matches, else 0.",
			Example: "multiMatchAny('abc', ARRAY['^b', 'c$'])", Answer: "1", Bind: fixed(testPatterns(compileAnyOf, text, patterns).asUInt8())},
		Function{Name: "multiMatchAnyIndex", Signature: "multiMatchAnyIndex(string, patterns)", Description: "The number of the first regular expression that matches, or 0.",
			Example: "multiMatchAnyIndex('abc', ARRAY['^b', 'c$'])", Answer: "2", Bind: fixed(firstMatchingPattern(patterns))},
		Function{Name: "multiMatchAllIndices", Signature: "multiMatchAllIndices(string, patterns)", Description: "The numbers of the regular expressions that match, in order.",
			Example: "multiMatchAllIndices('abc', ARRAY['a', 'x', 'c'])", Answer: "{1,3}",
			Bind: fixed(buildText(column.ArrayOf(column.TypeUInt64), newMatchingPatternsWriter, text, patterns))})
	registerFamily(splittingCategory, Function{Name: "extractAllGroupsVertical", Aliases: []string{"extractAllGroups"}, Signature: "extractAllGroupsVertical(string, pattern)",
		Description: "For each match, an array of its groups.",
		Example:     "extractAllGroupsVertical('a=1 b=2', '(.)=(.)')", Answer: "{{a,1},{b,2}}", Bind: extracting(column.ListOf(list), (*extractor).writeByMatch)})
	registerFamily(stringCategory,
		Function{Name: "regexpExtract", Aliases: []string{"regexp_extract"}, Signature: "regexpExtract(string, pattern [, group])",
			Description: "A group of the first match, or ''. Group 0 is the whole match, and the default is 1 if there is such a group.",
			Example:     "regexpExtract('a=1', '(.)=(.)', 2)", Answer: "1", Bind: bindRegexpExtract},
		Function{Name: "regexpPosition", Aliases: []string{"regexpInstr"}, Signature: "regexpPosition(string, pattern [, start [, n [, end [, flags [, group]]]]])",
			Description: "Like regexp_instr, in bytes and with RE2's syntax. The flags are i, c, m, n and s.",
			Example:     "regexpPosition('abab', 'b', 1, 2)", Answer: "4",
			Bind: optional(2, searcher{flagsAt: 5, clickHouse: true}.counting(column.TypeUInt64, (*searcher).position), text, text, integer, integer, integer, text, integer)})
	registerFamily(replacementCategory, Function{Name: "regexpQuoteMeta", Signature: "regexpQuoteMeta(string)", Description: "A regular expression that matches just the string.",
		Example: "regexpQuoteMeta('1+1')", Answer: `1\+1`, Bind: fixed(rewriteText(text, appendMetaQuoted))})
}

// extractor is one worker's pattern for the row at hand, and its scratch memory.
type extractor struct {
	*regex.Matcher
	// groups holds the groups of one match after another.
	groups []string
	inner  []byte
}

// groupOf gives an empty string for a group that took no part in the match.
func groupOf(s string, at []int, group int) string {
	return s[max(at[2*group], 0):max(at[2*group+1], 0)]
}

func extracting(result *column.Type, write func(e *extractor, text []byte, s string) ([]byte, error)) bindFunc {
	return withMatchers(regex.Options{}, func(source matchers) *Call {
		return buildText(result, func() rowWriter {
			e, cache := new(extractor), textCache[*regex.Matcher]{compile: source.matcher}
			return func(text []byte, args []*column.Vector, row int) (_ []byte, err error) {
				if e.Matcher, err = cache.get(args[1].Strings[row]); err != nil {
					return text, err
				}
				if e.groups = e.groups[:0]; e.Groups() == 0 {
					return text, sqlerr.New(sqlerr.InvalidParameterValue, "the regular expression has no groups")
				}
				return write(e, text, args[0].Strings[row])
			}
		}, column.TypeString, column.TypeString)
	})
}

// withMatchers binds a function of a string and a pattern.
func withMatchers(options regex.Options, build func(matchers) *Call) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) < 2 || !accepts(args[1:2], column.TypeString) {
			return nil, nil
		}
		source, err := newMatchers(args[1], options)
		if err != nil {
			return nil, err
		}
		return fixed(build(source))(env, args)
	}
}

func extractAll(source matchers) *Call {
	text, result := column.TypeString, column.ArrayOf(column.TypeString)
	return newCall(result, func() Kernel {
		cache, usual := textCache[*regex.Matcher]{compile: source.matcher}, 0
		return inPieces(0, result, func(dst *column.Vector, args []*column.Vector, rows int) error {
			subjects, most := args[0].Strings[:rows], budget.MaxElements()
			found, ends := make([]string, 0, usual+usual/16), make([]uint32, rows)
			err := eachMatchOf(&cache, subjects, args[1], func(row int, at []int) bool {
				more := at[1] > at[0] && len(found) <= most
				if more {
					found = append(found, groupOf(subjects[row], at, min(len(at)/2-1, 1)))
					ends[row]++
				}
				return more
			})
			kernel.PrefixSum(ends, 0, 0)
			usual = min(len(found), wholeBytes)
			dst.MakeLists(result, &column.Vector{Type: text, Len: len(found), Strings: found}, ends)
			return cmp.Or(err, checkCount(len(found)), budget.AffordElements(len(found)))
		})
	}, text, text)
}

func (e *extractor) keepGroups(s string, at []int) {
	for group := 1; 2*group < len(at); group++ {
		e.groups = append(e.groups, groupOf(s, at, group))
	}
}

func (e *extractor) writeFirstGroups(text []byte, s string) ([]byte, error) {
	at, err := e.Find(s, 0)
	e.keepGroups(s, at)
	return appendStringList(text, e.groups), err
}

// keepAllGroups, as ClickHouse does, never starts a search at the end of s.
func (e *extractor) keepAllGroups(s string) error {
	if s == "" {
		return nil
	}
	var tooMany error
	err := eachMatch(e.Matcher, s, 0, func(at []int) bool {
		e.keepGroups(s, at)
		tooMany = checkLength(0, int64(len(e.groups)), stringHeaderBytes)
		return tooMany == nil && max(at[1], at[0]+1) < len(s)
	})
	return cmp.Or(err, tooMany)
}

const stringHeaderBytes = 16

// appendTable appends rows arrays of width groups each, which lie the given steps apart.
func (e *extractor) appendTable(text []byte, rows, rowStep, width, step int) []byte {
	for row := 0; row < rows && len(text) <= budget.MaxValue(); row++ {
		e.inner = e.inner[:0]
		for i := 0; i < width && len(e.inner) <= budget.MaxValue(); i++ {
			e.inner = column.AppendStringCell(e.inner, e.groups[row*rowStep+i*step])
		}
		e.inner = column.EndList(e.inner, width)
		text = column.AppendStringCell(text, viewOf(e.inner))
	}
	return column.EndList(text, rows)
}

func (e *extractor) writeByMatch(text []byte, s string) ([]byte, error) {
	if err := e.keepAllGroups(s); err != nil {
		return text, err
	}
	return e.appendTable(text, len(e.groups)/e.Groups(), e.Groups(), e.Groups(), 1), nil
}

func (e *extractor) writeByGroup(text []byte, s string) ([]byte, error) {
	if err := e.keepAllGroups(s); err != nil {
		return text, err
	}
	return e.appendTable(text, e.Groups(), 1, len(e.groups)/e.Groups(), e.Groups()), nil
}

func bindCountMatches(options regex.Options) bindFunc {
	return withMatchers(options, func(source matchers) *Call {
		return newCall(column.TypeUInt64, func() Kernel {
			var scratch column.Vector
			cache := textCache[*regex.Matcher]{compile: source.matcher}
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				dst.MakeZeros(column.TypeUInt64, rows)
				return eachMatchOf(&cache, values[string](args[0], &scratch), args[1], func(row int, at []int) bool {
					dst.Ints[row] += int64(flag(at[1] > at[0]))
					return true
				})
			}
		}, column.TypeString, column.TypeString)
	})
}

func bindRegexpExtract(env *Env, args []Arg) (*Call, error) {
	text := column.TypeString
	if accepts(args, text, text) {
		return bindFirstMatch(args, false)
	}
	return withMatchers(regex.Options{}, func(source matchers) *Call {
		return perWorker(func() *Call {
			cache := textCache[*regex.Matcher]{compile: source.matcher}
			return map3(text, text, column.TypeInt64, text, func(s, pattern string, group int64) (string, error) {
				m, err := cache.get(pattern)
				if err != nil {
					return "", err
				}
				if group < 0 || group > int64(m.Groups()) {
					return "", sqlerr.New(sqlerr.InvalidParameterValue, "the regular expression has no group %d", group)
				}
				at, err := m.Find(s, 0)
				if at == nil {
					return "", err
				}
				return groupOf(s, at, int(group)), nil
			})
		})
	})(env, args)
}

// compileEach returns a Matcher for each element of an array.
func compileEach(patterns string) (each []*regex.Matcher, _ error) {
	for cells := column.ArrayCells(patterns); cells != ""; {
		cell := cells.Next()
		if cell == column.NullCell {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "a regular expression must not be NULL")
		}
		m, err := matchers{}.matcher(column.StringOfCell(cell))
		if err != nil {
			return nil, err
		}
		each = append(each, m)
	}
	return each, nil
}

// compileAnyOf joins the patterns into one, so that a string is read once.
func compileAnyOf(patterns string) (patternTest, error) {
	each, err := compileEach(patterns)
	if err != nil {
		return patternTest{}, err
	}
	var choices []string
	for _, cell := range column.ArrayCells(patterns).Split(nil) {
		choices = append(choices, "(?:"+column.StringOfCell(cell)+")")
	}
	// An open \Q would quote its neighbours, and the whole may be too large where its parts are not.
	if all := strings.Join(choices, "|"); len(each) > 0 && !strings.Contains(all, `\Q`) {
		if m, err := (matchers{}).matcher(all); err == nil {
			return matchTest(m), nil
		}
	}
	return patternTest{passes: func(s string) bool { return firstToMatch(each, s) > 0 }}, nil
}

func firstToMatch(each []*regex.Matcher, s string) int64 {
	for i, m := range each {
		if m.Match(s) {
			return int64(i + 1)
		}
	}
	return 0
}

func firstMatchingPattern(patterns *column.Type) *Call {
	return perWorker(func() *Call {
		cache := textCache[[]*regex.Matcher]{compile: compileEach}
		return map2(column.TypeString, patterns, column.TypeUInt64, func(s, patterns string) (int64, error) {
			each, err := cache.get(patterns)
			return firstToMatch(each, s), err
		})
	})
}

func newMatchingPatternsWriter() rowWriter {
	cache := textCache[[]*regex.Matcher]{compile: compileEach}
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		each, err := cache.get(args[1].Strings[row])
		count := 0
		for i, m := range each {
			if m.Match(args[0].Strings[row]) {
				text, count = column.AppendIntCell(text, int64(i+1)), count+1
			}
		}
		return column.EndList(text, count), err
	}
}

func appendMetaQuoted(text []byte, s string) []byte {
	for _, c := range readOnly(s) {
		switch c {
		case 0, '\\', '|', '(', ')', '^', '$', '.', '[', ']', '?', '*', '+', '{', ':', '-':
			text = append(text, '\\')
		}
		text = append(text, c)
	}
	return text
}
