package vexec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
	"github.com/pgch/pgch/vexec/expr"
)

// sampleOf returns a table of some rows of another.
func sampleOf(r *rand.Rand, from *testTable, rows int) *testTable {
	sample := &testTable{types: from.types}
	for _, segment := range from.segments {
		picks := make([]uint32, rows)
		for i := range picks {
			picks[i] = uint32(r.IntN(segment.Len))
		}
		b := new(column.Batch)
		b.Gather(segment, picks)
		sample.add(b)
	}
	return sample
}

// opaque keeps keys and cutoffs from reaching the scans below it.
func opaque(n Node) Node { return &Limit{Input: n, Limit: NoLimit} }

func TestKeysAndCutoffsInScansKeepAnswers(t *testing.T) {
	forSeeds(t, 60, 0, func(t *testing.T, r *rand.Rand, _ int) {
		facts := randomTable(r, randomTypes(r, 2), 3*column.BlockRows)
		dimensions := []*testTable{sampleOf(r, facts, 1+r.IntN(3)), sampleOf(r, facts, 1+r.IntN(2000))}
		lowerKind := []JoinKind{Inner, ProbeOuter, BuildOuter, FullOuter, Semi, Anti}[r.IntN(6)]
		keys, between, factsBuild, nullsMatch, top := []int{r.IntN(3), r.IntN(3)}, r.IntN(4), r.IntN(3) == 0, r.IntN(4) == 0, r.IntN(2) == 0
		types := slices.Clone(facts.types)
		types[2] = types[2].WithNullable(true)
		columns := columnsOf(types)
		plan := func(hide func(Node) Node) Node {
			lower := &Join{
				Kind: lowerKind, Probe: hide(facts.scan()), Build: &Limit{Input: dimensions[0].scan(), Limit: 3}, Outputs: firstN(3),
				ProbeTypes: types, BuildTypes: types, ProbeKeys: columns[keys[0]:][:1], BuildKeys: columns[keys[0]:][:1],
			}
			if factsBuild && lowerKind < Semi {
				lower.Probe, lower.Build, lower.Outputs = lower.Build, lower.Probe, []int{3, 4, 5}
			}
			middle := []Node{
				&Project{Input: lower, Exprs: []expr.Expr{columns[0], columns[1], columns[2]}},
				&Aggregate{Input: lower, Keys: columns},
				&Union{Inputs: []Node{lower, hide(facts.scan())}},
				&Window{Input: lower, PartitionBy: []int{1}},
			}[between]
			upper := &Join{
				Kind: Semi, Probe: middle, Build: dimensions[1].scan(), Outputs: firstN(3), NullsMatch: []bool{nullsMatch},
				ProbeTypes: types, BuildTypes: types, ProbeKeys: columns[keys[1]:][:1], BuildKeys: columns[keys[1]:][:1],
			}
			if top {
				return &Sort{Input: upper, Keys: []SortKey{{Column: 1, Descending: true}, {Column: 0}, {Column: 2}}, Limit: 7}
			}
			return upper
		}
		want, p := runProgram(t, Compile(plan(opaque)), 1), Compile(plan(func(n Node) Node { return n }))
		for _, workers := range []int{3, 1} {
			compareResults(t, &Env{Workers: workers}, runProgram(t, p, workers), want, top)
		}
	})
}

func TestKeyBitsMissNoKey(t *testing.T) {
	forSeeds(t, 200, 20000, func(t *testing.T, r *rand.Rand, maxRows int) {
		typ := []*column.Type{column.TypeInt64, column.TypeUInt64}[r.IntN(2)]
		keys, others := columntest.Vector(r, typ, 1+r.IntN(maxRows)), columntest.Vector(r, typ, 500)
		bits := must(newKeyBits(&run{ctx: t.Context(), workers: 1}, keys))
		present := map[int64]bool{}
		for row := range keys.Len {
			present[keys.Int(row)] = present[keys.Int(row)] || !keys.IsNull(row)
		}
		for _, v := range []*column.Vector{keys, others} {
			for row, passed := range must(bits.test(new(bitsScratch), v)) {
				x := v.Int(row)
				if present[x] && passed == 0 || !present[x] && passed == 1 && bits.shift == 0 {
					t.Fatalf("%d is present: %v, but its flag is %d", x, present[x], passed)
				}
				if (present[x] || bits.shift == 0) && bits.anyBetween(x, x) != (passed == 1) || present[x] && !(bits.anyBetween(math.MinInt64, x) && bits.anyBetween(x, math.MaxInt64)) {
					t.Fatalf("the ranges around %d disagree with its flag %d", x, passed)
				}
			}
		}
	})
}

func TestMaskedConditionsMatchModel(t *testing.T) {
	forSeeds(t, 20, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := randomTable(r, nil, 3*column.BlockRows)
		scan, want := table.scan(), slices.Clone(table.rows)
		for range 4 {
			value, bound, operator := table.columns(0, 1)[0], r.Int64N(100)-20, []string{"<", ">", "<>"}[r.IntN(3)]
			if r.IntN(3) == 0 { // a condition that is not light
				value = must(expr.Apply(testEnv, "+", value, &expr.Const{Value: column.ConstInt(column.TypeInt32, 0)}))
			}
			scan.Filters = append(scan.Filters, must(expr.Apply(testEnv, operator, value, &expr.Const{Value: column.ConstInt(column.TypeInt32, bound)})))
			want = slices.DeleteFunc(want, func(in row) bool {
				x := in[0].(int64)
				return x == bound || operator == "<" && x > bound || operator == ">" && x < bound
			})
		}
		compareResults(t, &Env{Workers: 2}, runProgram(t, Compile(scan), 2), want, false)
	})
}

// storedTable serves a testTable as any Stored relation.
type storedTable struct{ *testTable }

func (s storedTable) Segments(_ uint64, _ bool, columns []int) ([]column.SegmentOpener, error) {
	return s.testTable.Segments(nil, columns)
}

func TestLateColumnsKeepAnswers(t *testing.T) {
	forSeeds(t, 30, 0, func(t *testing.T, r *rand.Rand, _ int) {
		table := randomTable(r, randomTypes(r, minLateColumns), 2*column.BlockRows)
		numbered := &testTable{types: append(table.types, column.TypeInt64)}
		for _, b := range table.segments {
			ids := new(column.Vector)
			countUp(ids.MakePacked(column.TypeInt64, b.Len, int64(r.IntN(1<<20))<<20, 1, uint32(b.Len)), 0, b.Len)
			numbered.segments = append(numbered.segments, &column.Batch{Cols: append(b.Cols, ids), Len: b.Len})
		}
		scan, small := numbered.scan(), numbered.columns(minLateColumns, minLateColumns+1)[0]
		if scan.From = (Stored{}); r.IntN(2) == 0 {
			scan.Filters = []expr.Expr{must(expr.Apply(testEnv, "<", small, &expr.Const{Value: column.ConstInt(column.TypeInt32, 0)}))}
		}
		late := Sort{Input: scan, Keys: []SortKey{{Column: 1, Descending: r.IntN(2) == 0}, {Column: minLateColumns + 1}}, Offset: r.Int64N(3) * r.Int64N(6000), Limit: r.Int64N(50)}
		plain, env := late, &Env{Storage: storedTable{numbered}, Workers: 3}
		plain.Input = opaque(scan)
		p := Compile(&late)
		if _, ok := p.root.(*lateTopOp); !ok {
			t.Fatalf("the plan is a %T", p.root)
		}
		for range 2 {
			compareResults(t, env, runIn(t, p, env), runIn(t, Compile(&plain), env), true)
		}
	})
}

func TestEntryBitsPassWhatHashingDoes(t *testing.T) {
	r, entries := rand.New(rand.NewPCG(1, 5)), make([]string, 20*column.BlockRows+7)
	for i := range entries {
		entries[i] = fmt.Sprintf("%07d", i)
	}
	dict := &column.StringList{Entries: entries, Ascending: true}
	someRows := func() *column.Vector {
		v := new(column.Vector)
		for row := range v.MakeDict(column.TypeString, column.BlockRows, dict) {
			v.Codes[row] = uint32(r.IntN(len(entries)))
		}
		v.Codes[0] = v.MaxCode
		return v
	}
	bits := must(newKeyBits(&run{ctx: t.Context(), workers: 1}, someRows()))
	for batch := range 4 { // The first is too few rows for the bits of entries.
		v := someRows()
		want := must(bits.test(new(bitsScratch), v.Flatten(new(column.Vector))))
		if !slices.Equal(must(bits.test(new(bitsScratch), v)), want) {
			t.Fatalf("batch %d differs", batch)
		}
	}
}
