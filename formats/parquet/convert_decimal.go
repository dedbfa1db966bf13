package parquet

import (
	"math/big"
	"strconv"

	"github.com/pgch/pgch/column"
)

// readDecimals reads integers, or bytes in two's complement from the high one down, as a Decimal of either class.
func readDecimals(dst *column.Vector, t *column.Type, raw *column.Vector) error {
	if t.Class() == column.Ints {
		out := dst.MakeInts(t, raw.Len)
		for i, s := range raw.Strings[:raw.Len] {
			w, fits := wideOfBytes(s)
			x, narrow := w.Int64()
			if out[i] = x; !fits || !narrow {
				return errRange(t)
			}
		}
		return checkRange(t, out)
	}
	out, fromInts := dst.MakeWides(t, raw.Len), raw.Type.Class() == column.Ints
	for i := range out {
		fits := true
		if fromInts {
			out[i] = column.WideOf(raw.Ints[i])
		} else {
			out[i], fits = wideOfBytes(raw.Strings[i])
		}
		if !fits || !out[i].FitsDigits(t.Precision) {
			return errRange(t)
		}
	}
	return nil
}

func wideOfBytes(s string) (w column.Wide, fits bool) {
	if s == "" {
		return w, true
	}
	w = column.WideOf(int64(int8(s[0])))
	for i := 1; i < len(s); i++ {
		if w.Hi<<8>>8 != w.Hi {
			return w, false
		}
		w = column.Wide{Lo: w.Lo<<8 | uint64(s[i]), Hi: w.Hi<<8 | int64(w.Lo>>56)}
	}
	return w, true
}

// numericReader reads decimals of more digits than a Decimal has.
func numericReader(scale int) interpreter {
	const longest = column.MaxNumericScale // bytes: more than any precision that is accepted needs
	exponent, parse := "e-"+strconv.Itoa(scale), textReader(column.TextOptions{})
	return func(dst *column.Vector, t *column.Type, raw *column.Vector) error {
		var text column.Vector
		var x, modulus big.Int
		digits := text.MakeStrings(column.TypeString, raw.Len)
		for i, s := range raw.Strings[:raw.Len] {
			if len(s) > longest {
				return errRange(t)
			}
			if x.SetBytes([]byte(s)); s != "" && int8(s[0]) < 0 {
				x.Sub(&x, modulus.Lsh(big.NewInt(1), uint(8*len(s))))
			}
			digits[i] = x.String() + exponent
		}
		return parse(dst, t, &text)
	}
}
