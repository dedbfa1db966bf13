package agg

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/tests/effort"
	"github.com/pgch/pgch/vexec/fn"
)

var (
	postgresEnv   = &fn.Env{SessionZone: time.UTC, ServerZone: time.UTC}
	clickHouseEnv = stateEnv()
)

func mustResolve(t testing.TB, env *fn.Env, name string, params []column.Param, args ...*column.Type) *Call {
	t.Helper()
	call, err := Resolve(env, name, params, args, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sized(call *Call, groups int) Accumulator {
	acc := call.New()
	acc.Resize(groups)
	return acc
}

// parse returns a Flat vector, with NULL for the text NULL.
func parse(t testing.TB, typ *column.Type, texts ...string) *column.Vector {
	t.Helper()
	nulls := make([]bool, len(texts))
	for i, text := range texts {
		nulls[i] = text == "NULL"
	}
	v := &column.Vector{Type: typ}
	_, err := column.DecodeNullable(column.TextDecoder(typ, column.TextOptions{}), v, texts, nulls)
	check(t, err)
	return v
}

func show(v *column.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	return string(column.TextEncoder(v.Type, column.TextOptions{})(nil, v, row))
}

func results(t testing.TB, acc Accumulator, groups int) []string {
	t.Helper()
	var v column.Vector
	check(t, acc.Result(&v, 0, groups))
	texts := make([]string, groups)
	for i := range texts {
		texts[i] = show(&v, i)
	}
	return texts
}

func ints(typ *column.Type, values []int64) []*column.Vector {
	return []*column.Vector{{Type: typ, Len: len(values), Ints: values}}
}

// reshape returns the rows of a Flat vector in some other shape that can hold them.
func reshape(rng *rand.Rand, v *column.Vector) *column.Vector {
	out := new(column.Vector)
	same := true
	for row := range v.Len {
		same = same && v.IsNull(row) == v.IsNull(0) && string(appendValue(nil, v, row)) == string(appendValue(nil, v, 0))
	}
	switch {
	case rng.IntN(3) == 0:
		return v
	case same:
		out.MakeConst(v, 0, v.Len)
	case v.Type.Class() == column.Strings:
		dict := &column.StringList{Entries: slices.Compact(slices.Sorted(slices.Values(v.Strings))), Ascending: rng.IntN(2) == 0}
		if !dict.Ascending {
			slices.Reverse(dict.Entries)
		}
		for i, codes := 0, out.MakeDict(v.Type, v.Len, dict); i < len(codes); i++ {
			codes[i] = uint32(slices.Index(dict.Entries, v.Strings[i]))
		}
	case v.Type.Class() == column.Ints:
		lo, hi := v.IntBounds()
		if uint64(hi-lo) > math.MaxUint32 || lo < 0 && v.Type.Kind == column.UInt64 {
			return v
		}
		for i, codes := 0, out.MakePacked(v.Type, v.Len, lo, 1, uint32(hi-lo)); i < len(codes); i++ {
			codes[i] = uint32(v.Ints[i] - lo)
		}
	default:
		return v
	}
	out.Nulls = v.Nulls
	return out
}

// domain is a type with some values, in ascending order. Those of a number are exact in binary.
type domain struct {
	typ    *column.Type
	values []string
}

var domains = []domain{
	{column.TypeInt32, []string{"-2147483648", "-7", "0", "1", "2", "40", "2147483647"}},
	{column.TypeInt64, []string{"-9223372036854775808", "-9223372036854775807", "-1", "0", "5", "4611686018427387903", "9223372036854775807"}},
	{column.TypeUInt8, []string{"0", "1", "2", "255"}},
	{column.TypeUInt64, []string{"0", "1", "9", "9223372036854775807", "9223372036854775808", "18446744073709551615"}},
	{column.TypeFloat64, []string{"-1024.5", "-0.25", "0", "3", "1000000.125"}},
	{column.DecimalType(10, 2), []string{"-12.50", "0.00", "0.25", "99999999.75"}},
	{column.DecimalType(38, 1), []string{"-1000000000000000000000000.5", "0.0", "7.5", "1000000000000000000000000000.0"}},
	{column.TypeNumeric, []string{"-3.5", "0", "0.125", "2", "1000000000000000000000000"}},
	{column.TypeString, []string{"", "a", "ab", "b", "é"}},
	{column.TypeInterval, []string{"-1 days", "00:00:01", "29 days", "1 mon", "31 days"}},
}

// model computes an aggregate over rows, given as indexes into values. Its
// answer is NULL, the text of one of the values, or a number.
type model struct {
	name        string
	args        int
	numbersOnly bool
	inexact     bool // the answer may be rounded
	compute     func(values []string, rows [][2]int) string
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func firsts(rows [][2]int) []int {
	picks := make([]int, len(rows))
	for i, row := range rows {
		picks[i] = row[0]
	}
	slices.Sort(picks)
	return picks
}

func powerSum(values []string, picks []int, square bool) *big.Rat {
	sum := new(big.Rat)
	for _, pick := range picks {
		x := rat(values[pick])
		if square {
			x.Mul(x, x)
		}
		sum.Add(sum, x)
	}
	return sum
}

func over(name string, numbersOnly, inexact bool, f func(values []string, sorted []int) any) model {
	return model{name: name, args: 1, numbersOnly: numbersOnly, inexact: inexact, compute: func(values []string, rows [][2]int) string {
		return fmt.Sprint(f(values, firsts(rows)))
	}}
}

var models = []model{
	over("count", false, false, func(_ []string, p []int) any { return len(p) }),
	over("countDistinct", false, false, func(_ []string, p []int) any { return len(slices.Compact(p)) }),
	over("uniq", false, false, func(_ []string, p []int) any { return len(slices.Compact(p)) }),
	over("min", false, false, func(v []string, p []int) any { return v[p[0]] }),
	over("max", false, false, func(v []string, p []int) any { return v[p[len(p)-1]] }),
	over("quantileExact", true, false, func(v []string, p []int) any { return v[p[len(p)/2]] }),
	over("sum", true, false, func(v []string, p []int) any { return powerSum(v, p, false) }),
	over("sumDistinct", true, false, func(v []string, p []int) any { return powerSum(v, slices.Compact(p), false) }),
	over("avg", true, true, func(v []string, p []int) any {
		return new(big.Rat).Quo(powerSum(v, p, false), big.NewRat(int64(len(p)), 1))
	}),
	over("var_pop", true, true, func(v []string, p []int) any {
		n := big.NewRat(int64(len(p)), 1)
		mean, squares := powerSum(v, p, false), powerSum(v, p, true)
		mean.Quo(mean, n)
		return squares.Sub(squares.Quo(squares, n), mean.Mul(mean, mean))
	}),
	{name: "any", args: 1, compute: func(v []string, rows [][2]int) string { return v[rows[0][0]] }},
	{name: "anyLast", args: 1, compute: func(v []string, rows [][2]int) string { return v[rows[len(rows)-1][0]] }},
	{name: "argMin", args: 2, compute: func(v []string, rows [][2]int) string {
		return v[slices.MinFunc(rows, func(a, b [2]int) int { return a[1] - b[1] })[0]]
	}},
	{name: "argMax", args: 2, compute: func(v []string, rows [][2]int) string {
		return v[slices.MaxFunc(rows, func(a, b [2]int) int { return a[1] - b[1] })[0]]
	}},
	{name: "uniqExact", args: 2, compute: countPairs},
	{name: "uniq", args: 2, compute: countPairs},
}

func countPairs(_ []string, rows [][2]int) string {
	seen := map[[2]int]bool{}
	for _, row := range rows {
		seen[row] = true
	}
	return fmt.Sprint(len(seen))
}

func (m model) agrees(got, want string) bool {
	g, w := rat(got), rat(want)
	if got == want || g == nil || w == nil {
		return got == want
	}
	gap, _ := new(big.Rat).Sub(g, w).Float64()
	size, _ := w.Float64()
	return gap == 0 || m.inexact && math.Abs(gap) <= 1e-9*max(math.Abs(size), 1)
}

// TestAgainstModels feeds batches of every shape, with NULLs and a condition,
// directly, through Merge and through stored states.
func TestAgainstModels(t *testing.T) {
	for _, m := range models {
		for _, d := range domains {
			if m.numbersOnly && !d.typ.IsNumber() {
				continue
			}
			t.Run(fmt.Sprint(m.name, "/", d.typ), func(t *testing.T) {
				envs := []*fn.Env{postgresEnv, clickHouseEnv}
				if d.typ.Kind == column.Int64 && strings.HasPrefix(m.name, "sum") {
					envs = envs[:1] // ClickHouse's Int64 cannot hold these sums
				}
				for seed := range effort.Choose(2, 6) {
					runModel(t, rand.New(rand.NewPCG(uint64(seed), 1)), m, d, envs[seed%len(envs)])
				}
			})
		}
	}
}

func runModel(t *testing.T, rng *rand.Rand, m model, d domain, env *fn.Env) {
	const groups = 6 // the last gets no rows
	types := append(slices.Repeat([]*column.Type{d.typ.WithNullable(true)}, m.args), column.TypeBool)
	call, err := Resolve(env, m.name, nil, types, Options{Filter: true})
	check(t, err)
	all := []uint32{0, 1, 2, 3, 4, 5}
	acc, part := sized(call, groups), call.New()
	check(t, acc.Add([]uint32{5}, append(slices.Repeat([]*column.Vector{parse(t, call.Args[0], d.values[0])}, m.args), column.ConstInt(column.TypeBool, 1)), 1))
	acc.Resize(0) // must leave no trace of that row
	acc.Resize(groups)

	var kept [groups][][2]int
	for range 8 {
		rows := []int{1, 5, 40, 300}[rng.IntN(4)]
		lo := rng.IntN(len(d.values))
		span, groupSpan, nullOdds, falseOdds := 1+rng.IntN(len(d.values)-lo), 1+rng.IntN(groups-1), rng.IntN(3), rng.IntN(3)
		texts, ids := make([][]string, m.args+1), make([]uint32, rows)
		var row [2]int
		for i := range ids {
			if ids[i] = ids[max(i-1, 0)]; i == 0 || rows < 300 || rng.IntN(8) == 0 { // long batches have runs
				ids[i], row = uint32(rng.IntN(groupSpan)), [2]int{lo + rng.IntN(span), lo + rng.IntN(span)}
			}
			passes := rng.IntN(4) >= falseOdds
			texts[m.args] = append(texts[m.args], fmt.Sprint(passes))
			for arg := range m.args {
				if texts[arg] = append(texts[arg], d.values[row[arg]]); rng.IntN(8) < nullOdds {
					texts[arg][i], passes = "NULL", false
				}
			}
			if passes {
				kept[ids[i]] = append(kept[ids[i]], row)
			}
		}
		args := make([]*column.Vector, len(texts))
		for i := range args {
			args[i] = reshape(rng, parse(t, call.Args[i], texts[i]...))
		}
		if groupSpan == 1 && rng.IntN(2) == 0 {
			ids = nil
		}

		part.Resize(0)
		part.Resize(groups)
		check(t, part.Add(ids, args, rows))
		switch rng.IntN(3) {
		case 0:
			check(t, acc.Add(ids, args, rows))
		case 1:
			check(t, acc.Merge(all, part, all))
		case 2:
			for _, g := range all {
				check(t, acc.MergeState(g, string(part.AppendState(nil, int(g)))))
			}
		}
		for g, got := range results(t, acc, groups) {
			want := "NULL"
			if len(kept[g]) > 0 || !call.Result.Nullable {
				want = m.compute(d.values, kept[g])
			}
			if !m.agrees(got, want) {
				t.Fatalf("group %d is %s, want %s", g, got, want)
			}
		}
	}
	if state := acc.AppendState(nil, groups-1); len(state) > 0 {
		t.Fatalf("an empty group has state %x", state)
	}
}
