package parts

import (
	"encoding/binary"

	"github.com/pgch/pgch/column"
)

// An index describes the blocks and pages of a chunk.
type index struct {
	sorted  bool    // the pages make a sorted dictionary
	offsets []int64 // where each block starts, and then where the last one ends
	blocks  []blockInfo
	pages   []pageInfo
	// extremes is empty, or has the least and the greatest string of each block of a plain chunk.
	extremes []string
}

func blockCount(rows int) int { return (rows + column.BlockRows - 1) / column.BlockRows }

func appendIndex(dst []byte, ix *index, class column.Class) []byte {
	dst = appendCount(append(dst, flag(ix.sorted)), ix.offsets[0])
	for _, b := range ix.blocks {
		dst = append(appendCount(dst, b.size), b.nulls)
		for _, bound := range []column.Wide{b.min, b.max} {
			if dst = binary.AppendVarint(dst, int64(bound.Lo)); class == column.Wides {
				dst = binary.AppendVarint(dst, excess(bound))
			}
		}
	}
	dst = appendCount(dst, len(ix.pages))
	for _, p := range ix.pages {
		for _, n := range []int{p.size, p.entries, p.textSize, len(p.key)} {
			dst = appendCount(dst, n)
		}
		dst = append(dst, p.key...)
	}
	dst = append(dst, flag(len(ix.extremes) > 0))
	for _, s := range ix.extremes {
		dst = append(appendCount(dst, len(s)), s...)
	}
	return dst
}

// parseIndex parses the index of a chunk whose blocks and pages end at offset end.
func parseIndex(in *cursor, class column.Class, rows int, end int64) (*index, error) {
	ix := &index{sorted: in.byte() != 0}
	offset := in.offset(end)
	blocks := blockCount(rows)
	if !in.require(blocks <= len(in.rest)) {
		return nil, errMalformed
	}
	bound := func() column.Wide {
		low := in.varint()
		if class == column.Wides {
			return joinWide(low, in.varint())
		}
		return column.WideOf(low)
	}
	ix.offsets, ix.blocks = make([]int64, blocks+1), make([]blockInfo, blocks)
	for i := range ix.blocks {
		ix.blocks[i] = blockInfo{size: in.count(maxBlockPayload), nulls: in.byte(), min: bound(), max: bound()}
		ix.offsets[i], offset = offset, offset+int64(ix.blocks[i].size)
	}
	ix.offsets[blocks] = offset
	ix.pages = make([]pageInfo, in.count(len(in.rest)))
	entries := 0
	for i := range ix.pages {
		p := pageInfo{offset: offset, size: int(in.offset(end - offset)), entries: in.count(pageEntries), textSize: in.count(maxStringBytes)}
		p.key = string(in.bytes(in.count(keyBytes)))
		in.require(p.entries > 0)
		ix.pages[i], offset = p, offset+int64(p.size)
		entries += p.entries
	}
	if in.byte() != 0 {
		ix.extremes = make([]string, 2*blocks)
		for i := range ix.extremes {
			ix.extremes[i] = string(in.bytes(in.count(boundBytes)))
		}
	}
	in.require(offset == end && (class != column.Strings || ix.sorted || entries == rows))
	return ix, in.finish()
}

// holdsCodes reports whether the bounds of every block are codes of a dictionary of the given size.
func (ix *index) holdsCodes(size int) bool {
	for _, b := range ix.blocks {
		if ix.sorted && (b.min.Lo > b.max.Lo || b.max.Lo >= uint64(size)) {
			return false
		}
	}
	return true
}

// bounds returns the blocks' bounds as vectors of type t, strings as codes into dict if it is sorted.
func (ix *index) bounds(t *column.Type, dict column.Dictionary) *column.Bounds {
	n := len(ix.blocks)
	b := &column.Bounds{Min: new(column.Vector), Max: new(column.Vector)}
	for _, v := range []*column.Vector{b.Min, b.Max} {
		if t.Class() == column.Strings && ix.sorted {
			v.MakeDict(t, n, dict)
		} else {
			v.MakeZeros(t, n)
		}
	}
	for i, block := range ix.blocks {
		if t.Class() == column.Strings && !ix.sorted {
			b.Min.Strings[i], b.Max.Strings[i] = ix.extremes[2*i], ix.extremes[2*i+1]
		} else {
			setBound(b.Min, i, block.min)
			setBound(b.Max, i, block.max)
		}
		if block.nulls != noNulls {
			if b.HasNulls == nil {
				b.HasNulls = make([]bool, n)
			}
			b.HasNulls[i] = true
		}
		if block.nulls == onlyNulls {
			if b.Min.Nulls == nil {
				b.Max.Nulls = b.Min.MakeNulls()
			}
			b.Min.Nulls[i] = true
		}
	}
	return b
}

func setBound(v *column.Vector, row int, bound column.Wide) {
	switch v.Type.Class() {
	case column.Ints:
		v.Ints[row] = int64(bound.Lo)
	case column.Floats:
		v.Floats[row] = column.FloatOfKey(int64(bound.Lo))
	case column.Wides:
		v.Wides[row] = bound
	case column.Strings:
		v.Codes[row] = uint32(bound.Lo)
	}
}
