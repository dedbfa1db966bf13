package delimited

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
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

// textOptions read containers and instants as ClickHouse writes them. Its way with decimals would cut off digits.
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
	texts, nulls := v.texts, v.nulls
	if d.place < 0 {
		for row := range nulls {
			nulls[row] = true
		}
		return
	}
	clear(nulls)
	// Where text cannot be NULL, an empty field is empty text.
	emptyIsText := d.Type.IsText() && !d.Type.Nullable
	text, cells, width, nullStart := b.text, b.cells, b.width, cmp.Or(d.null, standardNull)[0]
	for row, at := 0, d.place; row < len(texts); row, at = row+1, at+width {
		c := &cells[at]
		s := text[c.start:c.end]
		if c.doubled {
			s = c.in(text)
		}
		if texts[row] = s; s == "" || s[0] == standardNull[0] || s[0] == nullStart {
			nulls[row] = d.isNull(*c, text) && (s != "" || !emptyIsText)
		}
	}
}

// prepare rewrites the values that the strict decoder would take but misread. It returns how many rows precede a fault.
func (d *decoder) prepare(v *values, b *block) (good int, err error) {
	t := d.Type
	// ClickHouse writes a container's own escapes into TSV, with no second layer.
	escaped := d.escaped && (t.Class() == column.Strings && !t.IsContainer() || t.Kind == column.Enum)
	good = len(v.texts)
	// each fixes the values that are odd, up to the first fault.
	each := func(odd func(string) bool, fix func(string) (string, error)) {
		for row, s := range v.texts[:good] {
			if odd(s) && !v.nulls[row] {
				var fault error
				if v.texts[row], fault = fix(s); fault != nil {
					good, err = row, fault
					return
				}
			}
		}
	}
	if escaped {
		each(func(s string) bool { return strings.IndexByte(s, '\\') >= 0 }, func(s string) (string, error) { return d.checked(unescape(s)) })
	}
	if !b.valid {
		each(func(s string) bool { return column.BadTextIndex(s) >= 0 }, d.checked)
	}
	switch {
	case t.Kind == column.Date || t.Kind == column.Instant || t.Kind == column.Timestamp:
		each(func(s string) bool { return len(s) < 10 || s[4] != '-' || s[7] != '-' }, func(s string) (string, error) {
			return d.keep(d.notation.appendDate(d.rewritten, strings.TrimSpace(s)))
		})
	case t.IsNumber():
		// To the strict decoder 1.234 has a fraction.
		if !t.IsInteger() && (d.notation.mark == comma || d.notation.mark == 0 && d.delimiter == ';') {
			each(func(s string) bool { return strings.ContainsAny(s, ".,") }, func(s string) (string, error) {
				return d.keep(d.notation.appendNumber(d.rewritten, strings.TrimSpace(s), d.delimiter))
			})
		}
	}
	if d.Exact {
		if bad, loss := formats.CheckExact(t, v.texts[:good], v.nulls); loss != nil {
			return bad, sqlerr.From(loss).WithHint("To allow that, turn off %s. If the type was inferred, %s.", formats.Remedy(formats.ExactSetting, "--lossy"), typeHint(d.Name))
		}
	}
	return good, err
}

// checked refuses bytes that the type cannot hold.
func (d *decoder) checked(s string) (string, error) {
	if d.Type.Kind == column.FixedString {
		s = strings.TrimRight(s, "\x00")
	}
	if err := formats.CheckText(s); err != nil && d.Type.Kind != column.Bytea {
		return s, err
	}
	return s, nil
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
		if d.Type.IsInteger() {
			s = formats.TrimZeroFraction(s)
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
	case d.NullAsDefault || d.place < 0:
		dst.PushCell(column.DefaultCell(d.Type))
	default:
		return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", d.Name).About(sqlerr.Subject{Column: d.Name}).
			WithHint("Make the column Nullable, or store the type's default with %s.", formats.Remedy(formats.NullAsDefaultSetting, "--null-as-default"))
	}
	return nil
}
