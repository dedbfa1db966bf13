// Package hashes has the published hash functions that SQL offers and that none
// of pgch's libraries does. Users store their results, so they must never change.
package hashes

// load32 and load64 read the little-endian word that s starts with.
func load32(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func load64(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// loadTail reads up to 8 bytes as a little-endian word.
func loadTail(s string) uint64 {
	switch n := len(s); {
	case n >= 4:
		return uint64(load32(s)) | uint64(load32(s[n-4:]))<<(8*(n-4))
	case n > 0:
		return uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)) | uint64(s[n-1])<<(8*(n-1))
	}
	return 0
}

// Java is the hashCode of a Java string that has a character for each signed byte.
func Java(s string) (h uint32) {
	for i := range len(s) {
		h = 31*h + uint32(int8(s[i]))
	}
	return h
}

// Jump is the consistent hash of Lamping and Veach: a bucket from 0 to buckets-1.
func Jump(key uint64, buckets int64) (bucket int64) {
	for next := int64(0); next < buckets; {
		bucket, key = next, key*2862933555777941757+1
		next = int64(float64(bucket+1) * (float64(1<<31) / float64(key>>33+1)))
	}
	return bucket
}
