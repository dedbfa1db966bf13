package parts

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pgch/pgch/column"
)

// method is how a frame is compressed. The numbers are stored.
type method byte

const (
	methodNone method = iota
	methodLZ4
	methodZSTD
	// methodHuffman is never asked for. It stands in for LZ4 on pages that it suits better.
	methodHuffman
)

// codec is a method and, for ZSTD, its level.
type codec struct {
	method method
	level  zstd.EncoderLevel
}

const checksumSize = 4

var (
	errChecksum  = errors.New("checksum mismatch")
	errMalformed = errors.New("malformed contents")
	errTruncated = errors.New("unexpected end of file")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(data []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset), castagnoli, data)
}

// A compressor keeps the tables that compression needs from one frame to the next.
type compressor struct {
	lz4     lz4Encoder
	huffman *huff0.Scratch
	zstd    [zstd.SpeedBestCompression + 1]*zstd.Encoder
	buf     []byte
}

// appendFrame appends the frame that will lie at offset. It keeps the compressed
// form only if that takes fewer than worthwhile bytes, and reports whether it did.
func (c *compressor) appendFrame(dst, payload []byte, offset int64, how codec, worthwhile int) (_ []byte, compressed bool) {
	start := len(dst)
	if small := c.compress(payload, how); len(small) > 0 && len(small) < worthwhile {
		dst = binary.AppendUvarint(append(dst, byte(how.method)), uint64(len(payload)))
		dst, compressed = append(dst, small...), true
	} else {
		dst = append(append(dst, byte(methodNone)), payload...)
	}
	return binary.LittleEndian.AppendUint32(dst, checksum(dst[start:], offset)), compressed
}

// compress returns nothing if it cannot or should not: the payload is then stored as it is.
func (c *compressor) compress(payload []byte, how codec) []byte {
	const tooSmall = 64
	if len(payload) < tooSmall {
		return nil
	}
	switch how.method {
	case methodLZ4:
		c.buf = column.Resize(c.buf, lz4.CompressBlockBound(len(payload)))
		return c.buf[:c.lz4.compress(c.buf, payload)]
	case methodZSTD:
		if c.zstd[how.level] == nil {
			encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(how.level), zstd.WithEncoderConcurrency(1),
				zstd.WithEncoderCRC(false), zstd.WithWindowSize(pageBytes))
			if err != nil {
				return nil
			}
			c.zstd[how.level] = encoder
		}
		c.buf = c.zstd[how.level].EncodeAll(payload, c.buf[:0])
		return c.buf
	case methodHuffman:
		if c.huffman == nil {
			c.huffman = &huff0.Scratch{Reuse: huff0.ReusePolicyNone}
		}
		if small, _, err := huff0.Compress4X(payload, c.huffman); err == nil {
			return small
		}
	}
	return nil
}

// pageCodec is the codec of one chunk's pages. Where LZ4 is asked for and finds few
// repeats, as in hashes or what front coding leaves, Huffman's code is smaller and quicker to write.
type pageCodec struct {
	asked, chosen codec
	untilTrial    int
}

func (p *pageCodec) choose(c *compressor, payload []byte) codec {
	const trialPages, leastTried = 32, 4 << 10
	if p.asked.method != methodLZ4 || len(payload) < leastTried || len(payload) > huff0.BlockSizeMax {
		return p.asked
	}
	if p.untilTrial--; p.untilTrial < 0 {
		size := func(how codec) int { return cmp.Or(len(c.compress(payload, how)), len(payload)) }
		// It takes longer to read, so it has to save an eighth.
		huffman := codec{method: methodHuffman}
		if p.chosen, p.untilTrial = p.asked, trialPages; size(huffman) < size(p.asked)*7/8 {
			p.chosen = huffman
		}
	}
	return p.chosen
}

// A decompressor holds the payload of the last compressed frame that it opened.
type decompressor struct {
	zstd    *zstd.Decoder
	huffman *huff0.Scratch
	buf     []byte
}

// openFrame verifies the frame that was read at offset and returns its payload,
// which may not decompress to more than limit bytes.
func (d *decompressor) openFrame(frame []byte, offset int64, limit int) ([]byte, error) {
	end := len(frame) - checksumSize
	if end < 1 || checksum(frame[:end], offset) != binary.LittleEndian.Uint32(frame[end:]) {
		return nil, errChecksum
	}
	in := cursor{rest: frame[:end]}
	how := method(in.byte())
	if how == methodNone {
		return in.rest, nil
	}
	d.buf = column.Resize(d.buf, in.count(limit))
	if n, err := d.decompress(in.rest, how); err != nil || in.failed || n != len(d.buf) {
		return nil, errMalformed
	}
	return d.buf, nil
}

func (d *decompressor) decompress(compressed []byte, how method) (n int, err error) {
	switch how {
	case methodLZ4:
		return lz4.UncompressBlock(compressed, d.buf)
	case methodZSTD:
		if d.zstd == nil {
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
			if err != nil {
				return 0, err
			}
		}
		out, err := d.zstd.DecodeAll(compressed, d.buf[:0])
		return copy(d.buf, out) + max(len(out)-len(d.buf), 0), err
	case methodHuffman:
		table, streams, err := huff0.ReadTable(compressed, d.huffman)
		if err != nil {
			return 0, err
		}
		d.huffman = table
		out, err := table.Decoder().Decompress4X(d.buf[:0:len(d.buf)], streams)
		return len(out), err
	}
	return 0, errMalformed
}
