package fn_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/expr/exprtest"
	"github.com/pgch/pgch/vexec/fn"
)

// textsOf returns an expression's value for each of rows, which it calls a.
func textsOf(t *testing.T, text string, rows *column.Vector) []string {
	e, batch := bindOver(t, fn.Env{}, text, rows)
	v, err := expr.NewEvaluator(e).Eval(batch)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	texts := make([]string, rows.Len)
	for row := range texts {
		texts[row] = exprtest.Text(v, row, column.TextOptions{})
	}
	return texts
}

func TestCharactersAgainstRunes(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	alphabet := []rune("aaaaAb,éÉ中😀")
	rows := flatStrings(300, func() (s string) {
		for range r.IntN(40) {
			s += string(alphabet[r.IntN(len(alphabet))])
		}
		return s
	})
	for n := range 30 {
		for text, model := range map[string]func(s string, runes []rune) any{
			"lengthUTF8(leftUTF8(a, %d))": func(_ string, runes []rune) any { return min(n, len(runes)) },
			"rightUTF8(a, %d) || '.'":     func(_ string, runes []rune) any { return string(runes[max(len(runes)-n, 0):]) + "." },
			"positionCaseInsensitiveUTF8(a, 'Éa', %d + 1)": func(_ string, runes []rune) any {
				if before, _, found := strings.Cut(strings.ToLower(string(runes[min(n, len(runes)):])), "éa"); found {
					return n + utf8.RuneCountInString(before) + 1
				}
				return 0
			},
			"lower(leftUTF8(a, %d) || 'Ⱥ')":            func(_ string, runes []rune) any { return strings.ToLower(string(runes[:min(n, len(runes))]) + "Ⱥ") },
			"upper(leftUTF8(a, %d)) || '.'":            func(_ string, runes []rune) any { return strings.ToUpper(string(runes[:min(n, len(runes))])) + "." },
			"cardinality(splitByChar(',', a, %d + 1))": func(s string, _ []rune) any { return min(n, strings.Count(s, ",")) + 1 },
		} {
			text = fmt.Sprintf(text, n)
			for row, got := range textsOf(t, text, rows) {
				if s := rows.Strings[row]; got != fmt.Sprint(model(s, []rune(s))) {
					t.Fatalf("%s of %q is %s, want %v", text, s, got, model(s, []rune(s)))
				}
			}
		}
	}
}

func TestNormalizingKeepsRowsApart(t *testing.T) {
	rows := new(column.Vector)
	copy(rows.MakeStrings(column.TypeString, 2), []string{"e", "\u0301"})
	for _, text := range []string{"normalize(a)", "normalizeUTF8NFC(a)"} {
		if got := textsOf(t, text, rows); got[0] != "e" || got[1] != "\u0301" {
			t.Errorf("%s gives %q", text, got)
		}
	}
}

// Encodings must come back whole, and the readers of text must take any bytes without a panic.
func FuzzTextCodecs(f *testing.F) {
	for _, seed := range []string{"", "\x00\x00a\xff", "&#x41;&amp;&;&", "<script>a</ script><![CDATA[", "%-5.2s%%%", "YQ==", "\x80é%a_"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		rows := flatStrings(1, func() string { return s[:min(len(s), 1000)] })
		for _, pair := range [][2]string{{"unhex", "hex"}, {"unbin", "bin"}, {"base32Decode", "base32Encode"}, {"base58Decode", "base58Encode"},
			{"base64Decode", "base64Encode"}, {"base64URLDecode", "base64URLEncode"}, {"decodeXMLComponent", "encodeXMLComponent"}} {
			if text := pair[0] + "(" + pair[1] + "(a)) = a"; textsOf(t, text, rows)[0] != "t" {
				t.Errorf("%s fails for %q", text, s)
			}
		}
		for _, text := range []string{"tryBase32Decode(a)", "tryBase58Decode(a)", "tryBase64URLDecode(a)", "decodeHTMLComponent(a)", "extractTextFromHTML(a)",
			"printf(a, 1)", "conv(a, 16, 2)", "tokensForLikePattern(a)", "ngrams(a, 2)", "highlight(a, ARRAY[left(a, 2)])", "substringUTF8(a, -3, 2)"} {
			e, batch := bindOver(t, fn.Env{}, text, rows)
			if _, err := expr.NewEvaluator(e).Eval(batch); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Errorf("%s of %q: %v", text, s, err)
			}
		}
	})
}
