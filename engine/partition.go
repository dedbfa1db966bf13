package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// findPartition returns the parts that a clause names, or all if it is nil.
func (x *execution) findPartition(def *catalog.Table, named *sql.Partition) (which table.Selection, err error) {
	switch {
	case def.Distribution != nil:
		return which, refuseDistributed(def)
	case named == nil || named.Kind == sql.PartitionAll:
		return table.Selection{}, nil
	case named.Kind == sql.SinglePart:
		which, err = x.engine.store.PartByName(x.ctx, def.ID, named.Name)
		x.close() // a snapshot from before may lack the part
	case named.Kind == sql.PartitionID:
		which, err = x.snapshot().PartitionByID(def.ID, named.Name)
	default:
		which, err = x.partitionOf(def, named.Values)
	}
	return which, at(named, err)
}

func (x *execution) partitionOf(def *catalog.Table, items []sql.Expr) (table.Selection, error) {
	_, key, err := mv.Keys(def)
	if err != nil {
		return table.Selection{}, err
	}
	if len(items) != len(key) {
		return table.Selection{}, sqlerr.New(sqlerr.SyntaxError, "the partition key of %q has %d values, not %d", def.Name, len(key), len(items)).
			WithHint("system.parts lists the partitions. That of a table with no key is tuple().")
	}
	values := make([]*column.Vector, len(key))
	for i, item := range items {
		if values[i], err = valueFor(&x.planning, item, &catalog.Column{Name: def.PartitionBy[i], Type: key[i].Type()}); err != nil {
			return table.Selection{}, err
		}
	}
	return table.PartitionOf(values)
}

// alterPartition changes which parts a table has. It fires no view.
func (x *execution) alterPartition(def *catalog.Table, action *sql.AlterPartition) error {
	if !def.Engine.HasKeys() {
		return at(action, sqlerr.New(sqlerr.WrongObjectType, "a table with the engine %s has no partitions", def.Engine))
	}
	defer x.close()
	if action.Other != nil {
		return x.transferPartition(def, action)
	}
	if action.Verb == sql.AttachPartition || action.Verb == sql.DropDetachedPartition {
		return x.undetachPartition(def, action)
	}
	which, err := x.findPartition(def, &action.Partition)
	if err != nil {
		return err
	}
	if action.Verb == sql.DetachPartition {
		return x.txn.DetachParts(def.ID, which)
	}
	return x.txn.DropParts(def.ID, which)
}

func (x *execution) undetachPartition(def *catalog.Table, action *sql.AlterPartition) (err error) {
	var which table.Detached
	if action.Partition.Kind != sql.SinglePart {
		which.Partitions, err = x.findPartition(def, &action.Partition)
	} else if which.Name = action.Partition.Name; which.Name == "" {
		err = at(action, sqlerr.New(sqlerr.UndefinedObject, "a part's name cannot be empty"))
	}
	if err != nil {
		return err
	}
	if action.Verb == sql.DropDetachedPartition {
		return x.txn.DropDetached(def.ID, which)
	}
	return x.txn.AttachParts(def.ID, which, func(old *catalog.Table, read func(func(*column.Batch) error) error) error {
		to := destination{id: def.ID, name: def.Name, def: x.definitions().Table(def.ID), silent: true}
		to.positions = successorsOf(old, to.def)
		_, err := x.load(to, old.Fields(), func(load *mv.Load) error { return read(load.Add) })
		return to.explain("ATTACH PARTITION", err)
	})
}

// successorsOf returns where each column of an earlier definition of a table is
// now, or mv.Ignored. A column whose type has changed keeps only its name.
func successorsOf(old, now *catalog.Table) []int {
	positions := make([]int, len(old.Columns))
	for i, c := range old.Columns {
		position := catalog.PositionOf(now.Columns, c.ID)
		if position < 0 {
			position = slices.IndexFunc(now.Columns, func(n catalog.Column) bool {
				return n.Name == c.Name && catalog.PositionOf(old.Columns, n.ID) < 0
			})
		}
		if positions[i] = position; position < 0 || !c.Stored() || !now.Columns[position].Stored() {
			positions[i] = mv.Ignored
		}
	}
	return positions
}

// transferPartition runs ATTACH FROM, REPLACE and MOVE.
func (x *execution) transferPartition(def *catalog.Table, action *sql.AlterPartition) error {
	need := catalog.Select
	if action.Verb == sql.MovePartition {
		need = catalog.Insert
	}
	id, err := x.resolveStoredFor(need, x.definitions(), *action.Other)
	if err != nil {
		return err
	}
	from, to := x.definitions().Storage(id), def
	if action.Verb == sql.MovePartition {
		from, to = to, from
	}
	if err := checkSameStructure(from, to); err != nil {
		return at(action.Other, err)
	}
	if action.Verb == sql.ReplacePartition && action.Partition.Kind == sql.SinglePart {
		return at(action, sqlerr.New(sqlerr.SyntaxError, "REPLACE takes a partition, not a part"))
	}
	which, err := x.findPartition(from, &action.Partition)
	if err != nil || from.ID == to.ID && action.Verb != sql.AttachPartition {
		return err
	}
	switch action.Verb {
	case sql.ReplacePartition:
		if err := x.dropReplaced(from, to, which, action); err != nil {
			return err
		}
	case sql.MovePartition: // or a row that came meanwhile would be dropped and not copied
		if err := x.txn.Rely(x.snapshot(), from.ID); err != nil {
			return err
		}
	}
	if err := x.txn.CopyParts(x.ctx, from.ID, to.ID, which); err != nil || action.Verb != sql.MovePartition {
		return err
	}
	return x.txn.DropParts(from.ID, which)
}

// dropReplaced refuses to replace rows by none, which is more often a slip than meant.
func (x *execution) dropReplaced(from, to *catalog.Table, source table.Selection, action *sql.AlterPartition) error {
	found, err := x.snapshot().HasRows(from.ID, source)
	if err != nil {
		return err
	}
	if !found && !x.options.On(settings.ReplaceFromEmptySource) {
		return at(action, sqlerr.New(sqlerr.InvalidParameterValue, "table %q has no rows in that partition", from.Name).
			WithHint("Use DROP PARTITION, or set %s.", settings.ReplaceFromEmptySource))
	}
	replaced, err := x.findPartition(to, &action.Partition)
	if err != nil {
		return err
	}
	return x.txn.DropParts(to.ID, replaced)
}

// checkSameStructure makes sure that the parts of one table are right for another as they are.
func checkSameStructure(from, to *catalog.Table) error {
	var what string
	switch {
	case !from.Engine.HasKeys() || !to.Engine.HasKeys():
		what = "engines"
	case len(from.Columns) != len(to.Columns) || slices.ContainsFunc(to.Columns, func(c catalog.Column) bool {
		return !slices.ContainsFunc(from.Columns, func(other catalog.Column) bool {
			return other.Name == c.Name && other.Type.Same(c.Type) && other.Type.Nullable == c.Type.Nullable && other.Stored() == c.Stored()
		})
	}):
		what = "columns"
	case !slices.Equal(from.PartitionBy, to.PartitionBy):
		what = "partition keys"
	case !slices.Equal(from.OrderBy, to.OrderBy):
		what = "sorting keys"
	case !sameKeys(from, to):
		what = "time zones or dialects for their keys"
	case slices.ContainsFunc(to.Checks, func(c catalog.Check) bool {
		return !slices.ContainsFunc(from.Checks, func(other catalog.Check) bool { return other.Expr == c.Expr })
	}):
		what = "check constraints"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.InvalidTableDefinition, "tables %q and %q have different %s", from.Name, to.Name, what).
		WithHint("INSERT ... SELECT copies rows between any two tables.")
}

// sameKeys reports whether keys of the same text mean the same in two tables.
func sameKeys(a, b *catalog.Table) bool {
	return a.Settings == b.Settings || !slices.ContainsFunc(slices.Concat(a.OrderBy, a.PartitionBy), func(key string) bool {
		return !slices.Contains(catalog.Names(a.Columns), key)
	})
}
