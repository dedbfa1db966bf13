package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// defineTTL replaces the rules of a table, which has its columns and keys.
func (x *execution) defineTTL(def *catalog.Table, rules []sql.TTLRule) error {
	def.TTL = nil
	for _, rule := range rules {
		stored, err := x.storedRule(def, rule)
		if err != nil {
			return err
		}
		def.TTL = append(def.TTL, stored)
		if err := checkTTL(def); err != nil {
			return at(rule, err)
		}
	}
	return nil
}

func (x *execution) storedRule(def *catalog.Table, rule sql.TTLRule) (stored catalog.TTLRule, err error) {
	stored.Settings = x.definitionSettings()
	if stored.Expr, err = x.ttlText(def, rule.Expr); err != nil {
		return stored, err
	}
	if stored.Where, err = x.ttlText(def, rule.Where); err != nil {
		return stored, err
	}
	if stored.GroupBy, err = x.keyTexts(def, rule.GroupBy); err != nil {
		return stored, err
	}
	for _, assignment := range rule.Set {
		name := assignment.Columns[0]
		if len(assignment.Columns) > 1 {
			return stored, at(name, sqlerr.Unsupported("assigning several columns at once in a TTL"))
		}
		position, err := def.Position(name.Name)
		if err != nil {
			return stored, at(name, err)
		}
		text, _ := catalog.Spell(assignment.Value, def.Name, def.Columns)
		stored.Set = append(stored.Set, catalog.TTLAssignment{Column: def.Columns[position].ID, Expr: text})
	}
	return stored, nil
}

// ttlText binds an expression, which may be nil, so that an error points into the statement.
func (x *execution) ttlText(def *catalog.Table, e sql.Expr) (string, error) {
	if e == nil {
		return "", nil
	}
	_, err := x.bindDefinition(e, "a TTL", def.Fields(), nil)
	text, _ := catalog.Spell(e, def.Name, def.Columns)
	return text, err
}

func checkTTL(def *catalog.Table) error {
	if !def.Engine.HasKeys() {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a %s table cannot have a TTL", def.Engine)
	}
	_, err := mv.TTL(def)
	return err
}

// defineColumnTTL gives one of a table's columns a TTL, or with nil takes it away.
func (x *execution) defineColumnTTL(def *catalog.Table, c *catalog.Column, e sql.Expr) (err error) {
	c.TTLSettings = catalog.Settings{}
	if c.TTL, err = x.ttlText(def, e); err != nil || e == nil {
		return err
	}
	c.TTLSettings = x.definitionSettings()
	return at(e, checkTTL(def))
}

func (x *execution) modifyTTL(d draft, action *sql.ModifyTTL) error {
	if len(action.Rules) == 0 && len(d.table.TTL) == 0 {
		return at(action, sqlerr.New(sqlerr.UndefinedObject, "table %q has no TTL to remove", d.table.Name))
	}
	if err := x.defineTTL(d.table, action.Rules); err != nil {
		return err
	}
	return x.applyTTL(d)
}

// applyTTL is apply for a table whose TTL changes. What has expired stays so.
func (x *execution) applyTTL(d draft) error {
	if x.close(); !x.alone { // a statement on its own takes effect as of its start
		x.txn.RelyOnExpiry(d.table.ID)
	}
	if err := x.txn.SettleExpired(x.ctx, d.table.ID); err != nil {
		return err
	}
	if err := x.apply(d.change()); err != nil {
		return err
	}
	return x.txn.CheckTTL(d.table.ID)
}

// materializeTTL rewrites the parts that have deleted or expired rows. No answer
// changes but by a roll-up, so it need not be part of the statement's transaction.
func (x *execution) materializeTTL(def *catalog.Table, partition *sql.Partition) error {
	return x.optimizeParts(def, partition, table.Optimization{Final: true, Separately: true})
}
