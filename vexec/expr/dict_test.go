package expr_test

import (
	"slices"
	"strconv"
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
