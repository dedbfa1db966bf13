package regex

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/tests/effort"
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
	strained.dfa, strained.backtracker = newDFA(p), newCareful(p)
	strained.dfa.budget = 0
	for _, p.prefer = range []preference{first, longest} {
		if p.prefer == longest {
			model.Longest()
		}
		for _, text := range texts {
			want := model.FindStringSubmatchIndex(text)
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
	compareAll(t, plain, model, texts)
	compareAll(t, strained, model, texts)
}

// compareAll checks what works on many rows, of which some adjoin, with each clue's sieve and with the one chosen.
func compareAll(t *testing.T, m *Matcher, model *regexp.Regexp, texts []string) {
	var rows []string
	var starts []int
	for _, text := range texts {
		starts = append(starts, append(model.FindStringIndex(text), -1)[0])
	}
	for len(rows) < minSifted {
		all := strings.Join(texts, "")
		for _, text := range texts {
			rows, all = append(rows, all[:len(text)]), all[len(text):]
		}
	}
	flags := make([]uint32, len(rows))
	check := func() {
		from := map[int]int{}
		for _, c := range m.candidates(rows) {
			from[int(c.row)] = int(c.from)
		}
		m.MatchAll(flags, rows)
		for row, text := range rows {
			start := starts[row%len(texts)]
			if at, ok := from[row]; flags[row] != flag(start >= 0) || start >= 0 && (!ok || at > start) {
				t.Fatalf("%q in %q starts at %d: got flag %d, candidate %t from %d", model, text, start, flags[row], ok, at)
			}
		}
	}
	all := make([][][]int, len(rows))
	err := m.Each(rows, 0, func(row int, at []int) bool {
		// Package regexp passes over an empty match that follows another directly.
		if n := len(all[row]); at[0] < at[1] || n == 0 || all[row][n-1][1] < at[0] {
			all[row] = append(all[row], slices.Clone(at))
		}
		return true
	})
	for row, text := range rows[:len(texts)] {
		if want := model.FindAllStringSubmatchIndex(text, -1); err != nil || !slices.EqualFunc(all[row], want, slices.Equal) {
			t.Fatalf("%q in %q: got %v, %v; want %v", model, text, all[row], err, want)
		}
	}
	if check(); m.tree != nil {
		for _, c := range cluesOf(m.tree) {
			m.screen.chosen, m.screen.untilChoice = newSieve(c), choiceRows
			check()
		}
	}
}

func TestLongRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for _, pattern := range []string{`abcab|cccc`, `^[^d]*$`, `(?i)d.{3}K`, `a[bc]{5}d+a`, `d\w*d$`, `([a-c]+)`, `[^d]+`} {
		texts := make([]string, minSifted)
		for i := range texts {
			text := make([]byte, r.IntN(2<<r.IntN(15)))
			for at := range text {
				if text[at] = "abck"[r.IntN(4)]; r.IntN(500) == 0 {
					text[at] = 'd'
				}
			}
			texts[i] = string(text)
		}
		p, _ := Compile(pattern, Options{})
		compareAll(t, p.NewMatcher(), regexp.MustCompile(pattern), texts)
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	if depth == 0 {
		return pick("a", "b", "ab", "é", ".", "[ab]", "[^a]", "[b ]*", "a+", `\w`, "^", "$", `\b`, `\B`, "(?m:^)", "(?m:$)", "(?i:É)", "(?-s:.)", "",
			"(?i:k)", "(?i:aK)", "[aé世]", "[é-ü]", ".*", ".*?", "[^b]+", "k?", "[^a ]+", "[a-k]+")
	}
	left, right := randomPattern(r, r.IntN(depth)), randomPattern(r, depth-1)
	repeat := pick("*", "+", "?", "*?", "+?", "{2}", "{1,3}")
	return pick(left+right, left+right, left+"|"+right, "("+right+")", "("+right+")"+repeat, "(?:"+left+")"+repeat+right)
}

func TestAgainstRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "a", "b", "é", " ", "\n", "\xc3", "世", "k", "\u212a", "ab"}
	for range effort.Choose(750, 3000) {
		texts := make([]string, 8)
		for i := range texts {
			for range r.IntN(9) {
				texts[i] += pieces[r.IntN(len(pieces))]
			}
		}
		compare(t, randomPattern(r, 4), texts...)
	}
}

// Package regexp lacks PostgreSQL's shortest matches and constraints, so the careful backtracker, which takes no shortcut, is the model.
func TestPostgresAgainstCareful(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	pieces, wraps := []string{"a", "a", "b", "é", " ", "k"}, []string{"%s%s", "%s(?=%s)", "(?<=%s)%s", "%s(?!%s)", "(?<!%s)%s"}
	for range 3000 {
		pattern := fmt.Sprintf(wraps[r.IntN(len(wraps))], randomPattern(r, 2), randomPattern(r, 2))
		p, err := Compile(pattern, Options{Postgres: true})
		if err != nil {
			continue
		}
		m, model := p.NewMatcher(), newCareful(p)
		rows, flags := make([]string, minSifted), make([]uint32, minSifted)
		for i := range rows {
			for range r.IntN(8) {
				rows[i] += pieces[r.IntN(len(pieces))]
			}
		}
		m.MatchAll(flags, rows)
		got := make([][]int, len(rows))
		err = m.Each(rows, 0, func(row int, at []int) bool { got[row] = slices.Clone(at); return false })
		for row, text := range rows {
			if want, _ := model.find(text, 0); err != nil || !slices.Equal(got[row], want) || flags[row] != flag(want != nil) {
				t.Fatalf("%q in %q: got %v, flag %d, %v; want %v", pattern, text, got[row], flags[row], err, want)
			}
		}
	}
}

func newCareful(p *Pattern) *backtracker {
	b := newBacktracker(p)
	b.turnCareful()
	b.firstRun = nil
	for i, c := range p.constraints {
		if c.pattern != nil {
			b.lookers[i] = newCareful(c.pattern)
		}
	}
	return b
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
