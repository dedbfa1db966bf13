package hashes

import "math/bits"

// XX32 is the 32-bit xxHash, with a seed of 0.
func XX32(s string) uint32 {
	const p1, p2, p3, p4, p5 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
	round := func(lane uint32, s string) uint32 { return bits.RotateLeft32(lane+load32(s)*p2, 13) * p1 }
	h, size := uint32(p5), uint32(len(s))
	if len(s) >= 16 {
		var a, b, c, d uint32 = (p1 + p2) % (1 << 32), p2, 0, 1<<32 - p1
		for ; len(s) >= 16; s = s[16:] {
			a, b, c, d = round(a, s), round(b, s[4:]), round(c, s[8:]), round(d, s[12:])
		}
		h = bits.RotateLeft32(a, 1) + bits.RotateLeft32(b, 7) + bits.RotateLeft32(c, 12) + bits.RotateLeft32(d, 18)
	}
	for h += size; len(s) >= 4; s = s[4:] {
		h = bits.RotateLeft32(h+load32(s)*p3, 17) * p4
	}
	for i := range len(s) {
		h = bits.RotateLeft32(h+uint32(s[i])*p5, 11) * p1
	}
	h = (h ^ h>>15) * p2
	h = (h ^ h>>13) * p3
	return h ^ h>>16
}
