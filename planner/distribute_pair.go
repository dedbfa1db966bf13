package planner

import (
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// pair has each shard join its own rows of two tables, if their sharding keys put all rows that match on
// one shard. It returns nil otherwise. The result keeps the left's key, which no such join makes NULL.
func (d *distributor) pair(n *join) *remote {
	left, leftIsRemote := n.left.(*remote)
	right, rightIsRemote := n.right.(*remote)
	// A mark depends on whether any shard has a NULL. A shard that is skipped could not vouch for its other table.
	if !leftIsRemote || !rightIsRemote || n.kind.keepsRight() || n.kind == markJoin || n.gate ||
		!left.canPair() || !right.canPair() || len(right.sent)+len(right.beside) > 0 ||
		!left.from.Shards.Pairs(right.from.Shards) || !equatesKeys(n, left.key, right.key) || !d.canSendStep(n) {
		return nil
	}
	local := *n
	local.left, local.right = left.input, right.input
	joined := *left
	joined.input, joined.beside = &local, append(slices.Clip(left.beside), right)
	joined.placed, joined.otherwise = true, d.broadcast(n)
	return &joined
}

func (r *remote) canPair() bool { return r.key != nil && r.ruledOut == nil && r.from.Local.View == nil }

// equatesKeys reports whether rows that a join matches have equal sharding keys.
func equatesKeys(n *join, leftKey, rightKey expr.Expr) bool {
	equated := true
	overLeft := replaceColumns(rightKey, func(c *expr.Column) expr.Expr {
		for i, key := range n.rightKeys {
			own, isColumn := key.(*expr.Column)
			if other, ok := n.leftKeys[i].(*expr.Column); ok && isColumn && own.Index == c.Index && other.Of.Same(c.Of) && slices.Contains(expr.Columns(leftKey), other.Index) {
				return other
			}
		}
		equated = false
		return c
	})
	return equated && sameValues(overLeft, leftKey)
}
