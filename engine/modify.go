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
	"github.com/pgch/pgch/table"
)

// modification is a planned UPDATE or DELETE. Its plan's columns are a row's id,
// the whole new row if there is one, and RETURNING's unless the result has a plan
// of its own.
type modification struct {
	plan *planner.ModifyPlan
	// to takes the new rows, and has no positions for a DELETE.
	to destination
}

// errOvertaken means that another commit changed a row between a statement's snapshot and its end.
var errOvertaken = errors.New("the statement's snapshot is out of date")

// modify runs an UPDATE, or a DELETE if set is empty.
func (x *execution) modify(command string, target *sql.Target, set []sql.Assignment) (string, error) {
	m, rows, err := x.editLatest(command, target, set)
	if err != nil {
		return "", err
	}
	if views := x.catalog().Triggers(m.to.def.ID); len(views) > 0 {
		names := make([]string, len(views))
		for i, view := range views {
			names[i] = view.Name
		}
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "%s does not change the materialized views that inserts into %q feed", command, m.to.name).
			WithDetail("They are %q.", names))
	}
	return countTag(command+" ", rows), x.sendReturned(m.to.returned)
}

// editLatest tries a statement until no other commit overtakes it.
func (x *execution) editLatest(command string, target *sql.Target, set []sql.Assignment) (*modification, int64, error) {
	x.openTxn()
	start := x.txn.Savepoint()
	defer x.txn.Release(start)
	if !x.alone {
		defer x.txn.Unreserve()
	}
	for losses := 1; ; losses++ {
		m, rows, err := x.editRows(command, target, set)
		if err != errOvertaken {
			return m, rows, err
		}
		if x.txn.RollbackTo(start); losses == maxLosses {
			if err := x.txn.Reserve(x.ctx, m.to.def.ID); err != nil {
				return nil, 0, err
			}
		}
	}
}

// editRows makes one try at a statement, on a snapshot of its own.
func (x *execution) editRows(command string, target *sql.Target, set []sql.Assignment) (_ *modification, rows int64, err error) {
	x.close()
	cat := x.catalog()
	id, err := x.resolveStored(cat, target.Table)
	if err == nil {
		err = x.checkWritable(command, cat.Storage(id))
	}
	if err != nil {
		return nil, 0, err
	}
	within, err := x.findPartition(cat.Storage(id), target.Partition)
	if err != nil {
		return nil, 0, err
	}
	x.close()
	edit, err := x.txn.Edit(cat.Storage(id).ID)
	if err != nil {
		return nil, 0, err
	}
	edit.Within = within
	x.held, x.storage = edit.Snapshot, x.serial.storage(edit.Snapshot)
	defer x.close()
	defer edit.Close()
	m, err := x.planModify(id, target, set)
	if err != nil {
		return nil, 0, err
	}
	if len(set) == 0 {
		rows, err = x.deleteRows(m, edit, nil)
	} else {
		rows, err = x.load(m.to, m.plan.Fields[1:][:len(m.to.positions)], func(load *mv.Load) error {
			_, err := x.deleteRows(m, edit, load)
			return err
		})
	}
	if bad, ok := errors.AsType[*mv.RowError](err); ok {
		err = bad.Err // the row's number would mean nothing
	}
	if err != nil {
		return nil, 0, err
	}
	if err = edit.Finish(); errors.Is(err, table.ErrRowsChanged) && !x.txn.RepeatsReads() {
		err = errOvertaken
	}
	return m, rows, err
}

// deleteRows runs the plan, deletes the rows that it finds, and gives load any new ones.
func (x *execution) deleteRows(m *modification, edit *table.Edit, load *mv.Load) (rows int64, err error) {
	var fresh []uint32
	var distinct column.Batch
	err = x.run(m.plan.Root, func(b *column.Batch) error {
		// A row that a join matches several times changes once.
		if fresh = edit.Delete(b.Cols[0], fresh[:0]); len(fresh) == 0 {
			return nil
		} else if len(fresh) < b.Len {
			distinct.Gather(b, fresh)
			b = &distinct
		}
		rows += int64(b.Len)
		if load != nil {
			if err := load.Add(&column.Batch{Cols: b.Cols[1:][:len(m.to.positions)], Len: b.Len}); err != nil {
				return err
			}
		}
		if m.plan.Returning > 0 {
			return m.to.returned.add(b)
		}
		return nil
	})
	return rows, err
}

func (x *execution) describeModify(target *sql.Target, set []sql.Assignment) ([]column.Field, error) {
	id, err := x.resolveStored(x.snapshot().Catalog(), target.Table)
	if err != nil {
		return nil, err
	}
	m, err := x.planModify(id, target, set)
	if err != nil {
		return nil, err
	}
	return m.to.returned.described(), nil
}

func (x *execution) planModify(id catalog.ID, target *sql.Target, set []sql.Assignment) (_ *modification, err error) {
	cat := x.snapshot().Catalog()
	m := &modification{to: destination{id: id, name: cat.Name(id), def: cat.Storage(id), silent: true}}
	if m.to.def == nil {
		return nil, at(target.Table, sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", target.Table.Name))
	}
	if set, err = m.to.assign(set); err != nil {
		return nil, err
	}
	// Defaults are filled in as the rows are stored, so the plan cannot return them.
	if slices.Contains(m.to.positions, mv.Ignored) && len(target.Returning) > 0 {
		if target.From != nil {
			return nil, sqlerr.Unsupported("an UPDATE with both FROM and RETURNING that computes a default")
		}
		if m.to.returned, err = x.planReturning(m.to, target); err != nil {
			return nil, err
		}
		bare := *target
		bare.Returning, target = nil, &bare
	}
	if m.plan, err = planner.Modify(&x.planning, target, mv.Relation(x.snapshot(), id), set); err != nil {
		return nil, err
	}
	if err = x.checkUses(id, m.plan.Uses); err == nil && m.plan.Locates {
		err = x.check(catalog.Select, id)
	}
	if err != nil {
		return nil, err
	}
	if len(target.Returning) > 0 {
		m.to.returned, err = x.newReturned(m.plan.Fields[len(m.plan.Fields)-m.plan.Returning:], nil)
	}
	return m, err
}

// assign lists every column, as ignored where it is set to its default. It returns
// the assignments with NULL standing in for those defaults.
func (to *destination) assign(set []sql.Assignment) ([]sql.Assignment, error) {
	if len(set) == 0 {
		return nil, nil
	}
	for position, c := range to.def.Columns {
		if c.Computed == catalog.Ephemeral {
			position = mv.Ignored
		}
		to.positions = append(to.positions, position)
	}
	set = slices.Clone(set)
	var assigned []int
	for i, assignment := range set {
		for _, name := range assignment.Columns {
			position, err := to.def.Position(name.Name)
			if err != nil {
				return nil, at(name, err)
			}
			if id := to.def.Columns[position].ID; id == to.def.Version || id == to.def.Sign {
				return nil, at(name, sqlerr.New(sqlerr.InvalidColumnReference, "cannot update column %q, by which the engine chooses among rows", name.Name).
					WithHint("Insert a new row instead."))
			}
			if assigned = append(assigned, position); isDefault(assignment.Value) {
				to.positions[position], set[i].Value = mv.Ignored, &sql.Literal{Pos: name.Pos, Kind: sql.Null}
			} else if refusal := mv.CheckGenerated(to.def, position); refusal != nil {
				return nil, sqlerr.New(refusal.Code, "column %q can only be updated to DEFAULT", name.Name).WithDetail("%s", refusal.Detail)
			}
		}
	}
	return set, to.recompute(assigned)
}

// recompute has the MATERIALIZED columns that read some assigned ones computed again.
func (to *destination) recompute(assigned []int) error {
	for _, position := range readersOf(to.def, assigned, catalog.Materialized, catalog.Alias)[len(assigned):] {
		to.positions[position] = mv.Ignored
		for _, c := range to.def.Columns {
			if reader := &to.def.Columns[position]; c.Computed == catalog.Ephemeral && catalog.Mentions(reader.Default, c.Name) {
				return sqlerr.Unsupported("changing what column %q is computed from, since it also reads EPHEMERAL column %q", reader.Name, c.Name)
			}
		}
	}
	return nil
}
