package pgcatalog

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
)

// object is how pg_depend and pg_description point at anything: a catalog, an
// OID in it, and for a column its number.
type object struct {
	class, oid oid
	number     int
}

type description struct {
	object
	text string
}

type dependency struct {
	dependent, on object
	kind          string
}

// The values of deptype.
const (
	normal    = "n"
	automatic = "a"
	internal  = "i"
)

func init() {
	provide("pg_description", (*model).descriptions, values{
		"objoid":      func(d description) any { return d.oid },
		"classoid":    func(d description) any { return d.class },
		"objsubid":    func(d description) any { return d.number },
		"description": func(d description) any { return d.text },
	})
	provide("pg_depend", (*model).dependencies, values{
		"classid":     func(d dependency) any { return d.dependent.class },
		"objid":       func(d dependency) any { return d.dependent.oid },
		"refclassid":  func(d dependency) any { return d.on.class },
		"refobjid":    func(d dependency) any { return d.on.oid },
		"refobjsubid": func(d dependency) any { return d.on.number },
		"deptype":     func(d dependency) any { return d.kind },
	})
}

func (c *relation) object(number uint32) object { return object{pgClassOID, c.oid, int(number)} }

func (m *model) descriptions() (all []description) {
	add := func(o object, text string) {
		if text != "" {
			all = append(all, description{o, text})
		}
	}
	for _, n := range m.namespaces {
		add(object{pgNamespaceOID, n.oid, 0}, n.comment)
	}
	for _, c := range m.relations {
		add(c.object(0), c.comment)
		for i := range c.columns {
			add(c.object(c.columns[i].ID), c.columns[i].Comment)
		}
	}
	for _, k := range m.constraints {
		add(object{pgConstraintOID, k.oid, 0}, k.comment)
	}
	return all
}

func (m *model) dependencies() (all []dependency) {
	add := func(dependent, on object, kind string) { all = append(all, dependency{dependent, on, kind}) }
	for _, c := range m.relations {
		switch self := c.object(0); {
		case c.virtual != nil:
		case c.index != nil && c.index.Constraint != 0:
			add(self, object{pgConstraintOID, c.index.Constraint.OID(), 0}, internal)
		case c.index != nil:
			for _, number := range append(keyColumns(c.index), c.index.Include...) {
				add(self, c.parent.object(number), automatic)
			}
		case c.counted != nil:
			add(self, object{pgNamespaceOID, c.schema.oid, 0}, normal)
			add(self, c.parent.object(c.counted.ID), either(c.counted.Identity.Serial, automatic, internal))
		default:
			add(self, object{pgNamespaceOID, c.schema.oid, 0}, normal)
			add(object{pgTypeOID, c.rowType, 0}, self, internal)
		}
	}
	for _, c := range m.views() {
		rule := object{pgRewriteOID, c.ruleOID(), 0}
		add(rule, c.object(0), internal)
		for _, read := range m.uses(c.view) {
			add(rule, read.of.object(read.number), normal)
		}
	}
	for _, k := range m.constraints {
		for _, number := range k.columns {
			add(object{pgConstraintOID, k.oid, 0}, k.of.object(number), automatic)
		}
	}
	for _, d := range m.defaults() {
		add(object{pgAttrdefOID, d.oid, 0}, d.of.object(uint32(d.number)), automatic)
	}
	return all
}

// use is a column that a view reads or, with the number 0, a relation of which it reads none.
type use struct {
	of     *relation
	number uint32
}

func (m *model) uses(v *catalog.View) (all []use) {
	for _, id := range v.Reads {
		c, before := m.relation(id.OID()), len(all)
		if c == nil {
			continue
		}
		for _, binding := range v.Bindings {
			for _, col := range binding.Columns {
				if binding.ID == id && col.Used {
					all = append(all, use{c, col.ID})
				}
			}
		}
		if len(all) == before {
			all = append(all, use{c, 0})
		}
	}
	slices.SortFunc(all, func(a, b use) int { return cmp.Or(cmp.Compare(a.of.oid, b.of.oid), cmp.Compare(a.number, b.number)) })
	return slices.Compact(all)
}
