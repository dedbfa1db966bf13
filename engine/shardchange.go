package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster/shards"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// A statement that changes the rows of a Distributed table is restated for its local table, and run on every shard.

// shardChange is such a statement.
type shardChange struct {
	def *catalog.Table
	// local is the restated one, and command starts its tag.
	local   sql.Statement
	command string
	set     []sql.Assignment
	// conditions are those of an ALTER's actions.
	conditions []sql.Expr
	// target is nil unless it is an UPDATE or a DELETE.
	target *sql.Target
}

// shardChangeOf returns nil for any other statement.
func (x *execution) shardChangeOf(tree sql.Statement) *shardChange {
	var c shardChange
	var name *sql.TableName
	switch st := tree.(type) {
	case *sql.Delete:
		local := *st
		c, name = shardChange{local: &local, command: "DELETE ", target: &local.Target}, &local.Table
	case *sql.Update:
		local := *st
		c, name = shardChange{local: &local, command: "UPDATE ", target: &local.Target, set: st.Set}, &local.Table
	case *sql.Optimize:
		local := *st
		c, name = shardChange{local: &local, command: "OPTIMIZE"}, &local.Table
	case *sql.Truncate:
		local := *st
		if local.Tables = slices.Clone(st.Tables); len(st.Tables) != 1 {
			return nil
		}
		c, name = shardChange{local: &local, command: "TRUNCATE TABLE"}, &local.Tables[0]
	case *sql.Alter:
		local := *st
		c, name = shardChange{local: &local, command: "ALTER TABLE"}, &local.Name
		for _, action := range st.Actions {
			if rows, ok := action.(*sql.AlterRows); ok {
				c.set, c.conditions = append(c.set, rows.Set...), append(c.conditions, rows.Where)
			} else if p, ok := action.(*sql.AlterPartition); !ok || p.Other != nil || p.Partition.Kind == sql.SinglePart {
				return nil
			}
		}
	default:
		return nil
	}
	if c.def = x.catalog().Storage(x.idOf(*name)); c.def == nil || c.def.Distribution == nil {
		return nil
	}
	if c.target != nil {
		c.target.Alias = cmp.Or(c.target.Alias, name.Name)
	}
	name.Schema, name.Name = c.def.Distribution.Schema, c.def.Distribution.Table
	return &c
}

// changeShards does nothing for another statement. Unless it is done, the caller is still to run x.statement, which it may have replaced.
func (x *execution) changeShards() (tag string, done bool, err error) {
	c := x.shardChangeOf(x.statement.tree)
	if c == nil {
		return "", false, nil
	}
	cat, layout := x.catalog(), shards.LayoutOf(x.engine.node)
	need := neededBy(x.statement.tree)
	if on := x.statement.cluster; on != nil { // which adds nothing
		err = at(on, x.engine.checkCluster(on.Cluster))
	}
	if err = cmp.Or(err, x.checkNamed(need, c.def.ID)); err != nil {
		return "", true, err
	}
	id, err := mv.LocalTable(cat, c.def, need)
	if err == nil {
		err = checkReplicas(layout, c.def, cat.Storage(id))
	}
	if err != nil {
		return "", true, err
	}
	local := *x.statement
	if local.tree, local.cluster = c.local, nil; layout.Count() == 1 {
		x.statement = &local
		return "", false, nil
	}
	if err := cmp.Or(x.checkWritable(strings.TrimSpace(c.command), nil), c.checkDivisible()); err != nil {
		return "", true, err
	}
	if x.status >= inBlock {
		return "", true, sqlerr.New(sqlerr.ActiveTransaction, "the rows of several shards cannot be changed inside a transaction block")
	}
	entry, err := x.newExecution(x.ctx, &local, x.process).entryOf()
	if err == nil {
		err = x.commitEarlier()
	}
	if err != nil {
		return "", true, err
	}
	rows, err := layout.Run(x.ctx, x.targetOf(cat, c.def), shards.NewCommand(entry, x.planning.Params))
	if c.target == nil {
		return c.command, true, err
	}
	return countTag(c.command, rows), true, err
}

// isTable reports whether a node is a query, or "x IN table".
func (c *shardChange) isTable(node sql.Node) bool {
	if in, ok := node.(*sql.In); ok && len(in.List) == 1 {
		if ref, ok := in.List[0].(*sql.ColumnRef); ok {
			_, err := c.def.Position(ref.Name)
			return err != nil
		}
	}
	_, isQuery := node.(*sql.Query)
	return isQuery
}

// checkDivisible makes sure that the statement means the same when each shard runs it alone.
func (c *shardChange) checkDivisible() error {
	exprs, readsTables := slices.Clone(c.conditions), false
	if c.target != nil {
		exprs, readsTables = append(exprs, c.target.Where), c.target.From != nil || len(c.target.With) > 0
	}
	for _, assignment := range c.set {
		exprs = append(exprs, assignment.Value)
	}
	for _, e := range exprs {
		sql.Inspect(e, func(node sql.Node) bool {
			readsTables = readsTables || c.isTable(node)
			return !readsTables
		})
	}
	switch {
	case readsTables:
		return sqlerr.Unsupported("a subquery or a join in a statement that changes the rows of several shards").
			WithHint("Each shard would see other rows. List the values, or use the local table, %q, with ON CLUSTER.", c.def.Distribution.Table)
	case c.target != nil && len(c.target.Returning) > 0:
		return sqlerr.Unsupported("RETURNING in a statement that changes the rows of several shards")
	}
	for _, assignment := range c.set {
		for _, name := range assignment.Columns {
			if position, err := c.def.Position(name.Name); err == nil && c.def.Distribution.Key != "" && catalog.Mentions(c.def.Distribution.Key, c.def.Columns[position].Name) {
				return at(name, sqlerr.Unsupported("updating column %q of the sharding key", name.Name).WithHint("Insert new rows, and delete the old."))
			}
		}
	}
	return nil
}
