package fn

import (
	"math"

	"github.com/pgch/pgch/column"
)

// This file holds the hyperbolic functions, and trigonometry in degrees, which
// is exact at the angles whose sine, cosine or tangent is 0, a half or 1.

func init() {
	registerReal([]describedReal{
		{"cot", "The cotangent of an angle in radians.", "0", "Infinity", realFunction{apply: func(x float64) float64 { return 1 / math.Tan(x) }, check: checkDomain}},
		{"sind", "The sine of an angle in degrees.", "30", "0.5", realFunction{apply: sind, check: checkDomain}},
		{"cosd", "The cosine of an angle in degrees.", "60", "0.5", realFunction{apply: cosd, check: checkDomain}},
		{"tand", "The tangent of an angle in degrees.", "45", "1", realFunction{apply: func(x float64) float64 { return sind(x)/cosd(x) + 0 }, check: checkDomain}},
		{"cotd", "The cotangent of an angle in degrees.", "45", "1", realFunction{apply: func(x float64) float64 { return cosd(x)/sind(x) + 0 }, check: checkDomain}},
		{"asind", "The inverse sine, in degrees.", "0.5", "30", realFunction{apply: asind, check: checkDomain}},
		{"acosd", "The inverse cosine, in degrees.", "0.5", "60", realFunction{apply: acosd, check: checkDomain}},
		{"atand", "The inverse tangent, in degrees.", "1", "45", realFunction{apply: func(x float64) float64 { return inDegrees(math.Atan(x)) }}},
		{"sinh", "The hyperbolic sine.", "0", "0", realFunction{apply: math.Sinh}},
		{"cosh", "The hyperbolic cosine.", "0", "1", realFunction{apply: math.Cosh}},
		{"tanh", "The hyperbolic tangent.", "0", "0", realFunction{apply: math.Tanh}},
		{"asinh", "The inverse hyperbolic sine.", "0", "0", realFunction{apply: math.Asinh}},
		{"acosh", "The inverse hyperbolic cosine.", "1", "0", realFunction{apply: math.Acosh, check: checkDomain}},
		{"atanh", "The inverse hyperbolic tangent.", "0", "0", realFunction{apply: math.Atanh, check: checkDomain}},
	})
	t := column.TypeFloat64
	registerFamily(mathCategory, Function{Name: "atan2d", Signature: "atan2d(y, x)", Description: "The angle of the point (x, y), in degrees.",
		Example: "atan2d(1, 0)", Answer: "90",
		Bind: fixed(map2(t, t, t, func(y, x float64) (float64, error) { return inDegrees(math.Atan2(y, x)), nil }).costly())})
}

func inDegrees(radians float64) float64 { return radians / math.Pi * 180 }

// acuteSine takes from 0 to 90 degrees.
func acuteSine(x float64) float64 {
	switch {
	case x == 30:
		return 0.5
	case x >= 45:
		return math.Cos((90 - x) * radiansPerDegree)
	}
	return math.Sin(x * radiansPerDegree)
}

func sind(x float64) float64 {
	x = math.Mod(x, 360)
	size, sign := math.Abs(x), math.Copysign(1, x)
	if size > 180 {
		size, sign = 360-size, -sign
	}
	return sign * acuteSine(min(size, 180-size))
}

func cosd(x float64) float64 {
	x = math.Abs(math.Mod(x, 360))
	if x = min(x, 360-x); x > 90 {
		return -acuteSine(x - 90)
	}
	return acuteSine(90 - x)
}

func asind(x float64) float64 {
	if math.Abs(x) == 0.5 {
		return 60 * x
	}
	return inDegrees(math.Asin(x))
}

func acosd(x float64) float64 {
	if x > 0.5 {
		return 2 * asind(math.Sqrt((1-x)/2)) // A small angle would lose its digits to 90.
	}
	return 90 - asind(x)
}
