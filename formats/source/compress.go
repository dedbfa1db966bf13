package source

import (
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pgch/pgch/sqlerr"
)

// method is a way to compress a whole file. Each of its names is also an extension.
type method struct {
	names  []string
	reader func(io.Reader) (io.ReadCloser, error)
	writer func(io.Writer) io.WriteCloser
}

// maxZstdWindow is that of "zstd --long", and bounds the memory that a file can ask for.
const maxZstdWindow = 128 << 20

var methods = []*method{
	{
		names:  []string{"gzip", "gz"},
		reader: func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
		writer: func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	},
	{
		names: []string{"zstd", "zst"},
		reader: func(r io.Reader) (io.ReadCloser, error) {
			d, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderLowmem(false))
			if err != nil {
				return nil, err
			}
			return d.IOReadCloser(), nil
		},
		writer: func(w io.Writer) io.WriteCloser {
			e, _ := zstd.NewWriter(w, zstd.WithZeroFrames(true)) // only a bad option fails
			return e
		},
	},
	{
		names:  []string{"lz4"},
		reader: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(lz4.NewReader(r)), nil },
		writer: func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) },
	},
	{
		names:  []string{"deflate"},
		reader: zlib.NewReader,
		writer: func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	},
	{
		names:  []string{"bz2", "bzip2"},
		reader: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	},
}

var unbuiltMethods = []string{"xz", "lzma", "br", "brotli", "snappy", "zip", "7z", "tar", "tgz"}

func methodNamed(name string) *method {
	for _, m := range methods {
		if slices.Contains(m.names, name) {
			return m
		}
	}
	return nil
}

func extension(name string) string { return strings.ToLower(strings.TrimPrefix(path.Ext(name), ".")) }

// methodFor returns nil for a file that is not compressed.
func methodFor(file, compression string) (*method, error) {
	const hint = "The methods are none, gzip, zstd, lz4, deflate and bz2."
	name := strings.ToLower(compression)
	stated := name != "" && name != "auto"
	if !stated {
		name = extension(file)
	}
	switch m := methodNamed(name); {
	case slices.Contains(unbuiltMethods, name):
		return nil, sqlerr.Unsupported("compression with %s", name).WithHint(hint)
	case m == nil && stated && name != "none":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unknown compression method").WithHint(hint)
	default:
		return m, nil
	}
}

// Extension returns the one that tells a file's format, such as ".csv" for "a.CSV.gz".
func Extension(name string) string {
	if name, _ = cutQuery(name); methodNamed(extension(name)) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(path.Ext(name))
}

// decompressor tells damage from the end of the data, and from a failure to fetch it.
type decompressor struct {
	*method
	stored, plain io.ReadCloser
}

// decompress takes over stored.
func (m *method) decompress(stored io.ReadCloser) (_ io.ReadCloser, err error) {
	d := &decompressor{method: m, stored: stored}
	const bufferBytes = 128 << 10
	buffered := bufio.NewReaderSize(stored, bufferBytes)
	if _, err = buffered.Peek(1); err == nil { // even nothing takes some bytes to compress
		d.plain, err = m.reader(buffered)
	}
	if err != nil {
		stored.Close()
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.plain.Read(p)
	if err != nil && err != io.EOF {
		err = d.explain(err)
	}
	return n, err
}

func (d *decompressor) explain(err error) error {
	if _, told := errors.AsType[*sqlerr.Error](err); told || errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return sqlerr.New(sqlerr.BadCopyFileFormat, "the %s data ends too soon: the file is truncated", d.names[0])
	}
	return sqlerr.New(sqlerr.BadCopyFileFormat, "the file is damaged, or not compressed with %s: %v", d.names[0], err)
}

func (d *decompressor) Close() error {
	d.plain.Close() // whose error Read has returned
	return d.stored.Close()
}
