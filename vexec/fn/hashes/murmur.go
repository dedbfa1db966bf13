package hashes

import "math/bits"

// Murmur2 is the 32-bit MurmurHash2.
func Murmur2(s string, seed uint32) uint32 {
	const m = 0x5bd1e995
	h := seed ^ uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		k := load32(s) * m
		h = h*m ^ (k^k>>24)*m
	}
	if s != "" {
		h = (h ^ uint32(loadTail(s))) * m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}

// Murmur2x64 is MurmurHash64A.
func Murmur2x64(s string, seed uint64) uint64 {
	const m = 0xc6a4a7935bd1e995
	h := seed ^ uint64(len(s))*m
	for ; len(s) >= 8; s = s[8:] {
		h = (h ^ shiftMix(load64(s)*m)*m) * m
	}
	if s != "" {
		h = (h ^ loadTail(s)) * m
	}
	return shiftMix(shiftMix(h) * m)
}

func shiftMix(x uint64) uint64 { return x ^ x>>47 }

// Murmur3 is the 32-bit MurmurHash3, with a seed of 0.
func Murmur3(s string) (h uint32) {
	scramble := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	size := uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		h = bits.RotateLeft32(h^scramble(load32(s)), 13)*5 + 0xe6546b64
	}
	h ^= scramble(uint32(loadTail(s))) ^ size
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// Murmur3x128 is the 128-bit MurmurHash3 for 64-bit machines, with a seed of 0.
func Murmur3x128(s string) (lo, hi uint64) {
	const c1, c2 = 0x87c37b91114253d5, 0x4cf5ad432745937f
	scrambleLo := func(k uint64) uint64 { return bits.RotateLeft64(k*c1, 31) * c2 }
	scrambleHi := func(k uint64) uint64 { return bits.RotateLeft64(k*c2, 33) * c1 }
	size := uint64(len(s))
	for ; len(s) >= 16; s = s[16:] {
		lo = (bits.RotateLeft64(lo^scrambleLo(load64(s)), 27)+hi)*5 + 0x52dce729
		hi = (bits.RotateLeft64(hi^scrambleHi(load64(s[8:])), 31)+lo)*5 + 0x38495ab5
	}
	half := min(len(s), 8)
	lo ^= scrambleLo(loadTail(s[:half])) ^ size
	hi ^= scrambleHi(loadTail(s[half:])) ^ size
	lo += hi
	lo, hi = Avalanche(lo), Avalanche(lo+hi)
	return lo + hi, lo + 2*hi
}

// Avalanche is MurmurHash3's 64-bit finalizer.
func Avalanche(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}
