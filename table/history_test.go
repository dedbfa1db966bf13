package table

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/tests/effort"
)

// modelTable is the rows inserted into a table, in order. Their columns are a
// small number, a string or NULL, a value and a serial number or a tiny count.
type modelTable struct {
	def  *catalog.Table
	rows []string
	// sameKey returns text that is equal for rows with one partition and sorting key.
	sameKey func(fields []string) string
}

func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (m *modelTable) summing() bool { return m.def.Engine == catalog.SummingMergeTree }

// inKeyOrder brings rows with one key together, keeping their order.
func (m *modelTable) inKeyOrder(rows []string) []string {
	byKey := map[string][]string{}
	for _, row := range rows {
		key := m.sameKey(strings.Fields(row))
		byKey[key] = append(byKey[key], row)
	}
	var ordered []string
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		ordered = append(ordered, byKey[key]...)
	}
	return ordered
}

// totals adds up rows as a query would, leaving out those that come to zero.
func totals(rows []string) (summed []string) {
	byKey := map[string][2]int{}
	for _, row := range rows {
		f := strings.Fields(row)
		key := f[0] + " " + f[1]
		byKey[key] = [2]int{byKey[key][0] + atoi(f[2]), byKey[key][1] + atoi(f[3])}
	}
	for key, sums := range byKey {
		if sums != [2]int{} {
			summed = append(summed, fmt.Sprint(key, " ", sums[0], " ", sums[1]))
		}
	}
	slices.Sort(summed)
	return summed
}

func (m *modelTable) check(h *harness, snapshot func() *Snapshot, want []string) {
	h.t.Helper()
	stored, final := h.read(snapshot(), m.def, false), h.read(snapshot(), m.def, true)
	if !m.summing() {
		h.same(m.inKeyOrder(stored), m.inKeyOrder(want)...)
		h.same(m.inKeyOrder(final), m.inKeyOrder(want)...)
		return
	}
	h.same(totals(stored), totals(want)...)
	if m.def.Columns[3].Type == column.TypeInt8 { // overflow leaves several rows for a key
		final = totals(final)
	}
	h.same(slices.Sorted(slices.Values(final)), totals(want)...)
}

func TestRandomHistories(t *testing.T) {
	for seed := range effort.Choose[uint64](2, 6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runHistory(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func runHistory(t *testing.T, r *rand.Rand) {
	h := start(t, vfs.NewCrashableMem(), tinyLimits)
	create := func(engine catalog.Engine, orderBy, partitionBy string, last *column.Type, sameKey func([]string) string) *modelTable {
		return &modelTable{sameKey: sameKey, def: h.create(engine, orderBy, partitionBy,
			col("k", column.TypeInt64), col("s", column.TypeString.WithNullable(true)), col("v", column.TypeInt64), col("n", last))}
	}
	tables := []*modelTable{
		create(catalog.MergeTree, "s,k", "k % 3", column.TypeInt64, func(f []string) string { return f[0] + f[1] }),
		create(catalog.MergeTree, "k % 2", "", column.TypeInt64, func(f []string) string { return fmt.Sprint(atoi(f[0]) % 2) }),
		create(catalog.MergeTree, "", "s", column.TypeInt64, func(f []string) string { return f[1] }),
		create(catalog.SummingMergeTree, "k % 2", "", column.TypeInt64, nil),
		create(catalog.SummingMergeTree, "s,k", "k / 10", column.TypeInt8, nil),
	}
	serial := 0
	randomRows := func(m *modelTable) (rows []string) {
		for range 1 + r.IntN([]int{3, 3, 3, 45, 220}[r.IntN(5)]) {
			serial++
			last := serial
			if m.summing() {
				last = []int{0, 0, 0, 100, -100}[r.IntN(5)]
			}
			rows = append(rows, fmt.Sprint(r.IntN(20), " ", []string{"a", "b", "cc", "d", "NULL"}[r.IntN(5)], " ", r.IntN(3)-1, " ", last))
		}
		return rows
	}

	for range 120 {
		m := tables[r.IntN(len(tables))]
		switch action := r.IntN(20); action {
		case 0:
			h.restart()
		case 1:
			fs := h.fs.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * r.IntN(3), RNG: rand.New(rand.NewPCG(r.Uint64(), 0))})
			h.must(h.Close())
			h = start(t, fs, tinyLimits)
		case 2:
			h.optimize(m.def)
			infos := h.parts(m.def)
			slices.SortFunc(infos, func(a, b PartInfo) int { return cmp.Compare(a.Partition, b.Partition) })
			for i, info := range infos {
				if info.InMemory || i > 0 && infos[i-1].Partition == info.Partition {
					t.Fatalf("OPTIMIZE left %+v", infos)
				}
			}
		default:
			txn, pending := h.Begin(), map[*modelTable][]string{}
			for range 1 + r.IntN(4) {
				m = tables[r.IntN(len(tables))]
				if _, ok := pending[m]; !ok {
					pending[m] = slices.Clone(m.rows)
				}
				if r.IntN(40) == 0 {
					h.must(txn.Truncate(m.def.ID))
					pending[m] = nil
				}
				rows := randomRows(m)
				h.write(txn, m.def, rows...)
				pending[m] = append(pending[m], rows...)
			}
			if action < 6 {
				m.check(h, txn.Snapshot, pending[m])
			}
			if action == 3 {
				txn.Rollback()
				break
			}
			h.must(txn.Commit(t.Context()))
			for m, rows := range pending {
				m.rows = rows
			}
		}
		m.check(h, h.Snapshot, m.rows)
	}

	var drop catalog.Change
	for _, m := range tables {
		m.check(h, h.Snapshot, m.rows)
		drop.Drop = append(drop.Drop, m.def.ID)
	}
	h.alter(drop)
	h.expectFiles(0)
	if left := h.sequencer.buffered.Load(); left != 0 {
		t.Fatalf("%d bytes are still counted as buffered", left)
	}
}
