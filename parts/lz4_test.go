package parts

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"
)

func checkLZ4(t *testing.T, e *lz4Encoder, src []byte) (size int) {
	packed, back := make([]byte, lz4.CompressBlockBound(len(src))), make([]byte, len(src))
	size = e.compress(packed, src)
	if n, err := lz4.UncompressBlock(packed[:size], back); err != nil || !bytes.Equal(back[:n], src) {
		t.Fatalf("%d bytes came back as %d others: %v", len(src), n, err)
	}
	return size
}

func TestLZ4IsReadByTheLibrary(t *testing.T) {
	r, e := rand.New(rand.NewPCG(1, 1)), new(lz4Encoder)
	ours, theirs := 0, 0
	for range 500 {
		src, alphabet := []byte{0}, 1+r.IntN(1<<r.IntN(9))
		for size := r.IntN(1 << r.IntN(19)); len(src) < size; {
			for range r.IntN(1 << r.IntN(10)) {
				src = append(src, byte(r.IntN(alphabet)))
			}
			offset := 1 + r.IntN(min(len(src), 1<<r.IntN(18)))
			for range r.IntN(1 << r.IntN(10)) {
				src = append(src, src[len(src)-offset])
			}
		}
		n, _ := lz4.CompressBlock(src, make([]byte, lz4.CompressBlockBound(len(src))), nil)
		ours, theirs = ours+checkLZ4(t, e, src), theirs+n
	}
	if ours > theirs+theirs/16 {
		t.Errorf("wrote %d bytes, where the library wrote %d", ours, theirs)
	}
}

func FuzzLZ4(f *testing.F) {
	f.Add([]byte("abcabcabcabcabcabcabcabcabcabc and then some"))
	f.Fuzz(func(t *testing.T, src []byte) { checkLZ4(t, new(lz4Encoder), append(src, 0)) })
}
