package fn

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(searchCategory,
		Function{Name: "like", Signature: "string LIKE pattern [ESCAPE character]",
			Description: "Whether the whole string matches: % is any run of characters, _ is one, and a backslash escapes.",
			Example:     "like('abc', 'a_%')", Answer: "t", Bind: rebinding(2, "", bindLike(false))},
		Function{Name: "ilike", Signature: "string ILIKE pattern [ESCAPE character]",
			Description: "Like LIKE, without regard to case.", Example: "ilike('École', 'é%')", Answer: "t", Bind: rebinding(2, "", bindLike(true))},
		Function{Name: "notLike", Signature: "notLike(string, pattern)", Description: "0 if the string is LIKE the pattern, else 1.",
			Example: "notLike('abc', 'a%')", Answer: "0", Bind: bindNotLike(false)},
		Function{Name: "notILike", Signature: "notILike(string, pattern)", Description: "Like notLike, without regard to case.",
			Example: "notILike('abc', 'A%')", Answer: "0", Bind: bindNotLike(true)})
}

func bindNotLike(ignoreCase bool) bindFunc {
	return inClickHouse(func(env *Env, args []Arg) (*Call, error) {
		call, err := bindLike(ignoreCase)(env, args)
		if call == nil {
			return nil, err
		}
		return call.then(affine(column.TypeBool, column.TypeUInt8, -1, 1)), nil
	})
}

func bindLike(ignoreCase bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		text := column.TypeString
		types := []*column.Type{text, text, text}[:min(max(len(args), 2), 3)]
		if !accepts(args, types...) {
			return nil, nil
		}
		escape := `\`
		if len(args) == 3 {
			var err error
			if escape, err = constantText(args[2], "LIKE escape"); err != nil {
				return nil, err
			}
			if utf8.RuneCountInString(escape) > 1 {
				return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("It must be empty or one character.")
			}
		}
		// ClickHouse keeps a backslash that escapes nothing.
		syntax := likeSyntax{escape: escape, ignoreCase: ignoreCase, keepsEscape: env.ClickHouse}
		call := testPatterns(syntax.compile, types...)
		if t := args[0].Type; t.Kind == column.Char { // Its padding counts here.
			return call.after(caster{env: env}.toText(t), relabel(text, text)).ignoring(args[2:]...), nil
		}
		if pattern, ok := knownText(args[1]); ok && !ignoreCase {
			if segments, err := syntax.parse(pattern); err == nil && segments[0].pieces[0].skip == 0 {
				call.Prefix = segments[0].pieces[0].literal
			}
		}
		return call, nil
	}
}

type likeSyntax struct {
	escape                  string
	ignoreCase, keepsEscape bool
}

// likeSegment is what lies between two % signs. It matches a fixed number of characters.
type likeSegment struct {
	pieces     []likePiece
	characters int
	// finder looks for the longest literal, which comes after lead characters.
	finder finder
	lead   int
}

// likePiece is some _ signs and then a literal, either of which may be missing.
type likePiece struct {
	skip    int
	literal string
}

// parse returns at least one segment, each with at least one piece.
func (l likeSyntax) parse(pattern string) ([]likeSegment, error) {
	var segments []likeSegment
	var segment likeSegment
	var skip int
	var literal []byte
	endPiece := func() {
		segment.add(likePiece{skip, string(literal)})
		skip, literal = 0, literal[:0]
	}
	for pattern != "" {
		rest, escaped := strings.CutPrefix(pattern, l.escape)
		switch escaped = escaped && l.escape != ""; {
		case escaped && rest == "":
			return nil, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		case escaped && l.keepsEscape && !strings.HasPrefix(rest, l.escape) && rest[0] != '%' && rest[0] != '_':
			literal, pattern = append(literal, l.escape...), rest
		case escaped:
			literal, pattern = append(literal, rest[0]), rest[1:]
		case pattern[0] == '%':
			endPiece()
			segments, segment, pattern = append(segments, segment), likeSegment{}, pattern[1:]
		case pattern[0] == '_':
			if len(literal) > 0 {
				endPiece()
			}
			skip, pattern = skip+1, pattern[1:]
		default:
			literal, pattern = append(literal, pattern[0]), pattern[1:]
		}
	}
	endPiece()
	return append(segments, segment), nil
}

func (g *likeSegment) add(piece likePiece) {
	if len(g.pieces) == 0 || len(piece.literal) > len(g.finder.needle) {
		g.lead, g.finder = g.characters+piece.skip, newFinder(piece.literal)
	}
	g.pieces = append(g.pieces, piece)
	g.characters += piece.skip + utf8.RuneCountInString(piece.literal)
}

func (l likeSyntax) compile(pattern string) (patternTest, error) {
	if l.ignoreCase {
		l.escape, pattern = strings.ToLower(l.escape), strings.ToLower(pattern)
	}
	segments, err := l.parse(pattern)
	if err != nil {
		return patternTest{}, err
	}
	if l.ignoreCase {
		return loweredTest(segments, len(pattern) <= maxScreenedBytes), nil
	}
	// What is anchored at an end is cheaper to compare there than to search for.
	test, search := patternTest{passes: matchSegments(segments)}, finder{}
	for i := 1; i < len(segments)-1; i++ {
		if len(segments[i].finder.needle) > len(search.needle) {
			search = segments[i].finder
		}
	}
	if search.needle != "" {
		suffices := len(segments) == 3 && segments[0].characters+segments[2].characters == 0 &&
			len(segments[1].pieces) == 1 && segments[1].lead == 0
		test.all = func(flags []uint32, rows []string) {
			clear(flags)
			search.eachOccurrence(rows, func(row, _ int) { flags[row] = flag(suffices || test.passes(rows[row])) })
		}
	}
	return test, nil
}

// loweredTest is ILIKE. It lowers a few rows, but matches many as a regular expression.
func loweredTest(segments []likeSegment, isShort bool) patternTest {
	var lowered []byte
	matches := matchSegments(segments)
	few := patternTest{passes: func(s string) bool {
		lowered = lowerCase.append(lowered[:0], s, inCharacters)
		return matches(viewOf(lowered))
	}}
	many := sync.OnceValue(func() patternTest {
		if pattern, ok := loweredPattern(segments); ok {
			if m, err := (matchers{}).matcher(pattern); err == nil {
				return matchTest(m)
			}
		}
		return few
	})
	return patternTest{few.passes, func(flags []uint32, rows []string) {
		if isShort && len(rows) >= minScreenedRows {
			many().each(flags, rows)
		} else {
			few.each(flags, rows)
		}
	}}
}

// loweredPattern returns a regular expression for the strings that match the segments once lowered.
func loweredPattern(segments []likeSegment) (_ string, ok bool) {
	var pattern []byte
	last := len(segments) - 1
	if last == 0 || segments[0].characters > 0 {
		pattern = append(pattern, '^')
	}
	for i, segment := range segments {
		if len(pattern) > 0 && i > 0 && segment.characters > 0 {
			pattern = append(pattern, ".*"...)
		}
		for _, piece := range segment.pieces {
			pattern = append(pattern, strings.Repeat(".", piece.skip)...)
			if pattern, ok = (searchMode{inCharacters, true}).appendQuoted(pattern, piece.literal); !ok {
				return "", false
			}
		}
	}
	if last == 0 || segments[last].characters > 0 {
		pattern = append(pattern, '$')
	}
	return string(pattern), true
}

func matchSegments(segments []likeSegment) func(string) bool {
	head, tail := &segments[0], &segments[len(segments)-1]
	if len(segments) == 1 {
		return func(s string) bool {
			rest, ok := head.cutPrefix(s)
			return ok && rest == ""
		}
	}
	middle := segments[1 : len(segments)-1]
	return func(s string) (ok bool) {
		if head.characters > 0 {
			if s, ok = head.cutPrefix(s); !ok {
				return false
			}
		}
		// The earliest match of each segment leaves the most for the others.
		for i := range middle {
			if s, ok = middle[i].cutFirst(s); !ok {
				return false
			}
		}
		return tail.characters == 0 || tail.ends(s)
	}
}

// cutPrefix returns what follows the segment at the start of s.
func (g *likeSegment) cutPrefix(s string) (rest string, ok bool) {
	for _, piece := range g.pieces {
		for range piece.skip {
			if s == "" {
				return "", false
			}
			_, size := utf8.DecodeRuneInString(s)
			s = s[size:]
		}
		if s, ok = strings.CutPrefix(s, piece.literal); !ok {
			return "", false
		}
	}
	return s, true
}

// cutFirst returns what follows the segment's first match in s.
func (g *likeSegment) cutFirst(s string) (rest string, ok bool) {
	if g.finder.needle == "" {
		return g.cutPrefix(s)
	}
	for from := 0; ; from++ {
		at := g.finder.index(s[from:])
		if at < 0 {
			return "", false
		}
		from += at
		if start := backUp(s[:from], g.lead); start >= 0 {
			if rest, ok = g.cutPrefix(s[start:]); ok {
				return rest, true
			}
		}
	}
}

func (g *likeSegment) ends(s string) bool {
	start := backUp(s, g.characters)
	if start < 0 {
		return false
	}
	rest, ok := g.cutPrefix(s[start:])
	return ok && rest == ""
}

// backUp returns the offset of the last n characters of s, or -1 if it has fewer.
func backUp(s string, n int) int {
	for ; n > 0; n-- {
		if s == "" {
			return -1
		}
		_, size := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-size]
	}
	return len(s)
}
