package table

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// chunk is a few rows of one partition, encoded. A transaction holds its small
// blocks in this form, the log stores it, and a memory part's strings point into
// it. A log record is a series of chunks:
//
//	chunk:  table, len(signature), signature, len(partition), partition, rows, len(data), data
//	data:   each column in turn
//	column: 0, then each value; or 1, then for each row 1 if NULL, else 0 and its value
//	value:  an integer as a signed varint, a float in 8 bytes, a wide as two
//	        integers, a string as its length and bytes
//
// Counts and lengths are unsigned varints. A chunk with no signature deletes rows
// that were logged earlier: see deletionChunk.
type chunk struct {
	table     catalog.ID
	signature string // see signatureOf
	partition string
	rows      int
	data      string
}

var errBadChunk = sqlerr.New(sqlerr.DataCorrupted, "a record in the log of small inserts is damaged")

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendLogRecord(dst []byte, chunks []chunk) []byte {
	for _, c := range chunks {
		dst = appendString(binary.AppendUvarint(dst, uint64(c.table)), c.signature)
		dst = appendString(dst, c.partition)
		dst = appendString(binary.AppendUvarint(dst, uint64(c.rows)), c.data)
	}
	return dst
}

func parseLogRecord(record []byte) ([]chunk, error) {
	var chunks []chunk
	for in := (cursor{rest: string(record)}); in.rest != ""; {
		table, signature, partition, rows, data := in.uvarint(), in.string(), in.string(), in.uvarint(), in.string()
		if in.bad || rows == 0 || rows > math.MaxInt32 {
			return nil, errBadChunk
		}
		chunks = append(chunks, chunk{catalog.ID(table), signature, partition, int(rows), data})
	}
	return chunks, nil
}

// appendColumn encodes rows lo to hi of v.
func appendColumn(dst []byte, v *column.Vector, lo, hi int) []byte {
	masked := false
	for row := lo; row < min(hi, len(v.Nulls)) && !masked; row++ {
		masked = v.Nulls[row]
	}
	dst = appendFlag(dst, masked)
	class := v.Type.Class()
	for row := lo; row < hi; row++ {
		if masked {
			if dst = appendFlag(dst, v.Nulls[row]); v.Nulls[row] {
				continue
			}
		}
		switch class {
		case column.Ints:
			dst = binary.AppendVarint(dst, v.Int(row))
		case column.Floats:
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float(row)))
		case column.Wides:
			dst = binary.AppendVarint(binary.AppendVarint(dst, int64(v.Wide(row).Lo)), v.Wide(row).Hi)
		case column.Strings:
			dst = appendString(dst, v.Str(row))
		}
	}
	return dst
}

func appendFlag(dst []byte, set bool) []byte {
	if set {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// appendPartition encodes a row's partition key like a chunk of one row, and
// equal keys alike.
func appendPartition(dst []byte, values []*column.Vector, row int) []byte {
	for _, v := range values {
		if v.Type.Class() == column.Floats && !v.IsNull(row) {
			v = column.ConstFloat(v.Type, column.FloatOfKey(column.FloatKey(v.Float(row))))
		}
		dst = appendColumn(dst, v, row, row+1)
	}
	return dst
}

// chunkDecoder keeps the memory for decoding from one chunk to the next.
type chunkDecoder struct{ scratch column.Vector }

// appendRows adds a chunk's rows to dst, which an error leaves unusable.
func (d *chunkDecoder) appendRows(dst *column.Batch, c chunk) error {
	if c.rows*len(dst.Cols) > len(c.data) {
		return errBadChunk
	}
	in, v := cursor{rest: c.data}, &d.scratch
	for _, col := range dst.Cols {
		v.MakeZeros(col.Type, c.rows)
		masked, class := in.uvarint() != 0, col.Type.Class()
		if masked {
			v.MakeNulls()
		}
		for row := range c.rows {
			if masked && in.uvarint() != 0 {
				v.Nulls[row] = true
				continue
			}
			switch class {
			case column.Ints:
				v.Ints[row] = in.varint()
			case column.Floats:
				v.Floats[row] = in.float()
			case column.Wides:
				v.Wides[row] = column.Wide{Lo: uint64(in.varint()), Hi: in.varint()}
			case column.Strings:
				v.Strings[row] = in.string()
			}
		}
		col.Append(v)
	}
	if in.bad || in.rest != "" {
		return errBadChunk
	}
	dst.Len += c.rows
	return nil
}

// cursor reads from a string. Past its end it returns zeros and sets bad.
type cursor struct {
	rest string
	bad  bool
}

func (c *cursor) uvarint() (x uint64) {
	for i := range min(len(c.rest), binary.MaxVarintLen64) {
		b := c.rest[i]
		if x |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			c.rest = c.rest[i+1:]
			return x
		}
	}
	c.bad = true
	return 0
}

func (c *cursor) varint() int64 {
	x := c.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

func (c *cursor) take(n uint64) (s string) {
	if n > uint64(len(c.rest)) {
		c.bad = true
		return ""
	}
	s, c.rest = c.rest[:n], c.rest[n:]
	return s
}

func (c *cursor) string() string { return c.take(c.uvarint()) }

func (c *cursor) float() float64 {
	var bits [8]byte
	copy(bits[:], c.take(8))
	return math.Float64frombits(binary.LittleEndian.Uint64(bits[:]))
}
