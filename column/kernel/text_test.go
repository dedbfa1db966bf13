package kernel

import (
	"crypto/md5"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomText(r *rand.Rand, alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func TestIndex(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		alphabet := "aaaab\xffcdefgh"[:5+r.IntN(7)]
		text, needle := randomText(r, alphabet, r.IntN(1<<r.IntN(12))), randomText(r, alphabet, 1+r.IntN(1<<r.IntN(7)))
		if got, want := Index(text, needle), strings.Index(text, needle); got != want {
			t.Fatalf("%q in %q: got %d, want %d", needle, text, got, want)
		}
	}
}

func TestFindBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for range 5000 {
		text, want := randomText(r, ",\"\r\x00\x0e\xac\x8d\xff-abcdefg"[:1+r.IntN(16)], r.IntN(200)), []uint32{7}
		for i, c := range []byte(text) {
			if c == ',' || c == '"' || c <= '\r' {
				want = append(want, uint32(100+i))
			}
		}
		if got := FindBytes([]uint32{7}, text, 100, ',', '"', '\r'); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestFlipBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := range 300 {
		src := randomText(r, "@AMZ[`az\xc1"[:8+n%2], n)
		got, want := make([]byte, n), []byte(src)
		for i, c := range want {
			if c >= 'A' && c <= 'Z' {
				want[i] += 'a' - 'A'
			}
		}
		if ascii := FlipBytes(got, src, 'A', 'Z', 0x20); string(got) != string(want) || ascii == strings.Contains(src, "\xc1") {
			t.Fatalf("%q: got %q, %t", src, got, ascii)
		}
	}
}

func TestMD5(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for n := range 100 {
		values, digests := make([]string, n), make([]byte, n*md5.Size)
		for i := range values {
			values[i] = randomText(r, "ab\x00\x80\xff", r.IntN(200))
		}
		MD5(digests, values)
		for i, s := range values {
			if got := [md5.Size]byte(digests[i*md5.Size:]); got != md5.Sum([]byte(s)) {
				t.Fatalf("%q: got %x", s, got)
			}
		}
	}
}
