package engine

import (
	"cmp"

	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

// listing is the query of a system table that a SHOW abbreviates. LIKE tests the column name.
type listing struct{ query, name string }

var listings = map[sql.Listing]listing{
	sql.ListTables:          {`SELECT name FROM system.tables ORDER BY name`, "name"},
	sql.ListDatabases:       {`SELECT name FROM system.databases ORDER BY name`, "name"},
	sql.ListDictionaries:    {`SELECT name FROM system.dictionaries ORDER BY name`, "name"},
	sql.ListProcesses:       {`SELECT * FROM system.processes ORDER BY elapsed DESC`, "query"},
	sql.ListMerges:          {`SELECT * FROM system.merges ORDER BY elapsed DESC`, "table"},
	sql.ListSettings:        {`SELECT name, type, value FROM system.settings ORDER BY name`, "name"},
	sql.ListChangedSettings: {`SELECT name, type, value FROM system.settings WHERE changed ORDER BY name`, "name"},
	sql.ListFunctions:       {`SELECT * FROM system.functions ORDER BY name`, "name"},
	sql.ListEngines:         {`SELECT * FROM system.table_engines ORDER BY name`, "name"},
	sql.ListClusters:        {`SELECT DISTINCT cluster FROM system.clusters ORDER BY cluster`, "cluster"},
	sql.ListIndexes:         {`SELECT name, type, expr, granularity FROM system.data_skipping_indices ORDER BY name`, "name"},
	sql.ListColumns: {`SELECT name AS field, type, CASE WHEN type LIKE 'Nullable(%' THEN 'YES' ELSE 'NO' END AS "null",
		CASE WHEN is_in_sorting_key THEN 'PRI SOR' ELSE '' END AS key, nullif(default_expression, '') AS "default", '' AS extra
		FROM system.columns ORDER BY name`, "name"},
}

// planList plans SHOW TABLES and its kin.
func (x *execution) planList(st *sql.ShowList) (*planner.Plan, error) {
	l := listings[st.What]
	var conditions []sql.Expr
	switch st.What {
	case sql.ListTables, sql.ListDictionaries:
		names := x.resolverOf(x.snapshot().Catalog())
		schema, ok := names.Schema(cmp.Or(st.Of.Schema, names.Current()))
		if !ok {
			return nil, errNoSchema(schema)
		}
		conditions = append(conditions, equals("database", system.Database(schema)))
	case sql.ListColumns, sql.ListIndexes:
		found, err := x.resolve(x.snapshot().Catalog(), st.Of)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, equals("database", system.Database(found.Schema)), equals("table", found.Name))
	}
	if st.Like != nil {
		match := &sql.Operator{Name: "like", Args: []sql.Expr{&sql.ColumnRef{Name: l.name}, st.Like}}
		if st.IgnoreCase {
			match.Name = "ilike"
		}
		if st.Not {
			match = &sql.Operator{Name: "not", Args: []sql.Expr{match}}
		}
		conditions = append(conditions, match)
	}
	q, err := narrowed(l.query, append(conditions, st.Where)...)
	if err != nil {
		return nil, err
	}
	q.Limit = st.Limit
	return x.plan(q)
}

// narrowed parses a SELECT of the server's own, and adds to it those conditions that are not nil.
func narrowed(text string, conditions ...sql.Expr) (*sql.Query, error) {
	statements, err := sql.Parse(text, sql.Postgres)
	if err != nil {
		return nil, err
	}
	q := statements[0].(*sql.Query)
	body := q.Body.(*sql.Select)
	for _, condition := range conditions {
		if body.Where == nil {
			body.Where = condition
		} else if condition != nil {
			body.Where = &sql.Logic{Args: []sql.Expr{body.Where, condition}}
		}
	}
	return q, nil
}

func equals(name, text string) sql.Expr {
	return &sql.Operator{Name: "=", Args: []sql.Expr{&sql.ColumnRef{Name: name}, &sql.Literal{Kind: sql.String, Text: text}}}
}
