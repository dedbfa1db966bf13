package agg

import (
	"math"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
)

func sequence(from, to int) []int64 {
	values := make([]int64, to-from)
	for i := range values {
		values[i] = int64(from + i)
	}
	return values
}

func TestUniqIsExactThenClose(t *testing.T) {
	call := mustResolve(t, postgresEnv, "uniq", nil, column.TypeInt64)
	var sum, squares, samples float64
	for trial := range 12 {
		acc, start := sized(call, 1), trial<<40
		for n, next := 0, 1; next < 1e6; n, next = next, next*3/2+1 {
			check(t, acc.Add(nil, ints(column.TypeInt64, sequence(start+n, start+next)), next-n))
			got, _ := strconv.Atoi(results(t, acc, 1)[0])
			off := float64(got)/float64(next) - 1
			if next <= maxExactHashes && got != next || math.Abs(off) > 0.02 {
				t.Errorf("%d values count as %d", next, got)
			}
			if next > maxExactHashes {
				sum, squares, samples = sum+off, squares+off*off, samples+1
			}
		}
	}
	if bias, spread := sum/samples, math.Sqrt(squares/samples); math.Abs(bias) > 0.002 || spread > 0.0065 {
		t.Errorf("bias %.4f, standard error %.4f", bias, spread)
	}
}

// However the rows are split, merged and stored, the count is the same.
func TestUniqDoesNotDependOnRoute(t *testing.T) {
	for _, name := range []string{"uniq", "uniqExact"} {
		call := mustResolve(t, postgresEnv, name, nil, column.TypeInt64)
		for _, n := range []int{maxExactHashes, maxExactHashes + 1, 3000, 100_000} {
			whole, merged, stored := sized(call, 1), sized(call, 1), sized(call, 1)
			check(t, whole.Add(nil, ints(column.TypeInt64, sequence(0, n)), n))
			for _, cut := range [][2]int{{0, 10}, {5, n / 2}, {n / 3, n}, {0, n / 4}} {
				part := sized(call, 1)
				check(t, part.Add(nil, ints(column.TypeInt64, sequence(cut[0], cut[1])), cut[1]-cut[0]))
				check(t, merged.Merge([]uint32{0}, part, []uint32{0}))
				check(t, stored.MergeState(0, string(part.AppendState(nil, 0))))
			}
			want := results(t, whole, 1)[0]
			if a, b := results(t, merged, 1)[0], results(t, stored, 1)[0]; a != want || b != want || name == "uniqExact" && want != strconv.Itoa(n) {
				t.Errorf("%s of %d values: %s at once, %s merged, %s stored", name, n, want, a, b)
			}
		}
	}
}

func TestUniqHashIgnoresWidth(t *testing.T) {
	var states []string
	for _, typ := range []*column.Type{column.TypeUInt8, column.TypeInt64, column.TypeInt128} {
		acc := sized(mustResolve(t, postgresEnv, "uniq", nil, typ), 1)
		check(t, acc.Add(nil, []*column.Vector{parse(t, typ, "0", "200")}, 2))
		if states = append(states, string(acc.AppendState(nil, 0))); states[0] != states[len(states)-1] {
			t.Errorf("%s hashes differently", typ)
		}
	}
}

func TestManyDistinctStrings(t *testing.T) {
	const n, groups = 60_000, 3
	call := mustResolve(t, postgresEnv, "uniqExact", nil, column.TypeString)
	total := sized(call, groups)
	for _, from := range []int{0, n / 2} {
		v, ids := &column.Vector{Type: column.TypeString, Len: n}, make([]uint32, n)
		for i := range ids {
			v.Strings, ids[i] = append(v.Strings, strconv.Itoa(from+i)), uint32(from+i)%groups
		}
		part := sized(call, groups)
		check(t, part.Add(ids, []*column.Vector{v}, n))
		check(t, total.Merge([]uint32{0, 1}, part, []uint32{0, 1}))
		check(t, total.MergeState(2, string(part.AppendState(nil, 2))))
	}
	for g, got := range results(t, total, groups) {
		if got != "30000" {
			t.Errorf("group %d has %s values", g, got)
		}
	}
}

func TestValueThatHashesToZero(t *testing.T) {
	if mix(unmix(0)) != 0 || unmix(mix(-12345)) != -12345 {
		t.Fatal("unmix is not the inverse of mix")
	}
	for name, want := range map[string]string{"uniq": "2", "sumDistinct": strconv.FormatInt(unmix(0)+1, 10)} {
		call := mustResolve(t, postgresEnv, name, nil, column.TypeInt64)
		acc, stored := sized(call, 1), sized(call, 1)
		check(t, acc.Add(nil, ints(column.TypeInt64, []int64{unmix(0), 1, unmix(0)}), 3))
		check(t, stored.MergeState(0, string(acc.AppendState(nil, 0))))
		if got := results(t, stored, 1)[0]; got != want {
			t.Errorf("%s = %s, want %s", name, got, want)
		}
	}
}
