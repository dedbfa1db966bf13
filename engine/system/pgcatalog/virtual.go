package pgcatalog

import (
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

//go:embed relations.txt
var declarations string

// virtual is a table of pg_catalog or information_schema.
type virtual struct {
	schema, name string
	oid, rowType oid
	view, shared bool
	fields       []column.Field
	// declared are PostgreSQL's types. Where pgch has only the name of one, the field is text.
	declared []*column.PGType

	open func(*Reader) *contents
}

// virtuals is the registry of tables. It changes only while the package is initialized.
var virtuals, virtualList = declare(declarations)

func declare(text string) (byName map[qualifiedName]*virtual, list []*virtual) {
	byName = map[qualifiedName]*virtual{}
	var v *virtual
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case line[0] != '\t':
			number := func(i int) oid { n, _ := strconv.Atoi(words[i]); return oid(n) }
			v = &virtual{oid: number(1), rowType: number(2), view: words[3] == "view", shared: len(words) > 4}
			v.open = func(*Reader) *contents { return new(contents) }
			v.schema, v.name, _ = strings.Cut(words[0], ".")
			byName[qualifiedName{v.schema, v.name}], list = v, append(list, v)
		default:
			name, notNull := strings.CutSuffix(words[1], "!")
			declared, held := typeNamed(name), column.TypeString
			if declared.Type != nil {
				held = declared.Type
			}
			v.declared = append(v.declared, declared)
			v.fields = append(v.fields, column.Field{Name: words[0], Type: held.WithNullable(!notNull)})
		}
	}
	return byName, list
}

// typeNamed returns the built-in type with a typname, which "[]" may follow.
func typeNamed(name string) *column.PGType {
	if elem, ok := strings.CutSuffix(name, "[]"); ok {
		name = "_" + elem
	}
	return column.PGTypeNamed(name)
}

// Has reports whether pg_catalog or information_schema has a table of exactly that name.
func Has(schema, name string) bool { return virtuals[qualifiedName{schema, name}] != nil }

// Relation returns a table that Has.
func (r *Reader) Relation(schema, name string) (*planner.Relation, error) {
	v := virtuals[qualifiedName{schema, name}]
	if v.holdsPasswords() && !r.Rights.Superuser() {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", either(v.view, "view", "table"), name)
	}
	rel := &planner.Relation{Schema: schema, Name: name, OID: v.oid, Fields: v.fields}
	c := v.open(r)
	rel.From, rel.Rows = scan{r, v, c}, int64(c.rows)
	if !v.view {
		rel.Fields = append(slices.Clip(v.fields), tableOID)
		for position := range v.fields {
			rel.Star = append(rel.Star, position)
		}
	}
	rel.Distinct = func(position int) int64 {
		if position >= 0 && rel.Fields[position].Name == "oid" {
			return rel.Rows
		}
		return 0
	}
	return rel, nil
}

// tableOID follows the columns of a table, though not of a view. "*" leaves it out.
var tableOID = column.Field{Name: "tableoid", Type: column.TypeOID}

// contents is the rows of a table, with a way to compute each column.
type contents struct {
	rows    int
	columns []func(*Reader) *column.Vector
}

type scan struct {
	reader *Reader
	table  *virtual
	*contents
}

// Segments implements vexec.Relation.
func (s scan) Segments(_ *vexec.Env, columns []int) ([]column.SegmentOpener, error) {
	if s.rows == 0 {
		return nil, nil
	}
	batch := &column.Batch{Len: s.rows}
	for _, position := range columns {
		v := column.ConstInt(tableOID.Type, int64(s.table.oid))
		if v.Len = s.rows; position < len(s.columns) {
			v = s.columns[position](s.reader)
		}
		batch.Cols = append(batch.Cols, v)
	}
	return []column.SegmentOpener{batch.Opener()}, nil
}

// values says, by name, what the columns hold for a row of type R: a constant, a
// func(R) any, or a func(*Reader, R) any if the statement matters. See store for
// the Go types. A column that is left out is NULL, or zero if it is NOT NULL.
type values map[string]any

// with adds the values to more, and returns that.
func (v values) with(more values) values {
	for name, value := range v {
		more[name] = value
	}
	return more
}

// provide gives a table rows that depend on the definitions alone.
func provide[R any](name string, rows func(*model) []R, columns values) {
	v, fill := filler[R](name, columns)
	v.open = func(r *Reader) *contents {
		m := r.model()
		c, ok := m.contents.Load(v)
		if !ok {
			c, _ = m.contents.LoadOrStore(v, fill(rows(m)))
		}
		return c.(*contents)
	}
}

// provideLive gives a table rows that each statement lists for itself.
func provideLive[R any](name string, rows func(*Reader) []R, columns values) {
	v, fill := filler[R](name, columns)
	v.open = func(r *Reader) *contents { return fill(rows(r)) }
}

// provideFixed gives a table rows that never change.
func provideFixed[R any](name string, rows []R, columns values) {
	provide(name, func(*model) []R { return rows }, columns)
}

// oneRow is for a table whose one row needs no value of its own.
type oneRow struct{}

func filler[R any](name string, columns values) (*virtual, func([]R) *contents) {
	v := virtuals[qualifiedName{catalog.InformationSchema, name}]
	if v == nil {
		v = virtuals[qualifiedName{catalog.PostgresSchema, name}]
	}
	known := 0
	for _, field := range v.fields {
		if _, ok := columns[field.Name]; ok {
			known++
		}
	}
	if known != len(columns) {
		panic("pgcatalog: values for a column that " + name + " lacks")
	}
	return v, func(rows []R) *contents {
		c := &contents{rows: len(rows), columns: make([]func(*Reader) *column.Vector, len(v.fields))}
		for i, field := range v.fields {
			c.columns[i] = computer(field.Type, rows, columns[field.Name])
		}
		return c
	}
}

func computer[R any](t *column.Type, rows []R, value any) func(*Reader) *column.Vector {
	compute := func(of func(R) any) *column.Vector {
		v := new(column.Vector)
		v.MakeZeros(t, len(rows))
		for i, row := range rows {
			store(v, i, of(row))
		}
		return v
	}
	switch value := value.(type) {
	case func(*Reader, R) any:
		return func(r *Reader) *column.Vector { return compute(func(row R) any { return value(r, row) }) }
	case func(R) any:
		once := sync.OnceValue(func() *column.Vector { return compute(value) })
		return func(*Reader) *column.Vector { return once() }
	}
	return func(r *Reader) *column.Vector {
		var one, all column.Vector
		one.MakeZeros(t, 1)
		if shared, ok := value.(func(*Reader) any); ok {
			store(&one, 0, shared(r))
		} else if value != nil || t.Nullable {
			store(&one, 0, value)
		}
		all.MakeConst(&one, 0, len(rows))
		return &all
	}
}

// database is a value that every row shares.
func database(r *Reader) any { return r.Database }

// store sets a row of a Flat vector to NULL, a boolean, number, string, instant or
// duration, or to a slice of those as an array.
func store(v *column.Vector, row int, value any) {
	switch x := reflect.ValueOf(value); {
	case value == nil:
		if len(v.Nulls) == 0 {
			v.MakeNulls()
		}
		v.Nulls[row] = true
	case x.Kind() == reflect.String:
		v.Strings[row] = x.String()
	case x.Kind() == reflect.Bool:
		if x.Bool() {
			v.Ints[row] = 1
		}
	case x.Kind() == reflect.Slice:
		var elements, array column.Vector
		elements.MakeZeros(v.Type.Elem, x.Len())
		for i := range x.Len() {
			store(&elements, i, x.Index(i).Interface())
		}
		column.Implode(&array, v.Type, &elements, []uint32{uint32(x.Len())})
		v.Strings[row] = array.Str(0)
	case v.Type.Kind == column.Instant:
		v.Ints[row] = value.(time.Time).UnixMicro()
	case v.Type.Kind == column.Interval:
		v.Wides[row] = column.Wide{Lo: uint64(value.(time.Duration).Microseconds())}
	case v.Type.IsFloat():
		v.Floats[row] = float64(float32(x.Int()))
	case x.CanInt():
		v.Ints[row] = x.Int()
	case x.CanUint():
		v.Ints[row] = int64(x.Uint())
	default:
		panic(fmt.Sprintf("pgcatalog: a %T in a column of type %s", value, v.Type))
	}
}

// when is value if the condition holds, and otherwise NULL.
func when(condition bool, value any) any { return either(condition, value, nil) }

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// unlessZero is NULL for the zero value.
func unlessZero[T comparable](value T) any {
	var zero T
	return when(value != zero, value)
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, x := range all {
		if keep(x) {
			kept = append(kept, x)
		}
	}
	return kept
}

func mapped[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, x := range all {
		out[i] = f(x)
	}
	return out
}
