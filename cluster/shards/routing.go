package shards

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
)

// Rule is how a Distributed table divides rows, in terms that mean the same on every node.
type Rule struct {
	Schema, Table string
	Key           string
	Settings      catalog.Settings
	// Columns are those that Key reads.
	Columns []column.Field
	Shards  int
}

// RuleOf returns the rule of a Distributed table whose key depends on nothing but the row.
func RuleOf(def *catalog.Table, shards int) *Rule {
	d := def.Distribution
	unread := func(f column.Field) bool { return !catalog.Mentions(d.Key, f.Name) }
	return &Rule{d.Schema, d.Table, d.Key, def.Settings, slices.DeleteFunc(def.Fields(), unread), shards}
}

// Routing names the rule for one shard's local table: see table.Arrival. It is empty if the rule
// is nil, or if the table might come to hold other values in the key's columns than it was sent.
func (r *Rule) Routing(local *catalog.Table, shard int) string {
	if r == nil || local == nil || local.Replication == nil || local.Owner != 0 || local.Schema != r.Schema || local.Name != r.Table || local.RollsUp() {
		return ""
	}
	text := fmt.Appendf(nil, "%q %q %q %q %d %d", r.Schema, r.Table, r.Key, r.Settings, shard, r.Shards)
	for _, f := range r.Columns {
		position, err := local.Position(f.Name)
		if err != nil {
			return ""
		}
		c := &local.Columns[position]
		if !c.Type.Same(f.Type) || c.Type.Nullable != f.Type.Nullable || c.Computed != "" || c.TTL != "" ||
			local.Engine.MergesRows() && !slices.Contains(local.OrderBy, sql.QuoteName(c.Name)) {
			return ""
		}
		text = fmt.Appendf(text, " %q %s", f.Name, f.Type)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
