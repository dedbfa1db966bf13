package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// maxColumns is PostgreSQL's limit.
const maxColumns = 1600

// resultColumns makes columns for a query's result. PostgreSQL's are all nullable.
func resultColumns(result []column.Field, postgres bool) ([]catalog.Column, error) {
	columns := make([]catalog.Column, len(result))
	for i, field := range result {
		t := storable(field.Type)
		columns[i] = catalog.Column{Name: field.Name, Type: t.WithNullable(t.Nullable || postgres), Postgres: postgres}
	}
	return columns, numberColumns(columns)
}

// storable settles the type of a bare NULL or quoted literal.
func storable(t *column.Type) *column.Type {
	if t.Kind == column.Unknown {
		return column.TypeString.WithNullable(t.Nullable)
	}
	return t
}

// numberColumns checks a new table's columns and gives them their IDs.
func numberColumns(columns []catalog.Column) error {
	if len(columns) == 0 {
		return sqlerr.Unsupported("a table with no columns")
	}
	if len(columns) > maxColumns {
		return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	seen := make(map[string]bool, len(columns))
	for i := range columns {
		name := columns[i].Name
		if seen[name] {
			return errDuplicateColumn(name)
		}
		seen[name], columns[i].ID = true, uint32(i+1)
	}
	return nil
}

func (x *execution) declaredColumns(declared []sql.ColumnDef) ([]catalog.Column, error) {
	columns := make([]catalog.Column, len(declared))
	for i, d := range declared {
		columns[i].Name = d.Name
	}
	if err := numberColumns(columns); err != nil {
		return nil, err
	}
	var fields []column.Field
	for i, d := range declared {
		if d.Type == nil {
			continue
		}
		if err := declareType(&columns[i], d); err != nil {
			return nil, at(d, err)
		}
		fields = append(fields, column.Field{Name: d.Name, Type: columns[i].Type})
	}
	for i, d := range declared {
		if d.Type != nil {
			continue
		}
		value, err := x.bindDefinition(d.Default, "a DEFAULT expression", fields, nil)
		if err != nil {
			return nil, err
		}
		t := storable(value.Expr.Type())
		columns[i].Type = t.WithNullable(d.Null == sql.Nullable || t.Nullable && d.Null != sql.NotNull)
		fields = append(fields, column.Field{Name: d.Name, Type: columns[i].Type})
	}
	for i, d := range declared {
		c := &columns[i]
		var err error
		if c.Codec, err = declareCodec(d.Codecs); err != nil {
			return nil, err
		}
		if d.Default != nil {
			if _, err := x.bindDefinition(d.Default, "a DEFAULT expression", fields, &column.Field{Name: c.Name, Type: c.Type}); err != nil {
				return nil, err
			}
			c.Default = sql.Format(d.Default)
		}
	}
	return columns, nil
}

// bindDefinition binds an expression that will be stored, and so may read nothing but its own row.
func (x *execution) bindDefinition(e sql.Expr, place string, fields []column.Field, target *column.Field) (planner.Scalar, error) {
	var err error
	sql.Inspect(e, func(node sql.Node) bool {
		if _, ok := node.(*sql.Query); ok {
			err = at(node, sqlerr.New(sqlerr.FeatureNotSupported, "cannot use a subquery in %s", place))
		}
		return err == nil
	})
	if err != nil {
		return planner.Scalar{}, err
	}
	return planner.Expr(&planner.Context{Env: &x.env}, e, fields, target)
}

var simpleAggregates = map[string]catalog.Rule{"sum": catalog.RuleSum, "min": catalog.RuleMin, "max": catalog.RuleMax}

func declareType(c *catalog.Column, d sql.ColumnDef) error {
	t, err := planner.ResolveType(d.Type)
	if err != nil {
		return err
	}
	// PostgreSQL's types are those that are nullable without being told to be.
	wrapped := slices.ContainsFunc(d.Type.Args, func(arg sql.TypeArg) bool { return arg.Type != nil })
	c.Postgres = t.Nullable && !wrapped
	switch d.Null {
	case sql.Nullable:
		t = t.WithNullable(true)
	case sql.NotNull:
		if t.Nullable && wrapped {
			return sqlerr.New(sqlerr.SyntaxError, "conflicting NULL/NOT NULL declarations for column %q", d.Name)
		}
		t = t.WithNullable(false)
	}
	c.Type = t
	if strings.EqualFold(d.Type.Name, "SimpleAggregateFunction") {
		function := d.Type.Args[0].Type
		if function != nil {
			c.Rule = simpleAggregates[strings.ToLower(function.Name)]
		}
		if c.Rule == catalog.NoRule {
			return at(d.Type, sqlerr.Unsupported("SimpleAggregateFunction of a function other than sum, min and max"))
		}
		if c.Rule == catalog.RuleSum && !t.IsNumber() {
			return at(d.Type, sqlerr.New(sqlerr.UndefinedFunction, "function sum(%s) does not exist", t))
		}
	}
	return nil
}

// codec is a name that CODEC accepts. Storage picks its own light encodings, so
// all but the general-purpose compressors are only hints.
type codec struct {
	name    string
	maxArgs int
}

var codecs = []codec{
	{"NONE", 0}, {"LZ4", 0}, {"LZ4HC", 1}, {"ZSTD", 1}, {"Default", 0},
	{"Delta", 1}, {"DoubleDelta", 1}, {"Gorilla", 1}, {"FPC", 2}, {"T64", 1}, {"GCD", 0},
}

const maxZstdLevel = 22

func declareCodec(calls []*sql.Call) (catalog.Codec, error) {
	var declared catalog.Codec
	var texts []string
	for _, call := range calls {
		i := slices.IndexFunc(codecs, func(c codec) bool { return strings.EqualFold(c.name, call.Name) })
		if i < 0 {
			var names []string
			for _, c := range codecs {
				names = append(names, c.name)
			}
			return declared, at(call, sqlerr.New(sqlerr.UndefinedObject, "codec %q does not exist", call.Name).
				WithHint("The codecs are %s.", strings.Join(names, ", ")))
		}
		name := codecs[i].name
		var args []string
		for _, arg := range call.Args {
			literal, ok := arg.(*sql.Literal)
			if !ok || len(args) == codecs[i].maxArgs || literal.Kind != sql.Integer && name != "T64" {
				return declared, at(arg, sqlerr.New(sqlerr.InvalidParameterValue, "codec %s does not take this argument", name))
			}
			args = append(args, sql.Format(literal))
		}
		if name == "NONE" || name == "ZSTD" {
			declared.Method = name
		}
		if name == "ZSTD" && len(args) > 0 {
			if declared.Level, _ = strconv.Atoi(args[0]); declared.Level < 1 || declared.Level > maxZstdLevel {
				return declared, at(call, sqlerr.New(sqlerr.InvalidParameterValue, "the level of ZSTD must be from 1 to %d", maxZstdLevel))
			}
		}
		if len(args) > 0 {
			name += "(" + strings.Join(args, ", ") + ")"
		}
		texts = append(texts, name)
	}
	declared.Text = strings.Join(texts, ", ")
	return declared, nil
}
