package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

type codec int32

const (
	uncompressed codec = 0
	snappyCodec  codec = 1
	gzipCodec    codec = 2
	brotliCodec  codec = 4
	hadoopLZ4    codec = 5
	zstdCodec    codec = 6
	rawLZ4       codec = 7
)

// codecNames are the values of output_format_parquet_compression_method.
var codecNames = map[string]codec{
	"none": uncompressed, "snappy": snappyCodec, "gzip": gzipCodec, "brotli": brotliCodec, "zstd": zstdCodec, "lz4": rawLZ4,
}

// greatestRatio is the most that a block codec can shrink data, which shows a false size before it is allocated.
var greatestRatio = map[codec]int{snappyCodec: 32, hadoopLZ4: 256, rawLZ4: 256, zstdCodec: 1 << 15}

// The options are constant, so neither of these can fail.
var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
		return e
	})
)

// decompress returns the size bytes that src stands for, in the memory of buf if they fit.
func (c codec) decompress(buf, src []byte, size int) (out []byte, err error) {
	if size == 0 {
		return buf[:0], nil
	}
	if ratio, ok := greatestRatio[c]; ok {
		if size > ratio*len(src) {
			return nil, damaged("a page claims an impossible size")
		}
		// The room to spare lets zstd copy whole words up to the end.
		buf = column.Resize(buf, size+16)[:size]
	}
	switch c {
	case uncompressed:
		out = append(buf[:0], src...)
	case snappyCodec:
		if claimed, _ := s2.DecodedLen(src); claimed == size {
			out, err = s2.Decode(buf, src)
		}
	case zstdCodec:
		out, err = zstdDecoder().DecodeAll(src, buf[:0])
	case hadoopLZ4, rawLZ4:
		if c == hadoopLZ4 && decompressHadoop(buf, src) {
			return buf, nil
		}
		var n int
		n, err = lz4.UncompressBlock(src, buf)
		out = buf[:n]
	case gzipCodec:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			out, err = readUpTo(buf, r, size+1)
		}
	case brotliCodec:
		out, err = readUpTo(buf, brotli.NewReader(bytes.NewReader(src)), size+1)
	default:
		return nil, sqlerr.Unsupported("Parquet compression method %d", c)
	}
	if err != nil || len(out) != size {
		return nil, damaged("a page cannot be decompressed")
	}
	return out, nil
}

func readUpTo(buf []byte, r io.Reader, limit int) ([]byte, error) {
	out := bytes.NewBuffer(buf[:0])
	_, err := out.ReadFrom(io.LimitReader(r, int64(limit)))
	return out.Bytes(), err
}

// decompressHadoop reads blocks that each follow their two sizes. Some writers put a bare block under the same codec.
func decompressHadoop(dst, src []byte) bool {
	for len(src) >= 8 {
		size, end := int(binary.BigEndian.Uint32(src)), 8+int(binary.BigEndian.Uint32(src[4:]))
		if size > len(dst) || end > len(src) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[8:end], dst[:size]); err != nil || n != size {
			return false
		}
		dst, src = dst[size:], src[end:]
	}
	return len(dst) == 0 && len(src) == 0
}

// compress returns src compressed, in the memory of buf if it fits.
func (c codec) compress(buf, src []byte) ([]byte, error) {
	var w io.WriteCloser
	out := bytes.NewBuffer(buf[:0])
	switch c {
	case uncompressed:
		return append(buf[:0], src...), nil
	case snappyCodec:
		return s2.EncodeSnappy(buf[:cap(buf)], src), nil
	case zstdCodec:
		return zstdEncoder().EncodeAll(src, buf[:0]), nil
	case rawLZ4:
		buf = column.Resize(buf, lz4.CompressBlockBound(len(src)))
		n, err := lz4.CompressBlock(src, buf, nil)
		return buf[:n], err
	case gzipCodec:
		w = gzip.NewWriter(out)
	default:
		w = brotli.NewWriterLevel(out, 3)
	}
	if _, err := w.Write(src); err != nil {
		return nil, err
	}
	err := w.Close()
	return out.Bytes(), err
}
