package hashes

// Metro is the first variant of the original 64-bit MetroHash, with a seed of 0.
func Metro(s string) uint64 {
	const k0, k1, k2, k3 = 0xC83A91E1, 0x8648DBDB, 0x7BDEC03B, 0x2F5870A5
	h := k2*k0 + uint64(len(s))
	if len(s) >= 32 {
		a, b, c, d := h, h, h, h
		for ; len(s) >= 32; s = s[32:] {
			a = rotateRight(a+load64(s)*k0, 29) + c
			b = rotateRight(b+load64(s[8:])*k1, 29) + d
			c = rotateRight(c+load64(s[16:])*k2, 29) + a
			d = rotateRight(d+load64(s[24:])*k3, 29) + b
		}
		c ^= rotateRight((a+d)*k0+b, 33) * k1
		d ^= rotateRight((b+c)*k1+a, 33) * k0
		a ^= rotateRight((a+c)*k0+d, 33) * k1
		b ^= rotateRight((b+d)*k1+c, 33) * k0
		h += a ^ b
	}
	if len(s) >= 16 {
		a, b := rotateRight(h+load64(s)*k0, 33)*k1, rotateRight(h+load64(s[8:])*k1, 33)*k2
		a ^= rotateRight(a*k0, 35) + b
		b ^= rotateRight(b*k3, 35) + a
		h, s = h+b, s[16:]
	}
	for _, step := range [...]struct{ size, turn int }{{8, 33}, {4, 15}, {2, 13}, {1, 25}} {
		if len(s) >= step.size {
			h, s = h+loadTail(s[:step.size])*k3, s[step.size:]
			h ^= rotateRight(h, step.turn) * k1
		}
	}
	h = (h ^ rotateRight(h, 33)) * k0
	return h ^ rotateRight(h, 33)
}
