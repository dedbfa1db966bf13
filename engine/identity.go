package engine

import (
	"math"
	"strconv"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

var serialTypes = map[string]string{
	"smallserial": "smallint", "serial2": "smallint", "serial": "integer", "serial4": "integer", "bigserial": "bigint", "serial8": "bigint",
}

// identityLimits has the highest value of each type that an identity may have.
var identityLimits = map[column.Kind]int64{column.Int16: math.MaxInt16, column.Int32: math.MaxInt32, column.Int64: math.MaxInt64}

var errIdentityType = sqlerr.New(sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")

func sequenceName(def *catalog.Table, c *catalog.Column) string {
	return freeName(def.Name, c.Name, "seq", func(string) bool { return false })
}

// declareIdentity gives a column, which has its type, a sequence.
func (x *execution) declareIdentity(def *catalog.Table, c *catalog.Column, d sql.ColumnDef, serial bool) error {
	limit, ok := identityLimits[c.Type.Kind]
	switch {
	case !ok:
		return errIdentityType
	case d.Default != nil || serial && d.Identity != nil:
		return sqlerr.New(sqlerr.SyntaxError, "multiple default values specified for column %q of table %q", c.Name, def.Name)
	case d.Null == sql.Nullable:
		return errConflictingNulls(c.Name)
	}
	id := &catalog.Identity{Sequence: x.engine.store.NewID(), Name: sequenceName(def, c), Serial: serial, Start: 1, Increment: 1, Min: 1, Max: limit}
	if c.Type, c.Identity = c.Type.WithNullable(false), id; serial {
		return nil
	}
	id.Always = d.Identity.Always
	if err := readOption(d.Identity.Increment, &id.Increment); err != nil {
		return err
	}
	if id.Increment == 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "INCREMENT must not be zero")
	}
	if id.Increment < 0 {
		id.Start, id.Min, id.Max = -1, -limit-1, -1
	}
	if err := readOption(d.Identity.Start, &id.Start); err != nil {
		return err
	}
	return checkStart(id)
}

func readOption(literal *sql.Literal, value *int64) (err error) {
	if literal == nil {
		return nil
	}
	if *value, err = strconv.ParseInt(literal.Text, 10, 64); err != nil {
		return at(literal, sqlerr.New(sqlerr.NumericValueOutOfRange, "value %q is out of range for type bigint", column.Excerpt(literal.Text)))
	}
	return nil
}

func checkStart(id *catalog.Identity) error {
	if id.First() < id.Min || id.First() > id.Max {
		return sqlerr.New(sqlerr.InvalidParameterValue, "START value (%d) must be from %d to %d", id.First(), id.Min, id.Max)
	}
	return nil
}

func (x *execution) addIdentity(d draft, action *sql.SetIdentity) error {
	position, err := d.position(action.Column)
	if err != nil {
		return err
	}
	switch c := &d.table.Columns[position]; {
	case c.Type.Nullable:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q of relation %q must be declared NOT NULL before identity can be added", c.Name, d.table.Name)
	case c.Identity != nil || c.Default != "":
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q of relation %q already has a default value or an identity", c.Name, d.table.Name)
	default:
		if err := x.declareIdentity(d.table, c, sql.ColumnDef{Identity: action.Identity}, false); err != nil {
			return err
		}
	}
	return x.apply(d.change())
}

// alterIdentity lets change work on a column that has its own copy of its identity.
func (x *execution) alterIdentity(d draft, name sql.Name, ifExists bool, change func(*catalog.Column) error) error {
	position, err := d.position(name)
	if err != nil {
		return err
	}
	c := &d.table.Columns[position]
	if c.Identity == nil || c.Identity.Serial {
		return x.skipIf(ifExists, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q of relation %q is not an identity column", c.Name, d.table.Name))
	}
	c.Identity = new(*c.Identity)
	if err := change(c); err != nil {
		return err
	}
	return x.apply(d.change())
}

// restartIdentity takes a new sequence, so that a rollback finds the old one as it was.
func (x *execution) restartIdentity(id *catalog.Identity, with *sql.Literal) error {
	id.Sequence, id.Restart = x.engine.store.NewID(), new(id.Start)
	if err := readOption(with, id.Restart); err != nil {
		return err
	}
	return checkStart(id)
}

// retypeIdentity lets a column's sequence run to the end of the column's new type.
func retypeIdentity(c *catalog.Column) error {
	limit, ok := identityLimits[c.Type.Kind]
	if !ok {
		return errIdentityType
	}
	id := *c.Identity
	if c.Identity = &id; id.Increment > 0 {
		id.Max = limit
	} else {
		id.Min = -limit - 1
	}
	return checkStart(&id)
}
