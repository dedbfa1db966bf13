package kernel

import (
	"crypto/md5"
	"encoding/binary"
	"math"
	"unsafe"
)

var md5Sines = func() (sines [64]uint32) {
	for i := range sines {
		sines[i] = uint32(math.Abs(math.Sin(float64(i+1))) * (1 << 32))
	}
	return sines
}()

// MD5 puts the digests of values side by side in dst. Each step of a digest waits
// for the one before, so it computes one in each lane, and refills a lane when it is done.
func MD5(dst []byte, values []string) {
	if vectorized(len(values)) == 0 {
		for i, s := range values {
			*(*[md5.Size]byte)(dst[i*md5.Size:]) = md5.Sum(unsafe.Slice(unsafe.StringData(s), len(s)))
		}
		return
	}
	const width, lengthAt = 2 * Lanes, md5.BlockSize - 8
	var state [4][width]uint32
	var blocks [width][md5.BlockSize]byte
	var scratch [md5.BlockSize / 4][width]uint32
	var lanes [width]struct {
		row, at      int
		busy, ending bool
	}
	for next, done := 0, 0; done < len(values); {
		for i := range lanes {
			lane, block := &lanes[i], &blocks[i]
			if !lane.busy {
				if next == len(values) {
					continue
				}
				lane.row, lane.at, lane.busy, next = next, 0, true, next+1
				state[0][i], state[1][i], state[2][i], state[3][i] = 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476
			}
			s := values[lane.row]
			left := len(s) - lane.at
			if *block = [md5.BlockSize]byte{}; left >= 0 {
				if copy(block[:], s[lane.at:]) < md5.BlockSize {
					block[left] = 0x80
				}
			}
			if lane.at, lane.ending = lane.at+md5.BlockSize, left < lengthAt; lane.ending {
				binary.LittleEndian.PutUint64(block[lengthAt:], 8*uint64(len(s)))
			}
		}
		md5AVX2(&state, &blocks, &scratch, &md5Sines)
		for i := range lanes {
			if lane := &lanes[i]; lane.busy && lane.ending {
				digest := (*[md5.Size]byte)(dst[lane.row*md5.Size:])
				for word := range state {
					binary.LittleEndian.PutUint32(digest[4*word:], state[word][i])
				}
				lane.busy, done = false, done+1
			}
		}
	}
}
