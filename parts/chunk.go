package parts

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// retryBlocks is how long to wait after compressing a block did not pay.
const retryBlocks = 32

func (w *Writer) writeChunk(col int, v *column.Vector) {
	var info chunkInfo
	ix, how := index{offsets: []int64{w.offset()}}, w.codecs[col]
	switch leading := col == w.leading.column; {
	case v.Type.Class() != column.Strings:
		ix.blocks, info.rawBytes = w.writeBlocks(coverNulls(v), 0, how), int64(v.Len)*valueBytes(v.Type)
	case leading || w.keys[col] || worthSorting(v):
		v = order.Compact(coverNulls(v))
		entries, firstCode := v.Dict.(*column.StringList).Entries, uint32(0)
		if leading {
			entries, firstCode, info.continues = w.leading.extend(entries)
		}
		ix.sorted, ix.blocks = true, w.writeBlocks(v, firstCode, how)
		ix.pages, info.rawBytes = w.writePages(entries, true, &pageCodec{asked: how}), w.e.rawBytes(v)
	default:
		info.rawBytes = w.writePlain(&ix, v, how)
	}
	info.indexOffset = w.offset()
	info.indexSize, _ = w.writeFrame(appendIndex(w.e.payload[:0], &ix, v.Type.Class()), codec{}, 0)
	w.dir.chunks = append(w.dir.chunks, info)
	w.info.RawBytes += info.rawBytes
}

func (w *Writer) writeBlocks(v *column.Vector, firstCode uint32, how codec) []blockInfo {
	blocks := make([]blockInfo, blockCount(v.Len))
	var rows column.Vector
	nextTry := 0
	for i := range blocks {
		rows.Borrow(v, i*column.BlockRows, min((i+1)*column.BlockRows, v.Len))
		payload, info := w.e.appendBlock(w.e.payload[:0], &rows, firstCode)
		// Decompressing takes many times as long as unpacking, so it has to halve
		// the block, and save a bit a row besides.
		worthwhile := min(len(payload)/2, len(payload)-rows.Len/8)
		if i < nextTry || worthwhile <= 0 {
			info.size, _ = w.writeFrame(payload, codec{}, 0)
		} else {
			var compressed bool
			if info.size, compressed = w.writeFrame(payload, how, worthwhile); !compressed {
				nextTry = i + retryBlocks
			}
		}
		blocks[i] = info
	}
	return blocks
}

func (w *Writer) writePages(entries []string, sorted bool, how *pageCodec) (pages []pageInfo) {
	for len(entries) > 0 && w.err == nil {
		info := nextPage(entries)
		if info.textSize > maxStringBytes {
			w.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a value of %d bytes is too large to store; the limit is %d", info.textSize, maxStringBytes))
			break
		}
		payload := w.e.payload[:0]
		if sorted {
			payload = w.e.appendPage(payload, entries[:info.entries])
		} else {
			info.key = ""
			for _, s := range entries[:info.entries] {
				payload = append(payload, s...)
			}
		}
		info.size, _ = w.writeFrame(payload, how.choose(&w.e.compressor, payload), len(payload)-len(payload)/16)
		pages, entries = append(pages, info), entries[info.entries:]
	}
	return pages
}

// leadingKey follows the dictionary that the leading sort key's chunks share.
type leadingKey struct {
	column int
	size   int
	last   string
}

// extend adds a group's sorted entries to the dictionary, and returns those to
// store and the code of the first of all. If they do not follow on, as when the
// key descends, it starts a new dictionary instead.
func (k *leadingKey) extend(entries []string) (added []string, firstCode uint32, continues bool) {
	continues = k.size > 0 && entries[0] >= k.last && len(entries) <= maxEntries-k.size
	if !continues {
		k.size = 0
	}
	added, firstCode = entries, uint32(k.size)
	if continues && entries[0] == k.last {
		added, firstCode = entries[1:], firstCode-1
	}
	k.size, k.last = k.size+len(added), strings.Clone(entries[len(entries)-1])
	return added, firstCode, continues
}

// rawBytes returns the size of the values of a Dict over a StringList.
func (e *encoder) rawBytes(v *column.Vector) (size int64) {
	entries := v.Dict.(*column.StringList).Entries
	e.codes = column.Resize(e.codes, len(entries))
	sizes := e.codes // a quarter of the memory to reach into at random
	for i, s := range entries {
		sizes[i] = uint32(len(s))
	}
	for _, code := range v.Codes[:v.Len] {
		size += int64(sizes[code])
	}
	for row, null := range v.Nulls {
		size -= int64(flag(null)) * int64(sizes[v.Codes[row]])
	}
	return size
}

func valueBytes(t *column.Type) int64 {
	switch {
	case t.Class() == column.Wides:
		return 16
	case t.Kind == column.Float32:
		return 4
	case t.Kind == column.Enum && t.Narrow:
		return 1
	}
	lo, hi := t.IntRange()
	size := int64(1)
	for size < 8 && uint64(hi-lo)>>(8*size) != 0 {
		size *= 2
	}
	return size
}
