package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// maxColumns is PostgreSQL's limit.
const maxColumns = 1600

var (
	errNoColumns      = sqlerr.Unsupported("a relation with no columns")
	errTooManyColumns = sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
)

// resultColumns makes columns for a query's result. PostgreSQL's are all nullable.
func resultColumns(result []column.Field, postgres bool) ([]catalog.Column, error) {
	columns := make([]catalog.Column, len(result))
	for i, field := range result {
		t := storable(field.Type)
		columns[i] = catalog.Column{Name: field.Name, Type: t.WithNullable(t.Nullable || postgres), Postgres: postgres}
	}
	return columns, numberColumns(columns)
}

// toldApart names the unaliased items that share a label by their text, such as "sum(a)" and "sum(b)", as ClickHouse does.
func toldApart(fields []column.Field, q *sql.Query) []column.Field {
	s, ok := q.Body.(*sql.Select)
	isStar := func(item sql.SelectItem) bool { _, star := item.Expr.(*sql.Star); return star }
	if !ok || len(s.Items) != len(fields) || slices.ContainsFunc(s.Items, isStar) {
		return fields
	}
	uses := map[string]int{}
	for _, field := range fields {
		uses[field.Name]++
	}
	fields = slices.Clone(fields)
	for i, item := range s.Items {
		if _, isName := item.Expr.(*sql.ColumnRef); isName || item.Alias != "" || uses[fields[i].Name] == 1 {
			continue
		}
		if text := sql.Format(item.Expr); len(text) <= column.MaxNameLength {
			fields[i].Name = text
		}
	}
	return fields
}

// storable settles the type of a bare NULL or quoted literal.
func storable(t *column.Type) *column.Type {
	if t.Kind == column.Unknown {
		return column.TypeString.WithNullable(t.Nullable)
	}
	return t
}

// settleType decides what a column made from a computed value may hold later. A decimal becomes any numeric
// in PostgreSQL, and in ClickHouse keeps the digits that were worked out. PostgreSQL's arrays take NULLs.
func settleType(c *catalog.Column) {
	if c.Postgres && c.Type.Kind == column.Array && !c.Type.Elem.IsContainer() {
		array := *c.Type
		array.Elem = array.Elem.WithNullable(true)
		c.Type = &array
	}
	if !c.Type.Derived {
		return
	}
	settled := column.DecimalType(c.Type.Precision, c.Type.Scale)
	if c.Postgres {
		settled = column.TypeNumeric
	}
	c.Type = settled.WithNullable(c.Type.Nullable)
}

// numberColumns checks a new table's columns and gives them their IDs.
func numberColumns(columns []catalog.Column) error {
	if len(columns) == 0 {
		return errNoColumns
	}
	if len(columns) > maxColumns {
		return errTooManyColumns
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

// declaration is a column as written, and its place in the table.
type declaration struct {
	sql.ColumnDef
	position int
}

// declareColumns gives a new table the columns that a statement lists or copies.
func (x *execution) declareColumns(def *catalog.Table, st *sql.CreateTable) error {
	var declared []declaration
	copies := st.Copies
	for i := 0; i <= len(st.Columns); i++ {
		for ; len(copies) > 0 && copies[0].After == i; copies = copies[1:] {
			model, err := x.findModel(copies[0].Table)
			if err != nil {
				return err
			}
			if def.Columns = append(def.Columns, x.copyColumns(def, model, copies[0])...); len(def.Columns) > maxColumns {
				return errTooManyColumns
			}
		}
		if i == len(st.Columns) {
			break
		}
		columns, err := flatten(st.Columns[i])
		if err != nil {
			return err
		}
		for _, c := range columns {
			declared, def.Columns = append(declared, declaration{c, len(def.Columns)}), append(def.Columns, catalog.Column{Name: c.Name})
		}
	}
	if err := numberColumns(def.Columns); err != nil {
		return err
	}
	return x.declare(def, declared)
}

// declare completes columns that have only their names and IDs. Types come first,
// since a default may read any column.
func (x *execution) declare(def *catalog.Table, declared []declaration) (err error) {
	for _, d := range declared {
		if d.Type == nil {
			continue
		}
		c, typeName := &def.Columns[d.position], *d.Type
		integer, serial := serialTypes[strings.ToLower(typeName.Name)]
		if serial {
			typeName.Name, d.Type = integer, &typeName
		}
		if err = x.declareType(c, d.ColumnDef); err == nil && (serial || d.Identity != nil) {
			err = x.declareIdentity(def, c, d.ColumnDef, serial)
		}
		if err != nil {
			return at(d, err)
		}
	}
	for _, d := range declared {
		if d.Type != nil {
			continue
		}
		typed := slices.DeleteFunc(def.Fields(), func(f column.Field) bool { return f.Type == nil })
		value, err := x.bindDefinition(d.Default, defaultPlace, typed, nil)
		if err != nil {
			return err
		}
		t := storable(value.Expr.Type())
		def.Columns[d.position].Type = t.WithNullable(d.Null == sql.Nullable || t.Nullable && d.Null != sql.NotNull)
	}
	for _, d := range declared {
		c := &def.Columns[d.position]
		if c.Codec, err = declareCodec(d.Codecs); err != nil {
			return err
		}
		setComputed(c, catalog.Computed(d.Computed))
		if err := x.declareDefault(def, c, d.Default); err != nil {
			return err
		}
		if c.Computed != "" && c.Identity != nil {
			return at(d, errIsIdentity(def, c))
		}
		if d.Comment != nil {
			c.Comment = d.Comment.Text
		}
	}
	return nil
}

// declareTTL gives a column, or each array of a Nested one, any TTL that it was declared with. The table has its keys.
func (x *execution) declareTTL(def *catalog.Table, declared sql.ColumnDef) error {
	for i := range def.Columns {
		if c := &def.Columns[i]; declared.TTL != nil && (c.Name == declared.Name || c.Nested() == declared.Name) {
			if err := x.defineColumnTTL(def, c, declared.TTL); err != nil {
				return err
			}
		}
	}
	return nil
}

// setComputed gives a column that is not stored the rule under which its constant has no part in merges.
func setComputed(c *catalog.Column, computed catalog.Computed) {
	if !c.Stored() {
		c.Rule = catalog.NoRule
	}
	if c.Computed = computed; !c.Stored() {
		c.Rule = catalog.RuleKey
	}
}

const defaultPlace = "a DEFAULT expression"

// declareDefault sets a column's default or, if e is nil, removes it.
func (x *execution) declareDefault(def *catalog.Table, c *catalog.Column, e sql.Expr) error {
	if c.Default, c.Settings = "", (catalog.Settings{}); e == nil {
		return nil
	}
	if _, err := x.bindDefinition(e, defaultPlace, def.Fields(), &column.Field{Name: c.Name, Type: c.Type}); err != nil {
		return err
	}
	if literal, ok := e.(*sql.Literal); !ok || literal.Kind != sql.Null || !c.Postgres || c.Computed != "" { // there NULL is the default anyway
		c.Default, _ = x.spell(e, def.Name, def.Columns)
		c.Settings = settingsIn(def, x.definitionSettings())
	}
	return nil
}

func errConflictingNulls(name string) error {
	return sqlerr.New(sqlerr.SyntaxError, "conflicting NULL/NOT NULL declarations for column %q", name)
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

func (x *execution) declareType(c *catalog.Column, d sql.ColumnDef) error {
	t, err := planner.ResolveType(d.Type)
	if err != nil {
		if _, missing := x.Relation(d.Type.Schema, d.Type.Name); missing == nil && sqlerr.From(err).Code == sqlerr.UndefinedObject {
			return sqlerr.Unsupported("a column of a table's row type")
		}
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
			return errConflictingNulls(d.Name)
		}
		t = t.WithNullable(false)
	}
	if c.Simple {
		c.Rule = catalog.NoRule
	}
	if c.Type, c.Simple = t, strings.EqualFold(d.Type.Name, "SimpleAggregateFunction"); c.Simple {
		return declareSimpleAggregate(c, d.Type)
	}
	return nil
}
