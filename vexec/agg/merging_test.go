package agg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// sample is a call with a letter for each argument: i for an integer, n for one that may
// be NULL, s for a string, a for an array, m for a map, and c for a condition.
type sample struct {
	name, args string
	params     []column.Param
}

func with(params ...column.Param) []column.Param { return params }

var samples = []sample{
	{"groupArray", "n", nil}, {"groupArray", "s", with(3.0)}, {"groupArrayLast", "i", with(3.0)}, {"groupArraySorted", "s", with(4.0)},
	{"groupArrayArray", "a", nil}, {"groupArrayLastArray", "a", with(5.0)}, {"groupUniqArray", "a", nil}, {"groupUniqArray", "n", with(3.0)},
	{"groupArrayMovingSum", "i", with(2.0)}, {"groupConcat", "s", with("/")}, {"groupArrayInsertAt", "si", nil}, {"groupArrayIntersect", "a", nil},
	{"topK", "s", with(3.0, 3.0, "counts")}, {"topKWeighted", "ni", nil}, {"entropy", "sn", nil}, {"uniqUpTo", "si", with(20.0)}, {"cramersV", "si", nil},
	{"quantilesExact", "n", with(0.1, 0.9)}, {"quantilesExactWeighted", "ni", with(0.2, 0.5)}, {"quantileTiming", "i", nil},
	{"sumMap", "aa", nil}, {"sumMapFiltered", "aa", with("{1,2}")}, {"maxMap", "m", nil}, {"groupArrayMap", "m", nil}, {"uniqExactMapIf", "mc", nil},
	{"sumForEach", "a", nil}, {"avgArray", "a", nil}, {"sumResample", "ni", with(1.0, 8.0, 3.0)}, {"maxIfOrNull", "nc", nil},
	{"sumArgMax", "in", nil}, {"groupArrayArgMin", "is", nil}, {"sumDistinctOrDefault", "n", nil}, {"corrMatrix", "in", nil},
	{"windowFunnel", "iccc", with(3.0, "strict_once")}, {"windowFunnel", "icc", with(3.0, "strict_order")}, {"sequenceCount", "icc", with("(?1)(?t>0)(?2)")},
	{"retention", "ccc", nil}, {"groupBitmap", "n", nil}, {"avgWeighted", "ni", nil}, {"kurtSamp", "i", nil}, {"skewPop", "n", nil},
	{"sumCount", "n", nil}, {"argAndMax", "sn", nil}, {"anyLast_respect_nulls", "n", nil}, {"intervalLengthSum", "ii", nil}, {"welchTTest", "ii", nil},
}

func (s sample) rows(t testing.TB, rng *rand.Rand, n int) (*Call, []*column.Vector) {
	types, texts := make([]*column.Type, len(s.args)), make([][]string, len(s.args))
	for range n {
		length := rng.IntN(4)
		for i, letter := range s.args {
			x := rng.IntN(9)
			typ, text := column.TypeInt32, strconv.Itoa(x)
			switch letter {
			case 'n':
				typ, text = typ.WithNullable(true), []string{text, text, "NULL"}[rng.IntN(3)]
			case 's':
				typ = column.TypeString
			case 'a':
				typ, text = column.ListOf(typ), fmt.Sprintf("{%.*s}", max(0, 2*length-1), fmt.Sprintf("%d,%d,1", x, x/2))
			case 'm':
				typ, text = column.MapOf(column.TypeString, typ), fmt.Sprintf(`{"%d": %d, "k": 1}`, length, x)
			case 'c':
				typ, text = column.TypeBool, strconv.FormatBool(x < 4)
			}
			types[i], texts[i] = typ, append(texts[i], text)
		}
	}
	call := mustResolve(t, clickHouseEnv, s.name, s.params, types...)
	args := make([]*column.Vector, len(types))
	for i := range args {
		args[i] = parse(t, call.Args[i], texts[i]...)
	}
	return call, args
}

var fraction = regexp.MustCompile(`-?\d+\.\d+(e-\d+)?`)

// rounded hides what the order of additions does to floats.
func rounded(texts []string) []string {
	for i, text := range texts {
		texts[i] = fraction.ReplaceAllStringFunc(text, func(number string) string {
			x, _ := strconv.ParseFloat(number, 64)
			return fmt.Sprint(math.Round(x*1e6)/1e6 + 0)
		})
	}
	return texts
}

// TestAnyDivisionOfRowsAgrees cuts the rows into pieces, which arrive directly, through Merge or as stored states.
func TestAnyDivisionOfRowsAgrees(t *testing.T) {
	const rows, groups = 120, 5 // the last group gets no rows
	all := ascending(nil, groups)
	for _, s := range samples {
		for seed := range uint64(8) {
			rng := rand.New(rand.NewPCG(seed, 2))
			call, args := s.rows(t, rng, rows)
			ids := make([]uint32, rows)
			for i := range ids {
				ids[i] = uint32(rng.IntN(1 + rng.IntN(groups-1)))
			}
			whole, pieced, piece := sized(call, groups), sized(call, groups), call.New()
			check(t, whole.Add(ids, args, rows))
			for lo, hi := 0, 0; lo < rows; lo = hi {
				hi = min(rows, lo+1+rng.IntN(30))
				var some []*column.Vector
				for _, v := range args {
					some = append(some, reshape(rng, v.Slice(lo, hi).Clone()))
				}
				piece.Resize(0)
				piece.Resize(groups)
				check(t, piece.Add(ids[lo:hi], some, hi-lo))
				switch rng.IntN(3) {
				case 0:
					check(t, pieced.Add(ids[lo:hi], some, hi-lo))
				case 1:
					check(t, pieced.Merge(all, piece, all))
				case 2:
					for _, g := range all {
						check(t, pieced.MergeState(g, string(piece.AppendState(nil, int(g)))))
					}
				}
				results(t, pieced, groups) // which must change nothing
			}
			if got, want := rounded(results(t, pieced, groups)), rounded(results(t, whole, groups)); !slices.Equal(got, want) {
				t.Fatalf("%s, seed %d: in pieces %v, and at once %v", s.name, seed, got, want)
			}
			if state := pieced.AppendState(nil, groups-1); len(state) > 0 {
				t.Fatalf("%s: an empty group has state %x", s.name, state)
			}
		}
	}
}

func TestTopKBoundsItsCountsAndItsState(t *testing.T) {
	rng, counts := rand.New(rand.NewPCG(1, 3)), map[int64]int64{}
	zipf := rand.NewZipf(rng, 1.05, 2, 1<<30)
	call := mustResolve(t, clickHouseEnv, "approx_top_k", with(500.0), column.TypeInt64)
	merged := sized(call, 1)
	for range 3 {
		part, values := sized(call, 1), make([]int64, column.BlockRows)
		for range 20 {
			for i := range values {
				values[i] = int64(zipf.Uint64())
				counts[values[i]]++
			}
			check(t, part.Add(nil, ints(column.TypeInt64, values), len(values)))
		}
		state := part.AppendState(nil, 0)
		if len(state) > 12*minCounters {
			t.Errorf("a state of %d bytes", len(state))
		}
		check(t, merged.MergeState(0, string(state)))
	}
	entries, floor := merged.(*accumulator).folder.(*tally).entries(nil, 0)
	for _, e := range entries {
		value := position(e.cell, new(column.Vector))
		if counts[value] > e.count || counts[value] < e.count-e.doubt {
			t.Fatalf("%d occurs %d times, not %d less up to %d", value, counts[value], e.count, e.doubt)
		}
		delete(counts, value)
	}
	for value, count := range counts {
		if count > floor || floor > 60*column.BlockRows/minCounters {
			t.Fatalf("%d occurs %d times, and was dropped under a floor of %d", value, count, floor)
		}
	}
}

func TestBadParametersAreRefused(t *testing.T) {
	for _, s := range []sample{
		{"groupArray", "i", with(0.0)}, {"groupArray", "i", with("3")}, {"groupArrayLast", "i", nil}, {"topK", "i", with(1.5)}, {"topK", "i", with(1.0, "all")},
		{"quantiles", "i", nil}, {"quantiles", "i", with(0.5, 2.0)}, {"sumResample", "ii", with(0.0, 1e9, 1.0)}, {"sumResample", "ii", with(0.0, 9.0, 0.0)},
		{"windowFunnel", "ii", with(-1.0)}, {"windowFunnel", "ii", with(1.0, "lax")}, {"sequenceMatch", "ii", with("(?2)")}, {"sequenceMatch", "ii", with("(?1")},
		{"sumArray", "i", nil}, {"sumMapFiltered", "i", nil}, {"histogram", "i", with(251.0)}, {"welchTTest", "ii", with(1.0)}, {"sumOrNull", "i", with(1.0)},
	} {
		_, err := Resolve(clickHouseEnv, s.name, s.params, slices.Repeat([]*column.Type{column.TypeInt32}, len(s.args)), Options{})
		if err == nil || codeOf(err) == sqlerr.InternalError {
			t.Errorf("%s%v: %v", s.name, s.params, err)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("(?1).*(?t>=2)(?2).", []byte{1, 2, 7, 9, 14})
	f.Add(".*.*(?t<3)(?1)(?t==0)", []byte{3, 3, 3})
	f.Fuzz(func(t *testing.T, text string, rows []byte) {
		pattern, err := parsePattern(text, column.TypeUInt8, 2)
		if err != nil {
			return
		}
		var events []event
		for _, row := range slices.Sorted(slices.Values(rows)) {
			events = append(events, event{uint64(row >> 2), uint32(row & 3)})
		}
		m, out := &matcher{pattern: pattern, deadFrom: make([]int, len(pattern))}, &column.Vector{Type: column.TypeUInt64}
		if m.run(out, events, (*matcher).pushMatched) == nil && m.run(out, events, (*matcher).pushCount) == nil &&
			len(events) > 0 && out.Ints[0] != min(out.Ints[1], 1) {
			t.Fatalf("matched %d, but counted %d", out.Ints[0], out.Ints[1])
		}
	})
}
