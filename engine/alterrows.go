package engine

import (
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// alterRows runs ALTER's UPDATE or DELETE, which is done when it returns.
func (x *execution) alterRows(name sql.TableName, action *sql.AlterRows) error {
	command := "UPDATE"
	if len(action.Set) == 0 {
		command = "DELETE"
	}
	_, err := x.modify(command, &sql.Target{Table: name, Partition: action.Partition, Where: action.Where}, action.Set)
	return err
}

// resetColumn runs CLEAR COLUMN and MATERIALIZE COLUMN, which both give rows the column's default.
func (x *execution) resetColumn(d draft, action *sql.AlterMember) error {
	position, ok, err := x.findColumn(d, action.Name, action.IfExists)
	if !ok {
		return err
	}
	switch c := &d.table.Columns[position]; {
	case !c.Stored():
		return at(action, sqlerr.New(sqlerr.WrongObjectType, "%s column %q is not stored", c.Computed, c.Name))
	case d.table.InKey(c):
		return at(action, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q is in a key of the table, or an argument of its engine", c.Name))
	case action.Verb == sql.MaterializeMember && c.Default == "":
		return at(action, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q has no expression to materialize", c.Name))
	case action.Verb == sql.MaterializeMember && c.Computed == "":
		return nil // every row has had its value since the column was added
	}
	set := []sql.Assignment{{Columns: []sql.Name{action.Name}, Value: new(sql.Default)}}
	_, _, err = x.editLatest("ALTER TABLE", &sql.Target{Table: x.tableRef(d.table).TableName, Partition: action.Partition}, set)
	return err
}
