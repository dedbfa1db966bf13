package fn

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The functions here write numbers for people to read, and read them back.

func init() {
	parser := func(suffix, otherwise string, call *Call) Function {
		name := "parseReadableSize" + suffix
		return Function{Name: name, Signature: name + "(string)", Description: "The bytes in a size with a unit, rounded up." + otherwise,
			Example: name + "('1.5 KiB')", Answer: "1536", Bind: fixed(call)}
	}
	const noSize = -1 // 2^64 - 1 is no float, and so no size
	sizeOr := func(fallback int64) *Call {
		return map1(column.TypeString, column.TypeUInt64, func(s string) (int64, error) {
			if size, ok := readableSize(s); ok {
				return size, nil
			}
			return fallback, nil
		})
	}
	registerFamily(otherCategory,
		Function{Name: "formatReadableSize", Aliases: []string{"format_bytes"}, Signature: "formatReadableSize(bytes)", Description: "A size in B, KiB, MiB and so on.",
			Example: "formatReadableSize(1536)", Answer: "1.50 KiB", Bind: fixed(binarySizes.call())},
		Function{Name: "formatReadableDecimalSize", Signature: "formatReadableDecimalSize(bytes)", Description: "A size in B, KB, MB and so on.",
			Example: "formatReadableDecimalSize(1536)", Answer: "1.54 KB", Bind: fixed(metricSizes.call())},
		Function{Name: "formatReadableQuantity", Signature: "formatReadableQuantity(number)", Description: "A number in thousands, millions and so on.",
			Example: "formatReadableQuantity(1536)", Answer: "1.54 thousand", Bind: fixed(quantityNames.call())},
		parser("", "", map1(column.TypeString, column.TypeUInt64, func(s string) (int64, error) {
			if size, ok := readableSize(s); ok {
				return size, nil
			}
			return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid size: %q", column.Excerpt(s)).WithHint("Write a size below 16 EiB, such as '1.5 KiB' or '20 MB'.")
		})),
		parser("OrZero", " Other text gives 0.", sizeOr(0)), parser("OrNull", " Other text gives NULL.", sizeOr(noSize).nullIf(noSize)),
		Function{Name: "bar", Signature: "bar(number, least, greatest[, width])", Description: "A bar of a chart, which is width characters long, or 80, at the greatest number.",
			Example: "bar(5, 0, 10, 3)", Answer: "█▌", Bind: fixed(
				writeText(writeBar, column.TypeFloat64, column.TypeFloat64, column.TypeFloat64),
				writeText(writeBar, column.TypeFloat64, column.TypeFloat64, column.TypeFloat64, column.TypeFloat64))})
	registerFamily(conversionCategory, Function{Name: "toDecimalString", Signature: "toDecimalString(number, digits)",
		Description: "The number as text, with so many digits after the point. A half is rounded away from zero.",
		Example:     "toDecimalString(2.5, 2)", Answer: "2.50", Bind: bindDecimalString})
	registerFamily(otherCategory,
		Function{Name: "pg_size_pretty", Signature: "pg_size_pretty(number)", Description: "A count of bytes in a unit that suits its size.",
			Example: "pg_size_pretty(20480)", Answer: "20 kB", Bind: fixed(map1(column.TypeNumeric, column.TypeString, prettySize))},
		Function{Name: "pg_size_bytes", Signature: "pg_size_bytes(string)", Description: "The bytes in a size with a unit.",
			Example: "pg_size_bytes('1.5 kB')", Answer: "1536", Bind: fixed(map1(column.TypeString, column.TypeInt64, sizeInBytes))})
}

// unitLadder has units that are each step times the one before.
type unitLadder struct {
	step  float64
	units []string
}

var (
	binarySizes   = unitLadder{1024, []string{" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", " ZiB", " YiB"}}
	metricSizes   = unitLadder{1000, []string{" B", " KB", " MB", " GB", " TB", " PB", " EB", " ZB", " YB"}}
	quantityNames = unitLadder{1000, []string{"", " thousand", " million", " billion", " trillion", " quadrillion", " quintillion", " sextillion",
		" septillion", " octillion", " nonillion", " decillion", " undecillion", " duodecillion", " tredecillion", " quattuordecillion",
		" quindecillion", " sexdecillion", " septendecillion", " octodecillion", " novemdecillion", " vigintillion"}}
)

func (l unitLadder) call() *Call {
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		x, unit := args[0].Floats[row], 0
		for ; math.Abs(x) >= l.step && unit+1 < len(l.units); unit++ {
			x /= l.step
		}
		return append(appendPlaces(text, x, 2), l.units[unit]...), nil
	}, column.TypeFloat64).costly()
}

// appendPlaces writes x with so many digits after the point, rounding an exact half away from zero.
func appendPlaces(text []byte, x float64, places int) []byte {
	if math.IsNaN(x) {
		return append(text, "nan"...)
	}
	if x < 0 {
		text = append(text, '-')
	}
	x = math.Abs(x)
	unit := math.Pow10(places)
	scaled := float64(x * unit)
	switch {
	case !isFinite(x):
		return append(text, "inf"...)
	case places > column.MaxNarrowDigits || scaled >= 1<<52:
		return strconv.AppendFloat(text, x, 'f', places, 64)
	}
	units := int64(scaled)
	// The product may have been rounded to a half. FMA tells from which side.
	if rest := scaled - float64(units); rest > 0.5 || rest == 0.5 && math.FMA(x, unit, -scaled) >= 0 {
		units++
	}
	var buf [column.MaxNarrowDigits + 2]byte
	at := len(buf)
	for n := 0; n <= places || units > 0; n++ {
		if n == places && n > 0 {
			at--
			buf[at] = '.'
		}
		at--
		buf[at], units = '0'+byte(units%10), units/10
	}
	return append(text, buf[at:]...)
}

func bindDecimalString(_ *Env, args []Arg) (*Call, error) {
	const maxPlaces = 77 // as in ClickHouse
	if len(args) != 2 || soleNumber(args[:1]) == nil || !accepts(args[1:], column.TypeInt64) {
		return nil, nil
	}
	t := column.TypeNumeric
	if soleNumber(args[:1]).IsFloat() {
		t = column.TypeFloat64
	}
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		places := args[1].Ints[row]
		if places < 0 || places > maxPlaces {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the number of digits must be from 0 to %d", maxPlaces)
		}
		if t.IsFloat() {
			return appendPlaces(text, args[0].Floats[row], int(places)), nil
		}
		var d decimal
		column.DecodeNumeric(&d, args[0].Strings[row])
		roundNumeric(&d, int(places), halfAway)
		return d.Append(text, 'f'), nil
	}, t, column.TypeInt64).costly(), nil
}

func readableSize(s string) (size int64, ok bool) {
	number := strings.TrimRightFunc(s, func(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' })
	name, number := s[len(number):], strings.TrimRight(number, " \t")
	if !isNumeral(number) {
		return 0, false
	}
	count, _ := strconv.ParseFloat(number, 64) // too large a number is infinite
	for _, ladder := range [...]unitLadder{binarySizes, metricSizes} {
		for power, unit := range ladder.units {
			if strings.EqualFold(unit[1:], name) {
				count = math.Ceil(count * math.Pow(ladder.step, float64(power)))
				return int64(uint64(count)), !math.Signbit(count) && count < 1<<64
			}
		}
	}
	return 0, false
}

func writeBar(text []byte, args []*column.Vector, row int) ([]byte, error) {
	const maxWidth = 1000
	x, least, greatest, width := args[0].Floats[row], args[1].Floats[row], args[2].Floats[row], 80.0
	if len(args) == 4 {
		width = args[3].Floats[row]
	}
	length := 0.0
	switch {
	case !(width >= 1 && width <= maxWidth):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the width of a bar must be from 1 to %d", maxWidth)
	case x <= least || math.IsNaN(x):
	case x >= greatest:
		length = width
	default:
		length = (x - least) / (greatest - least) * width
	}
	if math.IsNaN(length) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the bounds of a bar must be finite")
	}
	eighths := int(length * 8)
	for range eighths / 8 {
		text = append(text, "█"...)
	}
	if eighths%8 > 0 { // Unicode has the narrower blocks after the full one
		text = utf8.AppendRune(text, '█'+rune(8-eighths%8))
	}
	return text, nil
}

// sizeUnits are each 1024 times the one before.
var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

func prettySize(numeric string) (string, error) {
	var bytes, shown, size decimal
	column.DecodeNumeric(&bytes, numeric)
	unit, tooMany := 0, apd.New(10240, 0)
	for shown.Set(&bytes); unit < len(sizeUnits)-1 && (isNaNumeric(&shown) || size.Abs(&shown).Cmp(tooMany) >= 0); {
		if unit++; bytes.Form == apd.Finite {
			setQuotient(&shown, &bytes, apd.New(1<<(10*unit), 0), 0, halfAway)
		}
	}
	return shown.Text('f') + " " + sizeUnits[unit], nil
}

func sizeInBytes(s string) (int64, error) {
	text := strings.ToLower(strings.TrimSpace(s))
	number := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	unit := slices.IndexFunc(sizeUnits, func(name string) bool { return number == text || strings.EqualFold(name, text[len(number):]) })
	count, err := column.ParseConst(column.TypeNumeric, number, column.TextOptions{})
	if err != nil || unit < 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "invalid size: %q", column.Excerpt(s)).
			WithHint("Valid units are %s.", strings.Join(sizeUnits, ", "))
	}
	product, err := opMultiply.appendResult(nil, count.Str(0), column.NumericOfWide(column.WideOf(1<<(10*unit)), 0))
	bytes, finite := column.WideOfNumeric(string(product), 0, false)
	if narrow, fits := bytes.Int64(); err == nil && finite && fits {
		return narrow, nil
	}
	return 0, outOfRange(column.TypeInt64)
}
