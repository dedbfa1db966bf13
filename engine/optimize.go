package engine

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

func (x *execution) runOptimize(st *sql.Optimize) error {
	if err := x.checkWritable("OPTIMIZE", nil); err != nil {
		return err
	}
	if x.txn != nil {
		return sqlerr.New(sqlerr.ActiveTransaction, "OPTIMIZE cannot run in a transaction that has written").
			WithHint("It merges committed rows only. Put COMMIT before it, or send it on its own.")
	}
	cat := x.catalog()
	id, err := x.resolveStored(cat, st.Table)
	if err != nil {
		return err
	}
	def := cat.Storage(id)
	o := table.Optimization{Final: st.Final || st.Partition != nil || st.Deduplicate, Cleanup: st.Cleanup}
	if st.Cleanup && def.IsDeleted == 0 {
		return sqlerr.New(sqlerr.WrongObjectType, "CLEANUP needs a ReplacingMergeTree with an is_deleted column, and %q is not one", cat.Name(id))
	}
	if st.Deduplicate {
		if o.Deduplicate, err = x.deduplicatedBy(def, st); err != nil {
			return err
		}
	}
	return x.optimizeParts(def, st.Partition, o)
}

func (x *execution) optimizeParts(def *catalog.Table, partition *sql.Partition, o table.Optimization) (err error) {
	if o.Selection, err = x.findPartition(def, partition); err != nil {
		return err
	}
	x.close() // or the statement's snapshot would keep the old files
	return x.engine.store.OptimizeWith(x.ctx, def.ID, o)
}

// deduplicatedBy returns the positions of the columns in which duplicates agree.
func (x *execution) deduplicatedBy(def *catalog.Table, st *sql.Optimize) (positions []int, err error) {
	if len(st.By) == 0 {
		for position := range def.Columns {
			positions = append(positions, position)
		}
		return positions, nil
	}
	query := &sql.Query{Body: &sql.Select{Items: st.By, From: &sql.TableRef{TableName: st.Table}}}
	plan, err := planner.Query(&planner.Context{Catalog: x, Env: &x.env, Describe: true}, query)
	if err != nil {
		return nil, err
	}
	for _, field := range plan.Fields {
		position, err := def.Position(field.Name)
		if err != nil {
			return nil, err
		}
		if !def.Columns[position].Stored() {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "DEDUPLICATE BY cannot use column %q, which is not stored", field.Name)
		}
		positions = append(positions, position)
	}
	keyed, err := mv.KeyColumns(def)
	for position, inKey := range keyed {
		if inKey && !slices.Contains(positions, position) {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "DEDUPLICATE BY must have every column of the sorting and partition keys, and lacks %q",
				def.Columns[position].Name)
		}
	}
	return positions, err
}

// pauseMerges runs SYSTEM STOP and START MERGES, and their forms for TTL.
func (x *execution) pauseMerges(st *sql.System) error {
	cat := x.catalog()
	tables := cat.Tables()
	if st.Name != nil {
		id, err := x.resolveStored(cat, *st.Name)
		if err != nil {
			return err
		}
		tables = []*catalog.Table{cat.Storage(id)}
	}
	ttlOnly := st.Command == sql.StopTTLMerges || st.Command == sql.StartTTLMerges
	for _, def := range tables {
		x.engine.store.PauseMerges(def.ID, ttlOnly, st.Command == sql.StopMerges || st.Command == sql.StopTTLMerges)
	}
	return nil
}

// analyze only checks its names for ANALYZE, since estimates are sampled as plans
// need them. VACUUM is OPTIMIZE, which frees the space of deleted rows.
func (x *execution) analyze(st *sql.Analyze) (tag string, err error) {
	if st.Vacuum && !x.alone {
		return "", sqlerr.New(sqlerr.ActiveTransaction, "VACUUM cannot run inside a transaction block")
	}
	names := x.resolver()
	tables := names.Catalog.Tables()
	if len(st.Tables) > 0 {
		tables = nil
	}
	for _, name := range st.Tables {
		found, err := names.Resolve(name.Schema, name.Name)
		if err != nil {
			return "", at(name, err)
		}
		if kind := kindOf(names.Catalog, found); kind == sql.ViewObject || kind == sql.IndexObject {
			x.warn(sqlerr.New(sqlerr.Warning, "skipping %q, which holds no rows", found.Name))
		} else if stored := names.Catalog.Storage(found.ID); stored != nil {
			tables = append(tables, stored)
		}
	}
	if !st.Vacuum {
		return "ANALYZE", nil
	}
	for _, t := range tables {
		if t.Engine == catalog.Null || names.IsPrivate(t.Schema) {
			continue
		}
		if x.check(catalog.Optimize, t.ID) != nil {
			x.warn(sqlerr.New(sqlerr.Warning, "skipping %q, which only its owner can vacuum", names.Catalog.Name(t.ID)))
			continue
		}
		if err := x.engine.store.Optimize(x.ctx, t.ID, false); err != nil {
			return "", err
		}
	}
	return "VACUUM", nil
}
