package pgcatalog

import (
	"testing"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
)

func TestDeparse(t *testing.T) {
	columns := []catalog.Column{{Name: "a", Type: column.TypeInt32}, {Name: "order", Type: column.TypeDate}, {Name: "v", Type: &column.Type{Kind: column.VarChar}}}
	for _, test := range []struct{ text, plain, pretty string }{
		{"a - (a - 1) - 2", "((a - (a - 1)) - 2)", "a - (a - 1) - 2"},
		{"(a + 1) * -2", "((a + 1) * '-2'::integer)", "(a + 1) * '-2'::integer"},
		{"(a < 1 OR a > 5) AND v IS NULL", "(((a < 1) OR (a > 5)) AND (v IS NULL))", "(a < 1 OR a > 5) AND v IS NULL"},
		{`"order" > '2024-01-01'`, `("order" > '2024-01-01'::date)`, `"order" > '2024-01-01'::date`},
		{"v <> 'it''s'", "((v)::text <> 'it''s'::text)", "v::text <> 'it''s'::text"},
		{"CAST(a + 1 AS bigint)", "((a + 1))::bigint", "(a + 1)::bigint"},
		{"current_timestamp", "CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP"},
	} {
		plain := deparse(test.text, catalog.Settings{}, columns, nil, false)
		if plain != test.plain {
			t.Errorf("%s is %s, want %s", test.text, plain, test.plain)
		}
		for _, from := range []string{test.text, plain} {
			if pretty := deparse(from, catalog.Settings{}, columns, nil, true); pretty != test.pretty {
				t.Errorf("%s is pretty as %s, want %s", from, pretty, test.pretty)
			}
		}
	}
}
