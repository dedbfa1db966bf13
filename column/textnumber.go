package column

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

func encodeInt(dst []byte, v *Vector, row int) []byte  { return appendInt(dst, v.Int(row), -1) }
func encodeUint(dst []byte, v *Vector, row int) []byte { return appendInt(dst, v.Int(row), 0) }

func intParser(t *Type) func(string) (int64, error) {
	lo, hi := t.IntRange()
	most, mostNegative := uint64(hi), -uint64(lo)
	if t.Kind == UInt64 {
		most = math.MaxUint64
	}
	return func(s string) (int64, error) {
		if s != "" {
			// Signs are as random as the data, so this path does not branch on one.
			minus, limit := uint64(0), most
			if s[0] == '-' {
				minus, limit = 1, mostNegative
			}
			if x, ok := parseDigits(s[minus:]); ok && x <= limit {
				return int64(x ^ -minus + minus), nil
			}
		}
		w, err := parseInteger(t, s)
		if err != nil {
			return 0, err
		}
		if !t.holdsInteger(w) {
			return 0, rangeError(t, s)
		}
		return int64(w.Lo), nil
	}
}

// holdsInteger reports whether w is in the range of a type of class Ints.
func (t *Type) holdsInteger(w Wide) bool {
	if t.Kind == UInt64 {
		return w.Hi == 0
	}
	lo, hi := t.IntRange()
	x, ok := w.Int64()
	return ok && lo <= x && x <= hi
}

func parseInt128(s string) (Wide, error) { return parseInteger(TypeInt128, s) }

func parseInteger(t *Type, s string) (Wide, error) {
	c := cursor(trimSpaces(s))
	negative, digits := c.sign(), c.digits()
	if digits == "" || c != "" {
		return Wide{}, syntaxError(t, s)
	}
	w, ok := makeNumber(negative, digits, len(digits), 0).wide(0, true)
	if !ok {
		return Wide{}, rangeError(t, s)
	}
	return w, nil
}

func (t *Type) floatBits() int {
	if t.Kind == Float32 {
		return 32
	}
	return 64
}

// floatEncoder prints the fewest digits that read back as the same float.
func floatEncoder(t *Type, opts TextOptions) Encoder {
	bits, nan, infinity := t.floatBits(), "NaN", "-Infinity"
	least, limit := 1e-4, 1e15 // outside these a number gets an exponent
	if opts.ClickHouse {
		nan, infinity, least, limit = "nan", "-inf", 1e-6, 1e21
	} else if bits == 32 {
		limit = 1e6
	}
	if bits == 32 {
		least, limit = float64(float32(least)), float64(float32(limit))
	}
	return func(dst []byte, v *Vector, row int) []byte {
		x := v.Float(row)
		size := math.Abs(x)
		// No two decimals of up to 15 digits are the same float, so one that reads back is the shortest.
		if millionths := int64(size*1e6 + 0.5); bits == 64 && size >= least && size < 1e9 && float64(millionths)/1e6 == size {
			if x < 0 {
				millionths = -millionths
			}
			return trimFraction(appendScaled(dst, millionths, 6))
		}
		switch {
		case size >= least && size < limit || size == 0:
			return strconv.AppendFloat(dst, x, 'f', -1, bits)
		case x != x:
			return append(dst, nan...)
		case math.IsInf(x, -1):
			return append(dst, infinity...)
		case math.IsInf(x, 1):
			return append(dst, infinity[1:]...)
		}
		if !opts.ClickHouse {
			return appendScientific(dst, x, bits)
		}
		dst = strconv.AppendFloat(dst, x, 'e', -1, bits)
		at := bytes.LastIndexByte(dst, 'e') + 1
		exponent, _ := strconv.ParseInt(string(dst[at:]), 10, 64)
		return strconv.AppendInt(dst[:at], exponent, 10)
	}
}

// appendScientific differs from strconv's shortest form in that, like
// PostgreSQL, it never picks digits that lie exactly halfway between two floats.
func appendScientific(dst []byte, x float64, bits int) []byte {
	mantissaBits := uint(53)
	if bits == 32 {
		mantissaBits = 24
	}
	out := strconv.AppendFloat(dst, x, 'e', -1, bits)
	// Outside this range a halfway point has more digits than a float needs.
	if size := math.Abs(x); size < float64(uint64(1)<<mantissaBits) || size > 1e41 {
		return out
	}
	for decimals := 1; ; decimals++ {
		shown, _, _ := big.ParseFloat(string(out[len(dst):]), 10, 256, big.ToNearestEven)
		if nearest, _ := shown.Float64(); shown.MinPrec() != mantissaBits+1 && roundFloat(nearest, bits) == x {
			return out
		}
		out = strconv.AppendFloat(dst, x, 'e', decimals, bits)
	}
}

func roundFloat(x float64, bits int) float64 {
	if bits == 32 {
		return float64(float32(x))
	}
	return x
}

func floatParser(t *Type) func(string) (float64, error) {
	bits := t.floatBits()
	return func(s string) (float64, error) {
		if mantissa, scale, negative, ok := parsePlain(s); ok {
			x := nearestQuotient(uint64(mantissa), uint64(Pow10[scale]))
			if negative {
				x = -x
			}
			// Rounding again can go wrong only from halfway between two float32s.
			if bits == 64 || math.Float64bits(x)&(1<<29-1) != 1<<28 {
				return roundFloat(x, bits), nil
			}
		}
		trimmed := trimSpaces(s)
		x, err := strconv.ParseFloat(trimmed, bits)
		if errors.Is(err, strconv.ErrSyntax) || strings.Contains(s, "_") {
			return 0, syntaxError(t, s)
		}
		if err != nil || x == 0 && underflows(trimmed) {
			return 0, rangeError(t, s)
		}
		return x, nil
	}
}

// underflows reports whether the text of a float that read as zero has a digit that is not.
func underflows(s string) bool {
	rest := strings.TrimLeft(s, "+-0.")
	return rest != "" && isDigit(rest[0])
}

// scaled returns a row of an integer or Decimal type, times 10^Scale.
func (v *Vector) scaled(row int) Wide {
	switch {
	case v.Type.Class() == Wides:
		return v.Wide(row)
	case v.Type.Kind == UInt64:
		return WideOfUint(uint64(v.Int(row)))
	}
	return WideOf(v.Int(row))
}

// appendScaled appends x / 10^scale with all its places, of which there are 1 to 18.
func appendScaled(dst []byte, x int64, scale int) []byte {
	size, unit := uint64(x), uint64(Pow10[scale])
	if x < 0 {
		dst, size = append(dst, '-'), -size
	}
	dst = appendInt(dst, int64(size/unit), 0)
	point := len(dst)
	dst = appendInt(dst, int64(unit+size%unit), 0) // its leading 1 holds the zeros in place
	dst[point] = '.'
	return dst
}

func decimalEncoder(t *Type, opts TextOptions) Encoder {
	if t.Class() == Ints && t.Scale == 0 {
		return encodeInt
	}
	if t.Class() == Ints && !opts.ClickHouse {
		return func(dst []byte, v *Vector, row int) []byte { return appendScaled(dst, v.Int(row), t.Scale) }
	}
	return func(dst []byte, v *Vector, row int) []byte {
		w := v.scaled(row)
		if w.Hi < 0 {
			dst = append(dst, '-')
		}
		var buf [MaxDigits + 2]byte
		digits := w.appendMagnitude(buf[:0])
		dst = append(appendZeros(dst, t.Scale+1-len(digits)), digits...)
		if t.Scale == 0 {
			return dst
		}
		dst = slices.Insert(dst, len(dst)-t.Scale, '.')
		if opts.ClickHouse {
			dst = trimFraction(dst)
		}
		return dst
	}
}

// trimFraction drops the zeros that end a fraction, and its point if nothing is left.
func trimFraction(dst []byte) []byte {
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return bytes.TrimSuffix(dst, []byte("."))
}

func decimalDecoder(t *Type, opts TextOptions) Decoder {
	parse := func(s string) (Wide, error) {
		if mantissa, scale, negative, ok := parsePlain(s); ok {
			if negative {
				mantissa = -mantissa
			}
			if w, ok := WideOf(mantissa).Rescale(t.Scale-scale, opts.ClickHouse); ok && w.FitsDigits(t.Precision) {
				return w, nil
			}
		}
		n, err := parseNumber(s)
		if err != nil {
			return Wide{}, err
		}
		return t.fitDecimal(n, opts.ClickHouse)
	}
	if t.Class() == Wides {
		return widesDecoder(parse)
	}
	return intsDecoder(func(s string) (int64, error) {
		mantissa, scale, negative, ok := parsePlain(s)
		if missing := t.Scale - scale; ok && 0 <= missing && missing <= t.Precision && mantissa < Pow10[t.Precision-missing] {
			if negative {
				mantissa = -mantissa
			}
			return mantissa * Pow10[missing], nil
		}
		w, err := parse(s)
		return int64(w.Lo), err
	})
}

// fitDecimal returns n as a value of a Decimal type.
func (t *Type) fitDecimal(n number, truncate bool) (Wide, error) {
	if n.sign == signNaN {
		return Wide{}, sqlerr.Unsupported("NaN in a numeric with a precision")
	}
	w, ok := n.wide(t.Scale, truncate)
	if !ok || !w.FitsDigits(t.Precision) {
		return Wide{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").WithDetail(
			"A field with precision %d, scale %d must round to an absolute value less than 10^%d.",
			t.Precision, t.Scale, t.Precision-t.Scale)
	}
	return w, nil
}

func encodeNumeric(dst []byte, v *Vector, row int) []byte {
	return decodeNumber(v.Str(row)).appendText(dst)
}

func (n number) appendText(dst []byte) []byte {
	if n.sign < signZero {
		dst = append(dst, '-')
	}
	if n.sign == signNaN {
		return append(dst, "NaN"...)
	}
	if !n.finite() {
		return append(dst, "Infinity"...)
	}
	for i := min(n.point-1, 0); i < n.point+n.scale; i++ {
		if i == n.point {
			dst = append(dst, '.')
		}
		dst = append(dst, '0'+n.digit(i))
	}
	return dst
}

func parseNumeric(s string) (string, error) {
	n, err := parseNumber(s)
	if err != nil {
		return "", err
	}
	return n.encodeChecked()
}

func (n number) encodeChecked() (string, error) {
	if n.point > MaxNumericWhole || n.scale > MaxNumericScale {
		return "", sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return n.encode(), nil
}

func parseNumber(s string) (number, error) {
	c := cursor(trimSpaces(s))
	if strings.EqualFold(string(c), "nan") {
		return number{sign: signNaN}, nil
	}
	negative := c.sign()
	if strings.EqualFold(string(c), "infinity") || strings.EqualFold(string(c), "inf") {
		if negative {
			return number{sign: signMinusInfinity}, nil
		}
		return number{sign: signInfinity}, nil
	}
	whole, fraction := c.digits(), c.fraction()
	var exponent int64
	var err error
	if c.accept('e') || c.accept('E') {
		// An exponent out of range comes back clamped, which serves as well.
		exponent, err = strconv.ParseInt(c.take(len(c)), 10, 30)
	}
	if whole == "" && fraction == "" || c != "" || errors.Is(err, strconv.ErrSyntax) {
		return number{}, syntaxError(TypeNumeric, s)
	}
	return makeNumber(negative, whole+fraction, len(whole)+int(exponent), max(len(fraction)-int(exponent), 0)), nil
}
