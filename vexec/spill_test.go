package vexec

import (
	"context"
	"errors"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
	"github.com/pgch/pgch/vexec/spill"
)

// crampedEnv gives each operator so many bytes, and checks in the end that nothing is left behind.
func crampedEnv(t *testing.T, fs vfs.FS, workers, room int) *Env {
	env := &Env{Workers: workers, Meter: new(Meter), Spill: Spilling{Folder: must(spill.OpenFolder(fs, "")), room: room}}
	t.Cleanup(func() {
		if files, _ := fs.List("tmp"); len(files) > 0 || env.Meter.Account.Held() != 0 {
			t.Errorf("files %v and %d bytes are left", files, env.Meter.Account.Held())
		}
	})
	return env
}

// expectSameWhenSpilled compares a plan's rows on one worker with and without memory.
func expectSameWhenSpilled(t *testing.T, plan Node, room int, ordered bool) {
	t.Helper()
	p := Compile(plan)
	want, env := runProgram(t, p, 1), crampedEnv(t, vfs.NewMem(), 1, room)
	compareResults(t, env, runIn(t, p, env), want, ordered)
	if env.Meter.Spilled.Load() == 0 {
		t.Error("nothing was spilled")
	}
}

// smallIntegers returns a table of many small segments, whose columns are Int64s below the given bounds.
func smallIntegers(r *rand.Rand, segments, maxRows int, bounds ...int64) *testTable {
	t := &testTable{types: wordTypes(len(bounds))}
	for range segments {
		b := column.NewBatch(t.types)
		b.Len = 1 + r.IntN(maxRows)
		for col, bound := range bounds {
			for range b.Len {
				b.Cols[col].PushInt(r.Int64N(bound))
			}
		}
		t.add(b)
	}
	return t
}

func TestSpilledSortIsStable(t *testing.T) {
	forSeeds(t, 20, 3000, func(t *testing.T, r *rand.Rand, maxRows int) {
		table := smallIntegers(r, 30, maxRows, 5, 1<<40)
		node := &Sort{Input: table.scan(), Keys: randomSortKeys(r, []int{0}), Offset: r.Int64N(20), Limit: []int64{NoLimit, 9000}[r.IntN(2)]}
		expectSameWhenSpilled(t, node, 1, true)
	})
}

func TestSpilledSetsAreTakenApart(t *testing.T) {
	forSeeds(t, 40, 3000, func(t *testing.T, r *rand.Rand, maxRows int) {
		table, keys := smallIntegers(r, 5, maxRows, 3, 500), r.IntN(2)
		other := randomTypes(r, 1)[0]
		table.types = append(table.types, other)
		for _, b := range table.segments {
			b.Cols = append(b.Cols, columntest.Vector(r, other, b.Len))
		}
		sum := must(agg.Resolve(testEnv, "sumDistinct", nil, table.types[1:2], agg.Options{}))
		expectSameWhenSpilled(t, &Aggregate{Input: table.scan(), Keys: table.columns(0, keys), Calls: []AggregateCall{
			{Func: aggregateOf("count")}, {Func: sum, Args: table.columns(1, 2)},
			{Func: aggregateOf("uniqExact", other), Args: table.columns(2, 3)},
			{Func: aggregateOf("uniqExact", table.types[1:]...), Args: table.columns(1, 3)},
		}}, 1, false)
	})
}

func TestSpilledGroupsKeepTheOrderOfTheirRows(t *testing.T) {
	forSeeds(t, 6, 300, func(t *testing.T, r *rand.Rand, _ int) {
		table := smallIntegers(r, 8, 3000, []int64{7, 2000, 20000}[r.IntN(3)], 1000)
		call := AggregateCall{Func: aggregateOf("groupArray", column.TypeInt64), Args: table.columns(1, 2)}
		expectSameWhenSpilled(t, &Aggregate{Input: table.scan(), Keys: table.columns(0, 1), Calls: []AggregateCall{call}}, 20000, false)
	})
}

func TestSpilledJoinsOfSkewedKeysKeepTheProbeOrder(t *testing.T) {
	forSeeds(t, 24, 300, func(t *testing.T, r *rand.Rand, _ int) {
		probe, build := smallIntegers(r, 2, 6, 4, 1<<20), smallIntegers(r, 20, 8000, 3, 1<<20)
		node := &Join{
			Kind: []JoinKind{First, Semi, Anti, Exists, ProbeOuter}[r.IntN(5)], Probe: probe.scan(), Build: build.scan(),
			ProbeTypes: probe.types, BuildTypes: build.types, ProbeKeys: probe.columns(0, 1), BuildKeys: build.columns(0, 1), Outputs: firstN(2),
		}
		if node.Kind < Semi {
			node.Outputs = firstN(4)
		}
		if node.Kind == First && r.IntN(2) == 0 {
			node.Nearest = &Nearest{Probe: 1, Build: 1, Relation: fn.Greater}
		} else {
			columns := columnsOf(wordTypes(4))
			scaled := must(expr.Apply(testEnv, "*", columns[3], &expr.Const{Value: column.ConstInt(column.TypeInt64, 10000)}))
			node.Residual = must(expr.Apply(testEnv, ">", columns[1], scaled))
		}
		expectSameWhenSpilled(t, node, 500000, node.Kind >= Semi) // an outer join in memory holds back a batch's unmatched rows
	})
}

func TestLargePartitionsMatchThoseInMemory(t *testing.T) {
	forSeeds(t, 80, 300, func(t *testing.T, r *rand.Rand, _ int) {
		node := windowOfAllFunctions(r, smallIntegers(r, 15, 30, 2, []int64{3, 200}[r.IntN(2)], 100, 5), "sum", "uniqExact")
		expectSameWhenSpilled(t, node, []int{1, 20000}[r.IntN(2)], true)
	})
}

func TestWindowSpillsWhenOnePartitionIsTooLargeToCompute(t *testing.T) {
	table := smallIntegers(rand.New(rand.NewPCG(1, 1)), 40, column.BlockRows, 1, 1000)
	greatest := aggregateOf("max", column.TypeInt64)
	call := WindowCall{Aggregate: greatest, Args: []int{1}, Result: greatest.Result, Frame: Frame{Start: -3}}
	window := &Window{Input: table.scan(), PartitionBy: []int{0}, Calls: []WindowCall{call}}
	expectSameWhenSpilled(t, &Limit{Input: window, Offset: 99000, Limit: 2000}, 100*len(table.rows), true)
}

func TestSpillingStopsCleanly(t *testing.T) {
	table := smallIntegers(rand.New(rand.NewPCG(1, 1)), 4, 5000, 10000)
	keys := table.columns(0, 1)
	for _, plan := range []Node{
		&Sort{Input: table.scan(), Keys: []SortKey{{}}, Limit: NoLimit},
		&Aggregate{Input: table.scan(), Keys: keys},
		&Join{Probe: table.scan(), Build: table.scan(), ProbeKeys: keys, BuildKeys: keys, ProbeTypes: table.types, BuildTypes: table.types},
		&Window{Input: table.scan(), Calls: []WindowCall{{Func: RowNumber, Result: column.TypeInt64}}},
	} {
		discard := func(*column.Batch) error { return nil }
		ctx, cancel := context.WithCancel(t.Context())
		onWrite := func(act func() error) vfs.FS {
			return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind == errorfs.OpFileWrite {
					return act()
				}
				return nil
			}))
		}
		err := Compile(plan).Run(ctx, crampedEnv(t, onWrite(func() error { return syscall.ENOSPC }), 2, 1), discard)
		if err == nil || sqlerr.From(err).Code != sqlerr.DiskFull {
			t.Errorf("%T on a full disk: %v", plan, err)
		}
		env := &Env{Meter: new(Meter)}
		env.Meter.Account.SetLimit(1)
		if err := Compile(plan).Run(ctx, env, discard); err == nil || sqlerr.From(err).Code != sqlerr.OutOfMemory {
			t.Errorf("%T with no folder: %v", plan, err)
		}
		err = Compile(plan).Run(ctx, crampedEnv(t, onWrite(func() error { cancel(); return nil }), 2, 1), discard)
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("%T when cancelled: %v", plan, err)
		}
	}
}
