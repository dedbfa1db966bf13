package delimited

import (
	"strings"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// decoder turns one column's cells into values. The type's own decoder does the
// work; only values that it would refuse or misread are first rewritten for it.
type decoder struct {
	source
	*options
	delimiter byte
	strict    column.Decoder
	rewritten []byte
}

// values is one column of a block.
type values struct {
	texts []string
	nulls []bool
}

func (r *reader) newDecoder(s source) *decoder {
	return &decoder{source: s, options: r.options, delimiter: r.syntax.delimiter, strict: column.TextDecoder(s.Type, r.textOptions(s.Type))}
}

// textOptions allow ClickHouse's notation for containers, but not its way of cutting off digits.
func (o *options) textOptions(t *column.Type) column.TextOptions {
	text := o.Text
	text.ClickHouse = t.IsContainer() || t.Kind == column.Instant
	return text
}

// decode appends the block's values to dst, or returns the first row at fault.
func (d *decoder) decode(dst *column.Vector, b *block, v *values) (bad int, err error) {
	d.gather(v, b)
	good, fault := d.prepare(v, b)
	for row, end := 0, 0; row < good; {
		for end = max(end, row); end < good && !v.nulls[end]; {
			end++
		}
		bad, err := column.DecodeNullable(d.strict, dst, v.texts[row:end], nil)
		switch {
		case err != nil:
			row += bad
			err = d.retry(dst, v.texts[row], err)
		case end == good:
			return good, fault
		default:
			row, err = end, d.pushNull(dst)
		}
		if err != nil {
			return row, err
		}
		row++
	}
	return good, fault
}

func (d *decoder) gather(v *values, b *block) {
	v.texts, v.nulls = column.Resize(v.texts, len(b.starts)), column.Resize(v.nulls, len(b.starts))
	// Where text cannot be NULL, an empty field is empty text.
	emptyIsText := d.Type.IsText() && !d.Type.Nullable
	for row := range v.texts {
		if v.nulls[row] = d.place < 0; v.nulls[row] {
			continue
		}
		c := b.cells[row*b.width+d.place]
		v.texts[row] = c.in(b.text)
		if size := int(c.end - c.start); size <= len(standardNull) || size == len(d.null) {
			v.nulls[row] = d.isNull(c, b.text) && (size > 0 || !emptyIsText)
		}
	}
}

// prepare rewrites the values that the strict decoder would take but misread. It returns how many rows precede a fault.
func (d *decoder) prepare(v *values, b *block) (good int, err error) {
	t := d.Type
	// ClickHouse writes a container's own escapes into TSV, with no second layer.
	escaped := d.escaped && t.Class() == column.Strings && !t.IsContainer() || d.escaped && t.Kind == column.Enum
	dated := t.Kind == column.Date || t.Kind == column.Instant || t.Kind == column.Timestamp
	// To the strict decoder 1.234 has a fraction.
	pointIsSuspect := t.IsNumber() && !t.IsInteger() && (d.notation.mark == comma || d.notation.mark == 0 && d.delimiter == ';')
	exact := d.exact && (dated || t.IsNumber())
	if b.valid && !escaped && !dated && !pointIsSuspect && !exact {
		return len(v.texts), nil
	}
	for row, s := range v.texts {
		if v.nulls[row] {
			continue
		}
		suspect := !b.valid
		if escaped {
			s, suspect = unescape(s), suspect || strings.Contains(s, `\0`)
		}
		if suspect && t.Kind != column.Bytea {
			if t.Kind == column.FixedString {
				s = strings.TrimRight(s, "\x00")
			}
			if err := checkText(s); err != nil {
				return row, err
			}
		}
		switch {
		case dated && (len(s) < 10 || s[4] != '-' || s[7] != '-'):
			s, err = d.keep(d.notation.appendDate(d.rewritten, strings.TrimSpace(s)))
		case pointIsSuspect:
			s, err = d.keep(d.notation.appendNumber(d.rewritten, strings.TrimSpace(s), d.delimiter))
		}
		if err == nil && exact {
			err = d.checkExact(s)
		}
		if err != nil {
			return row, err
		}
		v.texts[row] = s
	}
	return len(v.texts), nil
}

// keep returns what was appended to d.rewritten, whose bytes are never written again.
func (d *decoder) keep(appended []byte, err error) (string, error) {
	const chunk = 4 << 10
	s := unsafe.String(unsafe.SliceData(appended), len(appended))
	if d.rewritten = appended[len(appended):]; cap(d.rewritten) < chunk/64 {
		d.rewritten = make([]byte, 0, chunk)
	}
	return s, err
}

func (d *decoder) checkExact(s string) error {
	var lost string
	switch t := d.Type; {
	case t.Kind == column.Date:
		if len(s) > len("2006-01-02") && hasClock(s) {
			lost = "time of day"
		}
	case t.Kind == column.Instant || t.Kind == column.Timestamp:
		if t.Scale == 0 && len(s) > len("2006-01-02 15:04:05") && hasFraction(s) {
			lost = "fraction of a second"
		}
	case hasLeadingZero(s):
		lost = "leading zero"
	}
	if lost == "" {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "%q would lose its %s as %s", column.Excerpt(s), lost, d.Type.WithNullable(false)).
		WithHint("To allow that, turn off %s. If the type was inferred, %s.", remedy(exactSetting, "--lossy"), typeHint(d.Name))
}

// retry appends a value that the strict decoder refused, or returns why it cannot.
func (d *decoder) retry(dst *column.Vector, s string, refusal error) error {
	if s = strings.TrimSpace(s); spellsNothing(s) {
		return d.pushNull(dst)
	}
	if d.Type.IsNumber() {
		var err error
		if s, err = d.keep(d.notation.appendNumber(d.rewritten, s, d.delimiter)); err != nil {
			return err
		}
		if whole, fraction, _ := strings.Cut(s, "."); d.Type.IsInteger() && strings.Trim(fraction, "0") == "" {
			s = whole
		}
	}
	if d.Type.IsText() {
		return refusal
	}
	if _, err := column.DecodeNullable(d.strict, dst, []string{s}, nil); err != nil {
		return refusal
	}
	return nil
}

func (d *decoder) pushNull(dst *column.Vector) error {
	switch {
	case d.Type.Nullable:
		dst.PushNull()
	case d.NullAsDefault:
		dst.PushCell(column.DefaultCell(d.Type))
	default:
		return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", d.Name).About(sqlerr.Subject{Column: d.Name}).
			WithHint("Make the column Nullable, or store the type's default with %s.", remedy(nullAsDefaultSetting, "--null-as-default"))
	}
	return nil
}
