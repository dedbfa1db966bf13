package engine

import (
	"cmp"

	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
)

func (x *execution) showTables(st *sql.ShowTables) error {
	_, err := x.send(x.planShowTables(st))
	return err
}

// planShowTables plans SHOW TABLES as the query of system.tables that it abbreviates.
func (x *execution) planShowTables(st *sql.ShowTables) (*planner.Plan, error) {
	names := x.resolverOf(x.snapshot().Catalog())
	schema, ok := names.Schema(cmp.Or(st.Schema, names.Current()))
	if !ok {
		return nil, errNoSchema(schema)
	}
	name, database := &sql.ColumnRef{Name: "name"}, &sql.Literal{Kind: sql.String, Text: system.Database(schema)}
	var where sql.Expr = &sql.Operator{Name: "=", Args: []sql.Expr{&sql.ColumnRef{Name: "database"}, database}}
	if st.Like != nil {
		match := &sql.Operator{Name: "like", Args: []sql.Expr{name, st.Like}}
		if st.IgnoreCase {
			match.Name = "ilike"
		}
		if st.Not {
			match = &sql.Operator{Name: "not", Args: []sql.Expr{match}}
		}
		where = &sql.Logic{Args: []sql.Expr{where, match}}
	}
	return x.plan(&sql.Query{
		Body: &sql.Select{
			Items: []sql.SelectItem{{Expr: name}},
			From:  &sql.TableRef{TableName: sql.TableName{Schema: system.Schema, Name: "tables"}},
			Where: where,
		},
		OrderBy: []sql.OrderItem{{Expr: name}},
	})
}
