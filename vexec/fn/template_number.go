package fn

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// numberKeywords has the longest first. The locale is C: D is a point, G a comma and L a space.
var numberKeywords = strings.Fields("EEEE FM MI PL PR RN SG SP TH 9 0 . , B C D G L S V")

// numberNode is a keyword, in upper case, or else plain text.
type numberNode struct {
	keyword, text string
}

// numberTemplate is a compiled template for numbers.
type numberTemplate struct {
	nodes []numberNode
	// whole and fraction count the digits on each side of the point, and shift those after V.
	whole, fraction, shift int
	// Zeros are shown from digit firstZero, counted from 1, through lastZero. Both are 0 if there is none.
	firstZero, lastZero int
	// wholeBeforeSign is how many digits stand before S.
	wholeBeforeSign int

	point, unpadded, roman, scientific, shifts bool
	// anchored is S, which signLast puts after the digits. brackets is PR. minus and plus are MI, PL or SG.
	anchored, signLast, brackets, minus, plus bool
}

func compileNumberTemplate(s string) (*numberTemplate, error) {
	t := new(numberTemplate)
	for s != "" {
		keyword, rest := cutKeyword(s, numberKeywords)
		n := numberNode{keyword, s[:len(keyword)]}
		if keyword == "" {
			n.text, _, rest = cutPlain(s)
		} else if !t.note(keyword) {
			return nil, sqlerr.New(sqlerr.SyntaxError, "%q cannot stand there in the template of a number", keyword)
		}
		t.nodes, s = append(t.nodes, n), rest
	}
	t.signLast = t.anchored && (t.signLast || t.wholeBeforeSign == t.whole+t.shift)
	return t, nil
}

// note takes in a keyword, and reports whether it goes with those before.
func (t *numberTemplate) note(keyword string) bool {
	signed := t.anchored || t.minus || t.plus
	ok := !t.scientific
	switch keyword {
	case "9", "0":
		switch {
		case t.shifts && keyword == "9":
			t.shift++
		case t.point:
			t.fraction++
		default:
			if t.whole++; keyword == "0" && t.firstZero == 0 {
				t.firstZero = t.whole
			}
		}
		if keyword == "0" {
			t.lastZero = t.whole + t.fraction
		}
		return ok && !t.brackets
	case ".", "D":
		ok, t.point = ok && !t.point && !t.shifts, true
	case "V":
		ok, t.shifts = ok && !t.point, true
	case "S":
		ok, t.anchored, t.signLast, t.wholeBeforeSign = ok && !signed && !t.brackets, true, t.point, t.whole
	case "MI", "PL", "SG":
		ok, t.minus, t.plus = ok && !t.anchored, t.minus || keyword != "PL", t.plus || keyword != "MI"
	case "PR":
		ok, t.brackets = ok && !signed, true
	case "EEEE":
		ok, t.scientific = ok && !signed && !t.brackets && !t.unpadded && !t.roman && !t.shifts, true
	case "FM":
		t.unpadded = true
	case "RN":
		t.roman = true
	}
	return ok
}

// numberPrinter lays out one number at a time.
type numberPrinter struct {
	*numberTemplate
	// digits is the rounded number without its sign, and lead how many places before it are empty.
	digits   []byte
	lead     int
	negative bool
	// lastShown is the index of the last of digits that FM keeps, or -1 to keep all.
	lastShown int
	// place counts the template's digits and point so far, of which there are places.
	place, places    int
	signDue, started bool

	numeric []byte
	rounded column.Vector
}

func printingNumber(t *column.Type) *Call {
	return withTemplate(column.TypeString, t, compileNumberTemplate, func() templateWriter[*numberTemplate] { return new(numberPrinter).write })
}

func (p *numberPrinter) write(text []byte, t *numberTemplate, v *column.Vector, row int) ([]byte, error) {
	p.numberTemplate = t
	if t.scientific {
		return p.appendScientific(text, v, row), nil
	}
	whole, fraction, shift := t.whole+t.shift, t.fraction, t.shift
	if t.roman {
		fraction, shift = 0, 0
	}
	fraction = p.round(v, row, shift, fraction)
	p.digits, p.negative = bytes.CutPrefix(p.digits, []byte("-"))
	size := bytes.IndexByte(p.digits, '.')
	if size < 0 {
		size = len(p.digits)
	}
	if p.lead = max(whole-size, 0); size > whole && !t.roman {
		p.digits = append(append(append(p.digits[:0], strings.Repeat("#", whole)...), '.'), strings.Repeat("#", fraction)...)
	}
	p.place, p.places, p.started, p.signDue, p.lastShown = 0, whole+fraction+int(flag(t.point)), false, !t.minus, -1
	if point := bytes.IndexByte(p.digits, '.'); t.unpadded && t.point && point >= 0 {
		p.lastShown = max(len(bytes.TrimRight(p.digits, "0"))-1, min(t.lastZero-p.lead, len(p.digits)-1))
	}
	for _, n := range t.nodes {
		text = p.appendNode(text, n)
	}
	return text, nil
}

// round sets p.digits to a row times 10^shift, and returns how many digits of the fraction it could give.
func (p *numberPrinter) round(v *column.Vector, row, shift, fraction int) int {
	if v.Type.IsFloat() {
		x, significant := v.Floats[row]*math.Pow10(shift), 15
		if v.Type.Kind == column.Float32 {
			x, significant = float64(float32(x)), 6
		}
		if !isFinite(x) {
			p.digits = append(p.digits[:0], decimalOfFloat(x, -1, 64).Text('f')...)
			return fraction
		}
		fraction = max(min(fraction, significant-len(strconv.AppendFloat(p.digits[:0], math.Abs(x), 'f', 0, 64))), 0)
		p.digits = strconv.AppendFloat(p.digits[:0], x, 'f', fraction, 64)
		return fraction
	}
	x, fits := fixedOf(v.Strings[row])
	if x.Scale -= shift; fits {
		x, fits = x.rounded(fraction, halfAway)
	}
	if p.numeric = x.appendNumeric(p.numeric[:0]); !fits {
		var d decimal
		column.DecodeNumeric(&d, v.Strings[row])
		d.Exponent += int32(shift)
		roundNumeric(&d, min(fraction, maxRoundingDigits), halfAway)
		p.numeric = append(p.numeric[:0], column.EncodeNumeric(&d)...)
	}
	p.rounded.MakeStrings(column.TypeNumeric, 1)[0] = viewOf(p.numeric)
	p.digits = column.TextEncoder(column.TypeNumeric, column.TextOptions{})(p.digits[:0], &p.rounded, 0)
	return fraction
}

func (p *numberPrinter) appendNode(text []byte, n numberNode) []byte {
	switch n.keyword {
	case "":
		return append(text, n.text...)
	case "9", "0", ".", "D":
		if !p.roman {
			return p.appendPlace(text, n.keyword == "0")
		}
	case ",", "G":
		return p.appendIf(text, p.started, ',')
	case "L":
		return append(text, ' ')
	case "MI":
		return p.appendIf(text, p.negative, '-')
	case "PL":
		return p.appendIf(text, !p.negative, '+')
	case "SG":
		return append(text, "+-"[flag(p.negative)])
	case "TH":
		if !p.roman && !p.negative && !p.point && isDigit(p.digits[0]) {
			return appendOrdinal(text, viewOf(p.digits), n.text == "TH")
		}
	case "RN":
		const width = 15
		value, err := strconv.ParseInt(viewOf(p.digits), 10, 64)
		if err != nil || p.negative || value < 1 || value > 3999 {
			return append(text, strings.Repeat("#", width)...)
		}
		if p.numeric = appendRoman(p.numeric[:0], value, n.text == "RN"); !p.unpadded {
			text = appendSpaces(text, width-len(p.numeric))
		}
		return append(text, p.numeric...)
	}
	return text
}

// appendIf appends c if it is wanted, and otherwise padding.
func (p *numberPrinter) appendIf(text []byte, wanted bool, c byte) []byte {
	switch {
	case wanted:
		return append(text, c)
	case p.unpadded:
		return text
	}
	return append(text, ' ')
}

// appendPlace appends one digit or the point, with any sign that goes before or after it.
func (p *numberPrinter) appendPlace(text []byte, forced bool) []byte {
	at := p.place - p.lead
	p.place++
	zeroFilled := p.firstZero > 0 && p.place >= p.firstZero
	// A lone zero before the point is left out, unless FM leaves no other digit.
	lone := at == 0 && p.firstZero == 0 && p.digits[0] == '0' && p.fraction > 0
	endsAtPoint := p.lastShown >= 0 && p.digits[p.lastShown] == '.'
	if p.signDue && (at >= 0 || zeroFilled) && (!lone || endsAtPoint) {
		switch p.signDue = false; {
		case p.signLast:
		case p.anchored:
			text = append(text, "+-"[flag(p.negative)])
		default:
			text = p.appendIf(text, p.negative, "-<"[flag(p.brackets)])
		}
	}
	switch {
	case at < 0:
		text, p.started = p.appendIf(text, zeroFilled, '0'), zeroFilled
	case at >= len(p.digits), p.lastShown >= 0 && at > p.lastShown && !forced:
		p.started = false
	case lone:
		text, p.started = p.appendIf(text, endsAtPoint, '0'), false
	default:
		text, p.started = append(text, p.digits[at]), p.digits[at] != '.'
	}
	if last := p.place == p.places && (p.lastShown < 0 || at <= p.lastShown) || at == p.lastShown && at >= 0; last && p.signLast {
		return append(text, "+-"[flag(p.negative)])
	} else if last && p.brackets {
		return p.appendIf(text, p.negative, '>')
	}
	return text
}

func (p *numberPrinter) appendScientific(text []byte, v *column.Vector, row int) []byte {
	d := new(decimal)
	if v.Type.IsFloat() {
		d = decimalOfFloat(v.Floats[row], p.fraction+1, 64)
	} else {
		column.DecodeNumeric(d, v.Strings[row])
	}
	if d.Form != apd.Finite {
		return append(text, " "+strings.Repeat("#", p.whole)+"."+strings.Repeat("#", p.fraction+4)...)
	}
	power := 0
	if !d.IsZero() {
		power = magnitude(d)
	}
	d.Exponent -= int32(power)
	roundNumeric(d, p.fraction, halfAway)
	if !d.Negative {
		text = append(text, ' ')
	}
	return appendZeroPadded(append(d.Append(text, 'f'), 'e', "+-"[flag(power < 0)]), int64(max(power, -power)), 2)
}

// numberReader is to_number, which passes over whatever does not fit its template.
type numberReader struct {
	*numberTemplate
	rest   string
	digits []byte
	sign   byte
	// fractionRead counts the digits after the point, and is -1 before it.
	fractionRead int
}

func (r *numberReader) write(text []byte, t *numberTemplate, v *column.Vector, row int) ([]byte, error) {
	switch {
	case len(t.nodes) == 0:
		return text, errNullResult
	case t.roman || t.scientific:
		return text, sqlerr.Unsupported(`"RN" or "EEEE" in the template of to_number`)
	}
	*r = numberReader{numberTemplate: t, rest: v.Strings[row], digits: append(r.digits[:0], '+'), fractionRead: -1}
	for i := 0; i < len(t.nodes) && r.rest != ""; i++ {
		r.readNode(t.nodes[i])
	}
	if r.sign == '-' {
		r.digits[0] = '-'
	}
	number, err := column.ParseConst(column.TypeNumeric, string(r.digits), column.TextOptions{})
	if err != nil {
		return text, err
	}
	if whole, _, _ := bytes.Cut(r.digits, []byte(".")); len(bytes.TrimLeft(whole, "+-0")) > t.whole+t.shift {
		return text, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow")
	}
	if t.shift == 0 {
		return append(text, number.Str(0)...), nil
	}
	scale := max(quotientDigits, t.shift)
	return opMultiply.appendResult(text, number.Str(0), column.NumericOfWide(column.WidePow10(scale-t.shift), scale))
}

func (r *numberReader) readNode(n numberNode) {
	switch n.keyword {
	case "":
		r.rest = skipCharacters(r.rest, int(inCharacters.length(n.text)))
	case "9", "0", ".", "D":
		r.readPlace(n.keyword[0] == '9' || n.keyword[0] == '0')
	case ",", "G":
		if !r.unpadded {
			r.rest = strings.TrimPrefix(r.rest, ",")
		}
	case "L":
		r.skipSymbols(1)
	case "TH":
		if !r.point {
			r.skipSymbols(2)
		}
	case "MI", "PL", "SG":
		if !r.takeSign(map[string]string{"MI": "-", "PL": "+", "SG": "+-"}[n.keyword]) {
			r.skipSymbols(1)
		}
	}
}

// skipSymbols passes over up to n characters that cannot be part of a number.
func (r *numberReader) skipSymbols(n int) {
	for ; n > 0 && r.rest != "" && strings.IndexByte("0123456789.,+-", r.rest[0]) < 0; n-- {
		r.rest = skipCharacters(r.rest, 1)
	}
}

func (r *numberReader) takeSign(signs string) bool {
	if r.rest == "" || strings.IndexByte(signs, r.rest[0]) < 0 {
		return false
	}
	r.sign, r.rest = "-+"[flag(r.rest[0] == '+')], r.rest[1:]
	return true
}

func (r *numberReader) readPlace(digit bool) {
	r.rest = strings.TrimPrefix(r.rest, " ")
	anyDigits := func() bool { return len(r.digits) > 1+int(flag(r.fractionRead >= 0)) }
	if r.sign == 0 && digit && !anyDigits() {
		r.takeSign("+-<"[:2+flag(r.brackets)])
	}
	if r.rest == "" {
		return
	}
	c, read := r.rest[0], true
	switch r.rest = r.rest[1:]; {
	case isDigit(c) && r.fractionRead == r.fraction:
		return
	case isDigit(c):
		r.digits, r.fractionRead = append(r.digits, c), r.fractionRead+int(flag(r.fractionRead >= 0))
	case c == '.' && r.point && r.fractionRead < 0:
		r.digits, r.fractionRead = append(r.digits, c), 0
	default:
		read = false
	}
	switch {
	case r.sign != 0 || !anyDigits():
	case read && r.anchored:
		r.takeSign("+-")
	case !read && (r.minus || r.plus) && (c == '-' || c == '+'):
		r.sign = c
	}
}
