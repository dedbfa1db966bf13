package parts

import (
	"math/bits"

	"github.com/pgch/pgch/column/kernel"
)

// Encodings are chosen from a sample, by costs in bits over that sample. A poor
// choice costs space, never correctness.

const (
	// sampleSize keeps choosing under a tenth of the time that encoding takes.
	sampleSize = 128
	// fewCodes are just packed: the headers of anything else would outweigh it.
	fewCodes = 64
	// outlierBits is charged for an outlier's row and for the time to patch it.
	outlierBits = 20
)

// withToll is the cost of an encoding that takes one more pass to decode. It
// must save a quarter to be chosen.
func withToll(cost int) int { return cost * 4 / 3 }

// stride is odd, so that a sample does not fall in step with periodic data.
func stride(rows, samples int) int { return (rows+samples-1)/samples | 1 }

// chooseStream returns streamRuns, streamDeltas or, for neither, streamPatched.
func chooseStream(codes []uint32, mayRun bool) byte {
	if len(codes) < fewCodes {
		return streamPatched
	}
	var values, deltas, runValues, runDeltas [sampleSize]uint32
	n, runs := 0, 0
	for row, step := 1, stride(len(codes), sampleSize); row < len(codes); row += step {
		values[n], deltas[n] = codes[row], codes[row]-codes[row-1]+deltaZero
		runValues[runs], runDeltas[runs] = values[n], deltas[n]
		n, runs = n+1, runs+int(flag(deltas[n] != deltaZero))
	}
	choice, cost := streamPatched, sampleCost(values[:n])
	if c := withToll(sampleCost(deltas[:n])); c < cost {
		choice, cost = streamDeltas, c
	}
	if mayRun && runs > 0 && withToll(runs) < n {
		if withToll(n+min(sampleCost(runValues[:runs]), withToll(sampleCost(runDeltas[:runs])))) < cost {
			return streamRuns
		}
	}
	return choice
}

func sampleCost(sample []uint32) int {
	lo, hi := kernel.MinMax32(sample)
	_, cost := bestPacking(sample, lo, hi)
	return cost
}

// A packing holds the codes from least up to least + 2^width, wrapping.
type packing struct {
	least uint32
	width uint
}

func fullPacking(lo, hi uint32) packing { return packing{lo, uint(bits.Len32(hi - lo))} }

// choosePacking picks a packing for codes that range from lo to hi.
func choosePacking(codes []uint32, lo, hi uint32) packing {
	if len(codes) < fewCodes || lo == hi {
		return fullPacking(lo, hi)
	}
	sample := make([]uint32, 0, sampleSize)
	for row, step := 0, stride(len(codes), sampleSize); row < len(codes); row += step {
		sample = append(sample, codes[row])
	}
	p, _ := bestPacking(sample, lo, hi)
	return p
}

// bestPacking returns the full packing, or a narrower one if its outliers cost less than it saves.
func bestPacking(sample []uint32, lo, hi uint32) (best packing, cost int) {
	best = fullPacking(lo, hi)
	full := int(best.width)
	cost = full * len(sample)
	try := func(least uint32) {
		var lengths [33]int
		for _, code := range sample {
			lengths[bits.Len32(code-least)]++
		}
		outliers := len(sample)
		for width := range full {
			outliers -= lengths[width]
			// One outlier more stands for those that the sample missed.
			if c := width*len(sample) + (outliers+1)*(outlierBits+full); c+c/8 < cost {
				best, cost = packing{least, uint(width)}, c+c/8
			}
		}
	}
	least, _ := kernel.MinMax32(sample)
	try(least)
	if least < deltaZero && hi >= deltaZero { // perhaps deltas that ascend but for a few drops
		try(deltaZero)
	}
	return best, cost
}
