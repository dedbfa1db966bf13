package engine

import (
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// destination is the table that a statement fills, and the columns that it gives.
type destination struct {
	// name is the table's or, for a view's own target, the view's.
	name      string
	def       *catalog.Table
	positions []int
}

func (x *execution) findDestination(cat *catalog.Snapshot, table sql.TableName, columns []sql.Name) (destination, error) {
	id, err := x.resolveStored(cat, table)
	if err != nil {
		return destination{}, err
	}
	to := destination{name: cat.Name(id), def: cat.Storage(id)}
	if len(columns) == 0 {
		to.positions = cat.Positions(id)
		return to, nil
	}
	to.positions = make([]int, 0, len(columns))
	for _, name := range columns {
		position, err := to.def.Position(name.Name)
		if err != nil {
			return destination{}, at(name, err)
		}
		if slices.Contains(to.positions, position) {
			return destination{}, at(name, errDuplicateColumn(name.Name))
		}
		to.positions = append(to.positions, position)
	}
	return to, nil
}

func errDuplicateColumn(name string) error {
	return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name)
}

func (to destination) column(i int) *catalog.Column { return &to.def.Columns[to.positions[i]] }

func (to destination) fields() []column.Field {
	fields := make([]column.Field, len(to.positions))
	for i := range fields {
		c := to.column(i)
		fields[i] = column.Field{Name: c.Name, Type: c.Type}
	}
	return fields
}

// inputs sends each of fields to the destination's column in the same place.
func (to destination) inputs(fields []column.Field) []mv.Input {
	inputs := make([]mv.Input, len(fields))
	for i, field := range fields {
		inputs[i] = mv.Input{Position: to.positions[i], Type: field.Type}
	}
	return inputs
}

// narrow keeps the first columns, one for each of an INSERT's expressions.
func (to *destination) narrow(st *sql.Insert, expressions int) error {
	switch {
	case expressions > len(to.positions):
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more expressions than target columns").At(st.Table.Position())
	case expressions < len(st.Columns):
		return sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions").At(st.Columns[expressions].Position())
	}
	to.positions = to.positions[:expressions]
	return nil
}

// explain names the row and column of a bad value.
func (to destination) explain(command string, err error) error {
	if bad, ok := errors.AsType[*mv.RowError](err); ok {
		return sqlerr.From(bad.Err).WithWhere("%s %s, row %d, column %s", command, to.name, bad.Row+1, bad.Column)
	}
	return err
}

func (to destination) explainValue(row, col int, err error) error {
	return to.explain("INSERT INTO", &mv.RowError{Row: int64(row), Column: to.column(col).Name, Err: err})
}

func (x *execution) insert(st *sql.Insert) (string, error) {
	if err := x.applySettings(st.Settings); err != nil {
		return "", err
	}
	insert := x.insertQuery
	if st.Values != nil {
		insert = x.insertValues
	}
	rows, err := insert(st)
	return countTag("INSERT 0 ", rows), err
}

func (x *execution) describeInsert(st *sql.Insert) error {
	to, err := x.findDestination(x.catalog(), st.Table, st.Columns)
	if err != nil {
		return err
	}
	if st.Query != nil {
		_, err := x.planInsert(st, &to)
		return err
	}
	if err := to.narrow(st, len(st.Values.Rows[0])); err != nil {
		return err
	}
	x.statement.into = to
	for row, items := range st.Values.Rows {
		for col, item := range items {
			switch item.(type) {
			case *sql.Literal, *sql.Default:
			default:
				if _, err := valueFor(&x.planning, item, to.column(col)); err != nil {
					return to.explainValue(row, col, err)
				}
			}
		}
	}
	return nil
}

// ExplainParam says where a parameter that cannot be read was going: into a row
// and column, if the statement has been described as an INSERT of it.
func (st *Statement) ExplainParam(number int, err error) error {
	if insert, ok := st.tree.(*sql.Insert); ok && st.into.def != nil {
		for row, items := range insert.Values.Rows {
			if col := slices.IndexFunc(items, func(item sql.Expr) bool {
				param, ok := item.(*sql.Param)
				return ok && param.Number == number
			}); col >= 0 {
				err = st.into.explainValue(row, col, err)
				break
			}
		}
	}
	return sqlerr.From(err).WithWhere("parameter $%d", number)
}

func (x *execution) insertValues(st *sql.Insert) (int64, error) {
	if err := x.checkWritable("INSERT"); err != nil {
		return 0, err
	}
	to, err := x.findDestination(x.catalog(), st.Table, st.Columns)
	if err != nil {
		return 0, err
	}
	rows := st.Values.Rows
	if err := to.narrow(st, len(rows[0])); err != nil {
		return 0, err
	}
	block, err := x.readValues(to, rows)
	if err != nil {
		return 0, to.explain("INSERT INTO", err)
	}
	if x.alone && to.def.OnCommit == catalog.PreserveRows {
		x.close()
		return int64(len(rows)), x.engine.writer.Commit(x.ctx, &x.env, to.def, block)
	}
	if err := x.beginWriting("INSERT"); err != nil {
		return 0, err
	}
	return int64(len(rows)), x.engine.writer.Insert(x.ctx, &x.env, x.txn, to.def, block)
}

func (x *execution) planInsert(st *sql.Insert, to *destination) (*planner.Plan, error) {
	q, err := x.adopt(st.Query)
	if err != nil {
		return nil, err
	}
	plan, err := planner.Insert(&x.planning, q, to.fields())
	if err != nil {
		return nil, err
	}
	return plan, to.narrow(st, len(plan.Fields))
}

func (x *execution) insertQuery(st *sql.Insert) (int64, error) {
	if err := x.beginWriting("INSERT"); err != nil {
		return 0, err
	}
	to, err := x.findDestination(x.snapshot().Catalog(), st.Table, st.Columns)
	if err != nil {
		return 0, err
	}
	plan, err := x.planInsert(st, &to)
	if err != nil {
		return 0, err
	}
	return x.insertPlan(to, plan)
}

func (x *execution) insertPlan(to destination, plan *planner.Plan) (int64, error) {
	rows, err := x.load(to, plan.Fields, func(load *mv.Load) error { return x.run(plan.Root, load.Add) })
	return rows, to.explain("INSERT INTO", err)
}

// load runs a bulk insert of the rows, with the given fields, that feed supplies.
func (x *execution) load(to destination, fields []column.Field, feed func(*mv.Load) error) (int64, error) {
	load, err := x.engine.writer.Load(x.ctx, mv.LoadOptions{
		Env: &x.env, Txn: x.txn, Snapshot: x.snapshot(), Table: to.def, Inputs: to.inputs(fields), Workers: x.options.threads,
	})
	if err != nil {
		return 0, err
	}
	// Even after a panic the workers must have ended before the transaction does.
	return load.Finish(func() (err error) {
		defer sqlerr.Recover(&err)
		return feed(load)
	}())
}
