package table

import (
	"math"
	"time"
)

// The selector trades rewrites against the number of parts. It merges only
// neighbours whose total is some ratio of the largest, so a row is rewritten at
// most log(table size)/log(ratio) times. The ratio starts high, and falls as a
// partition grows crowded or its parts grow old.
const (
	freshRatio   = 5.0
	agedRatio    = 1.5
	crowdedRatio = 1.05
	// The ratio starts to fall at roomyParts in a partition, and is lowest at crowdedParts.
	roomyParts   = 20
	crowdedParts = 100
	// settleTime is how long parts of up to settleBytes in all wait for the ratio
	// to fall to agedRatio. Larger ones wait longer, by the root of their size.
	settleTime  = 30 * time.Second
	settleBytes = 1 << 20
	// partOverhead is what having one more part costs, in bytes. It makes all tiny parts alike.
	partOverhead = 64 << 10
	// maxMergeParts bounds the blocks that a range of a merge decodes only in part.
	maxMergeParts = 64
	// maxMergeBytes bounds the time and spare disk that a background merge needs.
	maxMergeBytes = 64 << 30
)

// candidate is what the selector knows about a part.
type candidate struct {
	bytes int64
	age   time.Duration
	// weight is its share of the memory for a merge.
	weight float64
}

// tooHeavy never refuses as few parts as the selector needs to go on.
func tooHeavy(parts int, weight float64) bool { return parts > freshRatio+1 && weight > 1 }

// selection is candidates lo to hi, or nothing if they are equal.
type selection struct {
	lo, hi int
	bytes  int64
}

// cost is the bytes written for each part that the merge does away with.
func (s selection) cost() float64 {
	if s.lo == s.hi {
		return math.Inf(1)
	}
	return float64(s.bytes+int64(s.hi-s.lo)*partOverhead) / float64(s.hi-s.lo-1)
}

// selectMerge returns the cheapest merge of at most maxBytes that is worth doing
// among neighbours, in a partition that has crowd parts in all.
func selectMerge(neighbours []candidate, crowd int, maxBytes int64) (best selection) {
	pressure := min(1, max(0, float64(crowd-roomyParts)/(crowdedParts-roomyParts)))
	for lo, first := range neighbours {
		total, largest, youngest, weight := first.bytes, first.bytes, first.age, first.weight
		for hi := lo + 2; hi <= min(len(neighbours), lo+maxMergeParts); hi++ {
			next := neighbours[hi-1]
			total, largest, youngest = total+next.bytes, max(largest, next.bytes), min(youngest, next.age)
			if weight += next.weight; total > maxBytes || tooHeavy(hi-lo, weight) {
				break
			}
			aged := min(1, youngest.Seconds()/settleTime.Seconds()/math.Sqrt(max(1, float64(total)/settleBytes)))
			needed := min(freshRatio-aged*(freshRatio-agedRatio), freshRatio-pressure*(freshRatio-crowdedRatio))
			ratio := float64(total+int64(hi-lo)*partOverhead) / float64(largest+partOverhead)
			if s := (selection{lo, hi, total}); ratio >= needed && s.cost() < best.cost() {
				best = s
			}
		}
	}
	return best
}
