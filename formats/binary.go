package formats

import (
	"encoding/binary"
	"strings"
)

// The binary format, with every integer big-endian:
//
//	file:   signature | flags (4) | size (4) | extension | record... | -1 (2)
//	record: count (2) | field...
//	field:  size (4), or -1 for NULL | value
const (
	signature        = "PGCOPY\n\xff\r\n\x00"
	binaryHeaderSize = len(signature) + 8
)

type binarySyntax struct{ columns int }

func int16At(text string, at int) int {
	return int(int16(binary.BigEndian.Uint16([]byte(text[at : at+2]))))
}
func int32At(text string, at int) int {
	return int(int32(binary.BigEndian.Uint32([]byte(text[at : at+4]))))
}

func (binarySyntax) header(text string, atEOF bool) (span, error) {
	if len(text) < binaryHeaderSize && !atEOF {
		return span{incomplete: true}, nil
	}
	if len(text) < binaryHeaderSize || !strings.HasPrefix(text, signature) {
		return span{}, malformed("COPY file signature not recognized")
	}
	flags, extension := int32At(text, len(signature)), int32At(text, len(signature)+4)
	switch size := binaryHeaderSize + extension; {
	case flags>>16 != 0:
		return span{}, malformed("unrecognized critical flags in COPY file header")
	case extension < 0 || size > len(text) && atEOF:
		return span{}, malformed("invalid COPY file header (wrong length)")
	case size > len(text):
		return span{incomplete: true}, nil
	default:
		return span{bytes: size}, nil
	}
}

// cut checks all the framing, which parse then relies on.
func (s binarySyntax) cut(text string, atEOF bool) (records span, err error) {
	for records.bytes+2 <= len(text) {
		at := records.bytes + 2
		switch count := int16At(text, records.bytes); {
		case count == -1:
			records.last, records.trailing = true, at < len(text)
			return records, nil
		case count != s.columns:
			return records, malformed("row field count is %d, expected %d", count, s.columns)
		}
		col := 0
		for ; col < s.columns && at+4 <= len(text); col++ {
			size := int32At(text, at)
			if size < -1 {
				return records, malformed("invalid field size")
			}
			at += 4 + max(size, 0)
		}
		if col < s.columns || at > len(text) {
			break
		}
		records.bytes, records.lines = at, records.lines+1
	}
	if atEOF && records.bytes < len(text) {
		return records, malformed("unexpected EOF in COPY data")
	}
	return records, nil
}

func (s binarySyntax) parse(p *parser, piece piece) error {
	text, line := piece.text, piece.firstLine
	for at := 0; at < len(text); {
		rows := 0
		for ; rows < p.capacity && at < len(text); rows++ {
			at += 2
			for col := range s.columns {
				size := int32At(text, at)
				if at += 4; size < 0 {
					p.setNull(rows, col)
					continue
				}
				p.fields[col*p.capacity+rows] = text[at : at+size]
				at += size
			}
		}
		if err := p.decode(fault{row: rows}, func(row int) int { return line + row }); err != nil {
			return err
		}
		line += rows
	}
	return nil
}
