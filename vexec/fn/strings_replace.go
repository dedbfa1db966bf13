package fn

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/regex"
)

// A replacement says which matches of a pattern to replace, and by what.
type replacement struct {
	*regex.Matcher
	// count numbers the match to replace, among those from an offset on.
	count    int64
	from     int
	template []templatePiece
	// strict makes a reference to a group that the pattern lacks an error.
	strict bool
}

const everyMatch = 0

// templatePiece is some text and then, unless it is negative, a group.
type templatePiece struct {
	text  string
	group int
}

// setTemplate reads \1 to \9, and \& or, for ClickHouse, \0.
func (r *replacement) setTemplate(template string, postgres bool) {
	r.template, r.strict = r.template[:0], !postgres
	for template != "" {
		piece, size := templatePiece{template, -1}, len(template)
		if at := strings.IndexByte(template, '\\'); at >= 0 && at+1 < len(template) {
			switch c := template[at+1]; {
			case c == '&' && postgres || c == '0' && !postgres:
				piece = templatePiece{template[:at], 0}
			case c >= '1' && c <= '9':
				piece = templatePiece{template[:at], int(c - '0')}
			case c == '\\':
				piece.text = template[:at+1]
			default:
				piece.text = template[:at+2]
			}
			size = at + 2
		}
		r.template, template = append(r.template, piece), template[size:]
	}
}

// replacingMatches returns a call whose workers each get a function that reads the
// replacement from a row's arguments; one without a Matcher changes nothing. Constant
// arguments are read once a batch, unless bySubject says that the string matters too.
func replacingMatches(newReader func() func(r *replacement, args []*column.Vector, row int) error, bySubject bool, types ...*column.Type) *Call {
	return newCall(column.TypeString, func() Kernel {
		var scratch column.Vector
		w, read := new(rewriter), newReader()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			subjects, step := values[string](args[0], &scratch), 1
			if !bySubject {
				step = rowsAlike(args[1:], rows)
			}
			w.text, w.changed, w.granted = w.text[:0], w.changed[:0], budget.LargeBytes
			for row := 0; row < rows; row += step {
				if err := read(&w.replacement, args, row); err != nil {
					return err
				}
				if err := w.rewrite(subjects[row:row+step], row); err != nil {
					return err
				}
			}
			out, all, start := dst.MakeStrings(column.TypeString, rows), string(w.text), 0
			copy(out, subjects)
			for _, c := range w.changed {
				out[c.row], start = all[start:c.end], c.end
				for i := range c.alike {
					out[c.row+1+i] = out[c.row]
				}
			}
			if cap(w.text) > maxKeptBuffer {
				w.text = nil
			}
			return nil
		}
	}, types...)
}

// rewriter builds the rows of a batch that change. The others are passed on as they are.
type rewriter struct {
	replacement
	text    []byte
	changed []rewrittenRow
	granted int
	err     error
}

// rewrittenRow also stands for the alike rows that follow it.
type rewrittenRow struct{ row, end, alike int }

func (w *rewriter) rewrite(subjects []string, firstRow int) error {
	if w.Matcher == nil {
		return nil
	}
	current, copied, seen, alike := -1, 0, int64(0), 0
	keepsMatch := slices.ContainsFunc(w.template, func(piece templatePiece) bool { return piece.group == 0 })
	// text starts with the current row, and runs on into the next if that adjoins, which lets add move more.
	var text string
	endRow := func() {
		if current >= 0 && seen >= w.count {
			w.add(text[copied:], len(subjects[current])-copied)
			w.changed = append(w.changed, rewrittenRow{firstRow + current, len(w.text), alike})
		}
	}
	w.err = nil
	err := w.Each(subjects, w.from, func(row int, at []int) bool {
		if row != current {
			endRow()
			current, copied, seen, alike = row, 0, 0, 0
			text, _ = kernel.FirstRun(subjects[row:min(row+2, len(subjects))])
		}
		if seen++; seen >= w.count {
			w.add(text[copied:], at[0]-copied)
			w.expand(text, at)
			if copied = at[1]; !keepsMatch && at[0] == 0 {
				alike = w.SkipAlike(subjects, row)
			}
		}
		return seen != w.count && w.err == nil
	})
	endRow()
	return cmp.Or(err, w.err)
}

// add appends the first n bytes of s. Where it can it moves a fixed number, which takes no call or branch on n.
func (w *rewriter) add(s string, n int) {
	const width = 32
	if end := len(w.text); n <= width && cap(w.text)-end >= width && len(s) >= width {
		*(*[width]byte)(w.text[end : end+width]) = [width]byte(readOnly(s))
		w.text = w.text[:end+n]
	} else if w.err == nil {
		if w.text = append(w.text, s[:n]...); len(w.text) > w.granted {
			w.granted, w.err = checkGrowth(w.text)
		}
	}
}

// expand appends the template, with the groups at the given bounds of s filled in.
func (w *rewriter) expand(s string, at []int) {
	for _, piece := range w.template {
		if len(piece.text) == 1 && len(w.text) < cap(w.text) {
			w.text = append(w.text, piece.text[0])
		} else if piece.text != "" {
			w.add(piece.text, len(piece.text))
		}
		switch bound := 2 * piece.group; {
		case bound < 0:
		case bound < len(at) && at[bound] >= 0:
			w.add(s[at[bound]:], at[bound+1]-at[bound])
		case bound >= len(at) && w.strict:
			w.err = sqlerr.New(sqlerr.InvalidParameterValue, `the replacement uses \%d, but the pattern has no such group`, piece.group)
		}
	}
}

// bindReplaceRegexp takes ClickHouse's patterns and templates.
func bindReplaceRegexp(count int64) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		text := column.TypeString
		if !accepts(args, text, text, text) {
			return nil, nil
		}
		source, err := newMatchers(args[1], regex.Options{})
		if err != nil {
			return nil, err
		}
		return replacingMatches(func() func(*replacement, []*column.Vector, int) error {
			cache := textCache[*regex.Matcher]{compile: source.matcher}
			return func(r *replacement, args []*column.Vector, row int) (err error) {
				r.setTemplate(args[2].Str(row), false)
				if r.Matcher, r.count = nil, count; args[1].Str(row) != "" {
					r.Matcher, err = cache.get(args[1].Str(row))
				}
				return err
			}
		}, false, text, text, text), nil
	}
}

func bindRegexpReplace(env *Env, args []Arg) (*Call, error) {
	if env.ClickHouse && len(args) == 3 {
		return bindReplaceRegexp(everyMatch)(env, args)
	}
	types := []*column.Type{column.TypeString, column.TypeString, column.TypeString, column.TypeString}
	hasStart := len(args) > 3 && !accepts(args, types...)
	if hasStart {
		types = append(types[:3], column.TypeInt64, column.TypeInt64, column.TypeString)
	}
	newReader := func() func(*replacement, []*column.Vector, int) error {
		return (&searcher{flagsAt: len(types) - 1, takesGlobal: true}).readReplacement
	}
	return optional(3, func(types ...*column.Type) *Call { return replacingMatches(newReader, hasStart, types...) }, types...)(env, args)
}

func (s *searcher) readReplacement(r *replacement, args []*column.Vector, row int) (err error) {
	if err := s.begin(args, row); err != nil {
		return err
	}
	r.setTemplate(args[2].Str(row), true)
	if r.Matcher, r.count = s.Matcher, int64(flag(!s.global)); len(args) > 4 {
		if r.count, err = s.parameter(4, "n", everyMatch); err != nil {
			return err
		}
	}
	r.from, err = s.start(3)
	return err
}
