package expr_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

type countingDictionary struct {
	column.StringList
	read, searches int
}

func (d *countingDictionary) Gather(dst []string, codes []uint32) {
	d.read += len(codes)
	d.StringList.Gather(dst, codes)
}

func (d *countingDictionary) Search(s string) (int, bool) {
	d.searches++
	return d.StringList.Search(s)
}

func TestDictionaryWorkIsDoneOnce(t *testing.T) {
	for text, want := range map[string]struct{ read, searches, entries int }{
		"a = '17' or a is null":          {searches: 1},
		"a in ('17', '18') and a <> '2'": {searches: 3},
		"a::int4 + 1 > 3":                {read: 100},
		"a::varchar(1)":                  {read: 100, entries: 11},
	} {
		dict := &countingDictionary{StringList: column.StringList{Ascending: true}}
		for i := range 100 {
			dict.Entries = append(dict.Entries, strconv.Itoa(i))
		}
		slices.Sort(dict.Entries)
		a := new(column.Vector)
		for i := range a.MakeDict(column.TypeString, 1000, dict) {
			a.Codes[i] = uint32(2 * i % 100)
		}
		b := &column.Batch{Cols: []*column.Vector{a}, Len: a.Len}
		ev := expr.NewEvaluator(bind(t, text, b))
		for range 3 {
			v, err := ev.Eval(b)
			if err != nil {
				t.Fatal(err)
			}
			if want.entries > 0 && (v.Shape != column.Dict || v.Dict.Len() > want.entries) {
				t.Errorf("%s does not merge equal results", text)
			}
		}
		if dict.read > want.read || dict.searches > want.searches {
			t.Errorf("%s read %d entries and searched %d times, want %+v", text, dict.read, dict.searches, want)
		}
	}
}

type sharedDictionary struct {
	column.StringList
	read atomic.Int64
}

func (d *sharedDictionary) Gather(dst []string, codes []uint32) {
	d.read.Add(int64(len(codes)))
	d.StringList.Gather(dst, codes)
}

func TestWorkersShareALargeDictionary(t *testing.T) {
	const entries, workers, blocks = 30_000, 4, 3
	for text, fails := range map[string]bool{
		"a::int4 > 12345": false, "a::int4 + 1": false, "a::varchar(4)": false, "coalesce(a, '7')::int4": false,
		"case when a::int4 > 100 then a end": false,
		"1 / a::int4":                        true, // for an entry that no row has
	} {
		var dicts [2]sharedDictionary
		for d := range dicts {
			for i := range entries {
				dicts[d].Entries = append(dicts[d].Entries, fmt.Sprintf("%06d", i*(d+1)))
			}
			dicts[d].Ascending = true
		}
		block := func(r *rand.Rand, dict column.Dictionary) *column.Batch {
			a := new(column.Vector)
			codes, nulls := a.MakeDict(column.TypeString.WithNullable(true), column.BlockRows, dict), a.MakeNulls()
			for i := range codes {
				codes[i], nulls[i] = 1+r.Uint32N(entries-1), r.IntN(9) == 0
			}
			return &column.Batch{Cols: []*column.Vector{a}, Len: a.Len}
		}
		e := bind(t, text, block(rand.New(rand.NewPCG(0, 0)), &dicts[0]))
		var sweeps expr.Sweeps
		evaluators := make([]*expr.Evaluator, workers)
		for d := range dicts {
			var running sync.WaitGroup
			for w := range evaluators {
				if d == 0 {
					evaluators[w] = expr.NewEvaluator(e)
					evaluators[w].Share(&sweeps)
				}
				running.Go(func() {
					r := rand.New(rand.NewPCG(uint64(w), 1))
					for range blocks {
						b := block(r, &dicts[d])
						got, err := evaluators[w].Eval(b)
						b.Cols[0].Dict = &dicts[d].StringList
						want, _ := expr.NewEvaluator(e).Eval(&column.Batch{Cols: []*column.Vector{b.Cols[0].Flatten(new(column.Vector))}, Len: b.Len})
						for row := 0; err == nil && row < b.Len; row++ {
							if got.IsNull(row) != want.IsNull(row) || !want.IsNull(row) && column.CompareRows(got, row, want, row) != 0 {
								err = fmt.Errorf("row %d differs", row)
							}
						}
						if err != nil {
							t.Errorf("%s: %v", text, err)
						}
					}
				})
			}
			running.Wait()
			if read := dicts[d].read.Load(); !fails && read != entries {
				t.Errorf("%s read %d of %d entries", text, read, entries)
			}
		}
	}
}
