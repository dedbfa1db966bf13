package order

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/columntest"
)

func TestConcatMatchesAppend(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 4))
		typ := columntest.Types[r.IntN(len(columntest.Types))]
		want := &column.Vector{Type: typ}
		var vs []*column.Vector
		for range r.IntN(6) {
			v := columntest.Vector(r, typ, r.IntN(60))
			cut := r.IntN(v.Len + 1)
			vs = append(vs, v.Slice(0, cut), v.Slice(cut, v.Len))
			want.Append(v)
		}
		got := Concat(typ, vs)
		if err := columntest.Diff(got, want); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if list, ok := got.Dict.(*column.StringList); ok && list.Ascending {
			if !slices.Equal(list.Entries, slices.Compact(slices.Sorted(slices.Values(list.Entries)))) {
				t.Fatalf("seed %d: the entries do not strictly ascend", seed)
			}
		}
	}
}

func TestConcatKeepsEncodings(t *testing.T) {
	text := func(values ...string) *column.Vector {
		return Encode(&column.Vector{Type: column.TypeString, Len: len(values), Strings: values})
	}
	a, b := text("x", "unused", "a"), text("b", "x")
	if got := Concat(a.Type, []*column.Vector{a, a}); got.Dict != a.Dict {
		t.Error("a shared dictionary was not kept")
	}
	merged := Concat(a.Type, []*column.Vector{a.Slice(0, 1), b, a.Slice(2, 3)})
	if got := merged.Dict.(*column.StringList).Entries; !slices.Equal(got, []string{"a", "b", "x"}) {
		t.Errorf("merged dictionary is %q", got)
	}

	hours := new(column.Vector)
	copy(hours.MakePacked(column.TypeInt64, 2, 7200, 3600, 1), []uint32{0, 1})
	got := Concat(hours.Type, []*column.Vector{hours, column.ConstInt(hours.Type, 0)})
	if got.Step != 3600 || !slices.Equal(got.Codes, []uint32{2, 3, 0}) {
		t.Errorf("got step %d and codes %v", got.Step, got.Codes)
	}
}
