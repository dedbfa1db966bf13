package pgcatalog

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

//go:embed zones.txt
var zones string

// zoneNames returns the names in the tz database, which package time can load but not list.
func zoneNames() []string { return strings.Fields(zones) }

type filling = func(out, args []*column.Vector, row int) error

// push appends a row of values as store takes them.
func push(out []*column.Vector, row ...any) {
	var one column.Vector
	for i, value := range row {
		one.MakeZeros(out[i].Type, 1)
		store(&one, 0, value)
		out[i].Append(&one)
	}
}

// registerSet adds a function with one list of arguments. fields is a name and a type for each column.
func registerSet(name, usage, description string, args []*column.Type, fields [][2]string, fill filling) {
	columns := mapped(fields, func(f [2]string) column.Field {
		return column.Field{Name: f[0], Type: typeNamed(f[1]).Type.WithNullable(true)}
	})
	fn.RegisterSet(fn.SetFunction{Name: name, Signature: name + "(" + usage + ")", Description: description,
		Bind: func(env *fn.Env, given []fn.Arg) (*fn.SetCall, error) {
			if !fits(env, given, args) {
				return nil, nil
			}
			return fn.RowsCall(columns, func() filling { return fill }, args...), nil
		}})
}

func init() {
	registerSet("pg_get_keywords", "", "PostgreSQL's keywords, with how far each is reserved.", nil,
		[][2]string{{"word", "text"}, {"catcode", "char"}, {"barelabel", "bool"}, {"catdesc", "text"}, {"baredesc", "text"}}, listKeywords)
	registerSet("pg_partition_ancestors", "relation", "No rows, since no table is a partition of another.", []*column.Type{column.TypeRegClass},
		[][2]string{{"relid", "regclass"}}, noRows)
	registerSet("pg_partition_tree", "relation", "No rows, since no table has partitions that are tables.", []*column.Type{column.TypeRegClass},
		[][2]string{{"relid", "regclass"}, {"parentrelid", "regclass"}, {"isleaf", "bool"}, {"level", "int4"}}, noRows)
	registerSet("pg_options_to_table", "options", "The name and value of each name=value in an array.", []*column.Type{typeNamed("text[]").Type},
		[][2]string{{"option_name", "text"}, {"option_value", "text"}}, listOptions)
	fn.RegisterSet(fn.SetFunction{Name: "_pg_expandarray", Signature: "information_schema._pg_expandarray(array)",
		Description: "Each element x of an array, with its position n from 1.", Bind: bindExpandArray})
}

func noRows(_, _ []*column.Vector, _ int) error { return nil }

var keywordCategories = map[byte]string{
	'U': "unreserved", 'C': "unreserved (cannot be function or type name)", 'T': "reserved (can be function or type name)", 'R': "reserved",
}

var labelsAfterAs = strings.Fields(`array as char character create day except fetch filter for from grant group having hour intersect into isnull limit minute month
	notnull offset on order over overlaps precision returning second to union varying where window with within without year`)

func listKeywords(out, _ []*column.Vector, _ int) error {
	for _, word := range slices.Sorted(maps.Keys(fn.Keywords)) {
		category, bare := fn.Keywords[word], !slices.Contains(labelsAfterAs, word)
		push(out, word, string(category), bare, keywordCategories[category], either(bare, "can be bare label", "requires AS"))
	}
	return nil
}

func listOptions(out, args []*column.Vector, row int) error {
	var options column.Vector
	column.Explode(&options, nil, args[0].Slice(row, row+1))
	for i := range options.Len {
		name, value, ok := strings.Cut(options.Str(i), "=")
		push(out, name, when(ok, value))
	}
	return nil
}

func bindExpandArray(_ *fn.Env, args []fn.Arg) (*fn.SetCall, error) {
	if len(args) != 1 || args[0].Type.Kind != column.Array {
		return nil, nil
	}
	fields := []column.Field{{Name: "x", Type: args[0].Type.Elem.WithNullable(true)}, {Name: "n", Type: column.TypeInt32}}
	return fn.RowsCall(fields, func() filling {
		return func(out, args []*column.Vector, row int) error {
			for n, cells := 1, column.ArrayCells(args[0].Str(row)); cells != ""; n++ {
				out[0].PushCell(cells.Next())
				push(out[1:], n)
			}
			return nil
		}
	}, args[0].Type), nil
}
