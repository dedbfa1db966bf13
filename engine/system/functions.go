package system

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/fn"
)

func init() { register("functions", functions) }

type functionRow struct {
	fn.Function
	// name is the function's own, or an alias.
	name string
}

const aggregates = "Aggregate Functions"

// functions has a row for each name and alias in the registries, other than an operator's symbol.
func functions(*Source) (*planner.Relation, error) {
	all := planner.Forms()
	for _, name := range fn.Names() {
		f, _ := fn.Lookup(name)
		all = append(all, *f)
	}
	for _, name := range fn.SetNames() {
		f, _ := fn.LookupSet(name)
		all = append(all, fn.Function{Name: f.Name, Signature: f.Signature, Description: f.Description, Category: "Set-returning"})
	}
	for _, name := range agg.Names() {
		if f, _ := agg.Lookup(name); f.Name == name {
			all = append(all, fn.Function{
				Name: name, Aliases: f.Aliases, Signature: f.Signature, Description: f.Description, Example: f.Example, Answer: f.Answer, Category: aggregates,
			})
		}
	}
	var rows []functionRow
	for _, f := range all {
		names := slices.DeleteFunc(append([]string{f.Name}, f.Aliases...), fn.IsOperator)
		for _, name := range names {
			f.Name = names[0]
			rows = append(rows, functionRow{f, name})
		}
	}
	slices.SortFunc(rows, func(a, b functionRow) int { return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name)) })
	return relation(rows,
		text("name", func(r functionRow) string { return r.name }),
		flag("is_aggregate", func(r functionRow) bool { return r.Category == aggregates }),
		flag("case_insensitive", func(functionRow) bool { return true }),
		text("alias_to", func(r functionRow) string {
			if r.name == r.Name {
				return ""
			}
			return r.Name
		}),
		text("origin", func(functionRow) string { return "System" }),
		text("description", func(r functionRow) string { return r.Description }),
		text("syntax", func(r functionRow) string { return r.Signature }),
		text("examples", func(r functionRow) string { return r.Example }),
		text("example_result", func(r functionRow) string { return r.Answer }),
		text("categories", func(r functionRow) string { return cmp.Or(r.Category, "Other") }),
	), nil
}
