package hashes

import "math/bits"

const farm0, farm1, farm2 = 0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f

const foldMultiplier = 0x9ddfea08eb382d69

func rotateRight(x uint64, n int) uint64 { return bits.RotateLeft64(x, -n) }

func foldBy(lo, hi, multiplier uint64) uint64 {
	return shiftMix((hi^shiftMix((lo^hi)*multiplier))*multiplier) * multiplier
}

// Fold is CityHash's reduction of 128 bits to 64.
func Fold(lo, hi uint64) uint64 { return foldBy(lo, hi, foldMultiplier) }

// FarmFold is FarmHash's fingerprint of 128 bits.
func FarmFold(lo, hi uint64) uint64 {
	x := (hi ^ shiftMix((lo^hi)*foldMultiplier)) * foldMultiplier
	x = (x ^ x>>44) * foldMultiplier
	return (x ^ x>>41) * foldMultiplier
}

// FarmFingerprint is FarmHash's Fingerprint64.
func FarmFingerprint(s string) uint64 {
	n := len(s)
	m := farm2 + 2*uint64(n)
	switch {
	case n == 0:
		return farm2
	case n < 4:
		y, z := uint64(s[0])+uint64(s[n/2])<<8, uint64(n)+uint64(s[n-1])<<2
		return shiftMix(y*farm2^z*farm0) * farm2
	case n < 8:
		return foldBy(uint64(n)+uint64(load32(s))<<3, uint64(load32(s[n-4:])), m)
	case n <= 16:
		a, b := load64(s)+farm2, load64(s[n-8:])
		return foldBy(rotateRight(b, 37)*m+a, (rotateRight(a, 25)+b)*m, m)
	case n > 64:
		return farmLong(s)
	}
	a, b, c, d := load64(s)*farm2, load64(s[8:]), load64(s[n-8:])*m, load64(s[n-16:])*farm2
	if n <= 32 {
		a = load64(s) * farm1
	}
	y := rotateRight(a+b, 43) + rotateRight(c, 30) + d
	z := foldBy(y, a+rotateRight(b+farm2, 18)+c, m)
	if n <= 32 {
		return z
	}
	e, f, g, h := load64(s[16:])*m, load64(s[24:]), (y+load64(s[n-32:]))*m, (z+load64(s[n-24:]))*m
	return foldBy(rotateRight(e+f, 43)+rotateRight(g, 30)+h, e+rotateRight(f+a, 18)+g, m)
}

// farmState is what FarmHash carries from one block of 64 bytes to the next.
type farmState struct{ x, y, z, v0, v1, w0, w1 uint64 }

func farmLong(s string) uint64 {
	const seed = 81
	f := farmState{x: seed*farm2%(1<<64) + load64(s), y: (seed*farm1 + 113) % (1 << 64)}
	f.z = shiftMix(f.y*farm2+113) * farm2
	for rest := s; len(rest) > 64; rest = rest[64:] {
		f.absorb(rest, farm1, 1)
	}
	m := farm1 + f.z&0xff<<1
	f.w0 += uint64(len(s)-1) & 63
	f.v0 += f.w0
	f.w0 += f.v0
	f.absorb(s[len(s)-64:], m, 9)
	return foldBy(foldBy(f.v0, f.w0, m)+shiftMix(f.y)*farm0+f.z, foldBy(f.v1, f.w1, m)+f.x, m)
}

func (f *farmState) absorb(block string, m, weight uint64) {
	x := rotateRight(f.x+f.y+f.v0+load64(block[8:]), 37)*m ^ f.w1*weight
	f.y = rotateRight(f.y+f.v1+load64(block[48:]), 42)*m + f.v0*weight + load64(block[40:])
	z := rotateRight(f.z+f.w0, 33) * m
	f.v0, f.v1 = farmMix(block, f.v1*m, x+f.w0)
	f.w0, f.w1 = farmMix(block[32:], z+f.w1, f.y+load64(block[16:]))
	f.x, f.z = z, x
}

// farmMix stirs 32 bytes into two words.
func farmMix(s string, a, b uint64) (_, _ uint64) {
	a += load64(s)
	last, sum := load64(s[24:]), a+load64(s[8:])+load64(s[16:])
	return sum + last, rotateRight(b+a+last, 21) + rotateRight(sum, 44) + a
}
