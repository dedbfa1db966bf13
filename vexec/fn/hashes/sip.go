package hashes

import "math/bits"

// SipKey is the key of SipHash-2-4.
type SipKey [2]uint64

// sipRound takes and returns separate words so that, inlined, they stay in registers.
func sipRound(a, b, c, d uint64) (_, _, _, _ uint64) {
	a += b
	c += d
	b, d = bits.RotateLeft64(b, 13)^a, bits.RotateLeft64(d, 16)^c
	a = bits.RotateLeft64(a, 32) + d
	c += b
	return a, bits.RotateLeft64(b, 17) ^ c, bits.RotateLeft64(c, 32), bits.RotateLeft64(d, 21) ^ a
}

func sipFinish(a, b, c, d uint64) (_, _, _, _ uint64) {
	return sipRound(sipRound(sipRound(sipRound(a, b, c, d))))
}

// absorb returns the state after all of s. The tweak sets the 128-bit variant apart.
func (k SipKey) absorb(s string, tweak uint64) (a, b, c, d uint64) {
	a, b, c, d = k[0]^0x736f6d6570736575, k[1]^0x646f72616e646f6d^tweak, k[0]^0x6c7967656e657261, k[1]^0x7465646279746573
	last := loadTail(s[len(s)&^7:]) | uint64(len(s))<<56
	for ; len(s) >= 8; s = s[8:] {
		word := load64(s)
		a, b, c, d = sipRound(sipRound(a, b, c, d^word))
		a ^= word
	}
	a, b, c, d = sipRound(sipRound(a, b, c, d^last))
	return a ^ last, b, c, d
}

// Halves is ClickHouse's 128-bit SipHash. Its halves, joined by xor, are the standard 64-bit one.
func (k SipKey) Halves(s string) (lo, hi uint64) {
	a, b, c, d := k.absorb(s, 0)
	a, b, c, d = sipFinish(a, b, c^0xff, d)
	return a ^ b, c ^ d
}

// Reference128 is the 128-bit SipHash of its authors.
func (k SipKey) Reference128(s string) (lo, hi uint64) {
	a, b, c, d := k.absorb(s, 0xee)
	a, b, c, d = sipFinish(a, b, c^0xee, d)
	lo = a ^ b ^ c ^ d
	a, b, c, d = sipFinish(a, b^0xdd, c, d)
	return lo, a ^ b ^ c ^ d
}
