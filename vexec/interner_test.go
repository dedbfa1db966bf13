package vexec

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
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

func TestWorkersInternAlike(t *testing.T) {
	text := func(n int) string {
		return strings.Repeat("x", n%50+int(flag(n == 7))*maxChunkBytes) + strings.TrimPrefix(fmt.Sprint(n), "0")
	}
	dict := &column.StringList{Ascending: true}
	for n := range 9000 {
		dict.Entries = append(dict.Entries, text(3*n))
	}
	slices.Sort(dict.Entries)
	var in interner
	for round := range 2 {
		if in.reset(4); round == 0 {
			in.adopts(dict, true)
		}
		var group sync.WaitGroup
		texts, ids := make([][]string, 4), make([][]uint32, 4)
		for w := range texts {
			r := rand.New(rand.NewPCG(uint64(w), 4))
			texts[w], ids[w] = []string{text(0), text(7)}, make([]uint32, 20000)
			for len(texts[w]) < len(ids[w]) {
				texts[w] = append(texts[w], text(r.IntN(40000)))
			}
			group.Go(func() {
				var scratch internScratch
				for lo := 0; lo < len(ids[w]); lo += 1000 {
					if err := in.intern(&scratch, ids[w][lo:lo+1000], texts[w][lo:lo+1000], true); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		all := in.dictionary()
		entries := make([]string, all.Len())
		all.Gather(entries, countUp(nil, 0, all.Len()))
		for w := range texts {
			for i, id := range ids[w] {
				if entries[id] != texts[w][i] {
					t.Fatalf("id %d is %.60q, want %.60q", id, entries[id], texts[w][i])
				}
			}
		}
		if slices.Sort(entries); len(slices.Compact(entries)) != all.Len() {
			t.Error("a string has two ids")
		}
	}
}
