package fn

import (
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the functions of full-text search, which cut text with a tokenizer.

func init() {
	text := column.TypeString
	terms := column.ArrayOf(text.WithNullable(true))
	registerFamily(splittingCategory,
		Function{Name: "tokens", Signature: "tokens(string [, tokenizer [, parameter]])",
			Description: "The tokens of the string. The tokenizers are splitByNonAlpha (the default), splitByString with an array of separators, ngrams with a length, and array.",
			Example:     "tokens('disk-full!')", Answer: "{disk,full}", Bind: bindTokens},
		Function{Name: "ngrams", Signature: "ngrams(string, n)", Description: "Every run of n characters.",
			Example: "ngrams('abc', 2)", Answer: "{ab,bc}", Bind: bindNgrams},
		Function{Name: "tokensForLikePattern", Signature: "tokensForLikePattern(pattern)", Description: "The tokens that every string that is LIKE the pattern has.",
			Example: "tokensForLikePattern('%a b c%')", Answer: "{b}", Bind: fixed(listFields(shared(tokensOfLikePattern), 0, text))})
	registerFamily(searchCategory,
		Function{Name: "hasAnyTokens", Aliases: []string{"hasAnyToken"}, Signature: "hasAnyTokens(string, needles [, tokenizer])",
			Description: "1 if the string, or an array of strings, has any of the needles as a token. The needles are an array, or the tokens of a string.",
			Example:     "hasAnyTokens('disk full', 'full stop')", Answer: "1", Bind: bindTokenTest(hasAnyOfTokens)},
		Function{Name: "hasAllTokens", Aliases: []string{"hasAllToken"}, Signature: "hasAllTokens(string, needles [, tokenizer])",
			Description: "Like hasAnyTokens, for all of the needles, of which there must be one.",
			Example:     "hasAllTokens('disk full', 'full stop')", Answer: "0", Bind: bindTokenTest(hasAllOfTokens)},
		Function{Name: "hasPhrase", Aliases: []string{"matchPhrase"}, Signature: "hasPhrase(string, phrase [, tokenizer])",
			Description: "1 if the tokens of the phrase follow one another in the string.",
			Example:     "hasPhrase('the disk, full', 'disk full')", Answer: "1", Bind: bindTokenTest(hasRunOfTokens)},
		Function{Name: "highlight", Signature: "highlight(string, needles [, open, close])",
			Description: "Puts tags, <em> and </em> unless given, around each stretch that needles cover. It ignores the case of ASCII letters.",
			Example:     "highlight('Disk full', ARRAY['disk'])", Answer: "<em>Disk</em> full",
			Bind: fixed(buildText(text, newHighlighter, text, terms), buildText(text, newHighlighter, text, terms, text, text))})
}

// maxGramLength keeps the n-grams of a string within a small multiple of its size.
const maxGramLength = 1 << 10

var tokenBytes = byteClassOf(InToken)

// tokenizerOf reads a tokenizer's name and its parameter, which may also follow the name in parentheses.
func tokenizerOf(args []Arg) (fieldCutter, error) {
	if len(args) == 0 {
		return tokenBytes.runs, nil
	}
	if !accepts(args[:1], column.TypeString) {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "a tokenizer is named by a string, not by type %s", shownName(args[0].Type))
	}
	name, err := constantText(args[0], "tokenizer")
	if err != nil {
		return nil, err
	}
	parameters := args[1:]
	if stem, rest, found := strings.Cut(name, "("); found && len(parameters) == 0 {
		if n, rest := cutNumber(rest); rest == ")" {
			name, parameters = stem, []Arg{{Type: column.TypeInt64, Const: column.ConstInt(column.TypeInt64, n)}}
		}
	}
	switch plain := len(parameters) == 0; {
	case name == "splitByNonAlpha" && plain:
		return tokenBytes.runs, nil
	case name == "array" && plain:
		return tokensBetween(nil), nil
	case name == "splitByString" && plain:
		return tokensBetween([]string{" "}), nil
	case name == "splitByString" && accepts(parameters, column.ArrayOf(column.TypeString.WithNullable(true))) && parameters[0].Type.Kind == column.Array:
		if !parameters[0].known() {
			return nil, notConstant("list of separators")
		}
		return tokensBetween(appendStringElements(nil, parameters[0].Const.Str(0))), nil
	case name == "ngrams" && plain:
		return gramsOf(3), nil
	case name == "ngrams" && len(parameters) == 1:
		n, err := constantSize(parameters[0], "length of an n-gram", 1, maxGramLength)
		return gramsOf(n), err
	}
	return nil, sqlerr.Unsupported("the tokenizer %q with these parameters", column.Excerpt(name))
}

// appendStringElements passes over NULLs.
func appendStringElements(elements []string, array string) []string {
	for cells := column.ArrayCells(array); cells != ""; {
		if cell := cells.Next(); cell != column.NullCell {
			elements = append(elements, column.StringOfCell(cell))
		}
	}
	return elements
}

// tokensBetween tries the separators in order at each byte, and gives no empty token.
func tokensBetween(separators []string) fieldCutter {
	return func(tokens []string, s string, _ int) ([]string, error) {
		start := 0
		for at := 0; at < len(s); {
			i := slices.IndexFunc(separators, func(separator string) bool { return separator != "" && strings.HasPrefix(s[at:], separator) })
			if i < 0 {
				at++
				continue
			}
			if at > start {
				tokens = append(tokens, s[start:at])
			}
			at += len(separators[i])
			start = at
		}
		if start < len(s) {
			tokens = append(tokens, s[start:])
		}
		return tokens, nil
	}
}

func gramsOf(n int) fieldCutter {
	return func(grams []string, s string, _ int) ([]string, error) {
		for left := inCharacters.length(s); left >= int64(n); left-- {
			grams, s = append(grams, s[:inCharacters.offset(s, int64(n))]), s[inCharacters.offset(s, 1):]
		}
		return grams, nil
	}
}

// tokensOfLikePattern drops the tokens that touch a wildcard, which could make them longer.
func tokensOfLikePattern(tokens []string, pattern string, _ int) ([]string, error) {
	segments, err := likeSyntax{escape: `\`, keepsEscape: true}.parse(pattern)
	for i, segment := range segments {
		for j, piece := range segment.pieces {
			s := piece.literal
			for (i > 0 || piece.skip > 0) && s != "" && InToken(s[0]) {
				s = s[1:]
			}
			for (i < len(segments)-1 || j < len(segment.pieces)-1) && s != "" && InToken(s[len(s)-1]) {
				s = s[:len(s)-1]
			}
			tokens, _ = tokenBytes.runs(tokens, s, math.MaxInt)
		}
	}
	return tokens, err
}

func bindTokens(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !accepts(args[:1], column.TypeString) {
		return nil, nil
	}
	cut, err := tokenizerOf(args[1:])
	if err != nil {
		return nil, err
	}
	p := newPipeline(env, args)
	return p.call(p.bind(fixed(listFields(shared(cut), 0, column.TypeString)), p.input(0)))
}

func bindNgrams(_ *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeString, column.TypeInt64) {
		return nil, nil
	}
	n, err := constantSize(args[1], "length of an n-gram", 1, maxGramLength)
	if err != nil {
		return nil, err
	}
	return listFields(shared(gramsOf(n)), 0, column.TypeString, column.TypeInt64), nil
}

// tokenReader gives the tokens of one argument, which are valid until it reads again.
type tokenReader struct {
	cut              fieldCutter
	isArray          bool
	elements, tokens []string
}

// read takes the elements of an array for tokens if it has no cutter.
func (r *tokenReader) read(s string) []string {
	if r.elements = append(r.elements[:0], s); r.isArray {
		r.elements = appendStringElements(r.elements[:0], s)
	}
	if r.cut == nil {
		return r.elements
	}
	r.tokens = r.tokens[:0]
	for _, element := range r.elements {
		r.tokens, _ = r.cut(r.tokens, element, math.MaxInt) // No tokenizer fails.
	}
	return r.tokens
}

func bindTokenTest(test func(tokens, needles []string) bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) < 2 {
			return nil, nil
		}
		types := []*column.Type{column.TypeString, column.TypeString}
		for i := range types {
			if args[i].Type.Kind == column.Array {
				types[i] = column.ArrayOf(column.TypeString.WithNullable(true))
			}
		}
		if !accepts(args[:2], types...) {
			return nil, nil
		}
		cut, err := tokenizerOf(args[2:])
		if err != nil {
			return nil, err
		}
		return perWorker(func() *Call {
			var needles []string
			var latest string
			subject, sought := tokenReader{cut: cut, isArray: types[0].Kind == column.Array}, tokenReader{cut: cut}
			if types[1].Kind == column.Array {
				sought = tokenReader{isArray: true}
			}
			return map2(types[0], types[1], column.TypeUInt8, func(s, given string) (int64, error) {
				if given != latest {
					needles, latest = sought.read(given), given
				}
				return int64(flag(len(needles) > 0 && test(subject.read(s), needles))), nil
			})
		}).ignoring(args[2:]...), nil
	}
}

func hasAnyOfTokens(tokens, needles []string) bool {
	return slices.ContainsFunc(needles, func(needle string) bool { return slices.Contains(tokens, needle) })
}

func hasAllOfTokens(tokens, needles []string) bool {
	return !slices.ContainsFunc(needles, func(needle string) bool { return !slices.Contains(tokens, needle) })
}

func hasRunOfTokens(tokens, needles []string) bool {
	for ; len(tokens) >= len(needles); tokens = tokens[1:] {
		if slices.Equal(tokens[:len(needles)], needles) {
			return true
		}
	}
	return false
}

func newHighlighter() rowWriter {
	var covered []bool
	search := &textSearch{searchMode: searchMode{inBytes, true}}
	return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		s, tags := args[0].Strings[row], [2]string{"</em>", "<em>"}
		if len(args) > 2 {
			tags = [2]string{args[3].Strings[row], args[2].Strings[row]}
		}
		search.prepare(args[1], row)
		folded := search.fold(&search.foldedSubject, s)
		covered = append(covered[:0], make([]bool, len(s)+1)...)
		for _, f := range search.needles {
			for from, marked := 0, 0; f.needle != ""; from++ {
				at := f.index(folded[from:])
				if at < 0 {
					break
				}
				from += at
				for marked = max(marked, from); marked < from+len(f.needle); marked++ {
					covered[marked] = true
				}
			}
		}
		for at, inside := 0, false; at <= len(s) && len(text) <= budget.MaxValue(); at++ {
			if covered[at] != inside {
				inside = covered[at]
				text = append(text, tags[flag(inside)]...)
			}
			text = append(text, s[at:min(at+1, len(s))]...)
		}
		return text, nil
	}
}
