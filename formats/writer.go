package formats

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

// Writer formats rows for COPY TO. It is for one goroutine.
type Writer struct {
	opts     Options
	fields   []column.Field
	encoders []column.Encoder
	styles   []style
	special  [256]bool // the bytes that call for an escape, or for quotes
	// Each byte of delimiters is the delimiter, and each of marks the quote or, in the text format, a backslash.
	delimiters, marks uint64

	value []byte
}

// style is how a column's values are kept from being misread.
type style uint8

const (
	protected style = iota // by quotes or escapes, where needed
	verbatim
	quoted
	// quotedText is quoted for a value that is its own text, and quotedBare for one that cannot hold a quote.
	quotedText
	quotedBare
)

func styleOf(opts *Options, col int, t *column.Type) style {
	switch {
	case forced(opts.Verbatim, col):
		return verbatim
	case !forced(opts.ForceQuote, col):
		return protected
	case opts.Quote != '"' || opts.Escape != '"':
	case t.Kind == column.String:
		return quotedText
	case t.IsNumber() || t.Kind == column.Date || t.Kind == column.Instant || t.Kind == column.Timestamp:
		return quotedBare
	}
	return quoted
}

// NewWriter writes records that hold the given fields, by options that are valid.
func NewWriter(fields []column.Field, opts Options) *Writer {
	opts.Escape = opts.escape()
	w := &Writer{opts: opts, fields: fields}
	for col, field := range fields {
		if w.styles = append(w.styles, styleOf(&opts, col, field.Type)); opts.Format == Binary {
			w.encoders = append(w.encoders, column.BinaryEncoder(field.Type))
		} else {
			w.encoders = append(w.encoders, column.TextEncoder(field.Type, opts.Text))
		}
	}
	special := []byte{'\r', '\n', opts.Quote}
	if opts.Format == Text {
		special = []byte(controls + `\`)
	}
	w.delimiters, w.marks = uint64(opts.Delimiter)*EachByte, uint64(special[len(special)-1])*EachByte
	for _, c := range append(special, opts.Delimiter) {
		w.special[c] = true
	}
	return w
}

// SetEncoder replaces the text form of a column that is not text.
func (w *Writer) SetEncoder(col int, encode column.Encoder) { w.encoders[col] = encode }

// AppendHeader appends what precedes the first row, which may be nothing.
func (w *Writer) AppendHeader(dst []byte) []byte {
	if w.opts.Format == Binary {
		return binary.BigEndian.AppendUint64(append(dst, signature...), 0)
	}
	if w.opts.Header == HeaderNone {
		return dst
	}
	for col, field := range w.fields {
		if col > 0 {
			dst = append(dst, w.opts.Delimiter)
		}
		dst = w.protect(append(dst, field.Name...), len(dst))
	}
	return append(dst, '\n')
}

// AppendTrailer appends what follows the last row, which may be nothing.
func (w *Writer) AppendTrailer(dst []byte) []byte {
	if w.opts.Format == Binary {
		return binary.BigEndian.AppendUint16(dst, math.MaxUint16)
	}
	return dst
}

// EncodeRow is AppendRow as a column.RowEncoder.
func (w *Writer) EncodeRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
	return w.AppendRow(dst, vectors, row), nil
}

// AppendRow appends a row of some vectors.
func (w *Writer) AppendRow(dst []byte, vectors []*column.Vector, row int) []byte {
	if w.opts.Format == Binary {
		return w.appendBinaryRow(dst, vectors, row)
	}
	for col, v := range vectors {
		if col > 0 {
			dst = append(dst, w.opts.Delimiter)
		}
		switch style := w.styles[col]; {
		case v.IsNull(row):
			dst = append(dst, w.opts.Null...)
		case style == verbatim:
			dst = w.encoders[col](dst, v, row)
		case style == quotedBare:
			dst = append(w.encoders[col](append(dst, '"'), v, row), '"')
		case style == quotedText && !hasQuote(v.Str(row)):
			dst = append(append(append(dst, '"'), v.Str(row)...), '"')
		case style != protected:
			dst = w.endQuoted(w.encoders[col](append(dst, w.opts.Quote), v, row), len(dst)+1)
		default:
			dst = w.protect(w.encoders[col](dst, v, row), len(dst))
		}
	}
	return append(dst, '\n')
}

// hasQuote spares a short text the call of IndexByte, which costs more than its search.
func hasQuote(s string) bool {
	if len(s) > 8 {
		return strings.IndexByte(s, '"') >= 0
	}
	for i := range len(s) {
		if s[i] == '"' {
			return true
		}
	}
	return false
}

func (w *Writer) appendBinaryRow(dst []byte, vectors []*column.Vector, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(vectors)))
	for col, v := range vectors {
		dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32)
		if start := len(dst); !v.IsNull(row) {
			dst = w.encoders[col](dst, v, row)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

// protect quotes or escapes the value at dst[start:] if it could be misread.
func (w *Writer) protect(dst []byte, start int) []byte {
	value := dst[start:]
	if !w.needsProtection(value) {
		return dst
	}
	if w.opts.Format == CSV {
		return w.endQuoted(slices.Insert(dst, start, w.opts.Quote), start+1)
	}
	w.value = append(w.value[:0], value...)
	return w.appendEscaped(dst[:start], w.value)
}

// endQuoted escapes the value at dst[start:], which follows a quote, and closes it.
func (w *Writer) endQuoted(dst []byte, start int) []byte {
	value := dst[start:]
	if bytes.IndexByte(value, w.opts.Quote) < 0 && (w.opts.Escape == w.opts.Quote || bytes.IndexByte(value, w.opts.Escape) < 0) {
		return append(dst, w.opts.Quote)
	}
	w.value, dst = append(w.value[:0], value...), dst[:start]
	for _, c := range w.value {
		if c == w.opts.Quote || c == w.opts.Escape {
			dst = append(dst, w.opts.Escape)
		}
		dst = append(dst, c)
	}
	return append(dst, w.opts.Quote)
}

// plainPrefix returns how many whole words at the start of a value have no special byte.
func (w *Writer) plainPrefix(value []byte) (size int) {
	for size+8 <= len(value) && specialBytes(binary.LittleEndian.Uint64(value[size:]), w.delimiters, w.marks) == 0 {
		size += 8
	}
	return size
}

func (w *Writer) needsProtection(value []byte) bool {
	for _, c := range value[w.plainPrefix(value):] {
		if w.special[c] {
			return true
		}
	}
	return w.opts.Format == CSV && (string(value) == w.opts.Null || len(w.fields) == 1 && string(value) == endMarker)
}

func (w *Writer) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		if w.special[c] {
			dst = append(dst, '\\')
			if i := strings.IndexByte(controls, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		dst = append(dst, c)
	}
	return dst
}
