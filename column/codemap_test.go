package column_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/pgch/pgch/column"
)

func TestCodeMapResolvesEachEntryOnceAndFailsOnlyOnEntriesInUse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{10, 3000, 100000} {
		for _, badEntry := range []bool{false, true} {
			dict := new(column.StringList)
			for i := range size {
				dict.Entries = append(dict.Entries, strconv.Itoa(3*i))
			}
			if badEntry {
				dict.Entries = append(dict.Entries, "no row has this")
			}
			resolved := 0
			resolve := func(numbers []uint32, entries []string) error {
				for i, entry := range entries {
					n, err := strconv.Atoi(entry)
					if err != nil {
						return err
					}
					numbers[i] = uint32(n)
				}
				resolved += len(entries)
				return nil
			}
			var m column.CodeMap
			var v column.Vector
			numbers := make([]uint32, 500)
			for range 50 {
				for i := range v.MakeDict(column.TypeString, len(numbers), dict) {
					v.Codes[i] = uint32(r.IntN(size))
				}
				m.Focus(&v)
				if err := m.Map(numbers, &v, resolve); err != nil {
					t.Fatal(err)
				}
				for i, code := range v.Codes {
					if numbers[i] != 3*code {
						t.Fatalf("code %d has number %d", code, numbers[i])
					}
				}
			}
			if resolved > size {
				t.Errorf("resolved %d entries of %d", resolved, size)
			}
		}
	}
}
