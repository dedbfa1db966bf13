package fn

import (
	"math"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/regex"
)

// This file holds PostgreSQL's regexp_ functions. Each takes a string and a
// pattern, and then parameters that may be left off from the end.

func init() {
	text, integer, list := column.TypeString, column.TypeInt64, column.ArrayOf(column.TypeString)
	registerFamily(searchCategory,
		Function{Name: "regexp_like", Signature: "regexp_like(string, pattern [, flags])", Description: "Whether the pattern matches anywhere in the string.",
			Example: "regexp_like('ABC', 'b', 'i')", Answer: "t", Bind: optional(2, bindRegexpLike, text, text, text)},
		Function{Name: "regexp_count", Signature: "regexp_count(string, pattern [, start [, flags]])", Description: "How many times the pattern matches.",
			Example: "regexp_count('abab', 'a.')", Answer: "2", Bind: optional(2, searcher{flagsAt: 3}.counting(column.TypeInt32, (*searcher).count), text, text, integer, text)},
		Function{Name: "regexp_instr", Signature: "regexp_instr(string, pattern [, start [, n [, end [, flags [, group]]]]])",
			Description: "Where the nth match, or a group of it, starts or, if end is 1, ends. 0 if there is none.",
			Example:     "regexp_instr('abab', 'b', 1, 2)", Answer: "4",
			Bind: optional(2, searcher{flagsAt: 5}.counting(column.TypeInt32, (*searcher).position), text, text, integer, integer, integer, text, integer)},
		Function{Name: "regexp_substr", Signature: "regexp_substr(string, pattern [, start [, n [, flags [, group]]]])",
			Description: "The nth match or a group of it, or NULL.",
			Example:     "regexp_substr('a1b22', '[0-9]+', 1, 2)", Answer: "22",
			Bind: optional(2, searching(text, 4, (*searcher).writeSubstring), text, text, integer, integer, text, integer)},
		Function{Name: "regexp_match", Signature: "regexp_match(string, pattern [, flags])",
			Description: "The groups of the first match, or else the match, as an array. NULL if there is none.",
			Example:     "regexp_match('a=1', '(.)=(.)')", Answer: "{a,1}", Bind: optional(2, searching(typeTexts, 2, (*searcher).writeGroups), text, text, text)},
		Function{Name: "similar_to_escape", Signature: "string SIMILAR TO pattern [ESCAPE character]",
			Description: "The regular expression that a pattern of SIMILAR TO stands for.",
			Example:     "similar_to_escape('a%')", Answer: "^(?:a.*)$", Bind: fixed(writeText(writeSimilar, text), writeText(writeSimilar, text, text))})
	registerFamily(splittingCategory,
		Function{Name: "regexp_split_to_array", Signature: "regexp_split_to_array(string, pattern [, flags])",
			Description: "The parts of the string between matches.",
			Example:     "regexp_split_to_array('a1b', '[0-9]')", Answer: "{a,b}", Bind: optional(2, searching(list, 2, (*searcher).writeParts), text, text, text)})
	RegisterSet(SetFunction{Name: "regexp_matches", Signature: "regexp_matches(string, pattern [, flags])",
		Description: "What regexp_match gives, as a row if there is a match or, with flag g, for each.", Bind: searchingRows(typeTexts, (*searcher).pushMatches)})
	RegisterSet(SetFunction{Name: "regexp_split_to_table", Signature: "regexp_split_to_table(string, pattern [, flags])",
		Description: "A row for each part of the string between matches.", Bind: searchingRows(text, (*searcher).pushParts)})
}

// searcher holds one worker's patterns, and the row that it is at.
type searcher struct {
	// flagsAt is the index of the flags among the arguments, if there are that many.
	flagsAt     int
	takesGlobal bool
	// clickHouse asks for RE2's syntax and flags, and for positions in bytes.
	clickHouse bool

	flags    string
	global   bool
	patterns textCache[*regex.Matcher]
	*regex.Matcher
	args    []*column.Vector
	row     int
	subject string
	scratch []byte
}

func (s *searcher) begin(args []*column.Vector, row int) (err error) {
	s.args, s.row, s.subject = args, row, args[0].Str(row)
	flags := ""
	if s.flagsAt < len(args) {
		flags = args[s.flagsAt].Str(row)
	}
	if flags != s.flags || s.patterns.compile == nil {
		options, err := s.options(flags)
		if err != nil {
			return err
		}
		global := strings.Contains(flags, "g")
		if global && !s.takesGlobal {
			return sqlerr.New(sqlerr.InvalidParameterValue, `this function does not support the "global" option`)
		}
		s.flags, s.global, s.patterns = flags, global, textCache[*regex.Matcher]{compile: matchers{options: options}.matcher}
	}
	s.Matcher, err = s.patterns.get(args[1].Str(row))
	return err
}

func (s *searcher) options(flags string) (regex.Options, error) {
	options := regex.Options{Postgres: !s.clickHouse, WithinLine: s.clickHouse}
	if options.Postgres {
		err := options.Set(strings.ReplaceAll(flags, "g", ""))
		return options, err
	}
	for _, letter := range flags {
		switch letter {
		case 'i', 'c':
			options.IgnoreCase = letter == 'i'
		case 'm', 'n':
			options.LineAnchors = true
		case 's':
			options.WithinLine = false
		default:
			return options, sqlerr.New(sqlerr.InvalidParameterValue, "invalid regular expression option: %q", letter)
		}
	}
	return options, nil
}

func (s *searcher) unit() measure { return measure(s.clickHouse) }

// parameter returns an integer argument, whose least value is also its default.
func (s *searcher) parameter(index int, name string, least int64) (int64, error) {
	if index >= len(s.args) || index == s.flagsAt {
		return least, nil
	}
	x := s.args[index].Int(s.row)
	if x < least {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %d", name, x)
	}
	return x, nil
}

// start returns the offset that the argument at index asks to search from, which may be past the end.
func (s *searcher) start(index int) (int, error) {
	start, err := s.parameter(index, "start", 1)
	if start > 1 && start-1 > s.unit().length(s.subject) {
		return math.MaxInt, err
	}
	return s.unit().offset(s.subject, start-1), err
}

// eachMatch calls visit with the bounds of each match from an offset on, until it returns false.
func eachMatch(m *regex.Matcher, s string, from int, visit func(at []int) bool) error {
	return m.Each([]string{s}, from, func(_ int, at []int) bool { return visit(at) })
}

// nth returns the bounds of the group and match that the arguments ask for, or -1.
func (s *searcher) nth() (lo, hi int, err error) {
	from, err := s.start(2)
	if err != nil {
		return 0, 0, err
	}
	n, err := s.parameter(3, "n", 1)
	if err != nil {
		return 0, 0, err
	}
	group, err := s.parameter(s.flagsAt+1, "subexpr", 0)
	if group == 1 && s.Groups() == 0 {
		group = 0
	}
	if lo, hi = -1, -1; err == nil && group <= int64(s.Groups()) {
		err = eachMatch(s.Matcher, s.subject, from, func(at []int) bool {
			if n--; n == 0 {
				lo, hi = at[2*group], at[2*group+1]
			}
			return n > 0
		})
	}
	return lo, hi, err
}

func bindRegexpLike(types ...*column.Type) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var scratch column.Vector
		s := searcher{flagsAt: 2}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			flags, subjects := dst.MakeBools(rows), values[string](args[0], &scratch)
			for row, step := 0, rowsAlike(args[1:], rows); row < rows; row += step {
				if err := s.begin(args, row); err != nil {
					return err
				}
				matchTest(s.Matcher).each(flags[row:row+step], subjects[row:row+step])
			}
			return nil
		}
	}, types...)
}

// counting builds the call of a function that gives an integer.
func (s searcher) counting(result *column.Type, f func(*searcher) (int64, error)) func(...*column.Type) *Call {
	return func(types ...*column.Type) *Call {
		return newCall(result, func() Kernel {
			var in flatArgs
			own := s
			return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
				args, out := in.of(args), dst.MakeInts(result, rows)
				for row := 0; row < rows && err == nil; row++ {
					if err = own.begin(args, row); err == nil {
						out[row], err = f(&own)
					}
				}
				return err
			}
		}, types...)
	}
}

// searching builds the call of a function that gives a string or an array, or NULL.
func searching(result *column.Type, flagsAt int, write func(*searcher, []byte) ([]byte, error)) func(...*column.Type) *Call {
	return func(types ...*column.Type) *Call {
		return buildText(result, searcher{flagsAt: flagsAt}.writer(write), types...).orNull()
	}
}

func (s searcher) writer(write func(*searcher, []byte) ([]byte, error)) func() rowWriter {
	return func() rowWriter {
		own := s
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			if err := own.begin(args, row); err != nil {
				return text, err
			}
			return write(&own, text)
		}
	}
}

// searchingRows binds a function that gives a set. One of arrays has a row for each match.
func searchingRows(result *column.Type, push func(*searcher, *column.Vector) error) func(*Env, []Arg) (*SetCall, error) {
	return func(_ *Env, args []Arg) (*SetCall, error) {
		types := []*column.Type{column.TypeString, column.TypeString, column.TypeString}[:min(max(len(args), 2), 3)]
		if !accepts(args, types...) {
			return nil, nil
		}
		return RowsCall([]column.Field{{Type: result}}, func() func(out, args []*column.Vector, row int) error {
			s := &searcher{flagsAt: 2, takesGlobal: result.Kind == column.Array}
			return func(out, args []*column.Vector, row int) error {
				if err := s.begin(args, row); err != nil {
					return err
				}
				return push(s, out[0])
			}
		}, types...), nil
	}
}

func (s *searcher) count() (count int64, err error) {
	from, err := s.start(2)
	if err == nil {
		err = eachMatch(s.Matcher, s.subject, from, func([]int) bool { count++; return true })
	}
	return count, err
}

func (s *searcher) position() (int64, error) {
	end, err := s.parameter(4, "endoption", 0)
	if err != nil || end > 1 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `parameter "endoption" must be 0 or 1`)
	}
	lo, hi, err := s.nth()
	if lo < 0 || err != nil {
		return 0, err
	}
	return s.unit().length(s.subject[:[]int{lo, hi}[end]]) + 1, nil
}

func (s *searcher) writeSubstring(text []byte) ([]byte, error) {
	lo, hi, err := s.nth()
	if lo < 0 && err == nil {
		return text, errNullResult
	}
	return append(text, s.subject[max(lo, 0):max(hi, 0)]...), err
}

func (s *searcher) appendGroups(text []byte, at []int) []byte {
	at = at[2*min(s.Groups(), 1):]
	for i := 0; i < len(at); i += 2 {
		if at[i] < 0 {
			text = append(text, column.NullCell...)
		} else {
			text = column.AppendStringCell(text, s.subject[at[i]:at[i+1]])
		}
	}
	return column.AppendShape(text, column.ListShape(len(at)/2))
}

func (s *searcher) writeGroups(text []byte) ([]byte, error) {
	switch at, err := s.Find(s.subject, 0); {
	case err != nil:
		return text, err
	case at == nil:
		return text, errNullResult
	default:
		return s.appendGroups(text, at), nil
	}
}

func (s *searcher) pushMatches(out *column.Vector) error {
	return eachMatch(s.Matcher, s.subject, 0, func(at []int) bool {
		s.scratch = s.appendGroups(s.scratch[:0], at)
		out.PushString(string(s.scratch))
		return s.global
	})
}

// eachPart passes over an empty match at either end, or just after another.
func (s *searcher) eachPart(visit func(part string)) error {
	last := 0
	err := eachMatch(s.Matcher, s.subject, 0, func(at []int) bool {
		if at[0] < len(s.subject) && at[1] > last {
			visit(s.subject[last:at[0]])
			last = at[1]
		}
		return true
	})
	visit(s.subject[last:])
	return err
}

func (s *searcher) writeParts(text []byte) ([]byte, error) {
	count := 0
	err := s.eachPart(func(part string) { text, count = column.AppendStringCell(text, part), count+1 })
	return column.AppendShape(text, column.ListShape(count)), err
}

func (s *searcher) pushParts(out *column.Vector) error { return s.eachPart(out.PushString) }

func writeSimilar(text []byte, args []*column.Vector, row int) ([]byte, error) {
	escape := `\`
	if len(args) > 1 {
		escape = args[1].Strings[row]
	}
	return regex.AppendSimilar(text, args[0].Strings[row], escape)
}
