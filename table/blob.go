package table

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/sqlerr"
)

// Blob names some bytes by their content: their XXH3-128 in hex, a dash and their size.
type Blob string

// BlobOf returns the name of some bytes.
func BlobOf(data []byte) Blob { return blobNamed(xxh3.Hash128(data), int64(len(data))) }

func blobNamed(hash xxh3.Uint128, size int64) Blob {
	return Blob(fmt.Sprintf("%016x%016x-%d", hash.Hi, hash.Lo, size))
}

// maxBlobBytes keeps sums of sizes from overflowing.
const maxBlobBytes = 1 << 42

// Size returns the number of bytes, or -1 if b is not the name of a blob.
func (b Blob) Size() int64 {
	hash, digits, _ := strings.Cut(string(b), "-")
	size, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || size < 0 || size > maxBlobBytes || strconv.FormatInt(size, 10) != digits ||
		len(hash) != 32 || strings.Trim(hash, "0123456789abcdef") != "" {
		return -1
	}
	return size
}

// Checked passes on r, and fails in place of its end unless it has had exactly the blob's bytes.
func (b Blob) Checked(r io.Reader) io.Reader {
	return &checkedReader{r: io.LimitReader(r, b.Size()+1), want: b, hash: xxh3.New()}
}

type checkedReader struct {
	r    io.Reader
	want Blob
	hash *xxh3.Hasher
	size int64
}

func (c *checkedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.hash.Write(p[:n])
	if c.size += int64(n); err == io.EOF && blobNamed(c.hash.Sum128(), c.size) != c.want {
		return 0, sqlerr.New(sqlerr.DataCorrupted, "file %q is damaged: its contents do not match its checksum", c.want)
	}
	return n, err
}

// write makes a synced file of r, which must give exactly the blob. After an error the caller removes the file.
func (b Blob) write(fs vfs.FS, path string, r io.Reader) error {
	out, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return diskError(err)
	}
	if _, err = io.CopyBuffer(diskWriter{out}, b.Checked(r), make([]byte, min(b.Size()+1, transferBytes))); err == nil {
		err = diskError(out.Sync())
	}
	return cmp.Or(err, diskError(out.Close()))
}

// diskWriter tells a failure to write from one to read.
type diskWriter struct{ file vfs.File }

func (w diskWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, diskError(err)
}

// transferBytes is how much of a file is read or written at once.
const transferBytes = 256 << 10

func (f *file) openBytes() (io.ReadCloser, error) {
	r, err := f.dir.fs.Open(f.dir.pathOf(f.id))
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not read a part: %w", err)
	}
	return r, nil
}

// content reads the file to name it.
func (f *file) content(ctx context.Context) (Blob, error) {
	r, err := f.openBytes()
	if err != nil {
		return "", err
	}
	defer r.Close()
	hash, size := xxh3.New(), int64(0)
	for buf := make([]byte, transferBytes); err == nil; {
		var n int
		if err = ctx.Err(); err == nil {
			n, err = r.Read(buf)
		}
		hash.Write(buf[:n])
		size += int64(n)
	}
	if err != io.EOF {
		return "", err
	}
	return blobNamed(hash.Sum128(), size), nil
}
