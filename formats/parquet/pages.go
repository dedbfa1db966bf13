package parquet

import (
	"errors"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// maxPageSize is the most bytes in a page, before or after compression. Writers aim at 1 MB, DuckDB at 100.
const maxPageSize = 512 << 20

func errLargePage() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a Parquet page is larger than %d MB", maxPageSize>>20)
}

// chunkBytes reads the bytes of a column chunk in order, a window at a time.
type chunkBytes struct {
	from io.ReaderAt
	// ahead is what has been read and not yet used. The bytes from offset to end follow it.
	ahead       []byte
	offset, end int64
	window      int
	buffer      []byte
}

func (c *chunkBytes) left() int64 { return int64(len(c.ahead)) + c.end - c.offset }

// need makes at least n bytes ahead, of those that are left.
func (c *chunkBytes) need(n int) error {
	kept := len(c.ahead)
	if n <= kept {
		return nil
	}
	c.buffer = column.Resize(c.buffer, int(min(int64(max(n, c.window)), c.left())))
	copy(c.buffer, c.ahead)
	if err := readFull(c.from, c.buffer[kept:], c.offset); err != nil {
		return err
	}
	c.ahead, c.offset = c.buffer, c.offset+int64(len(c.buffer)-kept)
	return nil
}

func (c *chunkBytes) skip(n int) {
	used := min(n, len(c.ahead))
	c.ahead, c.offset = c.ahead[used:], c.offset+int64(n-used)
}

// header reads the next page's header. Its body must then be read or skipped.
func (c *chunkBytes) header() (*pageHeader, error) {
	for {
		h := new(pageHeader)
		size, err := decodeThrift(c.ahead, h)
		if errors.Is(err, errShort) && c.offset < c.end && len(c.ahead) < maxPageSize {
			if err := c.need(2*len(c.ahead) + 1); err != nil {
				return nil, err
			}
			continue
		}
		if err != nil {
			return nil, damaged("a page header cannot be read: %v", err)
		}
		if c.skip(size); h.Size < 0 || h.StoredSize < 0 || int64(h.StoredSize) > c.left() {
			return nil, damaged("a page claims an impossible size")
		}
		if max(h.Size, h.StoredSize) > maxPageSize {
			return nil, errLargePage()
		}
		return h, budget.Afford(int(max(h.Size, h.StoredSize)))
	}
}

// body returns a page as it is stored, valid until the next call.
func (c *chunkBytes) body(h *pageHeader) ([]byte, error) {
	if err := c.need(int(h.StoredSize)); err != nil {
		return nil, err
	}
	body := c.ahead[:h.StoredSize]
	if c.skip(len(body)); h.CRC != nil && uint32(*h.CRC) != crc32.ChecksumIEEE(body) {
		return nil, damaged("a page does not match its checksum")
	}
	return body, nil
}

func readFull(from io.ReaderAt, dst []byte, offset int64) error {
	n, err := from.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == io.EOF:
		return damaged("the file ends early")
	}
	return err
}

// page is what remains to be read of a data page.
type page struct {
	entries    int
	reps, defs hybridDecoder
	// values is nil if the page has codes.
	values valueDecoder
	codes  hybridDecoder
}

// pageReader decodes the pages of a column chunk in order.
type pageReader struct {
	chunkBytes
	leaf  *node
	codec codec
	// unopened counts the entries of the pages still to come.
	unopened   int64
	dictionary *column.Vector // raw
	page

	levelBytes, pageBytes []byte
}

// nextHeader returns the header of the next data page and its number of entries, and keeps a dictionary that it meets.
func (r *pageReader) nextHeader() (*pageHeader, int, error) {
	for r.unopened > 0 {
		h, err := r.header()
		if err != nil {
			return nil, 0, err
		}
		var entries int32
		switch {
		case h.Kind == dataPage && h.Data != nil:
			entries = h.Data.Entries
		case h.Kind == dataPageV2 && h.DataV2 != nil:
			entries = h.DataV2.Entries
		case h.Kind == dictionaryPage && h.Dictionary != nil && r.dictionary == nil:
			if err := r.readDictionary(h); err != nil {
				return nil, 0, err
			}
			continue
		default:
			return nil, 0, damaged("a page is of an unexpected kind")
		}
		if entries < 0 || int64(entries) > r.unopened {
			break
		}
		r.unopened -= int64(entries)
		return h, int(entries), nil
	}
	return nil, 0, damaged("the pages do not add up to the size of their row group")
}

func (r *pageReader) readDictionary(h *pageHeader) error {
	body, err := r.body(h)
	if err != nil {
		return err
	}
	data, err := r.decompress(r.codec, body, int(h.Size))
	if err != nil {
		return err
	}
	entries, how := int(h.Dictionary.Entries), h.Dictionary.Encoding
	if entries < 0 || entries > len(data)+1 || how != plain && how != plainDictionary {
		return damaged("a dictionary's header is not valid")
	}
	r.dictionary = &column.Vector{Type: rawType(*r.leaf.element.Physical)}
	return plainValues(r.leaf.element, data)(r.dictionary, entries)
}

// decompress reuses its memory for numbers only, since strings go on pointing into their page.
func (r *pageReader) decompress(c codec, stored []byte, size int) ([]byte, error) {
	data, err := c.decompress(r.pageBytes, stored, size)
	if rawType(*r.leaf.element.Physical).Class() != column.Strings {
		r.pageBytes = data
	}
	return data, err
}

// open makes a data page the one in hand.
func (r *pageReader) open(h *pageHeader, entries int) error {
	body, err := r.body(h)
	if err != nil {
		return err
	}
	split := r.splitV1
	if h.Kind == dataPageV2 {
		split = r.splitV2
	}
	p, err := split(h, body)
	if err != nil {
		return err
	}
	r.page = page{
		entries: entries,
		reps:    newHybridDecoder(p.reps, bits.Len32(r.leaf.repeat)),
		defs:    newHybridDecoder(p.defs, bits.Len32(r.leaf.present)),
	}
	if p.encoding != plainDictionary && p.encoding != rleDictionary {
		r.values, err = newValueDecoder(r.leaf.element, p.encoding, p.values)
		return err
	}
	if len(p.values) > 0 { // a page of NULLs may lack even the width
		if p.values[0] > 32 {
			return damaged("a page's codes are too wide")
		}
		r.codes = newHybridDecoder(p.values[1:], int(p.values[0]))
	}
	return nil
}

type pageParts struct {
	reps, defs, values []byte
	encoding           encoding
}

// splitV1 reads a page that is compressed whole, and has each run of levels after its length.
func (r *pageReader) splitV1(h *pageHeader, body []byte) (p pageParts, err error) {
	if r.leaf.repeat > 0 && h.Data.RepEncoding != runLength || r.leaf.present > 0 && h.Data.DefEncoding != runLength {
		return p, sqlerr.Unsupported("Parquet levels in another encoding than RLE")
	}
	data, err := r.decompress(r.codec, body, int(h.Size))
	in := cursor{data: data}
	if r.leaf.repeat > 0 {
		p.reps = in.prefixed()
	}
	if r.leaf.present > 0 {
		p.defs = in.prefixed()
	}
	p.values, p.encoding = in.data, h.Data.Encoding
	return p, err
}

// splitV2 reads a page whose levels are not compressed.
func (r *pageReader) splitV2(h *pageHeader, body []byte) (p pageParts, err error) {
	v2, c := h.DataV2, r.codec
	size := int(v2.RepSize) + int(v2.DefSize)
	if v2.RepSize < 0 || v2.DefSize < 0 || size > min(len(body), int(h.Size)) {
		return p, damaged("a page claims an impossible size")
	}
	if v2.Compressed != nil && !*v2.Compressed {
		c = uncompressed
	}
	r.levelBytes = append(r.levelBytes[:0], body[:size]...)
	p.reps, p.defs, p.encoding = r.levelBytes[:v2.RepSize], r.levelBytes[v2.RepSize:], v2.Encoding
	p.values, err = r.decompress(c, body[size:], int(h.Size)-size)
	return p, err
}
