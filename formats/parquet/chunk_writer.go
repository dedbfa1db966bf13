package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/pgch/pgch/column"
)

// A page ends, with the batch that it has come to, at either of these.
const (
	pageSize    = 256 << 10 // stays in the cache between encoding and compression
	pageEntries = 1 << 16
)

// chunkWriter encodes one leaf of one row group. Its pages have codes for as long as the dictionary pays, and then values.
type chunkWriter struct {
	leaf  *node
	codec codec
	text  column.TextOptions
	store storer
	*chunkBuffers

	// dictionary is nil if no page has codes.
	dictionary *dictionary
	coding     bool
	valueRange
	meta          chunkMeta
	values, nulls int

	// entries counts those of the page in hand.
	entries int
	flat    column.Vector
}

// chunkBuffers are kept from one row group to the next.
type chunkBuffers struct {
	// head is the dictionary's page, and pages are the others.
	head, pages []byte
	// Of the page in hand. Booleans wait in codes too.
	reps, defs, codes []uint32
	plain             []byte

	body, compressed []byte
}

func newChunkWriter(leaf *node, t *column.Type, c codec, text column.TextOptions, buffers *chunkBuffers) *chunkWriter {
	physical := *leaf.element.Physical
	w := &chunkWriter{
		leaf: leaf, codec: c, text: text, store: describeLeaf(new(schemaElement), t), chunkBuffers: buffers,
		valueRange: newValueRange(t, physical), meta: chunkMeta{Physical: physical, Codec: c, Encodings: []encoding{plain, runLength}},
	}
	if w.head, w.pages, w.coding = w.head[:0], w.pages[:0], physical != boolean; w.coding {
		w.dictionary = newDictionary(rawType(physical))
	}
	return w
}

// write adds whole rows.
func (w *chunkWriter) write(v *column.Vector, at entries) error {
	raw, err := w.store(v, w.text)
	if err != nil {
		return err
	}
	if w.coding {
		before := len(w.codes)
		if w.codes = w.dictionary.encode(w.codes, raw); !w.dictionary.pays(w.values + raw.Len) {
			w.codes = w.codes[:before]
			if err := w.stopCoding(); err != nil {
				return err
			}
		}
	}
	if !w.coding && raw.Len > 0 {
		raw = raw.Flatten(&w.flat)
		if w.add(raw); w.meta.Physical == boolean {
			for _, x := range raw.Ints[:raw.Len] {
				w.codes = append(w.codes, uint32(x))
			}
		} else {
			w.plain = appendPlain(w.plain, w.meta.Physical, raw)
		}
	}
	if w.leaf.present > 0 {
		w.reps, w.defs = append(w.reps, at.reps...), append(w.defs, at.spelledOut(w.leaf.present).defs...)
	}
	w.entries, w.values, w.nulls = w.entries+at.count, w.values+raw.Len, w.nulls+at.count-raw.Len
	if len(w.plain) >= pageSize || w.entries >= pageEntries {
		return w.endPage()
	}
	return nil
}

func (w *chunkWriter) stopCoding() error {
	if w.values == 0 && len(w.pages) == 0 {
		w.dictionary, w.coding = nil, false
		return nil
	}
	err := w.endPage()
	w.coding = false
	return err
}

func (w *chunkWriter) endPage() (err error) {
	if w.entries == 0 {
		return nil
	}
	body := appendLevels(appendLevels(w.body[:0], w.reps, w.leaf.repeat), w.defs, w.leaf.present)
	header := &dataHeader{int32(w.entries), plain, runLength, runLength}
	switch {
	case w.coding:
		width := max(bits.Len32(highest(w.codes)), 1)
		body, header.Encoding = appendHybrid(append(body, byte(width)), w.codes, width), rleDictionary
	case w.meta.Physical == boolean:
		body = appendPacked(body, w.codes, 1)
	case len(body) == 0:
		body, w.plain = w.plain, body
	default:
		body = append(body, w.plain...)
	}
	w.pages, err = w.appendPage(w.pages, &pageHeader{Kind: dataPage, Data: header}, body)
	w.meta.Entries += int64(w.entries)
	w.body, w.reps, w.defs, w.codes, w.plain, w.entries = body, w.reps[:0], w.defs[:0], w.codes[:0], w.plain[:0], 0
	return err
}

func appendLevels(dst []byte, levels []uint32, greatest uint32) []byte {
	if greatest == 0 {
		return dst
	}
	start := len(dst)
	dst = appendHybrid(append(dst, 0, 0, 0, 0), levels, bits.Len32(greatest))
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func (w *chunkWriter) appendPage(dst []byte, h *pageHeader, body []byte) (_ []byte, err error) {
	if len(body) > maxPageSize {
		return dst, errLargePage()
	}
	if w.compressed, err = w.codec.compress(w.compressed, body); err != nil {
		return dst, err
	}
	h.Size, h.StoredSize, h.CRC = int32(len(body)), int32(len(w.compressed)), new(int32(crc32.ChecksumIEEE(w.compressed)))
	start := len(dst)
	dst = appendThrift(dst, h)
	w.meta.Size += int64(len(dst) - start + len(body))
	return append(dst, w.compressed...), nil
}

// finish completes head and pages, and returns the chunk's description but for its path and its place in the file.
func (w *chunkWriter) finish() (*chunkMeta, error) {
	if err := w.endPage(); err != nil {
		return nil, err
	}
	if w.dictionary != nil {
		values := &w.dictionary.values
		w.add(values)
		w.body = appendPlain(w.body[:0], w.meta.Physical, values)
		var err error
		if w.head, err = w.appendPage(w.head, &pageHeader{Kind: dictionaryPage, Dictionary: &dictionaryHeader{int32(values.Len), plain}}, w.body); err != nil {
			return nil, err
		}
		w.meta.Encodings = append(w.meta.Encodings, rleDictionary)
	}
	meta := w.meta
	meta.StoredSize, meta.Statistics = int64(len(w.head)+len(w.pages)), &statistics{Nulls: new(int64(w.nulls))}
	meta.Statistics.Min, meta.Statistics.Max = w.bounds(meta.Physical)
	return &meta, nil
}
