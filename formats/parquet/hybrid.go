package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/pgch/pgch/column/kernel"
)

// Levels and dictionary codes are a mix of two kinds of run, each after a varint:
//
//	count<<1        one number, in whole bytes
//	groups<<1 | 1   groups of 8 numbers, packed from the low bit up

// hybridDecoder reads such runs.
type hybridDecoder struct {
	cursor
	width uint
	// left counts what remains of the run, which is value repeated if packed is nil.
	left   int
	value  uint32
	packed []byte
	bit    uint
}

func newHybridDecoder(data []byte, width int) hybridDecoder {
	return hybridDecoder{cursor: cursor{data: data}, width: uint(width)}
}

// read appends n numbers.
func (d *hybridDecoder) read(dst []uint32, n int) ([]uint32, error) {
	dst, out := extend(dst, n)
	for len(out) > 0 {
		if d.left == 0 {
			if d.nextRun(); d.err != nil {
				return dst, damaged("a page has too few levels or codes")
			}
		}
		run := out[:min(d.left, len(out))]
		if d.packed == nil {
			fill(run, d.value)
		} else {
			unpack(run, d.packed, d.bit, d.width)
			d.bit += uint(len(run)) * d.width
		}
		out, d.left = out[len(run):], d.left-len(run)
	}
	return dst, nil
}

func (d *hybridDecoder) nextRun() {
	head := d.uvarint()
	count := min(head>>1, 1<<31)
	d.left, d.value, d.packed, d.bit = int(count), 0, nil, 0
	switch {
	case head&1 == 0:
		for i, b := range d.take(uint64(d.width+7) / 8) {
			d.value |= uint32(b) << (8 * i)
		}
	case d.width == 0:
		d.left *= 8
	default:
		// Some writers leave out the padding of the last group. What follows the run stays in view, for whole loads.
		d.packed = d.data
		d.left = len(d.take(min(count*uint64(d.width), uint64(len(d.data))))) * 8 / int(d.width)
	}
}

// skipRepeats passes over the next n numbers if they are all known to be value.
func (d *hybridDecoder) skipRepeats(value uint32, n int) bool {
	if d.left == 0 {
		d.nextRun()
	}
	if d.err != nil || d.packed != nil || d.value != value || d.left < n {
		return false
	}
	d.left -= n
	return true
}

// unpack reads numbers of up to 57 bits, starting at a bit of src.
func unpack[T uint32 | int64](dst []T, src []byte, bit, width uint) {
	mask, i := uint64(1)<<width-1, 0
	for ; i < len(dst) && int(bit/8)+8 <= len(src); i++ {
		dst[i] = T(binary.LittleEndian.Uint64(src[bit/8:]) >> (bit % 8) & mask)
		bit += width
	}
	for ; i < len(dst); i++ {
		var word [8]byte
		copy(word[:], src[bit/8:])
		dst[i] = T(binary.LittleEndian.Uint64(word[:]) >> (bit % 8) & mask)
		bit += width
	}
}

// appendHybrid appends numbers as runs.
func appendHybrid(dst []byte, numbers []uint32, width int) []byte {
	// A shorter repeat saves little, and ends a packed run that is faster to read whole.
	const shortestRepeat = 32
	start := 0
	for at := 0; at+shortestRepeat <= len(numbers); {
		end, value := at+1, numbers[at]
		if numbers[at+shortestRepeat-1] == value {
			for end < len(numbers) && numbers[end] == value {
				end++
			}
		}
		if end-at < shortestRepeat {
			at += 8
			continue
		}
		dst = binary.AppendUvarint(appendPackedRun(dst, numbers[start:at], width), uint64(end-at)<<1)
		dst = binary.LittleEndian.AppendUint32(dst, value)[:len(dst)+(width+7)/8]
		start, at = end, end
	}
	return appendPackedRun(dst, numbers[start:], width)
}

func appendPackedRun(dst []byte, numbers []uint32, width int) []byte {
	if len(numbers) == 0 {
		return dst
	}
	groups := (len(numbers) + 7) / 8
	return appendPacked(binary.AppendUvarint(dst, uint64(groups)<<1|1), numbers, width)
}

// appendPacked appends numbers from the low bit up, padded to a group of 8.
func appendPacked(dst []byte, numbers []uint32, width int) []byte {
	end := len(dst) + (len(numbers)+7)/8*width
	var word uint64
	bits := 0
	for _, x := range numbers {
		word |= uint64(x) << (bits & 63)
		if bits += width; bits >= 32 {
			dst, word, bits = binary.LittleEndian.AppendUint32(dst, uint32(word)), word>>32, bits-32
		}
	}
	for ; len(dst) < end; word >>= 8 {
		dst = append(dst, byte(word))
	}
	return dst
}

// highest returns the greatest of numbers, or 0 if there are none.
func highest(numbers []uint32) uint32 {
	if len(numbers) == 0 {
		return 0
	}
	_, hi := kernel.MinMax32(numbers)
	return hi
}

// extend adds n arbitrary elements to s, and returns them too.
func extend[T any](s []T, n int) (all, added []T) {
	all = slices.Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}

func fill[T any](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}
