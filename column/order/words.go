package order

import (
	"math/bits"
	"slices"
)

// The functions here take distinct words whose low rowBits ascend on entry, so
// a stable pass over the other bits and a plain comparison give the same order.

const (
	// digitBits keeps a pass's counters and write positions in the L1 cache.
	digitBits = 11
	// Up to insertionWords a sort moves words one by one, and below radixWords
	// clearing counters would cost more than comparing.
	insertionWords = 32
	radixWords     = 128
	// maxRuns is the most sorted runs to merge; more would lose to radix passes.
	maxRuns = 16
)

// sortWords sorts words with the help of temp, which is at least as long.
func sortWords(words, temp []uint64, rowBits uint) {
	if len(words) <= insertionWords {
		insertWords(words)
		return
	}
	var buf [maxRuns + 1]int
	ends := findRuns(buf[:0], words)
	switch {
	case len(ends) == 1:
	case len(ends) <= 4:
		mergeRuns(words, temp, ends)
	case len(words) < radixWords:
		slices.Sort(words)
	default:
		lo, hi := varyingBits(words, rowBits)
		if len(ends) <= maxRuns && hi-lo > 2*digitBits {
			mergeRuns(words, temp, ends)
		} else {
			radixSort(words, temp, lo, hi)
		}
	}
}

func insertWords(words []uint64) {
	for i := 1; i < len(words); i++ {
		word, j := words[i], i
		for ; j > 0 && words[j-1] > word; j-- {
			words[j] = words[j-1]
		}
		words[j] = word
	}
}

// findRuns appends where each ascending run ends, and gives up after maxRuns+1.
func findRuns(ends []int, words []uint64) []int {
	for i := 1; i < len(words) && len(ends) < maxRuns; i++ {
		if words[i] < words[i-1] {
			ends = append(ends, i)
		}
	}
	return append(ends, len(words))
}

// varyingBits returns the span of the key bits that are not the same in all words.
func varyingBits(words []uint64, rowBits uint) (lo, hi uint) {
	var differ uint64
	first := words[0]
	for _, word := range words {
		differ |= word ^ first
	}
	if differ = differ >> rowBits << rowBits; differ == 0 {
		return 0, 0
	}
	return uint(bits.TrailingZeros64(differ)), uint(bits.Len64(differ))
}

func mergeRuns(words, temp []uint64, ends []int) {
	src, dst := words, temp[:len(words)]
	for len(ends) > 1 {
		start, merged := 0, ends[:0]
		for i := 0; i < len(ends); i += 2 {
			middle, end := ends[i], ends[min(i+1, len(ends)-1)]
			mergeWords(dst[start:end], src[start:end], middle-start)
			start, merged = end, append(merged, end)
		}
		src, dst, ends = dst, src, merged
	}
	if &src[0] != &words[0] {
		copy(words, src)
	}
}

// mergeWords merges the two runs of src that meet at middle. Each step waits for
// the one before, so it works from both ends at once, for twice the pace.
func mergeWords(dst, src []uint64, middle int) {
	a, b, aLast, bLast := 0, middle, middle-1, len(src)-1
	front, back := 0, len(dst)-1
	for ; a < aLast && b < bLast; front, back = front+1, back-1 {
		x, y := src[a], src[b]
		dst[front] = min(x, y)
		step := int(flag(x < y))
		a, b = a+step, b+1-step

		x, y = src[aLast], src[bLast]
		dst[back] = max(x, y)
		step = int(flag(x > y))
		aLast, bLast = aLast-step, bLast-1+step
	}
	for ; front <= back; front++ {
		if b > bLast || a <= aLast && src[a] < src[b] {
			dst[front], a = src[a], a+1
		} else {
			dst[front], b = src[b], b+1
		}
	}
}

// radixSort sorts by bits lo to hi, least significant digit first.
func radixSort(words, temp []uint64, lo, hi uint) {
	widest := min(digitBits, uint(bits.Len(uint(len(words)))))
	passes := (hi - lo + widest - 1) / widest
	width := (hi - lo + passes - 1) / passes
	var counters [1 << digitBits]uint32
	src, dst := words, temp[:len(words)]
	for shift := lo; shift < hi; shift += width {
		next := countDigits(&counters, src, shift, width)
		sum := uint32(0)
		for digit, n := range next {
			next[digit], sum = sum, sum+n
		}
		scatterWords(dst, src, &counters, shift, width)
		src, dst = dst, src
	}
	if &src[0] != &words[0] {
		copy(words, src)
	}
}

func countDigits(counters *[1 << digitBits]uint32, words []uint64, shift, width uint) []uint32 {
	clear(counters[:1<<width])
	mask := (uint64(1)<<width - 1) % (1 << digitBits)
	for _, word := range words {
		counters[word>>(shift%64)&mask]++
	}
	return counters[:1<<width]
}

func scatterWords(dst, src []uint64, next *[1 << digitBits]uint32, shift, width uint) {
	mask := (uint64(1)<<width - 1) % (1 << digitBits)
	for _, word := range src {
		at := &next[word>>(shift%64)&mask]
		dst[*at] = word
		*at++
	}
}

// narrowWords drops most of the words that a sort would put outside positions lo
// to hi, but none with the same key bits as one inside. It keeps the others in
// order, and returns them and how many lesser ones it dropped.
func narrowWords(words []uint64, rowBits uint, lo, hi int) (kept []uint64, dropped int) {
	for len(words) >= 1<<digitBits && min(hi, len(words))-max(lo, 0) < len(words)/2 {
		bottom, top := varyingBits(words, rowBits)
		if top == 0 {
			break
		}
		width := min(top-bottom, digitBits)
		shift := top - width
		var counters [1 << digitBits]uint32
		counts := countDigits(&counters, words, shift, width)
		first, below := 0, 0
		for ; below+int(counts[first]) <= lo; first++ {
			below += int(counts[first])
		}
		end, through := first, below
		for ; through < min(hi, len(words)); end++ {
			through += int(counts[end])
		}
		if through-below == len(words) {
			break
		}
		n, mask := 0, uint64(1)<<width-1
		for _, word := range words {
			words[n] = word
			n += int(flag(word>>(shift%64)&mask-uint64(first) < uint64(end-first)))
		}
		words, dropped, lo, hi = words[:n], dropped+below, lo-below, hi-below
	}
	return words, dropped
}
