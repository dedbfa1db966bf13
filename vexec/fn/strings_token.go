package fn

import (
	"strings"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	for _, f := range []struct {
		name, note         string
		ignoreCase, orNull bool
	}{
		{name: "hasToken"},
		{name: "hasTokenOrNull", orNull: true, note: " It is NULL if the token holds a separator."},
		{name: "hasTokenCaseInsensitive", ignoreCase: true, note: " The case of ASCII letters is ignored."},
		{name: "hasTokenCaseInsensitiveOrNull", ignoreCase: true, orNull: true, note: " It ignores the case of ASCII letters, and is NULL if the token holds a separator."},
	} {
		registerFamily(searchCategory, Function{Name: f.name, Signature: f.name + "(string, token)",
			Description: "1 if the string has the token: a whole run of letters, digits and bytes beyond ASCII." + f.note,
			Example:     f.name + "('disk full', 'full')", Answer: "1", Bind: bindHasToken(f.ignoreCase, f.orNull)})
	}
}

// InToken reports whether a byte can be part of a token.
func InToken(c byte) bool { return c >= utf8.RuneSelf || isDigit(c) || isASCIILetter(c) }

func bindHasToken(ignoreCase, orNull bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		text := column.TypeString
		if !accepts(args, text, text) {
			return nil, nil
		}
		token, err := constantText(args[1], "token")
		if err != nil {
			return nil, err
		}
		if strings.ContainsFunc(token, func(r rune) bool { return r < utf8.RuneSelf && !InToken(byte(r)) }) {
			if orNull {
				return constantCall(column.ConstNull(column.TypeUInt8), text, text), nil
			}
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the token %q holds a separator", token).WithHint("LIKE can search for several words.")
		}
		call := searchMode{inBytes, ignoreCase}.screened(column.TypeUInt8, (*textSearch).hasToken, text, text)
		call.Result = call.Result.WithNullable(orNull)
		return call, nil
	}
}

func (s *textSearch) hasToken() int64 {
	return int64(flag(s.needles[0].needle != "" && s.needles[0].findsToken(s.subject)))
}

func (f *finder) findsToken(s string) bool {
	for {
		start := f.index(s)
		if start < 0 {
			return false
		}
		end := start + len(f.needle)
		if (start == 0 || !InToken(s[start-1])) && (end == len(s) || !InToken(s[end])) {
			return true
		}
		for end < len(s) && InToken(s[end]) {
			end++
		}
		s = s[end:]
	}
}
