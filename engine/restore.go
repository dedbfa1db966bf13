package engine

import (
	"bufio"
	"context"
	"io"
	"slices"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// restore is part of its transaction, as any DDL is. All that can be refused is refused before a part is fetched.
func (x *execution) restore(job *backupJob) error {
	if err := x.beginWriting("RESTORE"); err != nil {
		return err
	}
	m, from, err := x.openBackup(job)
	if err != nil {
		return err
	}
	job.id = m.ID
	plan, err := x.planRestore(job, m)
	if err != nil {
		return err
	}
	if err := x.restoreDefinitions(plan); err != nil {
		return err
	}
	if err := x.restoreRows(job, plan, from); err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		x.warn(warning)
	}
	if x.close(); !x.alone {
		return nil
	}
	return x.commit(x.ctx) // so that the result does not claim what the commit may yet refuse
}

func (x *execution) openBackup(job *backupJob) (*backup.Manifest, backup.Source, error) {
	if job.Place == nil {
		x.spoke = true
		data, err := x.client.CopyIn(x.ctx, true, 0)
		if err != nil {
			return nil, nil, err
		}
		from, m, err := backup.NewReader(bufio.NewReaderSize(data, copyMessageBytes))
		return m, from, err
	}
	m, err := job.place.Manifest(x.ctx, job.id)
	if err != nil {
		return nil, nil, err
	}
	from, err := job.place.Open(x.ctx, m, job.base.Place)
	return m, from, err
}

func (x *execution) planRestore(job *backupJob, m *backup.Manifest) (*backup.Plan, error) {
	m.Renumber(x.engine.store.NewID)
	cat := x.definitions()
	choice, err := backup.Choose(x.resolverOf(m.Catalog()), x.resolverOf(cat).Current(), job.Items, x.engine.store.NewID)
	if err != nil {
		return nil, sqlerr.From(err).WithWhere("backup %s", m.ID)
	}
	plan, err := m.Plan(choice, cat, x.rights().Role.ID)
	if err == nil && job.structureOnly {
		plan.Fills, plan.Refreshes = nil, nil
	}
	return plan, err
}

func (x *execution) restoreDefinitions(plan *backup.Plan) error {
	for _, schema := range plan.Create.Schemas {
		if err := x.checkSchemaName(schema.Name); err != nil {
			return err
		}
	}
	for _, t := range plan.Create.Tables {
		if t.Replication != nil && t.Replication.Declared == "" {
			t.Replication.Declared = defaultPath
		}
		if err := x.placeReplica(t); err != nil {
			return err
		}
	}
	x.nameIndexes(plan.Create)
	if err := x.apply(plan.Create); err != nil {
		return err
	}
	if err := x.apply(plan.Grant); err != nil {
		return err
	}
	for _, created := range plan.Create.Views {
		if err := x.reviveView(x.definitions().View(created.ID), slices.Contains(plan.Rebound, created.ID)); err != nil {
			return sqlerr.From(err).WithWhere("restoring view %q", created.Name)
		}
	}
	return nil
}

// nameIndexes renames the new indexes whose names are taken, as they are when a table is restored beside itself.
func (x *execution) nameIndexes(created catalog.Change) {
	var drafts []draft
	for _, t := range created.Tables {
		drafts = append(drafts, draft{table: t})
	}
	for _, v := range created.Views {
		drafts = append(drafts, draft{view: v})
	}
	claimed := map[[2]string]bool{}
	for _, d := range drafts {
		schema, name := d.name()
		claimed[[2]string{schema, name}] = true
	}
	for _, d := range drafts {
		schema, relation := d.name()
		taken := func(name string) bool {
			return claimed[[2]string{schema, name}] || x.definitions().Holder(schema, name) != 0
		}
		for i := range *d.indexes() {
			index := &(*d.indexes())[i]
			if suffix := "idx"; taken(index.Name) {
				if index.Constraint != 0 {
					suffix = "pkey"
				}
				index.Name = freeName(relation, "", suffix, taken)
			}
			claimed[[2]string{schema, index.Name}] = true
		}
	}
}

// reviveView checks a view against relations that the backup did not know, and has an exact one summarized.
func (x *execution) reviveView(view *catalog.View, rebound bool) error {
	if rebound {
		change, err := x.unreadRelations().Replan(&x.env, view)
		if view = change.Views[0]; err == nil {
			err = checkSoleReplacer(x.definitions(), view)
		}
		if err == nil {
			err = x.apply(change)
		}
		if err != nil {
			return err
		}
	}
	if view.Kind == catalog.Exact {
		return x.createExact(view)
	}
	return nil
}

func (x *execution) restoreRows(job *backupJob, plan *backup.Plan, from backup.Source) error {
	var blobs backup.Blobs
	for i := range plan.Fills {
		if err := x.prepareFill(&plan.Fills[i], job.allowNonEmpty); err != nil {
			return err
		}
		blobs = append(blobs, plan.Fills[i].Image.Blobs()...)
	}
	x.close() // or the files that merges replace meanwhile would stay
	blobs = blobs.Distinct()
	job.progress.Expect(blobs)
	intake := x.engine.store.NewIntake()
	defer intake.Release()
	receive := func(_ context.Context, blob table.Blob, r io.Reader) error { return intake.Receive(blob, r) }
	if err := from.Fetch(x.ctx, blobs, job.progress.Counted(receive)); err != nil {
		return err
	}
	for _, fill := range plan.Fills {
		if err := x.txn.Restore(x.ctx, fill.To, fill.From, fill.Image, intake); err != nil {
			return sqlerr.From(err).WithWhere("restoring table %q", fill.From.Name)
		}
	}
	for id, last := range plan.Refreshes {
		if err := x.txn.Refreshed(x.definitions().View(id), last); err != nil {
			return err
		}
		x.refreshed = append(x.refreshed, id)
	}
	return nil
}

// prepareFill narrows an image to the partitions that are wanted, and makes sure that its table can take them.
func (x *execution) prepareFill(fill *backup.Fill, allowNonEmpty bool) error {
	which := make([]table.Selection, max(len(fill.Partitions), 1))
	for i, partition := range fill.Partitions {
		var err error
		if partition.Kind == sql.PartitionID {
			which[i] = x.engine.store.PartitionIn(fill.From, fill.Image, partition.Name)
		} else if which[i], err = x.findPartition(fill.From, &partition); err != nil {
			return err
		}
	}
	if fill.Partitions != nil {
		fill.Image = fill.Image.Only(which)
	}
	if fill.To == fill.From.ID {
		return nil
	}
	to := x.definitions().Table(fill.To)
	if err := checkRestorable(fill.From, to); err != nil || allowNonEmpty {
		return err
	}
	for _, selection := range which {
		if found, err := x.snapshot().HasRows(to.ID, selection); err != nil {
			return err
		} else if found {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot restore %q, because it already has rows", to.Name).
				WithHint("Drop or truncate it, restore under another name with AS, or add to its rows with SETTINGS allow_non_empty_tables = 1.")
		}
	}
	return x.txn.Rely(x.snapshot(), to.ID) // or two restores at once would both find it empty
}

// checkRestorable makes sure that rows stored under a definition mean the same in a table that exists.
func checkRestorable(from, to *catalog.Table) error {
	a, b := *from, *to
	if a.Engine == b.Engine { // which then need have no keys
		a.Engine, b.Engine = catalog.MergeTree, catalog.MergeTree
	} else {
		a.Engine = catalog.Null
	}
	err := checkSameStructure(&a, &b)
	if err == nil {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidTableDefinition, "table %q is not defined as it is in the backup", to.Name).
		WithDetail("The %s.", err).WithHint("Drop it, or restore under another name with AS and copy the rows with INSERT ... SELECT.")
}
