package kernel

import "encoding/binary"

// Packed codes are dealt to lanes, code i to lane i%Lanes, and stored as
// little-endian 32-bit words, one from each lane in turn. One shift then unpacks
// a code from every lane. A width is from 0 to 32.

const laneBytes = 4 * Lanes

// PackedSize returns the bytes that n codes of width bits take.
func PackedSize(n int, width uint) int {
	return ((n+Lanes-1)/Lanes*int(width) + 31) / 32 * laneBytes
}

// straddled returns the words in which the codes from row on begin and end,
// which may be the same, and the bit at which they begin.
func straddled(packed []byte, row int, width uint) (first, last *[laneBytes]byte, shift uint) {
	bit := uint(row/Lanes) * width
	return (*[laneBytes]byte)(packed[bit/32*laneBytes:]), (*[laneBytes]byte)(packed[(bit+width-1)/32*laneBytes:]), bit % 32
}

// Pack stores the low width bits of each codes[i]-base in dst, which has PackedSize.
func Pack(dst []byte, codes []uint32, width uint, base uint32) {
	if width == 0 {
		return
	}
	dst = dst[:PackedSize(len(codes), width)]
	row := vectorized(len(codes))
	if row > 0 {
		packAVX2(codes[:row], dst, uint32(width), base)
	}
	clear(dst[PackedSize(row, width):])
	for mask := uint64(1)<<width - 1; row < len(codes); row += Lanes {
		first, last, shift := straddled(dst, row, width)
		for lane, code := range codes[row:min(row+Lanes, len(codes))] {
			at, x := lane%Lanes*4, uint64(code-base)&mask<<shift
			binary.LittleEndian.PutUint32(first[at:], binary.LittleEndian.Uint32(first[at:])|uint32(x))
			binary.LittleEndian.PutUint32(last[at:], binary.LittleEndian.Uint32(last[at:])|uint32(x>>32))
		}
	}
}

// Unpack is the inverse of Pack.
func Unpack(dst []uint32, packed []byte, width uint, base uint32) {
	if width == 0 {
		Affine(dst, dst, 0, base)
		return
	}
	packed = packed[:PackedSize(len(dst), width)]
	row := vectorized(len(dst))
	if row > 0 {
		unpackAVX2(dst[:row], packed, uint32(width), base)
	}
	for mask := uint64(1)<<width - 1; row < len(dst); row += Lanes {
		first, last, shift := straddled(packed, row, width)
		group := dst[row:min(row+Lanes, len(dst))]
		for lane := range group {
			at := lane % Lanes * 4
			x := uint64(binary.LittleEndian.Uint32(first[at:])) | uint64(binary.LittleEndian.Uint32(last[at:]))<<32
			group[lane] = uint32(x>>shift&mask) + base
		}
	}
}

// Deltas sets dst[i] to codes[i+1] - codes[i] + bias, wrapping.
func Deltas(dst, codes []uint32, bias uint32) {
	codes = codes[:len(dst)+1]
	if n := vectorized(len(dst)); n > 0 {
		deltasAVX2(dst[:n], codes, bias)
		dst, codes = dst[n:], codes[n:]
	}
	for i := range dst {
		dst[i] = codes[i+1] - codes[i] + bias
	}
}

// PrefixSum undoes Deltas in place: it sets codes[i] to sum plus codes[j]-bias for all j <= i.
func PrefixSum(codes []uint32, sum, bias uint32) {
	if n := vectorized(len(codes)); n > 0 {
		prefixSumAVX2(codes[:n], sum, bias)
		sum, codes = codes[n-1], codes[n:]
	}
	for i, delta := range codes {
		sum += delta - bias
		codes[i] = sum
	}
}

// FindRuns sets bit i of ends if codes[i+1] differs from codes[i], and returns
// the code of each run in buf. codes is not empty, and buf is at least as long.
func FindRuns(buf []uint32, ends []byte, codes []uint32) []uint32 {
	buf, ends = buf[:len(codes)], ends[:(len(codes)+7)/8]
	row, n := vectorized(len(codes)-1), 0
	if row > 0 {
		n = findRunsAVX2(codes[:row], buf, ends, setBits)
	}
	clear(ends[row/8:])
	for ; row < len(codes)-1; row++ {
		end := flag(codes[row] != codes[row+1])
		buf[n] = codes[row]
		ends[row/8] |= byte(end << (row & 7))
		n += int(end)
	}
	buf[n] = codes[row]
	return buf[:n+1]
}

// ExpandRuns is the inverse of FindRuns. It returns how many of runs it used, or
// more than there are if they ran out. It is fastest with Lanes of them to spare.
func ExpandRuns(dst, runs []uint32, ends []byte) (used int) {
	ends = ends[:(len(dst)+7)/8]
	row := vectorized(len(dst))
	if row > 0 {
		row, used = expandRunsAVX2(dst[:row], runs, ends, bitsBelow)
	}
	for ; row < len(dst) && used < len(runs); row++ {
		dst[row] = runs[used]
		used += int(ends[row/8] >> (row & 7) & 1)
	}
	return used + 1
}
