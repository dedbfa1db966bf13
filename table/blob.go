package table

import (
	"fmt"
	"io"
	"strconv"
	"strings"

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
