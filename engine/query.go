package engine

import (
	"strconv"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

var explainFields = []column.Field{{Name: "QUERY PLAN", Type: column.TypeString}}

// Relation implements planner.Catalog over the statement's snapshot.
func (x *execution) Relation(schema, name string) (*planner.Relation, error) {
	snapshot := x.snapshot()
	if schema == system.Schema {
		return system.Relation(snapshot, name)
	}
	id, err := snapshot.Catalog().Resolve(schema, name)
	if err != nil {
		if schema == "pg_catalog" || schema == "information_schema" {
			return nil, sqlerr.Unsupported("schema %s", schema).WithHint("SHOW TABLES and system.tables list the tables.")
		}
		return nil, err
	}
	return mv.Relation(snapshot, id), nil
}

// resolve finds the table or view that a statement changes.
func resolve(cat *catalog.Snapshot, name sql.TableName) (catalog.ID, error) {
	if name.Schema == system.Schema {
		return 0, errSystemSchema.At(name.Position())
	}
	id, err := cat.Resolve(name.Schema, name.Name)
	if err != nil {
		return 0, sqlerr.From(err).At(name.Position())
	}
	return id, nil
}

var errSystemSchema = sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: the schema system is read-only")

// adopt applies a query's SETTINGS to the statement, and returns the query without them.
func (x *execution) adopt(q *sql.Query) (*sql.Query, error) {
	if len(q.Settings) == 0 {
		return q, nil
	}
	bare := *q
	bare.Settings = nil
	return &bare, x.applySettings(q.Settings)
}

func (x *execution) plan(q *sql.Query) (*planner.Plan, error) {
	q, err := x.adopt(q)
	if err != nil {
		return nil, err
	}
	return planner.Query(&x.planning, q)
}

func (x *execution) run(plan vexec.Node, emit func(*column.Batch) error) error {
	return vexec.Compile(plan).Run(x.ctx, &vexec.Env{Storage: x.snapshot(), Workers: x.options.threads}, emit)
}

func (x *execution) query(q *sql.Query) (string, error) {
	rows, err := x.send(x.plan(q))
	return countTag("SELECT ", rows), err
}

func countTag(command string, rows int64) string {
	var buffer [32]byte
	return string(strconv.AppendInt(append(buffer[:0], command...), rows, 10))
}

// send streams a plan's result to the client.
func (x *execution) send(plan *planner.Plan, err error) (int64, error) {
	fields, err := fieldsOf(plan, err)
	if err != nil {
		return 0, err
	}
	if err := x.sendFields(fields); err != nil {
		return 0, err
	}
	var rows int64
	err = x.run(plan.Root, func(b *column.Batch) error {
		rows += int64(b.Len)
		return x.client.Rows(b)
	})
	return rows, err
}

func (x *execution) sendFields(fields []column.Field) error {
	if err := x.statement.checkResult(fields); err != nil {
		return err
	}
	x.spoke = true
	return x.client.Fields(fields)
}

// sendText sends a result of text, given column by column.
func (x *execution) sendText(fields []column.Field, columns ...[]string) error {
	if err := x.sendFields(fields); err != nil {
		return err
	}
	b := &column.Batch{Len: len(columns[0])}
	for _, values := range columns {
		b.Cols = append(b.Cols, &column.Vector{Type: column.TypeString, Len: b.Len, Strings: values})
	}
	return x.client.Rows(b)
}

func (x *execution) explain(st *sql.Explain) error {
	x.planning.Run = nil // EXPLAIN runs nothing, not even a subquery
	plan, err := x.plan(st.Query)
	if err != nil {
		return err
	}
	return x.sendText(explainFields, plan.Explain())
}

func (x *execution) showTables(st *sql.ShowTables) error {
	_, err := x.send(x.planShowTables(st))
	return err
}

// planShowTables plans SHOW TABLES as the query of system.tables that it abbreviates.
func (x *execution) planShowTables(st *sql.ShowTables) (*planner.Plan, error) {
	database := system.DefaultDatabase
	if st.Schema == system.Schema {
		database = system.Schema
	} else if !catalog.IsDefaultSchema(st.Schema) {
		return nil, errNoSchema(st.Schema)
	}
	name := &sql.ColumnRef{Name: "name"}
	var where sql.Expr = &sql.Operator{Name: "=", Args: []sql.Expr{&sql.ColumnRef{Name: "database"}, &sql.Literal{Kind: sql.String, Text: database}}}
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

func errNoSchema(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}
