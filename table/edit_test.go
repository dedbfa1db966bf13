package table

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/tests/effort"
)

// edit deletes the rows for which change returns true, and inserts what else it returns.
func edit(txn *Txn, id catalog.ID, change func(row string) (replacement string, gone bool)) error {
	e, err := txn.Edit(id)
	if err != nil {
		return err
	}
	defer e.Close()
	def := e.Snapshot.Catalog().Table(id)
	columns := []int{column.RowID}
	for i := range def.Columns {
		columns = append(columns, i)
	}
	rows, err := scan(e.Snapshot, def, false, columns...)
	if err != nil {
		return err
	}
	var replacements []string
	for _, row := range rows {
		rowID, values, _ := strings.Cut(row, " ")
		replacement, gone := change(values)
		if !gone {
			continue
		}
		ids := column.ConstInt(column.TypeInt64, int64(atoi(rowID)))
		if ids.Len = 2; len(e.Delete(ids, nil)) != 1 {
			return fmt.Errorf("row %s was not fresh exactly once", rowID)
		}
		if replacement != "" {
			replacements = append(replacements, replacement)
		}
	}
	position := txn.NextOrder()
	defer txn.EndOrder(position)
	for piece := range slices.Chunk(replacements, 35) {
		if err := txn.Insert(def, block(def, piece...), position); err != nil {
			return err
		}
	}
	return e.Finish()
}

func deleting(prefixes ...string) func(string) (string, bool) {
	return func(row string) (string, bool) {
		return "", slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(row+" ", prefix+" ") })
	}
}

func (h *harness) delete(def *catalog.Table, prefixes ...string) {
	h.t.Helper()
	txn := h.Begin()
	h.must(edit(txn, def.ID, deleting(prefixes...)))
	h.must(txn.Commit(h.t.Context()))
}

func (h *harness) crash(r *rand.Rand) *harness {
	fs := h.fs.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.IntN(3), RNG: rand.New(rand.NewPCG(r.Uint64(), 0))})
	h.must(h.Close())
	return start(h.t, fs, h.limits)
}

// versions is rows by their first column, which no two rows have ever shared.
// A row is the values of the columns that it was written with, by their ids.
type versions map[int]map[uint32]int

func (v versions) texts(def *catalog.Table) (rows []string) {
	for _, row := range v {
		rows = append(rows, rowText(def, row))
	}
	slices.Sort(rows)
	return rows
}

func rowText(def *catalog.Table, row map[uint32]int) string {
	var texts []string
	for _, c := range def.Columns {
		value, ok := row[c.ID]
		if !ok {
			value = int(c.Added.Int)
		}
		texts = append(texts, fmt.Sprint(value))
	}
	return strings.Join(texts, " ")
}

// modelChanges is what a transaction has done.
type modelChanges struct {
	inserted, deleted versions
	truncated         bool
}

func (c modelChanges) clone() modelChanges {
	return modelChanges{maps.Clone(c.inserted), maps.Clone(c.deleted), c.truncated}
}

func (c modelChanges) over(committed versions) versions {
	seen := maps.Clone(c.inserted)
	for serial, row := range committed {
		if !c.truncated && c.deleted[serial] == nil {
			seen[serial] = row
		}
	}
	return seen
}

func (c modelChanges) lostTo(committed versions) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.deleted)), func(serial int) bool { return committed[serial] == nil })
}

type modelTxn struct {
	*Txn
	modelChanges
	pinned     versions // nil under READ COMMITTED
	savepoints []*Savepoint
	saved      []modelChanges
	// Once others have both added and dropped a column, the transaction may be refused.
	added, dropped bool
}

// editHistory interleaves transactions on one table with merges, ALTERs and crashes.
type editHistory struct {
	*harness
	r          *rand.Rand
	def        *catalog.Table
	committed  versions
	open       []*modelTxn
	serial     int
	lastColumn uint32
}

func TestRandomEdits(t *testing.T) {
	for seed := range effort.Choose[uint64](2, 6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &editHistory{harness: start(t, vfs.NewCrashableMem(), tinyLimits), r: rand.New(rand.NewPCG(seed, 1)), committed: versions{}, lastColumn: 2}
			h.def = h.create(catalog.MergeTree, []string{"k", "", "k % 2,serial"}[seed%3], []string{"", "k % 3"}[seed%2],
				col("serial", column.TypeInt64), col("k", column.TypeInt64))
			for range 400 {
				h.step()
			}
			h.rollBackAll()
			h.alter(catalog.Change{Drop: []catalog.ID{h.def.ID}})
			h.expectFiles(0)
			h.restart() // which a mask with no part would fail
		})
	}
}

func (h *editHistory) step() {
	switch action := h.r.IntN(60); {
	case action == 0:
		h.rollBackAll()
		h.harness = h.crash(h.r)
	case action < 4:
		h.optimize(h.def)
	case action < 6:
		h.alterColumns()
	case len(h.open) == 0 || action < 14 && len(h.open) < 3:
		txn := &modelTxn{Txn: h.Begin(), modelChanges: modelChanges{inserted: versions{}, deleted: versions{}}}
		if h.r.IntN(2) == 0 {
			txn.RepeatReads()
			txn.Snapshot().Release()
			txn.pinned = maps.Clone(h.committed)
		}
		h.open = append(h.open, txn)
		return
	default:
		at := h.r.IntN(len(h.open))
		if txn := h.open[at]; !h.work(txn) {
			txn.Rollback()
			h.open = slices.Delete(h.open, at, at+1)
		}
	}
	h.same(slices.Sorted(slices.Values(h.rows(h.def))), h.committed.texts(h.def)...)
}

func (h *editHistory) rollBackAll() {
	for _, txn := range h.open {
		txn.Rollback()
	}
	h.open = nil
}

func (h *editHistory) alterColumns() {
	next := *h.def
	next.Columns = slices.Clone(next.Columns)
	drops := len(next.Columns) > 2 && h.r.IntN(2) == 0
	if drops {
		next.Columns = slices.Delete(next.Columns, 2, 3)
	} else {
		h.lastColumn++
		added := catalog.Column{ID: h.lastColumn, Name: fmt.Sprint("c", h.lastColumn), Type: column.TypeInt64, Added: &catalog.Value{Int: -int64(h.lastColumn)}}
		next.Columns = append(next.Columns, added)
	}
	for _, txn := range h.open {
		txn.added, txn.dropped = txn.added || !drops, txn.dropped || drops
	}
	h.def = &next
	h.alter(catalog.Change{Tables: []*catalog.Table{h.def}})
}

func (h *editHistory) newRow(txn *modelTxn) string {
	h.serial++
	row := map[uint32]int{}
	for _, c := range h.def.Columns {
		row[c.ID] = h.r.IntN(12)
	}
	row[1], txn.inserted[h.serial] = h.serial, row
	return rowText(h.def, row)
}

// work takes one step in a transaction, and reports whether that goes on.
func (h *editHistory) work(txn *modelTxn) bool {
	base := h.committed
	if txn.pinned != nil {
		base = txn.pinned
	}
	// expect reports whether there was no error, which there must be exactly if a row was lost.
	expect := func(err error, lost bool) bool {
		h.t.Helper()
		if errors.Is(err, ErrCatalogChanged) && txn.added && txn.dropped {
			return false
		}
		if lost != errors.Is(err, ErrRowsChanged) || !lost && err != nil {
			h.t.Fatalf("got %v, where a row was lost: %v", err, lost)
		}
		return !lost
	}
	snapshot := txn.Snapshot()
	rows, err := scan(snapshot, h.def, false)
	count := snapshot.Rows(h.def.ID)
	if snapshot.Release(); !expect(err, txn.lostTo(base)) {
		return false
	}
	if h.same(slices.Sorted(slices.Values(rows)), txn.over(base).texts(h.def)...); count != int64(len(rows)) {
		h.t.Fatalf("read %d rows, but Rows says %d", len(rows), count)
	}

	switch action := h.r.IntN(60); {
	case action < 14:
		rows = nil
		for range 1 + h.r.IntN([]int{3, 3, 45, 120}[h.r.IntN(4)]) {
			rows = append(rows, h.newRow(txn))
		}
		position := txn.NextOrder()
		defer txn.EndOrder(position)
		return expect(txn.Insert(h.def, block(h.def, rows...), position), false)
	case action < 36:
		share, updates, gone := []int{1, 3, 30, 100, 100}[h.r.IntN(5)], h.r.IntN(2) == 0, modelChanges{deleted: versions{}}
		err := edit(txn.Txn, h.def.ID, func(row string) (replacement string, _ bool) {
			serial := atoi(strings.Fields(row)[0])
			if h.r.IntN(share) > 0 {
				return "", false
			}
			if txn.inserted[serial] == nil {
				txn.deleted[serial], gone.deleted[serial] = base[serial], base[serial]
			}
			if delete(txn.inserted, serial); updates {
				replacement = h.newRow(txn)
			}
			return replacement, true
		})
		return expect(err, gone.lostTo(h.committed))
	case action < 41:
		txn.savepoints, txn.saved = append(txn.savepoints, txn.Savepoint()), append(txn.saved, txn.clone())
	case action < 47 && len(txn.saved) > 0:
		at := h.r.IntN(len(txn.saved))
		if action == 41 {
			txn.Release(txn.savepoints[at])
		} else {
			txn.RollbackTo(txn.savepoints[at])
			txn.modelChanges, at = txn.saved[at].clone(), at+1
		}
		txn.savepoints, txn.saved = txn.savepoints[:at], txn.saved[:at]
	case action == 47:
		txn.modelChanges = modelChanges{versions{}, versions{}, true}
		return expect(txn.Truncate(h.def.ID), false)
	case action == 48:
		return false
	case action > 48:
		if expect(txn.Commit(h.t.Context()), txn.lostTo(h.committed)) {
			h.committed = txn.over(h.committed)
		}
		return false
	}
	return true
}

func TestRowsStayApartWhileTheyAreDeleted(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.create(catalog.SummingMergeTree, "k", "", col("k", column.TypeInt64), col("n", column.TypeInt64))
	h.insert(def, "1 5", "2 1")
	h.optimize(def)
	h.insert(def, "1 7")
	txn := h.Begin()
	h.must(edit(txn, def.ID, deleting("1")))
	h.insert(def, "1 100", "2 2")
	h.optimize(def)
	h.same(h.rows(def), "1 5", "1 7", "1 100", "2 1", "2 2")
	h.same(h.read(txn.Snapshot(), def, true), "1 100", "2 3")
	h.must(txn.Commit(t.Context()))
	h.same(h.read(h.Snapshot(), def, true), "1 100", "2 3")
	h.optimize(def)
	h.same(h.rows(def), "1 100", "2 3")
}

func TestDeleteDuringAMerge(t *testing.T) {
	for engine, want := range map[catalog.Engine][]string{catalog.MergeTree: {"1 7", "2 1", "2 2"}, catalog.SummingMergeTree: {"1 7", "2 3"}} {
		var onCreate atomic.Pointer[func()]
		h := start(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, fileSuffix) {
				if hook := onCreate.Swap(nil); hook != nil {
					(*hook)()
				}
			}
			return nil
		})), tinyLimits)
		def := h.create(engine, "k", "", col("k", column.TypeInt64), col("n", column.TypeInt64))
		h.insert(def, "2 1", "1 5")
		h.insert(def, "2 2", "1 7")
		onCreate.Store(new(func() {
			txn := h.Begin()
			if err := errors.Join(edit(txn, def.ID, deleting("1 5")), txn.Commit(t.Context())); err != nil {
				t.Error(err)
			}
		}))
		h.optimize(def)
		h.restart()
		h.same(h.read(h.Snapshot(), def, true), want...)
	}
}

// Writers count up in the row of their own key, so they never meet on a
// row, while flushes and merges run and the power is cut.
func TestMergesNeverConflictWithEdits(t *testing.T) {
	for _, engine := range []catalog.Engine{catalog.MergeTree, catalog.SummingMergeTree} {
		const writers, rounds = 3, 120
		limits := tinyLimits
		limits.flushBytes = 500
		h := start(t, vfs.NewCrashableMem(), limits)
		def := h.create(engine, "k", "", col("k", column.TypeInt64), col("n", column.TypeInt64))
		var running sync.WaitGroup
		for k := range writers {
			h.insert(def, fmt.Sprint(k, " 1"))
			running.Go(func() {
				for range rounds {
					txn := h.Begin()
					err := edit(txn, def.ID, func(row string) (string, bool) {
						fields := strings.Fields(row)
						return fmt.Sprint(k, " ", atoi(fields[1])+1), atoi(fields[0]) == k
					})
					if err = errors.Join(err, txn.Commit(t.Context())); err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		var cuts []*vfs.MemFS
		for range 25 {
			h.optimize(def)
			cuts = append(cuts, h.fs.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{}))
		}
		running.Wait()
		h.same(slices.Sorted(slices.Values(h.rows(def))), "0 121", "1 121", "2 121")
		for _, fs := range cuts {
			after := start(t, fs, limits)
			after.same(slices.Sorted(slices.Values(after.read(after.Snapshot(), def, false, 0))), "0", "1", "2")
		}
	}
}

func TestDeletedRowsFreeTheDisk(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.numbers()
	h.insert(def, count(0, 100)...)
	h.delete(def, count(0, 60)...)
	h.eventually("a rewrite", func() bool { return len(h.current.Load().tables[def.ID].deleted) == 0 })
	h.same(h.rows(def), count(60, 100)...)
	h.delete(def, count(60, 100)...)
	h.expectFiles(0)
}

func TestRelyingOnRows(t *testing.T) {
	h := start(t, vfs.NewMem(), tinyLimits)
	def := h.numbers()
	for i, other := range []func(){
		func() { h.insert(def, "1") }, func() { h.insert(def, count(2, 60)...) }, func() { h.delete(def, "1") }, func() { h.optimize(def) },
	} {
		txn := h.Begin()
		snapshot := txn.Snapshot()
		h.must(txn.Rely(snapshot, def.ID))
		snapshot.Release()
		other()
		if err := txn.Commit(t.Context()); i < 3 {
			h.refused(err, sqlerr.SerializationFailure)
		} else {
			h.must(err)
		}
	}
}
