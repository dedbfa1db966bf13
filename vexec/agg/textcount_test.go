package agg

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
)

// countingList counts the entries that are decoded.
type countingList struct {
	column.StringList
	decoded int
}

func (l *countingList) Gather(dst []string, codes []uint32) {
	l.decoded += len(codes)
	l.StringList.Gather(dst, codes)
}

func sortedDictionary(first, step, n int) *countingList {
	dict := &countingList{StringList: column.StringList{Ascending: true}}
	for i := range n {
		dict.Entries = append(dict.Entries, fmt.Sprintf("%07d", first+i*step))
	}
	return dict
}

func TestMarkedStringsAgainstModel(t *testing.T) {
	call := mustResolve(t, postgresEnv, "uniqExact", nil, column.TypeString)
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 3))
		groups := 1 + rng.IntN(markedGroups)
		workers, want := []Accumulator{sized(call, groups), sized(call, groups)}, make([]map[string]bool, 2*markedGroups)
		for g := range want {
			want[g] = map[string]bool{}
		}
		for range 1 + rng.IntN(5) {
			dict := sortedDictionary(rng.IntN(3000), 1+rng.IntN(3), 1+rng.IntN(2000))
			for range 3 {
				v, ids := new(column.Vector), make([]uint32, []int{3, 300, 2000}[rng.IntN(3)])
				for i := range v.MakeDict(column.TypeString, len(ids), dict) {
					v.Codes[i], ids[i] = rng.Uint32N(uint32(dict.Len())), rng.Uint32N(uint32(groups))
					want[ids[i]][v.Str(i)] = true
				}
				check(t, workers[rng.IntN(2)].Add(ids, []*column.Vector{v}, len(ids)))
			}
			switch worker := workers[rng.IntN(2)]; rng.IntN(10) {
			case 0:
				results(t, worker, groups)
			case 1:
				check(t, worker.MergeState(0, string(worker.AppendState(nil, 0))))
			case 2:
				groups = min(groups+markedGroups/2, len(want))
				workers[0].Resize(groups)
				workers[1].Resize(groups)
			}
		}
		all := make([]uint32, groups)
		for g := range all {
			all[g] = uint32(g)
		}
		check(t, workers[0].Merge(all, workers[1], all))
		lo, got := rng.IntN(groups), new(column.Vector)
		check(t, workers[0].Result(got, lo, groups))
		for i, n := range got.Ints {
			if int(n) != len(want[lo+i]) {
				t.Fatalf("seed %d: group %d has %d strings, want %d", seed, lo+i, n, len(want[lo+i]))
			}
		}
	}
}

func TestSortKeyIsCountedWithoutDecoding(t *testing.T) {
	const n = 20_000
	acc := sized(mustResolve(t, postgresEnv, "uniqExact", nil, column.TypeString), 1)
	dicts := []*countingList{sortedDictionary(0, 1, n), sortedDictionary(n-1, 1, n)}
	for _, dict := range dicts {
		v := new(column.Vector)
		for i := range v.MakeDict(column.TypeString, n, dict) {
			v.Codes[i] = uint32(i)
		}
		check(t, acc.Add(nil, []*column.Vector{v}, n))
	}
	if got := results(t, acc, 1)[0]; got != strconv.Itoa(2*n-1) {
		t.Errorf("got %s", got)
	}
	if decoded := dicts[0].decoded + dicts[1].decoded; decoded > 4*windowEntries {
		t.Errorf("decoded %d entries", decoded)
	}
}
