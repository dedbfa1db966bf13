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
	if id.Start < id.Min || id.Start > id.Max {
		return sqlerr.New(sqlerr.InvalidParameterValue, "START value (%d) must be from %d to %d", id.Start, id.Min, id.Max)
	}
	return nil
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
