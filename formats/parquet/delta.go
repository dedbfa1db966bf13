package parquet

import "github.com/pgch/pgch/column"

// deltaDecoder reads DELTA_BINARY_PACKED:
//
//	block size | miniblocks in a block | count | first value | blocks
//	block: least delta | a width for each miniblock | miniblocks of (delta - least), packed
type deltaDecoder struct {
	cursor
	miniblocks, miniblockSize uint64
	// left counts the values not yet read, and last is the one before them, or the first until it has been read.
	left    uint64
	last    int64
	started bool

	least  int64
	widths []byte
	// The miniblock in hand.
	packed     []byte
	bit, width uint
	packedLeft int
}

func newDeltaDecoder(data []byte) *deltaDecoder {
	d := &deltaDecoder{cursor: cursor{data: data}}
	blockSize := d.uvarint()
	d.miniblocks, d.left, d.last = d.uvarint(), d.uvarint(), d.varint()
	if d.miniblockSize = blockSize / max(d.miniblocks, 1); d.miniblocks == 0 || d.miniblockSize == 0 || d.miniblockSize%8 != 0 || blockSize > 1<<30 {
		d.fail(errShort)
	}
	return d
}

func (d *deltaDecoder) nextMiniblock() {
	if len(d.widths) == 0 {
		d.least = d.varint()
		if d.widths = d.take(d.miniblocks); d.err != nil {
			return
		}
	}
	if d.width, d.widths = uint(d.widths[0]), d.widths[1:]; d.width > 64 {
		d.fail(errShort)
	}
	// The last miniblock may lack its padding.
	d.packed, d.bit, d.packedLeft = d.data, 0, int(min(d.miniblockSize, d.left))
	needed := (uint64(d.packedLeft)*uint64(d.width) + 7) / 8
	d.take(max(needed, min(d.miniblockSize*uint64(d.width)/8, uint64(len(d.data)))))
}

// rest returns the bytes after the values of a decoder that has read none.
func (d deltaDecoder) rest() []byte {
	for d.left -= min(d.left, 1); d.left > 0 && d.err == nil; d.left -= uint64(d.packedLeft) {
		d.nextMiniblock()
	}
	return d.data
}

func (d *deltaDecoder) read(dst []int64) error {
	if uint64(len(dst)) > d.left {
		d.fail(errShort)
	}
	if !d.started && len(dst) > 0 {
		dst[0], dst, d.started = d.last, dst[1:], true
		d.left--
	}
	for len(dst) > 0 && d.err == nil {
		if d.packedLeft == 0 {
			d.nextMiniblock()
			continue
		}
		run := dst[:min(len(dst), d.packedLeft)]
		d.unpack(run)
		last, least := d.last, d.least
		for i, delta := range run {
			last += least + delta
			run[i] = last
		}
		dst, d.last, d.packedLeft, d.left = dst[len(run):], last, d.packedLeft-len(run), d.left-uint64(len(run))
	}
	if d.err != nil {
		return errFewValues()
	}
	return nil
}

func (d *deltaDecoder) unpack(dst []int64) {
	if d.width <= 57 {
		unpack(dst, d.packed, d.bit, d.width)
		d.bit += uint(len(dst)) * d.width
		return
	}
	for i := range dst {
		var high [1]int64
		unpack(dst[i:i+1], d.packed, d.bit, 32)
		unpack(high[:], d.packed, d.bit+32, d.width-32)
		dst[i] |= high[0] << 32
		d.bit += d.width
	}
}

// deltaInts decodes integers. Those of 32 bits were subtracted in 32 bits, so they wrap there.
func deltaInts(data []byte, physical physicalType) valueDecoder {
	d := newDeltaDecoder(data)
	return func(raw *column.Vector, n int) error {
		out := addInts(raw, n)
		err := d.read(out)
		if physical == int32Type {
			for i, x := range out {
				out[i] = int64(int32(x))
			}
		}
		return err
	}
}

// lengthsThenBytes decodes DELTA_LENGTH_BYTE_ARRAY.
func lengthsThenBytes(data []byte) valueDecoder {
	d := newDeltaDecoder(data)
	text := asString(d.rest())
	var lengths []int64
	return func(raw *column.Vector, n int) error {
		lengths = column.Resize(lengths, n)
		if err := d.read(lengths); err != nil {
			return err
		}
		out := addStrings(raw, n)
		for i, length := range lengths {
			size := int(uint32(length))
			if size > len(text) {
				return errFewValues()
			}
			out[i], text = text[:size], text[size:]
		}
		return nil
	}
}

// prefixesThenSuffixes decodes DELTA_BYTE_ARRAY, in which a value starts with some bytes of the one before.
// A width that is not 0 is the length of every value.
func prefixesThenSuffixes(data []byte, width int) valueDecoder {
	d := newDeltaDecoder(data)
	suffixes := lengthsThenBytes(d.rest())
	var prefixes []int64
	var previous string
	return func(raw *column.Vector, n int) error {
		prefixes = column.Resize(prefixes, n)
		if err := d.read(prefixes); err != nil {
			return err
		}
		if err := suffixes(raw, n); err != nil {
			return err
		}
		out := raw.Strings[raw.Len-n:]
		total, size := 0, len(previous)
		for i, suffix := range out {
			shared := int(uint32(prefixes[i]))
			if shared > size || width > 0 && shared+len(suffix) != width {
				return damaged("a value has an impossible length")
			}
			size = shared + len(suffix)
			if total += size; total > maxPageSize {
				return errLargePage()
			}
		}
		all := make([]byte, 0, total)
		for i, suffix := range out {
			start := len(all)
			all = append(append(all, previous[:uint32(prefixes[i])]...), suffix...)
			previous = asString(all[start:])
			out[i] = previous
		}
		return nil
	}
}
