package fn

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// This file holds the measures of how alike two strings are, and of how varied one is.

func init() {
	text, count, share := column.TypeString, column.TypeUInt64, column.TypeFloat64
	registerFamily(stringCategory,
		Function{Name: "editDistance", Aliases: []string{"levenshteinDistance"}, Signature: "editDistance(a, b)",
			Description: "The fewest insertions, deletions and changes of a byte that turn a into b.",
			Example:     "editDistance('kitten', 'sitting')", Answer: "3", Bind: comparingUnits(inBytes, count, (*unitPair).editDistance)},
		Function{Name: "editDistanceUTF8", Aliases: []string{"levenshteinDistanceUTF8"}, Signature: "editDistanceUTF8(a, b)", Description: "Like editDistance, in characters.",
			Example: "editDistanceUTF8('né', 'ne')", Answer: "1", Bind: comparingUnits(inCharacters, count, (*unitPair).editDistance)},
		Function{Name: "damerauLevenshteinDistance", Signature: "damerauLevenshteinDistance(a, b)", Description: "Like editDistance, where swapping two neighbours is one step.",
			Example: "damerauLevenshteinDistance('form', 'from')", Answer: "1", Bind: comparingUnits(inBytes, count, (*unitPair).swappingDistance)},
		Function{Name: "byteHammingDistance", Aliases: []string{"mismatches"}, Signature: "byteHammingDistance(a, b)",
			Description: "At how many offsets the bytes differ, or only one string has one.",
			Example:     "byteHammingDistance('abc', 'ax')", Answer: "2", Bind: fixed(map2(text, text, count, differingBytes))},
		Function{Name: "jaroSimilarity", Signature: "jaroSimilarity(a, b)", Description: "Jaro's similarity of the bytes, from 0 to 1. It is 0 if either string is empty.",
			Example: "jaroSimilarity('abcd', 'abcd')", Answer: "1", Bind: comparingUnits(inBytes, share, (*unitPair).jaro)},
		Function{Name: "jaroWinklerSimilarity", Signature: "jaroWinklerSimilarity(a, b)", Description: "Like jaroSimilarity, but higher if the strings start alike.",
			Example: "jaroWinklerSimilarity('martha', 'marhta')", Answer: "0.9611111111111111", Bind: comparingUnits(inBytes, share, (*unitPair).jaroWinkler)},
		Function{Name: "stringJaccardIndex", Signature: "stringJaccardIndex(a, b)", Description: "The share of the distinct bytes of either string that both have.",
			Example: "stringJaccardIndex('abc', 'bcd')", Answer: "0.5", Bind: comparingUnits(inBytes, share, (*unitPair).jaccard)},
		Function{Name: "stringJaccardIndexUTF8", Signature: "stringJaccardIndexUTF8(a, b)", Description: "Like stringJaccardIndex, in characters.",
			Example: "stringJaccardIndexUTF8('éa', 'é')", Answer: "0.5", Bind: comparingUnits(inCharacters, share, (*unitPair).jaccard)},
		Function{Name: "stringBytesUniq", Signature: "stringBytesUniq(string)", Description: "How many distinct bytes the string has.",
			Example: "stringBytesUniq('aba')", Answer: "2", Bind: fixed(map1(text, column.TypeUInt16, distinctBytes))},
		Function{Name: "stringBytesEntropy", Signature: "stringBytesEntropy(string)", Description: "Shannon's entropy of the bytes, in bits.",
			Example: "stringBytesEntropy('abab')", Answer: "1", Bind: fixed(map1(text, share, entropyOfBytes))})
}

// maxComparedPairs bounds the work of a quadratic measure at about a second a row.
const maxComparedPairs = 1 << 28

// unitPair is two strings as bytes or characters, and one worker's scratch memory.
type unitPair struct {
	a, b  []rune
	costs []int32
	taken []bool
}

func (m measure) appendUnits(units []rune, s string) []rune {
	for s != "" {
		r, size := m.first(s)
		units, s = append(units, r), s[size:]
	}
	return units
}

func comparingUnits[R value](m measure, result *column.Type, f func(*unitPair) (R, error)) bindFunc {
	return fixed(perWorker(func() *Call {
		p := new(unitPair)
		return map2(column.TypeString, column.TypeString, result, func(a, b string) (R, error) {
			p.a, p.b = m.appendUnits(p.a[:0], a), m.appendUnits(p.b[:0], b)
			return f(p)
		})
	}))
}

func (p *unitPair) checkSize() error {
	if len(p.a)*len(p.b) > maxComparedPairs {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "strings of lengths %d and %d are too long to compare", len(p.a), len(p.b))
	}
	return nil
}

func (p *unitPair) commonPrefix() (n int) {
	for n < min(len(p.a), len(p.b)) && p.a[n] == p.b[n] {
		n++
	}
	return n
}

func (p *unitPair) editDistance() (int64, error)     { return p.distance(false) }
func (p *unitPair) swappingDistance() (int64, error) { return p.distance(true) }

// distance keeps three rows of the table of distances between prefixes.
func (p *unitPair) distance(swaps bool) (int64, error) {
	if err := p.checkSize(); err != nil {
		return 0, err
	}
	same := p.commonPrefix()
	a, b := p.a[same:], p.b[same:]
	width := len(b) + 1
	p.costs = slices.Grow(p.costs[:0], 3*width)[:3*width]
	older, above, row := p.costs[:width], p.costs[width:2*width], p.costs[2*width:]
	for j := range row {
		row[j] = int32(j)
	}
	for i, x := range a {
		older, above, row = above, row, older
		cost := int32(i + 1)
		row[0] = cost
		for j, y := range b {
			cost = min(cost+1, above[j+1]+1, above[j]+int32(flag(x != y)))
			if swaps && i > 0 && j > 0 && x == b[j-1] && y == a[i-1] {
				cost = min(cost, older[j-1]+1)
			}
			row[j+1] = cost
		}
	}
	return int64(row[len(b)]), nil
}

func (p *unitPair) jaro() (float64, error) {
	if err := p.checkSize(); err != nil {
		return 0, err
	}
	p.taken = append(p.taken[:0], make([]bool, len(p.b))...)
	p.costs = p.costs[:0] // the units of a that have a partner
	reach := max(max(len(p.a), len(p.b))/2-1, 0)
	for i, x := range p.a {
		for j := max(i-reach, 0); j < min(i+reach+1, len(p.b)); j++ {
			if p.b[j] == x && !p.taken[j] {
				p.taken[j], p.costs = true, append(p.costs, x)
				break
			}
		}
	}
	if len(p.costs) == 0 {
		return 0, nil
	}
	matches, misplaced, partners := float64(len(p.costs)), 0.0, p.costs
	for j, y := range p.b {
		if p.taken[j] {
			misplaced, partners = misplaced+float64(flag(y != partners[0])), partners[1:]
		}
	}
	return 1.0 / 3 * (matches/float64(len(p.a)) + matches/float64(len(p.b)) + (matches-misplaced/2)/matches), nil
}

func (p *unitPair) jaroWinkler() (float64, error) {
	const threshold, weight, longestPrefix = 0.7, 0.1, 4
	similarity, err := p.jaro()
	if similarity > threshold {
		similarity += float64(float64(min(p.commonPrefix(), longestPrefix)) * weight * (1 - similarity))
	}
	return similarity, err
}

func (p *unitPair) jaccard() (float64, error) {
	slices.Sort(p.a)
	slices.Sort(p.b)
	a, b := slices.Compact(p.a), slices.Compact(p.b)
	both := countShared(a, b)
	return float64(both) / float64(max(len(a)+len(b)-both, 1)), nil
}

// countShared returns the size of the intersection of two sorted multisets.
func countShared[T rune | uint64](a, b []T) (n int) {
	for len(a) > 0 && len(b) > 0 {
		x, y := a[0], b[0]
		n, a, b = n+int(flag(x == y)), a[flag(x <= y):], b[flag(y <= x):]
	}
	return n
}

func gramDistance(a, b, shared int) float32 { return float32(a+b-2*shared) / float32(max(a+b, 1)) }

func gramCoverage(_, needle, shared int) float32 {
	return 1 - float32(needle-shared)/float32(max(needle, 1))
}

// comparingGrams returns the call that gives f of how many n-grams each string has, and how many they share.
func (mode searchMode) comparingGrams(f func(a, b, shared int) float32) *Call {
	return perWorker(func() *Call {
		var folded []byte
		var left, right []uint64
		var latest string
		return map2(column.TypeString, column.TypeString, column.TypeFloat32, func(a, b string) (float64, error) {
			left = mode.unit.sortedGrams(left[:0], mode.fold(&folded, a))
			if b != latest {
				right, latest = mode.unit.sortedGrams(right[:0], mode.fold(&folded, b)), b
			}
			return float64(f(len(left), len(right), countShared(left, right))), nil
		})
	})
}

// sortedGrams packs each run of four bytes or three characters into a number.
func (m measure) sortedGrams(grams []uint64, s string) []uint64 {
	n, width := 4, 8
	if m == inCharacters {
		n, width = 3, 21
	}
	for gram, seen := uint64(0), 1; s != ""; seen++ {
		r, size := m.first(s)
		if gram, s = (gram<<width|uint64(r))&(1<<(n*width)-1), s[size:]; seen >= n {
			grams = append(grams, gram)
		}
	}
	slices.Sort(grams)
	return grams
}

func differingBytes(a, b string) (int64, error) {
	n := max(len(a), len(b))
	for i := range min(len(a), len(b)) {
		n -= int(flag(a[i] == b[i]))
	}
	return int64(n), nil
}

func distinctBytes(s string) (n int64, _ error) {
	var seen byteClass
	for _, c := range readOnly(s) {
		n, seen[c] = n+int64(flag(!seen[c])), true
	}
	return n, nil
}

func entropyOfBytes(s string) (entropy float64, _ error) {
	var counts [256]uint32
	for _, c := range readOnly(s) {
		counts[c]++
	}
	for _, count := range &counts {
		if count > 0 {
			share := float64(count) / float64(len(s))
			entropy -= share * math.Log2(share)
		}
	}
	return entropy, nil
}
