package fn

import (
	"math"
	"math/big"
)

// The logarithm and the power here carry about 65 bits, so they are nearly always
// the nearest float. Package math's are slower, and its power is several units off.
// Both split their argument at a multiple of ln(2)/octaveSteps, and sum a short series for the rest.

const (
	octaveSteps = 256
	// stepHigh has few enough bits that its product with any count of steps is exact.
	stepHigh = 0x1.62e42fefp-1 / octaveSteps
	stepLow  = math.Ln2/octaveSteps - stepHigh

	mantissaBits = 52
	exponentBias = 1023
	indexBits    = 10
)

// stepPower is 2^(j/octaveSteps), as value * (1 + excess).
type stepPower struct{ value, excess float64 }

var stepPowers = func() (powers [octaveSteps + 1]stepPower) {
	const precision = 128
	root, power := big.NewFloat(2).SetPrec(precision), big.NewFloat(1).SetPrec(precision)
	for n := 1; n < octaveSteps; n *= 2 {
		root.Sqrt(root)
	}
	var rest big.Float
	for j := range octaveSteps {
		value, _ := power.Float64()
		excess, _ := rest.Sub(power, big.NewFloat(value)).Float64()
		powers[j] = stepPower{value, excess / value}
		power.Mul(power, root)
	}
	powers[octaveSteps].value = 2
	return powers
}()

// nearestStep gives, by the first bits of a mantissa, the entry of stepPowers that is closest to it.
var nearestStep = func() (steps [1 << indexBits]uint16) {
	for i := range steps {
		steps[i] = uint16(math.Round(octaveSteps * math.Log2(1+(float64(i)+0.5)/(1<<indexBits))))
	}
	return steps
}()

func isPositiveNormal(x float64) bool { return x >= 0x1p-1022 && x <= math.MaxFloat64 }

// splitLog returns the logarithm of a positive normal number as a sum, whose low part is far the smaller.
func splitLog(x float64) (high, low float64) {
	word := math.Float64bits(x)
	j := int64(nearestStep[word>>(mantissaBits-indexBits)%(1<<indexBits)])
	steps := float64((int64(word>>mantissaBits)-exponentBias)*octaveSteps + j)
	half, inverse := math.Float64frombits(word%(1<<mantissaBits)|(exponentBias-1)<<mantissaBits), stepPowers[octaveSteps-j]
	// The conversions keep a compiler from fusing a product whose rounding error is taken next.
	ratio := float64(half * inverse.value)
	r, lost := ratio-1, math.FMA(half, inverse.value, -ratio)
	square := float64(r * r)
	coarse := steps * stepHigh
	linear := coarse + r
	high = linear - 0.5*square
	series := r * square * (1.0/3 - r*(1.0/4) + square*(1.0/5-r*(1.0/6)+square*(1.0/7)))
	return high, (steps*stepLow + inverse.excess + lost*(1-r+square)) + (coarse - linear + r) + (linear - high - 0.5*square) - 0.5*math.FMA(r, r, -square) + series
}

func ln(x float64) float64 {
	if !isPositiveNormal(x) {
		return math.Log(x)
	}
	high, low := splitLog(x)
	return high + low
}

// positivePow returns x^y for a positive normal x, unless that is near the ends of the range.
func positivePow(x, y float64) (float64, bool) {
	const greatestExponent, rounder = 660, 0x1.8p52
	high, low := splitLog(x)
	exponent := float64(y * high)
	if !(math.Abs(exponent) < greatestExponent) {
		return 0, false
	}
	rounded := float64((exponent+y*low)*(octaveSteps/math.Ln2)) + rounder
	n, steps := int64(int32(math.Float64bits(rounded))), rounded-rounder
	r := (exponent - steps*stepHigh) + (math.FMA(y, high, -exponent) + y*low - steps*stepLow)
	power, square := stepPowers[n&(octaveSteps-1)], r*r
	scale := math.Float64frombits(math.Float64bits(power.value) + uint64((n&^(octaveSteps-1))/octaveSteps)<<mantissaBits)
	return scale + scale*(r+(power.excess+square*(1.0/2+r*(1.0/6)+square*(1.0/24+r*(1.0/120))))), true
}

func pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case x == 10 && y == math.Trunc(y) && math.Abs(y) < 308:
		return math.Pow10(int(y))
	case x < 0 && y == math.Trunc(y) && math.Abs(y) < 1<<53:
		return float64(1-2*(int64(y)&1)) * pow(-x, y)
	case isPositiveNormal(x) && y != 0.5 && y != -1:
		if result, ok := positivePow(x, y); ok {
			return result
		}
	}
	return math.Pow(x, y)
}
