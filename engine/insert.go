package engine

import (
	"errors"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/files"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// destination is the table that a statement fills, and the columns that it gives.
type destination struct {
	id catalog.ID
	// name is the table's or, for a view's own target, the view's.
	name      string
	def       *catalog.Table
	positions []int
	// gaps lists the columns for each of which one more input marks the rows that take the default.
	gaps []int
	// given, if not nil, stands for positions and gaps: it is what another node's Distributed table sends.
	given []mv.Input
	// silent is for rows that are not new: they fire no view, and collapse no sooner than they would have.
	silent   bool
	returned *returned
}

func (x *execution) findDestination(cat *catalog.Snapshot, table sql.TableName, columns []sql.Name) (destination, error) {
	id, err := x.resolveStored(cat, table)
	if err != nil {
		return destination{}, err
	}
	to := destination{id: id, name: cat.Name(id), def: cat.Storage(id)}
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
		if c := &to.def.Columns[position]; c.Computed == catalog.Alias ||
			c.Computed == catalog.Materialized && !x.options.On("insert_allow_materialized_columns") {
			return destination{}, at(name, mv.CheckGenerated(to.def, position))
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

// inputs sends each of fields to the destination's column in the same place. The marks of gaps come last.
func (to destination) inputs(fields []column.Field) []mv.Input {
	if to.given != nil {
		return to.given
	}
	inputs := make([]mv.Input, len(fields))
	values := len(fields) - len(to.gaps)
	for i, field := range fields[:values] {
		inputs[i] = mv.Input{Position: to.positions[i], Type: field.Type}
	}
	for i, col := range to.gaps {
		inputs[col].Gaps, inputs[values+i] = values+i, mv.Input{Position: mv.Ignored, Type: column.TypeBool}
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

// override applies an INSERT's OVERRIDING clause, or the lack of one, to the
// identity columns that it gives. It returns the rows of VALUES to store.
func (to *destination) override(st *sql.Insert) (rows [][]sql.Expr, err error) {
	if st.Values != nil {
		rows = st.Values.Rows
	}
	for col, position := range to.positions {
		switch {
		case to.def.Columns[position].Identity == nil || to.def.Columns[position].Identity.Serial || st.OverridingSystem:
		case st.OverridingUser && rows == nil:
			to.positions = slices.Clone(to.positions)
			to.positions[col] = mv.Ignored
		case st.OverridingUser:
			rows = slices.Clone(rows)
			for i := range rows {
				rows[i] = slices.Clone(rows[i])
				rows[i][col] = new(sql.Default)
			}
		case rows == nil || slices.ContainsFunc(rows, func(row []sql.Expr) bool { return !isDefault(row[col]) }):
			if err := mv.CheckGenerated(to.def, position); err != nil {
				return nil, err.WithHint("Use OVERRIDING SYSTEM VALUE to override.")
			}
		}
	}
	return rows, nil
}

// explain names the row and column of a bad value.
func (to destination) explain(command string, err error) error {
	if bad, ok := errors.AsType[*mv.RowError](err); ok {
		if bad.Column == "" {
			return sqlerr.From(bad.Err).WithWhere("%s %s, row %d", command, to.name, bad.Row+1)
		}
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
	if st.Function != nil {
		rows, err := x.export(st)
		return countTag("INSERT 0 ", rows), err
	}
	if err := x.enterGate(st.Table, len(st.Returning) == 0); err != nil {
		return "", err
	}
	insert := x.insertQuery
	if st.Values != nil {
		insert = x.insertValues
	}
	var result *returned
	rows, err := x.deduplicated(st.Table, len(st.Returning) > 0, func() (rows int64, err error) {
		result, rows, err = insert(st)
		return rows, err
	})
	if err != nil {
		return "", err
	}
	return countTag("INSERT 0 ", rows), x.sendReturned(result)
}

// insertDestination finds where an INSERT goes, and plans its RETURNING.
func (x *execution) insertDestination(st *sql.Insert) (destination, error) {
	if st.Values == nil || len(st.Returning) > 0 {
		x.snapshot() // plans must see the same definitions
	}
	to, err := x.findDestination(x.catalog(), st.Table, st.Columns)
	if err == nil && len(st.Returning) > 0 {
		to.returned, err = x.planReturning(to, &sql.Target{Table: st.Table, Alias: st.Alias, Returning: st.Returning})
	}
	return to, err
}

func (x *execution) describeInsert(st *sql.Insert) ([]column.Field, error) {
	if err := x.applySettings(st.Settings); err != nil {
		return nil, err
	}
	if st.Function != nil {
		_, _, err := x.planExport(st)
		return nil, err
	}
	to, err := x.insertDestination(st)
	if err != nil {
		return nil, err
	}
	if st.Query != nil {
		_, err = x.planInsert(st, &to)
	} else {
		err = x.describeValues(st, to)
	}
	return to.returned.described(), err
}

func (x *execution) describeValues(st *sql.Insert, to destination) error {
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

// CopiesParams reports whether nothing that outlives the statement's portal refers to its parameters' vectors.
func (st *Statement) CopiesParams() bool { return st.into.def != nil }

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

func (x *execution) insertValues(st *sql.Insert) (*returned, int64, error) {
	if !x.alone {
		x.openTxn()
	}
	to, err := x.insertDestination(st)
	if err == nil {
		err = x.checkWritable("INSERT", to.def)
	}
	if err != nil {
		return nil, 0, err
	}
	if err := to.narrow(st, len(st.Values.Rows[0])); err != nil {
		return nil, 0, err
	}
	rows, err := to.override(st)
	if err != nil {
		return nil, 0, err
	}
	block, err := x.readValues(to, rows)
	if err != nil {
		return nil, 0, to.explain("INSERT INTO", err)
	}
	if err = x.computeReturned(to.returned, block); err == nil {
		err = x.storeValues(to.def, block)
	}
	return to.returned, int64(len(rows)), err
}

func (x *execution) storeValues(def *catalog.Table, block *column.Batch) error {
	apart := !x.options.On("optimize_on_insert")
	if x.txn == nil && def.OnCommit == catalog.PreserveRows && !apart && !x.forwards(def) {
		x.close()
		return x.commitValues(def, block)
	}
	x.openTxn()
	x.txn.KeepRowsApart(apart)
	defer x.txn.KeepRowsApart(false)
	return x.engine.writer.Insert(x.ctx, &x.env, x.txn, def, block)
}

func (x *execution) planInsert(st *sql.Insert, to *destination) (*planner.Plan, error) {
	q, err := x.adopt(st.Query)
	if err != nil {
		return nil, err
	}
	targets := to.fields()
	if x.filling = (filling{x.wholeCall(st), to}); x.filling.call != nil {
		targets = append(targets, files.GapFields(to.defaulted(len(targets)))...)
	}
	plan, err := planner.Insert(&x.planning, q, targets)
	x.filling = filling{}
	if err != nil {
		return nil, err
	}
	return plan, to.narrow(st, len(plan.Fields)-len(to.gaps))
}

func (x *execution) insertQuery(st *sql.Insert) (*returned, int64, error) {
	x.openTxn()
	to, err := x.insertDestination(st)
	if err == nil {
		err = x.checkWritable("INSERT", to.def)
	}
	if err != nil {
		return nil, 0, err
	}
	plan, err := x.planInsert(st, &to)
	if err != nil {
		return nil, 0, err
	}
	if _, err := to.override(st); err != nil {
		return nil, 0, err
	}
	rows, err := x.insertPlan(to, plan)
	return to.returned, rows, err
}

func (x *execution) insertPlan(to destination, plan *planner.Plan) (int64, error) {
	rows, err := x.load(to, plan.Fields, func(load *mv.Load) error { return x.run(plan.Root, load.Add) })
	return rows, to.explain("INSERT INTO", err)
}

// load runs a bulk insert of the rows, with the given fields, that feed supplies.
func (x *execution) load(to destination, fields []column.Field, feed func(*mv.Load) error) (int64, error) {
	x.txn.KeepRowsApart(to.silent || !x.options.On("optimize_on_insert"))
	defer x.txn.KeepRowsApart(false)
	load, err := x.engine.writer.Load(x.ctx, mv.LoadOptions{
		Env: &x.env, Txn: x.txn, Snapshot: x.snapshot(), Table: to.def, Inputs: to.inputs(fields), Workers: x.options.Threads,
		Silent: to.silent, Keep: to.returned != nil && to.returned.plan != nil,
	})
	if err != nil {
		return 0, err
	}
	// Even after a panic the workers must have ended before the transaction does.
	rows, err := load.Finish(func() (err error) {
		defer sqlerr.Recover(&err)
		return feed(load)
	}())
	if err != nil {
		return 0, err
	}
	return rows, x.computeReturned(to.returned, load.Kept()...)
}
