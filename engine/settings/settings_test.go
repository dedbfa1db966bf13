package settings

import (
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

func newDefaults(t testing.TB) *Values {
	defaults, err := Defaults("devel", time.UTC, 10)
	if err != nil {
		t.Fatal(err)
	}
	return defaults
}

func TestNoParameterIsListedTwice(t *testing.T) {
	for i := 1; i < len(All); i++ {
		if All[i].Key == All[i-1].Key {
			t.Errorf("%s is listed twice", All[i].Name)
		}
	}
}

func TestReadOnlyBindsNothingThatComesWithIt(t *testing.T) {
	s, err := newDefaults(t).WithAll(map[string]string{ReadOnly: onlyReads, "use_summaries": "off"})
	if err != nil || s.On("use_summaries") || s.Get(ReadOnly) != onlyReads {
		t.Errorf("WithAll gives %v, or leaves a value out", err)
	}
}

func TestReadOnlyBindsClientsAndNotTheServer(t *testing.T) {
	locked, err := newDefaults(t).With(ReadOnly, onlyReads)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := locked.With("log_queries", "0"); err == nil || sqlerr.From(err).Code != sqlerr.InsufficientPrivilege {
		t.Errorf("With gives %v", err)
	}
	if quiet, err := locked.Impose("log_queries", "0"); err != nil || quiet.Logged || !locked.Logged {
		t.Errorf("Impose gives %v, or does not change just a copy", err)
	}
}

func TestEveryInitialValueIsAccepted(t *testing.T) {
	defaults := newDefaults(t)
	for _, p := range All {
		if p.accept != nil && p.initial != "" {
			if shown, err := p.accept(new(*defaults), p.initial); shown != p.initial {
				t.Errorf("%s = %q gives %q, %v", p.Name, p.initial, shown, err)
			}
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, seed := range []string{"", "on", "1.5 s", "-7", "NaN", "ISO, MDY", `-c a.b=c\ d --x=y`} {
		f.Add(seed)
	}
	defaults := newDefaults(f)
	f.Fuzz(func(t *testing.T, value string) {
		_, _ = splitOptions(value) // must not panic
		for _, p := range All {
			if p.accept == nil {
				continue
			}
			// RESET and stored definitions rely on what is shown being accepted in turn.
			if shown, err := p.accept(new(*defaults), value); err == nil {
				if again, err := p.accept(new(*defaults), shown); again != shown {
					t.Errorf("%s = %q shows %q, which gives %q, %v", p.Name, value, shown, again, err)
				}
			}
		}
	})
}

func FuzzSearchPath(f *testing.F) {
	for _, seed := range []string{`"$user", public`, `A,"b""c" , ""`, `"open`, `a b`, `a,`, ``} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		var first, second Values
		if _, err := searchPath(&first, value); err != nil || !utf8.ValidString(value) { // the wire lets in only UTF-8
			return
		}
		if _, err := searchPath(&second, QuotePath(first.SearchPath)); err != nil || !slices.Equal(first.SearchPath, second.SearchPath) {
			t.Errorf("%q is %q, then %q, %v", value, first.SearchPath, second.SearchPath, err)
		}
	})
}
