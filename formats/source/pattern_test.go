package source

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func TestPatternsMatch(t *testing.T) {
	names := strings.Fields("a.csv b.csv ab.csv a1.csv a01.csv a10.csv a.tsv d/a.csv d/e/a.csv a+.csv {a}.csv")
	for pattern, want := range map[string]string{
		"?.csv":          "a.csv b.csv",
		"a.{csv,tsv}":    "a.csv a.tsv",
		"a{1..10}.csv":   "a1.csv a10.csv",
		"a{10..01}.csv":  "a01.csv a10.csv",
		"*/a.csv":        "d/a.csv",
		"**/a.csv":       "a.csv d/a.csv d/e/a.csv",
		"d/**":           "d/a.csv d/e/a.csv",
		"a+*":            "a+.csv",
		"{a}*":           "{a}.csv",
		"{b*,a.t?v}":     "b.csv a.tsv",
		"{a,}{b,+}.csv":  "b.csv ab.csv a+.csv",
		"nothing{1..3}*": "",
	} {
		m, err := compile(pattern)
		check(t, err)
		if got := strings.Join(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !m.MatchString(name) }), " "); got != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
}

func TestBracesExpandInOrderAndWithinALimit(t *testing.T) {
	names, err := expand("{x,y}/{09..10}.csv")
	if got := strings.Join(names, " "); err != nil || got != "x/09.csv x/10.csv y/09.csv y/10.csv" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, pattern := range []string{"{0..999999999999999999}", strings.Repeat("{,}", 60)} {
		_, err := expand(pattern)
		wantCode(t, err, sqlerr.ProgramLimitExceeded)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("a/{1..12}/{x,y}*.csv")
	f.Add("{{,},}**/?")
	f.Fuzz(func(t *testing.T, pattern string) {
		m, err := compile(pattern)
		names, _ := expand(pattern)
		for _, name := range names[:min(len(names), 100)] {
			if err == nil && (!m.MatchString(name) || !strings.HasPrefix(name, m.prefix)) {
				t.Fatalf("%q stands for %q, and does not match it", pattern, name)
			}
		}
	})
}
