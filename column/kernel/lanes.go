package kernel

//go:generate go run -tags avo ./generate -out avx2_amd64.s -stubs avx2_amd64.go -pkg kernel

// Lanes is how many codes an AVX2 register holds.
const Lanes = 8

// vectorized returns how many of n elements to leave to assembly. The portable
// loop that follows it in each kernel does the rest, or all.
func vectorized(n int) int {
	if !useAVX2 {
		return 0
	}
	return n &^ (Lanes - 1)
}

// For each mask of lanes, setBits lists the lanes in it, and bitsBelow counts
// for each lane those in it that come before.
var setBits, bitsBelow = maskTables()

func maskTables() (set, below *[1 << Lanes][Lanes]byte) {
	set, below = new([1 << Lanes][Lanes]byte), new([1 << Lanes][Lanes]byte)
	for mask := range set {
		n := byte(0)
		for lane := range byte(Lanes) {
			set[mask][n], below[mask][lane] = lane, n
			n += byte(mask >> lane & 1)
		}
	}
	return set, below
}
