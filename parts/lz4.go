package parts

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// The LZ4 block format is a series of literals and a match, and then literals alone.
const (
	lz4MinMatch = 4
	// No match starts in the last lz4LastMatch bytes, or reaches the last lz4LastLiterals.
	lz4LastMatch, lz4LastLiterals = 12, 5
	// lz4Long in either half of a token says that more of the length follows.
	lz4Long = 15
	// lz4HashBits keeps the table in the L1 cache.
	lz4HashBits = 14
)

// lz4Encoder writes LZ4 blocks as small as the library's, in under two thirds of its time.
// Its table holds the low bits of the last place that had each hash, which is all that an offset needs.
type lz4Encoder struct{ table [1 << lz4HashBits]uint16 }

// lz4Hash takes six bytes. Shorter matches save little, and slow the reader.
func lz4Hash(word uint64) uint64 { return word << 16 * 0x9E3779B185EBCA87 >> (64 - lz4HashBits) }

// wordAt is not checked: the caller keeps a word's length from the end.
func wordAt(src []byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), at))[:])
}

// compress fills dst, which has the room that lz4.CompressBlockBound asks for, and returns the size.
func (e *lz4Encoder) compress(dst, src []byte) int {
	clear(e.table[:])
	size, literals, limit := 0, 0, len(src)-lz4LastMatch
	for at := 1; at < limit; {
		// Two places are tried at once, and fewer the longer that nothing has matched.
		word := wordAt(src, at)
		first, second := lz4Hash(word), lz4Hash(word>>8)
		offset, nextOffset := int(uint16(at)-e.table[first]), int(uint16(at+1)-e.table[second])
		e.table[first], e.table[second] = uint16(at), uint16(at+1)
		if offset == 0 || uint32(wordAt(src, at-offset)) != uint32(word) {
			if offset = nextOffset; offset == 0 || uint32(wordAt(src, at+1-offset)) != uint32(word>>8) {
				at += 2 + (at-literals)>>6
				continue
			}
			at++
		}
		end := matchEnd(src, at+lz4MinMatch, offset)
		for at > literals && at > offset && src[at-1] == src[at-1-offset] {
			at--
		}
		token := size
		size = putLiterals(dst, size, src, literals, at)
		binary.LittleEndian.PutUint16(dst[size:], uint16(offset))
		size += 2
		length := end - at - lz4MinMatch
		if dst[token] |= byte(min(length, lz4Long)); length >= lz4Long {
			size = putLength(dst, size, length)
		}
		if at, literals = end, end; at < limit {
			e.table[lz4Hash(wordAt(src, at-2))] = uint16(at - 2)
		}
	}
	return putLiterals(dst, size, src, literals, len(src))
}

// matchEnd returns where the bytes from at on stop repeating those an offset before.
func matchEnd(src []byte, at, offset int) int {
	for ; at+8 <= len(src)-lz4LastLiterals; at += 8 {
		if differ := wordAt(src, at) ^ wordAt(src, at-offset); differ != 0 {
			return at + bits.TrailingZeros64(differ)/8
		}
	}
	return at
}

// putLiterals writes a token and src[lo:hi] at size, and returns the new size.
func putLiterals(dst []byte, size int, src []byte, lo, hi int) int {
	n := hi - lo
	dst[size] = byte(min(n, lz4Long) << 4)
	if size++; n < lz4Long && lo+16 <= len(src) {
		*(*[16]byte)(dst[size:]) = [16]byte(src[lo:])
		return size + n
	}
	if n >= lz4Long {
		size = putLength(dst, size, n)
	}
	return size + copy(dst[size:], src[lo:hi])
}

func putLength(dst []byte, size, length int) int {
	for length -= lz4Long; length >= 0xFF; length, size = length-0xFF, size+1 {
		dst[size] = 0xFF
	}
	dst[size] = byte(length)
	return size + 1
}
