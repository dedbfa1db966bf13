package vexec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestInternerAgreesWithTheDictionaryThatItAdopts(t *testing.T) {
	dict := &column.StringList{Ascending: true}
	for i := range 100 * searchCost {
		dict.Entries = append(dict.Entries, fmt.Sprintf("%06d", i))
	}
	var in interner
	var scratch internScratch
	if in.reset(2); !in.adopts(dict, true) {
		t.Fatal("the first sorted dictionary was not adopted")
	}
	texts, want := []string{"000007", "new", "000042", "new"}, []uint32{7, uint32(dict.Len()), 42, uint32(dict.Len())}
	ascending := append(slices.Clone(dict.Entries[100:150]), "new")
	ids := make([]uint32, len(ascending))
	if err := in.intern(&scratch, ids, ascending, true); err != nil || !slices.Equal(ids, append(countUp(nil, 100, 50), want[1])) {
		t.Fatalf("sorted texts: ids %v, error %v", ids, err)
	}
	for round := range 40 { // at first by searching, later by hashing
		ids := make([]uint32, len(texts))
		if err := in.intern(&scratch, ids, texts, true); err != nil || !slices.Equal(ids, want) {
			t.Fatalf("round %d: ids %v, error %v", round, ids, err)
		}
		decoded := make([]string, len(ids))
		if in.dictionary().Gather(decoded, ids); !slices.Equal(decoded, texts) {
			t.Fatalf("round %d: decoded %q", round, decoded)
		}
	}
	if !in.indexed {
		t.Error("the dictionary was never hashed")
	}
}
