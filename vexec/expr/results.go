package expr

import (
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// maxDistinctResults is how many different strings a resultTable merges into one
// entry each. Past that, the lookup costs more than it saves its consumer.
const maxDistinctResults = 4096

// indexed marks the number of an integer that is not its own.
const indexed = 1 << 31

// resultTable stands for an expression's results by numbers: a flag for a boolean, a small
// integer itself, and otherwise an index into the results so far.
// Workers may add at once, but not while one looks up.
type resultTable struct {
	of   *column.Type
	null uint32 // the number that stands for a NULL result
	// ofNull is the number of the result for a NULL argument, if that is known.
	ofNull    [1]uint32
	knowsNull bool

	mu       sync.Mutex
	anyNull  bool
	values   column.Vector
	list     *column.StringList
	distinct map[string]uint32
}

// resultScratch is one worker's memory for calls on a resultTable.
type resultScratch struct {
	truth  truth
	flat   column.Vector
	firsts []uint32
	nulls  []bool
}

func (t *resultTable) reset() {
	t.anyNull, t.knowsNull = false, false
	switch {
	case t.of.Kind == column.Bool:
		t.null = 2
	case t.of.Class() == column.Strings:
		// Consumers may still hold the old list.
		t.list = &column.StringList{Entries: []string{""}}
		if t.distinct == nil {
			t.distinct = map[string]uint32{}
		}
		clear(t.distinct)
	default:
		t.values.MakeZeros(t.of, 1)
		t.null = indexed * flag(t.of.Class() == column.Ints)
	}
}

// add gives each of v's rows a number.
func (t *resultTable) add(s *resultScratch, numbers []uint32, v *column.Vector) {
	switch {
	case t.of.Kind == column.Bool:
		copy(numbers, s.truth.of(v, false))
	case t.of.Class() == column.Strings:
		t.addStrings(s, numbers, v.Flatten(&s.flat).Strings[:v.Len])
	case t.of.Class() == column.Ints:
		t.addInts(numbers, v.Flatten(&s.flat).Ints[:v.Len])
	default:
		s.flat.Borrow(v, 0, v.Len)
		s.flat.Nulls = nil
		first := t.append(&s.flat)
		for i := range numbers {
			numbers[i] = first + uint32(i)
		}
	}
	if !v.HasNulls() {
		return
	}
	t.mu.Lock()
	t.anyNull = true
	t.mu.Unlock()
	for i, null := range v.Nulls {
		numbers[i] ^= (numbers[i] ^ t.null) & -flag(null)
	}
}

func (t *resultTable) append(v *column.Vector) (first uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.values.Append(v)
	return uint32(t.values.Len - v.Len)
}

func (t *resultTable) addInts(numbers []uint32, results []int64) {
	if lo, hi := kernel.MinMax64(results); lo >= 0 && hi < indexed {
		kernel.Narrow(numbers, results, 0)
		return
	}
	first := t.append(&column.Vector{Type: t.of, Len: len(results), Ints: results})
	for i := range numbers {
		numbers[i] = indexed + first + uint32(i)
	}
}

// addStrings takes only the first of a run, since sorted entries often give the same result.
func (t *resultTable) addStrings(s *resultScratch, numbers []uint32, results []string) {
	firsts := s.firsts[:0]
	for i, text := range results {
		if i == 0 || text != results[i-1] {
			firsts = append(firsts, uint32(i))
		}
		numbers[i] = uint32(len(firsts) - 1)
	}
	t.intern(firsts, results)
	for i, run := range numbers {
		numbers[i] = firsts[run]
	}
	s.firsts = firsts
}

// intern replaces each of some rows by the number of its text.
func (t *resultTable) intern(rows []uint32, texts []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, row := range rows {
		text, code := texts[row], uint32(len(t.list.Entries))
		if len(t.distinct) < maxDistinctResults {
			if seen, ok := t.distinct[text]; ok {
				rows[i] = seen
				continue
			}
			t.distinct[text] = code
		}
		rows[i], t.list.Entries = code, append(t.list.Entries, text)
	}
}

// lookUp makes out the results that numbers stand for. It may keep their memory, and returns some to use next.
func (t *resultTable) lookUp(s *resultScratch, out *column.Vector, numbers []uint32) (spare []uint32) {
	if t.anyNull {
		s.nulls = column.Resize(s.nulls, len(numbers))
		for i, number := range numbers {
			s.nulls[i] = number == t.null
			numbers[i] &= flag(s.nulls[i]) - 1
		}
	}
	switch spare = numbers; {
	case t.of.Kind == column.Bool:
		spare, out.Codes = out.MakeBools(len(numbers)), numbers
	case t.of.Class() == column.Strings:
		spare, out.Codes = out.MakeDict(t.of, len(numbers), t.list), numbers
		out.MinCode, out.MaxCode = kernel.MinMax32(numbers)
	case t.of.Class() != column.Ints:
		out.Gather(&t.values, numbers)
	default:
		t.lookUpInts(out, numbers)
	}
	if t.anyNull {
		out.AddNulls(s.nulls)
	}
	return spare
}

func (t *resultTable) lookUpInts(out *column.Vector, numbers []uint32) {
	lo, hi := kernel.MinMax32(numbers)
	if hi < indexed {
		copy(out.MakePacked(t.of, len(numbers), 0, 1, hi), numbers)
		out.MinCode = lo
		return
	}
	results, large := out.MakeInts(t.of, len(numbers)), t.values.Ints
	for i, number := range numbers {
		if results[i] = int64(number); number >= indexed {
			results[i] = large[number-indexed]
		}
	}
}
