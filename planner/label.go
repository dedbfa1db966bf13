package planner

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/sql"
)

const noLabel = "?column?"

// label returns the name that PostgreSQL gives to a column with no alias.
func (b *binder) label(e sql.Expr) string {
	name, _ := b.guessLabel(e)
	return name
}

// guessLabel also reports whether the name is one that an enclosing cast or CASE keeps.
func (b *binder) guessLabel(e sql.Expr) (name string, firm bool) {
	switch e := e.(type) {
	case *sql.ColumnRef:
		return e.Name, true
	case *sql.Aliased:
		return e.Name, true
	case *sql.Call:
		return b.folded(e.Name), true
	case *sql.Exists:
		return "exists", true
	case *sql.Array:
		return "array", true
	case *sql.Row:
		return "row", true
	case *sql.Grouping:
		return "grouping", true
	case *sql.Star:
		return cmp.Or(e.Table, noLabel), e.Table != ""
	case *sql.Field:
		return cmp.Or(e.Name, noLabel), e.Name != ""
	case *sql.Subscript:
		return b.guessLabel(e.Expr)
	case *sql.Collate:
		return b.guessLabel(e.Expr)
	case *sql.Subquery:
		return b.firstLabel(e.Query), true
	case *sql.Cast:
		if name, firm := b.guessLabel(e.Expr); firm {
			return name, true
		}
		if internal, ok := internalTypeNames[strings.ToLower(e.Type.Name)]; ok {
			return internal, false
		}
		return b.folded(strings.Trim(e.Type.Name, `"`)), false
	case *sql.Case:
		if name, firm := b.guessLabel(e.Else); firm {
			return name, true
		}
		return "case", false
	}
	return noLabel, false
}

func (b *binder) firstLabel(body sql.QueryBody) string {
	switch body := body.(type) {
	case *sql.Query:
		return b.firstLabel(body.Body)
	case *sql.Union:
		return b.firstLabel(body.Branches[0])
	case *sql.Select:
		if len(body.Items) == 0 {
			return noLabel
		}
		if item := body.Items[0]; item.Alias != "" {
			return item.Alias
		}
		return b.label(body.Items[0].Expr)
	}
	return "column1"
}

// folded treats the name of a function or type as the dialect treats other names.
func (b *binder) folded(name string) string {
	if b.clickHouse() {
		return name
	}
	return strings.ToLower(name)
}

// internalTypeNames are PostgreSQL's own names for the standard's types.
var internalTypeNames = map[string]string{
	"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "real": "float4", "float": "float8",
	"decimal": "numeric", "dec": "numeric", "boolean": "bool", "char": "bpchar", "character": "bpchar",
}
