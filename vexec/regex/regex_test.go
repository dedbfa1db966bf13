package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

// compare checks both engines against package regexp. The DFA runs with room
// and with none, and the backtracker both ways.
func compare(t *testing.T, pattern string, texts ...string) {
	p, err := Compile(pattern, Options{})
	if err != nil {
		return
	}
	model, err := regexp.Compile("(?s)" + pattern)
	if err != nil {
		return
	}
	plain, strained := p.NewMatcher(), p.NewMatcher()
	strained.dfa, strained.backtracker = newDFA(p), newBacktracker(p)
	strained.dfa.budget = 0
	strained.backtracker.turnCareful()
	for _, p.prefer = range []preference{first, longest} {
		if p.prefer == longest {
			model.Longest()
		}
		for _, text := range texts {
			want := model.FindStringSubmatchIndex(text)
			if want != nil && !strings.Contains(text, p.Required()) {
				t.Fatalf("%q matches %q, which lacks %q", pattern, text, p.Required())
			}
			for _, m := range []*Matcher{plain, strained} {
				if got := m.Match(text); got != (want != nil) {
					t.Fatalf("%q matches %q: got %v", pattern, text, got)
				}
				if got, err := m.Find(text, 0); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%q in %q, preference %d: got %v, %v; want %v", pattern, text, p.prefer, got, err, want)
				}
			}
		}
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	if depth == 0 {
		return pick("a", "b", "ab", "é", ".", "[ab]", "[^a]", "[b ]*", "a+", `\w`, "^", "$", `\b`, `\B`, "(?m:^)", "(?m:$)", "(?i:É)", "(?-s:.)", "")
	}
	left, right := randomPattern(r, r.IntN(depth)), randomPattern(r, depth-1)
	repeat := pick("*", "+", "?", "*?", "+?", "{2}", "{1,3}")
	return pick(left+right, left+right, left+"|"+right, "("+right+")", "("+right+")"+repeat, "(?:"+left+")"+repeat+right)
}

func TestAgainstRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "a", "b", "é", " ", "\n", "\xc3", "世"}
	for range 3000 {
		texts := make([]string, 8)
		for i := range texts {
			for range r.IntN(9) {
				texts[i] += pieces[r.IntN(len(pieces))]
			}
		}
		compare(t, randomPattern(r, 4), texts...)
	}
}

func FuzzAgainstRegexp(f *testing.F) {
	f.Add(`^https://([a-z]+)[.].*$`, "https://shop.example.com/")
	f.Add(`(a*)*(?i:k)\b`, "aaK b")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		compare(t, pattern, text)
		if _, err := Compile(pattern, Options{Postgres: true}); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
			t.Errorf("%q: %v", pattern, err)
		}
	})
}

// Each of these takes a plain backtracker exponential or cubic time.
func TestHardPatternsFinish(t *testing.T) {
	for _, pattern := range []string{`(a+)+b`, `(a|aa)*b`, `.*.*.*b`, `(a*)*b`, `a+b`} {
		compare(t, pattern, strings.Repeat("a", 50_000))
	}
}

func TestPostgres(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`a|ab`, "abc", "ab"},
		{`a.*?b.*`, "a-b-b", "a-b"},
		{`\w+`, "-né_1-", "né_1"},
		{`[\W]+`, "é- é", "- "},
		{`\ycafé\y`, "cafés café", "café"},
		{`[][:upper:]]+`, "é]Éa", "]É"},
		{`\u00e9\x41\B\Z`, `éA\`, `éA\`},
		{`(\w)\1+`, "abccc", "ccc"},
		{`(?=(a))(b|a)\1`, "bbaa", "aa"},
		{`\d+(?=px)`, "1em 23px", "23"},
		{`(?<!\$|\d)\d+`, "$12 34", "34"},
		{`(?<=é+)\w`, "aééb", "é"},
		{`\mb\w*\M`, "abc bd.", "bd"},
		{`(?xi) a \  B # comment`, "A b", "A b"},
		{`***=a.`, "ab a.", "a."},
		{`(a)\2`, "", "2201B"},
		{`(?=a`, "", "2201B"},
		{`[[.a.]]`, "", "0A000"},
		{`(`, "", "2201B"},
	} {
		p, err := Compile(c.pattern, Options{Postgres: true})
		var got string
		if err != nil {
			got = string(sqlerr.From(err).Code)
		} else if at, _ := p.NewMatcher().Find(c.text, 0); at != nil {
			got = c.text[at[0]:at[1]]
		}
		if got != c.want {
			t.Errorf("%s in %q: got %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

func TestTextPrefix(t *testing.T) {
	for pattern, want := range map[string]string{`^abc+`: "abc", `^abc*`: "ab", `abc`: "", `^a|b`: "", `(?i)^abc`: "", `(?m)^a`: ""} {
		if p, _ := Compile(pattern, Options{}); p.TextPrefix() != want {
			t.Errorf("%s: got %q, want %q", pattern, p.TextPrefix(), want)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	p, _ := Compile(`^https://([a-z]+)[.].*$`, Options{Postgres: true})
	m := p.NewMatcher()
	for b.Loop() {
		if at, _ := m.Find("https://shop.example.com/springfield/shelbyville-1234", 0); at == nil {
			b.Fatal("no match")
		}
	}
}
