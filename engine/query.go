package engine

import (
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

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
	plan, err := planner.Query(&x.planning, q)
	if err == nil {
		x.noteRelations(plan.Reads)
	}
	return plan, err
}

func (x *execution) run(plan vexec.Node, emit func(*column.Batch) error) error {
	return vexec.Compile(plan).Run(x.ctx, x.runEnv(), emit)
}

func (x *execution) query(q *sql.Query) (string, error) {
	plan, err := x.plan(q)
	if err == nil && x.portal != nil {
		if err = x.statement.checkResult(plan.Fields); err == nil {
			x.portal.rows.source = x.stream(plan.Root)
		}
		return "", err
	}
	rows, err := x.send(plan, err)
	// A damaged summary shows only when it is read. Its part still has the rows.
	for err != nil && rows == 0 && x.held != nil && sqlerr.From(err).Code == sqlerr.DataCorrupted && x.held.ShunDamaged() {
		if plan, err = x.plan(q); err == nil && x.spoke {
			rows, err = x.sendRows(plan)
		} else {
			rows, err = x.send(plan, err)
		}
	}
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
	if err := x.sendFields(fields, plan.Origins...); err != nil {
		return 0, err
	}
	return x.sendRows(plan)
}

func (x *execution) sendRows(plan *planner.Plan) (rows int64, err error) {
	err = x.run(plan.Root, func(b *column.Batch) error {
		rows += int64(b.Len)
		return x.client.Rows(b)
	})
	return rows, err
}

func (x *execution) sendFields(fields []column.Field, origins ...planner.Origin) error {
	if err := x.statement.checkResult(fields); err != nil {
		return err
	}
	x.spoke = true
	return x.client.Columns(Columns{Fields: fields, Origins: origins})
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
