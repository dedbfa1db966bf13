package pgcatalog

import (
	"slices"
	"testing"
)

func TestSignaturesAreDiscovered(t *testing.T) {
	for name, want := range map[string]string{
		"sqrt":         "double precision -> double precision",
		"split_part":   "text, text, bigint -> text",
		"array_append": "anyarray, anyelement -> anyarray",
		"unnest":       "anyarray -> SETOF anyelement",
		"sum":          "integer -> bigint",
		"lag":          "anyelement, integer -> anyelement",
	} {
		got := mapped(proceduresNamed(name), func(p *procedure) string { return p.argumentText() + " -> " + p.resultText() })
		if !slices.Contains(got, want) || len(got) > 16 {
			t.Errorf("%s has %q, want %q among a few", name, got, want)
		}
	}
}
