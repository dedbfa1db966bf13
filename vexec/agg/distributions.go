package agg

import "math"

// aboveNormal is the chance that a standard normal variable exceeds z.
func aboveNormal(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }

// beyondNormal and beyondT are the chances of lying farther from zero than a value.
func beyondNormal(z float64) float64 { return 2 * aboveNormal(math.Abs(z)) }

func beyondT(t, freedom float64) float64 {
	return incompleteBeta(freedom/(freedom+t*t), freedom/2, 0.5)
}

// criticalValue finds where a tail that falls from 1 at zero reaches chance.
func criticalValue(tail func(float64) float64, chance float64) float64 {
	lo, hi := -64.0, 64.0 // bounds on its logarithm
	for range 64 {
		if mid := (lo + hi) / 2; tail(math.Exp2(mid)) > chance {
			lo = mid
		} else {
			hi = mid
		}
	}
	return math.Exp2(lo)
}

// incompleteBeta is the regularized function, by its continued fraction.
func incompleteBeta(x, a, b float64) float64 {
	switch {
	case !(x >= 0 && x <= 1 && a > 0 && b > 0):
		return math.NaN()
	case x > (a+1)/(a+b+2): // where the fraction converges slowly
		return 1 - betaFraction(1-x, b, a)
	}
	return betaFraction(x, a, b)
}

func betaFraction(x, a, b float64) float64 {
	logGamma := func(x float64) float64 {
		y, _ := math.Lgamma(x)
		return y
	}
	// Lentz's method: fraction is 1 + d1/(1 + d2/(1 + ...)) so far.
	fraction, above, below := 1.0, 1.0, 0.0
	for i := 1; i < 1<<16; i++ {
		m := float64(i / 2)
		term := m * (b - m) * x / ((a + 2*m - 1) * (a + 2*m))
		if i%2 == 1 {
			term = -(a + m) * (a + b + m) * x / ((a + 2*m) * (a + 2*m + 1))
		}
		above, below = 1+term/above, 1/(1+term*below)
		if fraction *= above * below; !(math.Abs(above*below-1) > 1e-15) {
			break
		}
	}
	return math.Exp(logGamma(a+b)-logGamma(a)-logGamma(b)+a*math.Log(x)+b*math.Log1p(-x)) / (a * fraction)
}
