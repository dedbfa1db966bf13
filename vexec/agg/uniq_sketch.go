package agg

import (
	"bytes"
	"math"
	"math/bits"
)

// sketch is a HyperLogLog whose registers use their two spare bits, as in Ertl's
// UltraLogLog. That lowers the standard error from 0.81% to 0.6% at the same
// size, which makes an error above 2% rarer than one in a thousand.
//
// A hash picks a register, and has level k with probability 2^-k. A register is
// zero, or holds the highest level met plus two, above two bits that tell whether
// the two levels below it were met too.
type sketch [1 << sketchBits]uint8

const (
	sketchBits = 14
	maxLevel   = 64 - sketchBits + 1 // as likely as the level below it
	// badRegister is what a union with a byte that is no register gives.
	badRegister = math.MaxUint8
)

// unions[a][b] is the register that has met all that a and b have.
var unions = func() (table [256][256]uint8) {
	valid := func(r int) bool { return r == 0 || r>>2 >= 1+2 && r>>2 <= maxLevel+2 }
	for a := range table {
		for b := range table[a] {
			hi, lo := max(a, b), min(a, b)
			if table[a][b] = badRegister; valid(a) && valid(b) {
				table[a][b] = uint8(hi | (4|lo&3)>>(hi>>2-lo>>2)&3)
			}
		}
	}
	return table
}()

func (s *sketch) add(hash int64) {
	level := bits.TrailingZeros64(uint64(hash)|1<<(maxLevel-1)) + 1
	register := &s[uint64(hash)>>(64-sketchBits)]
	*register = unions[uint8(level+2)<<2][*register]
}

func mergeRegisters[T string | []byte](s *sketch, registers T) {
	registers = registers[:len(s)]
	for i := range len(s) {
		s[i] = unions[registers[i]][s[i]]
	}
}

func (s *sketch) valid() bool { return bytes.IndexByte(s[:], badRegister) < 0 }

// estimate returns the most likely number of distinct hashes, which has no bias
// to correct at any size.
//
// With x hashes a register, a level of probability p is missed with probability
// exp(-xp). The likelihood therefore peaks where the sum of p/(exp(xp)-1) over
// the levels known to be met equals the sum of p over those known to be missed.
func (s *sketch) estimate() int64 {
	var histogram [256]int32
	for _, register := range s {
		histogram[register]++
	}
	probability := func(level int) float64 { return math.Ldexp(1, -min(level, maxLevel-1)) }
	var met [maxLevel + 1]float64
	missed := float64(histogram[0])
	for register := (1 + 2) << 2; register>>2 <= maxLevel+2; register++ {
		n, top := float64(histogram[register]), register>>2-2
		if n == 0 {
			continue
		}
		if met[top] += n; top < maxLevel {
			missed += n * probability(top) // all the higher levels together
		}
		for level := max(top-2, 1); level < top; level++ {
			if register>>(level-top+2)&1 != 0 {
				met[level] += n
			} else {
				missed += n * probability(level)
			}
		}
	}

	lo, hi := -float64(sketchBits), float64(62-sketchBits) // bounds on log2(x)
	for range 40 {
		mid := (lo + hi) / 2
		x, sum := math.Exp2(mid), 0.0
		for level, n := range met {
			if n > 0 {
				p := probability(level)
				sum += n * p / math.Expm1(x*p)
			}
		}
		if sum > missed {
			lo = mid
		} else {
			hi = mid
		}
	}
	return int64(math.Round(math.Exp2(lo + sketchBits)))
}
