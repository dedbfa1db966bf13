// Package system holds the virtual tables of the schema system, which describe
// a snapshot in ClickHouse's terms. The planner reads them as it does any table.
package system

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
)

const (
	// Schema is the name of the schema, and its value in a column "database".
	Schema = catalog.SystemSchema
	// DefaultDatabase is what these tables call catalog.DefaultSchema.
	DefaultDatabase = "default"
)

var names = []string{"one", "parts", "tables"}

// Has reports whether there is a system table of exactly that name.
func Has(name string) bool { return slices.Contains(names, name) }

// Database returns what these tables call a schema.
func Database(schema string) string {
	if catalog.IsDefaultSchema(schema) {
		return DefaultDatabase
	}
	return schema
}

// Relation returns a system table as a session sees it in a snapshot. temporary is the session's own schema.
func Relation(snapshot *table.Snapshot, temporary, name string) (*planner.Relation, error) {
	session := catalog.Resolver{Catalog: snapshot.Catalog(), Temporary: temporary}
	switch name {
	case "one":
		return relation([]bool{false}, flag("dummy", func(b bool) bool { return b })), nil
	case "parts":
		return parts(snapshot, session), nil
	case "tables":
		return tables(snapshot, session), nil
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", Schema+"."+name).Suggest(name, names)
}

// field is a column of a table whose rows are described by values of type R.
type field[R any] struct {
	column.Field
	value func(R) *column.Vector
}

func relation[R any](rows []R, fields ...field[R]) *planner.Relation {
	r := &planner.Relation{Rows: int64(len(rows))}
	batch := &column.Batch{Len: len(rows)}
	for _, f := range fields {
		v := &column.Vector{Type: f.Type}
		for _, row := range rows {
			v.Append(f.value(row))
		}
		r.Fields, batch.Cols = append(r.Fields, f.Field), append(batch.Cols, v)
	}
	r.From = vexec.Values{Rows: batch}
	return r
}

func text[R any](name string, value func(R) string) field[R] {
	return field[R]{column.Field{Name: name, Type: column.TypeString}, func(row R) *column.Vector {
		return column.ConstString(column.TypeString, value(row))
	}}
}

// number is a column of class Ints. Where its type is nullable, a negative value stands for NULL.
func number[R any](name string, t *column.Type, value func(R) int64) field[R] {
	return field[R]{column.Field{Name: name, Type: t}, func(row R) *column.Vector {
		if n := value(row); n >= 0 || !t.Nullable {
			return column.ConstInt(t, n)
		}
		return column.ConstNull(t)
	}}
}

func flag[R any](name string, value func(R) bool) field[R] {
	return number(name, column.TypeUInt8, func(row R) int64 {
		if value(row) {
			return 1
		}
		return 0
	})
}
