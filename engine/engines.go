package engine

import (
	"cmp"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func errKeyless(def *catalog.Table) error {
	return sqlerr.New(sqlerr.InvalidTableDefinition, "a %s table cannot have keys or a TTL", def.Engine)
}

// chooseEngine gives a table the engine that is named, which has no arguments yet. With nil it keeps any that it has.
func chooseEngine(def *catalog.Table, call *sql.Call) error {
	if call == nil {
		def.Engine = cmp.Or(def.Engine, catalog.MergeTree)
		return nil
	}
	names := catalog.EngineNames()
	i := catalog.Match(names, call.Name)
	if i < 0 {
		return at(call, sqlerr.Unsupported("the engine %s", call.Name).WithHint("The engines are %s.", strings.Join(names, ", ")))
	}
	engine, replicated := strings.CutPrefix(names[i], catalog.ReplicatedPrefix)
	def.Engine, def.SumsListed, def.Version, def.Sign, def.IsDeleted = catalog.Engine(engine), false, 0, 0, 0
	if def.Replication, def.Distribution = nil, nil; replicated {
		def.Replication = new(catalog.Replication)
	}
	return nil
}

// defineEngineArgs reads the arguments of the engine, if one is named, for a table that has its keys.
func (x *execution) defineEngineArgs(def *catalog.Table, call *sql.Call) error {
	call, err := x.defineReplication(def, call)
	if err != nil || call == nil {
		return err
	}
	var slots []*uint32
	required, usage := 0, ""
	switch def.Engine {
	case catalog.Distributed:
		return x.defineDistribution(def, call)
	case catalog.SummingMergeTree:
		if usage = "[(column, ...)]"; len(call.Args) == 1 {
			def.SumsListed = true
			return defineSums(def, call.Args[0])
		}
	case catalog.ReplacingMergeTree:
		slots, usage = []*uint32{&def.Version, &def.IsDeleted}, "[version [, is_deleted]]"
	case catalog.CollapsingMergeTree:
		slots, required, usage = []*uint32{&def.Sign}, 1, "sign"
	case catalog.VersionedCollapsingMergeTree:
		slots, required, usage = []*uint32{&def.Sign, &def.Version}, 2, "sign, version"
	}
	if len(call.Args) < required || len(call.Args) > len(slots) {
		return at(call, sqlerr.New(sqlerr.InvalidTableDefinition, "the engine %s does not take these arguments", def.EngineName()).
			WithHint("Write %s(%s).", def.EngineName(), usage))
	}
	for i, arg := range call.Args {
		position, err := columnOf(def, arg)
		if err != nil {
			return err
		}
		c := &def.Columns[position]
		if i > 0 && *slots[0] == c.ID {
			return at(arg, errDuplicateColumn(c.Name))
		}
		*slots[i] = c.ID
		if err := checkEngineColumn(def, c); err != nil {
			return at(arg, err)
		}
	}
	return nil
}

// checkEngineColumn makes sure that a column suits the part, if any, that the engine gives it.
func checkEngineColumn(def *catalog.Table, c *catalog.Column) error {
	var role, wanted string
	var suits bool
	switch t := c.Type; c.ID {
	case def.Version:
		role, wanted = "version", "an integer, a date or a time"
		suits = t.IsInteger() || t.Kind == column.Date || t.Kind == column.Instant || t.Kind == column.Timestamp
	case def.Sign:
		role, wanted, suits = "sign", "an Int8", t.Kind == column.Int8
	case def.IsDeleted:
		role, wanted, suits = "is_deleted", "a UInt8 or a Bool", t.Kind == column.UInt8 || t.Kind == column.Bool
	default:
		return nil
	}
	switch {
	case !c.Stored():
		return errKeyNotStored(c)
	case !suits || c.Type.Nullable:
		return sqlerr.New(sqlerr.DatatypeMismatch, "the %s column %q must be %s that is NOT NULL, not %s", role, c.Name, wanted, c.Type)
	}
	return nil
}

// defineSums turns SummingMergeTree's list of columns into rules. A number that
// is not listed then keeps rows apart, like any other column that is not summed.
func defineSums(def *catalog.Table, list sql.Expr) error {
	names := []sql.Expr{list}
	if row, ok := list.(*sql.Row); ok {
		names = row.Items
	}
	keyed, err := mv.KeyColumns(def)
	if err != nil {
		return err
	}
	for _, name := range names {
		position, err := columnOf(def, name)
		if err != nil {
			return err
		}
		c := &def.Columns[position]
		if keyed[position] || !c.Stored() || !c.Type.IsNumber() || c.Rule == catalog.RuleMin || c.Rule == catalog.RuleMax {
			return at(name, sqlerr.New(sqlerr.InvalidTableDefinition, "column %q cannot be summed", c.Name).
				WithHint("Only a number that is in no key, and merges by no other function, can be."))
		}
		c.Rule = catalog.RuleSum
	}
	for i := range def.Columns {
		if c := &def.Columns[i]; c.Rule == catalog.NoRule && c.Type.IsNumber() && !keyed[i] {
			c.Rule = catalog.RuleKey
		}
	}
	return nil
}
