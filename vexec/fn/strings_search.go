package fn

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/vexec/regex"
)

// This file holds the searches for plain text. Each comes in ClickHouse's four modes.

func init() {
	text, needles := column.TypeString, column.ArrayOf(column.TypeString.WithNullable(true))
	small, large := column.TypeUInt8, column.TypeUInt64
	for _, mode := range []searchMode{{inBytes, false}, {inBytes, true}, {inCharacters, false}, {inCharacters, true}} {
		register := func(category, stem, parameters, description, arguments, answer string, bind bindFunc) {
			f := Function{Name: stem + mode.suffix(), Description: description + mode.note(), Answer: answer, Bind: bind}
			f.Signature, f.Example = f.Name+"(string, "+parameters+")", f.Name+"('abcb', "+arguments+")"
			if f.Name == "positionCaseInsensitive" {
				f.Aliases = []string{"instr"}
			}
			registerFamily(category, f)
		}
		if mode != (searchMode{inBytes, false}) {
			register(searchCategory, "position", "needle [, start]", "Where the needle first stands, from 1, or 0.", "'b', 3", "4", mode.bindPosition(large))
			register(stringCategory, "startsWith", "prefix", "1 if the string starts with the prefix, else 0.", "'ab'", "1",
				fixed(mode.call(small, (*textSearch).starts, text, text)))
			register(stringCategory, "endsWith", "suffix", "1 if the string ends with the suffix, else 0.", "'ab'", "0",
				fixed(mode.call(small, (*textSearch).ends, text, text)))
		}
		if mode != (searchMode{inCharacters, false}) {
			register(searchCategory, "countSubstrings", "needle [, start]", "How many times the needle occurs without overlapping.", "'b'", "2",
				fixed(mode.screened(large, (*textSearch).count, text, text), mode.call(large, (*textSearch).count, text, text, column.TypeInt64)))
		}
		register(searchCategory, "hasSubsequence", "needle", "1 if dropping parts of the string can leave the needle, else 0.", "'ac'", "1",
			fixed(mode.call(small, (*textSearch).hasSubsequence, text, text)))
		register(searchCategory, "multiSearchAny", "needles", "1 if the string contains any of the needles, else 0.", "ARRAY['x', 'c']", "1",
			fixed(mode.screened(small, nil, text, needles)))
		register(searchCategory, "multiSearchFirstIndex", "needles", "The number of the first needle that the string contains, or 0.", "ARRAY['x', 'c']", "2",
			fixed(mode.screened(large, (*textSearch).firstIndex, text, needles)))
		register(searchCategory, "multiSearchFirstPosition", "needles", "Where any of the needles first stands, from 1, or 0.", "ARRAY['c', 'b']", "2",
			fixed(mode.screened(large, (*textSearch).firstPosition, text, needles)))
		register(searchCategory, "multiSearchAllPositions", "needles", "Where each needle first stands, from 1, or 0.", "ARRAY['x', 'c']", "{0,3}",
			fixed(buildText(column.ArrayOf(large), mode.newPositionsWriter, text, needles)))
		register(searchCategory, "ngramDistance", "other", "The share of both strings' runs of 4 bytes, or 3 characters, that the other lacks.", "'abcb'", "0",
			fixed(mode.comparingGrams(gramDistance)))
		register(searchCategory, "ngramSearch", "needle", "The share of the needle's runs of 4 bytes, or 3 characters, that the string has.", "'abcb'", "1",
			fixed(mode.comparingGrams(gramCoverage)))
	}
	registerFamily(searchCategory, Function{Name: "locate", Signature: "locate(needle, string [, start])",
		Description: "At which byte the needle first stands, from 1, or 0.", Example: "locate('c', 'abc')", Answer: "3", Bind: bindLocate})
	overload("startsWith", bindArrayAffix(false))
	overload("endsWith", bindArrayAffix(true))
}

// searchMode says what a search counts, which is also whose case it may ignore: ASCII's or Unicode's.
type searchMode struct {
	unit       measure
	ignoreCase bool
}

func (mode searchMode) suffix() (suffix string) {
	if mode.ignoreCase {
		suffix = "CaseInsensitive"
	}
	if mode.unit == inCharacters {
		suffix += "UTF8"
	}
	return suffix
}

func (mode searchMode) note() string {
	switch {
	case mode.ignoreCase && mode.unit == inBytes:
		return " It ignores the case of ASCII letters."
	case mode.ignoreCase:
		return " It works on characters, and ignores their case."
	case mode.unit == inCharacters:
		return " It works on characters."
	}
	return ""
}

// fold returns s as the mode compares it, which is valid until scratch changes. It has as many units as s.
func (mode searchMode) fold(scratch *[]byte, s string) string {
	if !mode.ignoreCase {
		return s
	}
	*scratch = lowerCase.append((*scratch)[:0], s, mode.unit)
	return viewOf(*scratch)
}

// textSearch is one worker's search, and the row that it is at.
type textSearch struct {
	searchMode
	subject string
	needles []finder
	// start is the unit to search from, counted from 1.
	start int64

	foldedSubject, foldedNeedles []byte
}

// prepare takes a needle or an array of them. A NULL among them is found nowhere.
func (s *textSearch) prepare(v *column.Vector, row int) {
	s.needles, s.foldedNeedles = s.needles[:0], s.foldedNeedles[:0]
	add := func(needle string) {
		if from := len(s.foldedNeedles); s.ignoreCase {
			s.foldedNeedles = lowerCase.append(s.foldedNeedles, needle, s.unit)
			needle = viewOf(s.foldedNeedles[from:])
		}
		if v.Shape == column.Const { // Choosing the rarest byte pays only over many rows.
			s.needles = append(s.needles, newFinder(needle))
		} else {
			s.needles = append(s.needles, finder{needle: needle})
		}
	}
	if v.Type.Kind != column.Array {
		add(v.Str(row))
		return
	}
	for cells := column.ArrayCells(v.Str(row)); cells != ""; {
		if cell := cells.Next(); cell != column.NullCell {
			add(column.StringOfCell(cell))
		} else {
			s.needles = append(s.needles, finder{rare: findsNothing})
		}
	}
}

// call returns the call that gives f of a string, its needles and perhaps a start.
func (mode searchMode) call(result *column.Type, f func(*textSearch) int64, types ...*column.Type) *Call {
	return newCall(result, func() Kernel {
		var scratch column.Vector
		s := &textSearch{searchMode: mode}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			out, varies := dst.MakeInts(result, rows), args[1].Shape != column.Const
			for row, subject := range values[string](args[0], &scratch) {
				if varies || row == 0 {
					s.prepare(args[1], row)
				}
				if len(args) > 2 {
					s.start = args[2].Int(row)
				}
				s.subject = s.fold(&s.foldedSubject, subject)
				out[row] = f(s)
			}
			return nil
		}
	}, types...)
}

// screened is call for an f that gives 0 unless the string contains a needle. It
// looks for constant needles in all rows at once. A nil f gives 1 for the others.
func (mode searchMode) screened(result *column.Type, f func(*textSearch) int64, types ...*column.Type) *Call {
	byRow := mode.call(result, f, types...)
	if f == nil {
		byRow = mode.call(result, (*textSearch).containsAny, types...)
	}
	return newCall(result, func() Kernel {
		var scratch column.Vector
		var flags, found []uint32
		general, s := byRow.NewKernel(), &textSearch{searchMode: mode}
		screens := textCache[*regex.Matcher]{compile: func(string) (*regex.Matcher, error) { return mode.anyOf(s.needles), nil }}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if rows < minScreenedRows || args[1].Shape != column.Const {
				return general(dst, args, rows)
			}
			s.prepare(args[1], 0)
			m, _ := screens.get(args[1].Str(0))
			if m == nil {
				return general(dst, args, rows)
			}
			subjects := values[string](args[0], &scratch)
			flags, found = column.Resize(flags, rows), column.Resize(found, rows)
			m.MatchAll(flags, subjects)
			if kernel.Widen(dst.MakeInts(result, rows), flags, 0, 1); f != nil {
				for _, row := range kernel.Select(found, flags) {
					s.subject = s.fold(&s.foldedSubject, subjects[row])
					dst.Ints[row] = f(s)
				}
			}
			return nil
		}
	}, types...)
}

func (mode searchMode) newPositionsWriter() rowWriter {
	s := &textSearch{searchMode: mode}
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		if row == 0 || args[1].Strings[row] != args[1].Strings[row-1] {
			s.prepare(args[1], row)
		}
		s.subject = s.fold(&s.foldedSubject, args[0].Strings[row])
		for i := range s.needles {
			text = column.AppendIntCell(text, s.positionAt(s.needles[i].find(s.subject)))
		}
		return column.EndList(text, len(s.needles)), nil
	}
}

// findsNothing is the rare of a finder for NULL.
const findsNothing = -1

// find is index for any needle. An empty one has no rare byte, and is found at 0 unless it stands for NULL.
func (f *finder) find(s string) int {
	if f.needle == "" {
		return f.rare
	}
	return f.index(s)
}

// positionAt numbers the unit at an offset from 1, and gives 0 for -1.
func (s *textSearch) positionAt(offset int) int64 {
	if offset < 0 {
		return 0
	}
	return s.unit.length(s.subject[:offset]) + 1
}

// startOffset is -1 if the start is past the end.
func (s *textSearch) startOffset() int {
	switch {
	case s.start <= 1:
		return 0
	case s.start-1 > s.unit.length(s.subject):
		return -1
	}
	return s.unit.offset(s.subject, s.start-1)
}

func (mode searchMode) bindPosition(result *column.Type) bindFunc {
	text, bytea, position := column.TypeString, column.TypeBytea, (*textSearch).position
	return fixed(mode.firstPositions(result), mode.call(result, position, text, text, column.TypeInt64),
		searchMode{inBytes, mode.ignoreCase}.call(result, position, bytea, bytea))
}

// firstPositions is the call of position with no start. It looks for a constant needle in all rows at once.
func (mode searchMode) firstPositions(result *column.Type) *Call {
	byRow := mode.screened(result, (*textSearch).position, column.TypeString, column.TypeString)
	return newCall(result, func() Kernel {
		var scratch column.Vector
		general := byRow.NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if mode.ignoreCase || args[1].Shape != column.Const || args[1].Str(0) == "" {
				return general(dst, args, rows)
			}
			dst.MakeZeros(result, rows)
			subjects, search := values[string](args[0], &scratch), newFinder(args[1].Str(0))
			search.eachOccurrence(subjects, func(row, offset int) { dst.Ints[row] = mode.unit.length(subjects[row][:offset]) + 1 })
			return nil
		}
	}, byRow.Args...)
}

func (s *textSearch) position() int64 {
	if from := s.startOffset(); from >= 0 {
		if at := s.needles[0].find(s.subject[from:]); at >= 0 {
			return s.positionAt(from + at)
		}
	}
	return 0
}

func (s *textSearch) count() int64 {
	from := s.startOffset()
	if from < 0 || s.needles[0].needle == "" {
		return 0
	}
	return int64(strings.Count(s.subject[from:], s.needles[0].needle))
}

func (s *textSearch) starts() int64 {
	return int64(flag(strings.HasPrefix(s.subject, s.needles[0].needle)))
}

func (s *textSearch) ends() int64 {
	return int64(flag(strings.HasSuffix(s.subject, s.needles[0].needle)))
}

func (s *textSearch) hasSubsequence() int64 {
	for rest, needle := s.subject, s.needles[0].needle; needle != ""; {
		_, size := s.unit.first(needle)
		at := strings.Index(rest, needle[:size])
		if at < 0 {
			return 0
		}
		rest, needle = rest[at+size:], needle[size:]
	}
	return 1
}

func (s *textSearch) firstIndex() int64 {
	for i := range s.needles {
		if s.needles[i].find(s.subject) >= 0 {
			return int64(i + 1)
		}
	}
	return 0
}

func (s *textSearch) containsAny() int64 { return min(s.firstIndex(), 1) }

func (s *textSearch) firstPosition() int64 {
	first := -1
	for i := range s.needles {
		if at := s.needles[i].find(s.subject); uint(at) < uint(first) {
			first = at
		}
	}
	return s.positionAt(first)
}

func bindLocate(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 {
		return nil, nil
	}
	p := newPipeline(env, args)
	inputs := p.allInputs()
	inputs[0], inputs[1] = inputs[1], inputs[0]
	return p.call(p.bind(searchMode{unit: inBytes}.bindPosition(column.TypeUInt64), inputs...))
}

// bindArrayAffix tests whether an array starts or ends with another.
func bindArrayAffix(atEnd bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || args[0].Type.Kind != column.Array {
			return nil, nil
		}
		p := newPipeline(env, args)
		whole, affix := p.input(0), p.input(1)
		if atEnd {
			whole, affix = p.apply("arrayReverse", whole), p.apply("arrayReverse", affix)
		}
		one := p.add(constantCall(column.ConstInt(column.TypeInt64, 1)))
		return p.call(p.apply("hasSubstr", p.apply("arraySlice", whole, one, p.apply("length", affix)), affix))
	}
}
