package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// renameTables runs RENAME and EXCHANGE.
func (x *execution) renameTables(st *sql.RenameTables) error {
	rename := x.renameTable
	if st.Exchange {
		rename = x.exchange
	}
	for _, pair := range st.Pairs {
		if found, ok, _ := x.find(pair.From, "dictionary", false); ok && st.Kind == sql.DictionaryObject {
			if err := x.checkKind(found, st.Kind); err != nil {
				return at(pair.From, err)
			}
		}
		if err := rename(pair); err != nil {
			return err
		}
	}
	return nil
}

// findDraft finds a relation to change.
func (x *execution) findDraft(name sql.TableName) (catalog.ID, draft, error) {
	found, _, err := x.find(name, "relation", false)
	if err == nil && found.Index != nil {
		err = at(name, errIsIndex(found.Name))
	}
	return found.ID, draftOf(x.definitions(), found.ID), err
}

func (x *execution) renameTable(pair sql.NamePair) error {
	_, d, err := x.findDraft(pair.From)
	if err != nil {
		return err
	}
	schema, _ := d.name()
	if pair.To.Schema != "" || !catalog.IsTemporary(schema) {
		if schema, err = x.homeFor(pair.To, false); err != nil {
			return err
		}
	}
	if free, err := x.claim(schema, pair.To.Name, false); !free {
		return at(pair.To, err)
	}
	if err := x.checkMove(d, schema); err != nil {
		return err
	}
	return x.rename(d, schema, pair.To.Name)
}

// rename gives a relation a name that is free. Definitions call a dictionary by its name, so that must not be in use.
func (x *execution) rename(d draft, schema, name string) error {
	if d.view != nil {
		if err := x.checkUncalled(d.view.ID, nil); err != nil {
			return err
		}
	}
	d.move(schema, name)
	return x.apply(d.change())
}

var errMovesTemporary = sqlerr.New(sqlerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")

// checkMove makes sure that a relation, whose own name is free there, can take its indexes to a schema.
func (x *execution) checkMove(d draft, schema string) error {
	from, _ := d.name()
	if from == schema {
		return nil
	}
	if catalog.IsTemporary(from) || catalog.IsTemporary(schema) {
		return errMovesTemporary
	}
	for _, index := range *d.indexes() {
		if x.definitions().Holder(schema, index.Name) != 0 {
			return errTakenIn(schema, index.Name)
		}
	}
	return nil
}

func errTakenIn(schema, name string) error {
	return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists in schema %q", name, schema)
}

func (x *execution) setSchema(d draft, to sql.Name) error {
	from, name := d.name()
	if catalog.IsTemporary(from) || catalog.IsTemporary(to.Name) || to.Name == catalog.TemporarySchema {
		return errMovesTemporary
	}
	schema, err := x.findSchema(to.Name, false)
	if err != nil || schema.Name == from {
		return at(to, err)
	}
	if x.definitions().Holder(schema.Name, name) != 0 {
		return errTakenIn(schema.Name, name)
	}
	if err := x.checkMove(d, schema.Name); err != nil {
		return err
	}
	return x.rename(d, schema.Name, name)
}

func (x *execution) exchange(pair sql.NamePair) error {
	idA, a, errA := x.findDraft(pair.From)
	idB, b, errB := x.findDraft(pair.To)
	if err := cmp.Or(errA, errB); err != nil || idA == idB {
		return err
	}
	if cat := x.definitions(); kindOf(cat, catalog.Found{ID: idA}) != kindOf(cat, catalog.Found{ID: idB}) {
		if err := cmp.Or(x.checkUncalled(idA, nil), x.checkUncalled(idB, nil)); err != nil {
			return err
		}
	}
	schemaA, nameA := a.name()
	schemaB, nameB := b.name()
	if err := cmp.Or(x.checkMove(a, schemaB), x.checkMove(b, schemaA)); err != nil {
		return err
	}
	a.move(schemaB, nameB)
	b.move(schemaA, nameA)
	change := a.change()
	b.addTo(&change)
	return x.passNames(map[catalog.ID]catalog.ID{idA: idB, idB: idA}, change)
}

// detach hides a relation, or shows it again. No view may need it, other than to wait for its inserts or refreshes.
func (x *execution) detach(st *sql.Detach) error {
	cat := x.definitions()
	found, exists := x.resolverOf(cat).Find(st.Name.Schema, st.Name.Name)
	switch hidden := exists && cat.Detached(found.ID); {
	case st.Attach && exists && !hidden:
		return x.skipIf(st.IfNeeded, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", found.Name))
	case !st.Attach || !hidden:
		var err error
		if found, exists, err = x.find(st.Name, "relation", st.IfNeeded && !st.Attach); !exists {
			return err
		}
	}
	if found.Index != nil {
		return at(st.Name, errIsIndex(found.Name))
	}
	if err := x.checkTarget(found); err != nil { // find has not seen one that is detached
		return err
	}
	for _, view := range cat.Dependents(found.ID) {
		stored := cat.Storage(found.ID)
		waits := stored != nil && slices.Contains(view.Sources, stored.ID) || view.Target != found.ID && !slices.Contains(view.Reads, found.ID)
		if !st.Attach && !waits {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot detach %s because %s depends on it",
				found.Name, describeObject(x.resolverOf(cat), view.ID))
		}
	}
	d := draftOf(cat, found.ID)
	if d.view != nil {
		return x.detachView(cat.View(found.ID), !st.Attach)
	}
	d.table.Detached = !st.Attach
	return x.apply(d.change())
}
