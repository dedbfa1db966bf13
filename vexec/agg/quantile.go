package agg

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
)

// maxListed is how many numbers a group keeps before it turns to a histogram. It
// is as many as ClickHouse keeps before it starts to sample.
const maxListed = 8192

// quantile keeps the words of each group, without NaNs. Its state is a zero and
// the words, or a one and a histogram.
type quantile struct {
	*quantileCall

	lists      []quantileGroup
	pool       pool
	histograms []*histogram // those past its length are kept for reuse
	scratch    column.Vector
	rest       []uint32
	run        []int64
}

type quantileGroup struct {
	wordList
	histogram uint32 // an index plus one, or zero
}

func (q *quantile) resize(groups int) {
	if q.lists = grow(q.lists, groups); groups == 0 {
		q.pool.reset()
		q.histograms = q.histograms[:0]
	}
}

func (q *quantile) listed(group uint32) []int64 { return q.pool.listed(q.lists[group].wordList) }

// float returns the number that a word stands for, a Decimal's without its scale.
func (q *quantileCall) float(word int64) float64 {
	switch q.arg.Kind {
	case column.Float32, column.Float64:
		return column.FloatOfKey(word)
	case column.UInt64:
		return float64(uint64(word))
	}
	return float64(word)
}

func (q *quantile) add(groups []uint32, args []*column.Vector) (err error) {
	v := args[0].Flatten(&q.scratch)
	if len(q.histograms) == 0 && !(v.Type.IsFloat() && slices.ContainsFunc(v.Floats[:len(groups)], math.IsNaN)) {
		return q.listAll(groups, words(v, &q.scratch))
	}
	if q.rest = column.Resize(q.rest, len(groups)); v.Type.IsFloat() {
		for _, row := range countReady(q, groups, v.Floats) {
			if x := v.Floats[row]; x == x && err == nil && !q.tryList(groups[row], column.FloatKey(x)) {
				err = q.insert(groups[row], column.FloatKey(x))
			}
		}
		return err
	}
	for _, row := range countReady(q, groups, v.Ints) {
		if err == nil && !q.tryList(groups[row], v.Ints[row]) {
			err = q.insert(groups[row], v.Ints[row])
		}
	}
	return err
}

func (q *quantile) listAll(groups []uint32, words []int64) error {
	for i, g := range groups {
		if !q.tryList(g, words[i]) {
			if err := q.insert(g, words[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// tryList is insert for a group whose list has room, and reports whether it has. Lists
// are powers of two, so one that is to become a histogram is full by then.
func (q *quantile) tryList(group uint32, word int64) bool {
	list := &q.lists[group].wordList
	if int(list.len) >= list.words.size() {
		return false
	}
	q.pool.pages[list.words.page][int(list.words.offset)+int(list.len)] = word
	list.len++
	return true
}

func (q *quantile) addRun(group uint32, args []*column.Vector, rows int) error {
	v := args[0].Flatten(&q.scratch)
	h := q.lists[group].histogram
	if !v.Type.IsFloat() {
		if lo, _ := args[0].IntBounds(); h == 0 || lo < 0 && v.Type.Kind == column.UInt64 {
			return q.insert(group, v.Ints[:rows]...)
		}
		addAll(q.histograms[h-1], v.Ints[:rows])
		return nil
	}
	if h != 0 {
		q.histograms[h-1].addFloats(v.Floats[:rows])
		return nil
	}
	q.run = q.run[:0]
	for _, x := range v.Floats[:rows] {
		if x == x {
			q.run = append(q.run, column.FloatKey(x))
		}
	}
	return q.insert(group, q.run...)
}

// countReady counts the rows that a histogram is ready for, and returns the others.
// Leaving those for later keeps calls, and so spilled registers, out of the loop.
func countReady[T int64 | float64](q *quantile, groups []uint32, values []T) []uint32 {
	lists, histograms, rest, n := q.lists, q.histograms, q.rest, 0
	for i, value := range values[:len(groups)] {
		if h := lists[groups[i]].histogram; h == 0 || !histograms[h-1].tally(float64(value)) {
			rest[n] = uint32(i)
			n++
		}
	}
	return rest[:n]
}

func (q *quantile) insert(group uint32, words ...int64) error {
	list := &q.lists[group]
	n := int(list.len) + len(words)
	if list.histogram != 0 || q.sketches && n > maxListed {
		h := q.histogram(group)
		for _, word := range words {
			h.add(q.float(word))
		}
		return nil
	}
	return q.pool.extend(&list.wordList, words...)
}

// histogram returns a group's histogram, making it from the group's list if need be.
func (q *quantile) histogram(group uint32) *histogram {
	list := &q.lists[group]
	if list.histogram != 0 {
		return q.histograms[list.histogram-1]
	}
	h := reuse(&q.histograms)
	h.reset()
	for _, word := range q.listed(group) {
		h.add(q.float(word))
	}
	q.pool.release(list.words)
	*list = quantileGroup{histogram: uint32(len(q.histograms))}
	return h
}

func (q *quantile) merge(groups []uint32, from folder, fromGroups []uint32) (err error) {
	other := from.(*quantile)
	for i := 0; i < len(groups) && err == nil; i++ {
		if h := other.lists[fromGroups[i]].histogram; h != 0 {
			err = q.histogram(groups[i]).merge(other.histograms[h-1])
		} else {
			err = q.insert(groups[i], other.listed(fromGroups[i])...)
		}
	}
	return err
}

func (q *quantile) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	values, flip := q.begin(dst, t), signFlip(q.arg)
	for g := lo; g < hi; g++ {
		words := q.listed(uint32(g))
		for _, level := range q.levels {
			switch h := q.lists[g].histogram; {
			case h != 0:
				q.pushEstimate(values, q.histograms[h-1], level)
			case len(words) == 0:
				q.pushEmpty(values)
			default:
				rank, share := q.locate(level, int64(len(words)))
				below := selectWord(words, int(rank), flip)
				above := below
				if share > 0 {
					above = selectWord(words[rank+1:], 0, flip)
				}
				q.push(values, below, above, share)
			}
		}
	}
	q.end(dst, t, values)
	return nil
}

func (q *quantile) pushEstimate(values *column.Vector, h *histogram, level float64) {
	rank, share := q.locate(level, h.total)
	x := h.value(rank, !q.arg.IsFloat())
	if share > 0 {
		x = between(x, h.value(rank+1, !q.arg.IsFloat()), share)
	}
	if values.Type.IsFloat() {
		q.pushFloat(values, x)
		return
	}
	least, greatest := values.Type.IntRange()
	values.PushInt(min(max(int64(x), least), greatest))
}

func between(a, b, share float64) float64 {
	if a == b {
		return a
	}
	return float64(a*(1-share)) + float64(b*share) // the conversions forbid a fused multiply-add
}

// betweenInts truncates as ClickHouse does, but keeps the digits that a float would lose.
func betweenInts(a, b int64, share float64) int64 {
	const exactInFloat = 1 << 53
	if max(magnitude(a), magnitude(b)) < exactInFloat {
		return min(max(int64(between(float64(a), float64(b), share)), a), b)
	}
	return a + int64(min(uint64(float64(uint64(b-a))*share), uint64(b-a)))
}

// selectWord returns the word of the given rank, and leaves the greater ones after it.
func selectWord(words []int64, rank int, flip int64) int64 {
	// Pivots are drawn from a hash of the words met, so no order is always slow.
	for seed := int64(len(words)); len(words) > 1; {
		pivot := choosePivot(words, rank, flip, seed)
		seed = mix(seed) ^ pivot
		less := partition(words, pivot^flip, flip)
		if rank < less {
			words = words[:less]
			continue
		}
		if less > len(words)/4 {
			words, rank = words[less:], rank-less
			continue
		}
		if pivot^flip == math.MaxInt64 {
			return pivot
		}
		notGreater := less + partition(words[less:], pivot^flip+1, flip)
		if rank < notGreater {
			return pivot
		}
		words, rank = words[notGreater:], rank-notGreater
	}
	return words[0]
}

// choosePivot draws one at random from a few words. From many it takes, going by a sample, a word
// a little nearer to the middle than that of the rank, so that two rounds leave only a few percent.
func choosePivot(words []int64, rank int, flip, seed int64) int64 {
	const sampled, margin = 256, 16
	draw := func(i int) int64 {
		at, _ := bits.Mul64(uint64(mix(seed+int64(i))), uint64(len(words)))
		return words[at]
	}
	if len(words) < 16*sampled {
		return draw(0)
	}
	sample := make([]int64, sampled)
	for i := range sample {
		sample[i] = draw(i)
	}
	at := rank * sampled / len(words)
	if at < sampled/2 {
		return selectWord(sample, at+margin, flip)
	}
	return selectWord(sample, at-margin, flip)
}

// partition moves the words whose flipped value is below limit to the front,
// without a branch, and returns their number.
//
//go:noinline
func partition(words []int64, limit, flip int64) (n int) {
	for i, word := range words {
		words[i], words[n] = words[n], word
		n += int(flag(word^flip < limit))
	}
	return n
}

func (q *quantile) appendState(dst []byte, group int) []byte {
	list := q.lists[group]
	if list.histogram != 0 {
		return q.histograms[list.histogram-1].appendState(append(dst, 1))
	}
	if list.len == 0 {
		return dst
	}
	return appendWords(append(dst, 0), q.listed(uint32(group)))
}

func (q *quantile) mergeState(group uint32, r *stateReader) error {
	if form := r.uvarint(); form != 0 {
		if !r.require(form == 1 && q.sketches) {
			return nil
		}
		return q.histogram(group).mergeState(r)
	}
	q.scratch.Ints = r.words(q.scratch.Ints, q.arg)
	if !r.require(!q.arg.IsFloat() || !slices.Contains(q.scratch.Ints, column.FloatKey(math.NaN()))) {
		return nil
	}
	return q.insert(group, q.scratch.Ints...)
}
