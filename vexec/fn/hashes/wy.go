package hashes

import "math/bits"

func wyMix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// Wy is the third final version of wyhash, with its default secret and a seed of 0.
func Wy(s string) uint64 {
	const s0, s1, s2, s3 = 0xa0761d6478bd642f, 0xe7037ed1a0b428db, 0x8ebc6af09c88c6e3, 0x589965cc75374cc3
	var a, b, seed uint64 = 0, 0, s0
	switch n := len(s); {
	case n > 16:
		rest, second, third := s, seed, seed
		for ; len(rest) > 48; rest = rest[48:] {
			seed = wyMix(load64(rest)^s1, load64(rest[8:])^seed)
			second = wyMix(load64(rest[16:])^s2, load64(rest[24:])^second)
			third = wyMix(load64(rest[32:])^s3, load64(rest[40:])^third)
		}
		for seed ^= second ^ third; len(rest) > 16; rest = rest[16:] {
			seed = wyMix(load64(rest)^s1, load64(rest[8:])^seed)
		}
		a, b = load64(s[n-16:]), load64(s[n-8:])
	case n >= 4:
		inner := n / 8 * 4
		a = uint64(load32(s))<<32 | uint64(load32(s[inner:]))
		b = uint64(load32(s[n-4:]))<<32 | uint64(load32(s[n-4-inner:]))
	case n > 0:
		a = uint64(s[0])<<16 | uint64(s[n/2])<<8 | uint64(s[n-1])
	}
	return wyMix(s1^uint64(len(s)), wyMix(a^s1, b^seed))
}
