package jsondoc

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pgch/pgch/sqlerr"
)

// FuzzParse holds the parser and the printer to encoding/json, which is laxer only about Unicode and depth.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", " 1 ", "-", "01", "1.e2", "-0.5E+3", "[1,]", `{"a":1,}`, `{"a" 1}`, "[[]", "nul", "truex", `"\u12"`, "\"\n\"",
		`{"a long enough key": [true, null, {"é\"\\": "a long enough \u00e9 text\t\u2028"}], "": {}}`, `"12345678`, "\"1234567\xff\"", `"\ud83d\ude00"`} {
		f.Add(seed)
	}
	surrogate := regexp.MustCompile(`(?i)\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, text string) {
		var p Parser
		v := p.Parse(text)
		valid, want := v.Kind() != Missing, json.Valid([]byte(text)) && utf8.ValidString(text)
		if valid && !want || want && !valid && !surrogate.MatchString(text) && len(text) < 2*maxDepth {
			t.Fatalf("%q: valid is %v", text, valid)
		}
		var before, after any
		if !valid || json.Unmarshal([]byte(text), &before) != nil {
			return
		}
		for _, printed := range [][]byte{v.Append(nil), v.AppendIndented(nil, 1, 1<<30)} {
			if err := json.Unmarshal(printed, &after); err != nil || !reflect.DeepEqual(before, after) {
				t.Fatalf("%q is printed as %q", text, printed)
			}
		}
	})
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"$", "$.a[*]", `$["a"][0 to 2, 1]`, `$."a`, "$[", "$[2 to 1]", "a"} {
		f.Add(seed)
	}
	const doc = `{"a":[1,[2],{"b":3}]}`
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := ParsePath(text); err == nil {
			path.Visit(new(Parser).Parse(doc), func(v Value) bool {
				if !bytes.Contains([]byte(doc), v.Append(nil)) {
					t.Errorf("%q picks %s", text, v.Append(nil))
				}
				return true
			})
		}
	})
}

func TestLimits(t *testing.T) {
	for depth, want := range map[int]Kind{maxDepth: Array, maxDepth + 1: Missing, 1 << 20: Missing} {
		if got := new(Parser).Parse(strings.Repeat("[", depth) + strings.Repeat("]", depth)).Kind(); got != want {
			t.Errorf("at depth %d the kind is %d, want %d", depth, got, want)
		}
	}
	if _, err := ParsePath("$" + strings.Repeat("[0, 0]", 64)); err == nil || sqlerr.From(err).Code != sqlerr.ProgramLimitExceeded {
		t.Errorf("a path with 2^64 branches gives %v", err)
	}
}

func TestLookupsDoNotAllocate(t *testing.T) {
	var p Parser
	var got string
	allocations := testing.AllocsPerRun(10, func() {
		_, list := p.Parse(`{"a": {"b": 1}, "\u0062": ["x", "y\n"]}`).Field("b", false)
		_, last := list.Member(-1)
		got = last.Text()
	})
	if got != "y\n" || allocations > 0 {
		t.Errorf("got %q with %v allocations", got, allocations)
	}
}
