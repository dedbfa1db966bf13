package parts

import (
	"strings"
	"testing"
)

func TestPagesAreBoundedInBytes(t *testing.T) {
	huge, half := strings.Repeat("x", pageBytes+1), strings.Repeat("y", pageBytes/2)
	for _, c := range []struct {
		entries []string
		want    int
	}{{[]string{huge, "a"}, 1}, {[]string{"a", huge}, 1}, {[]string{half, half, "z"}, 2}, {numbered("", 3000), pageEntries}} {
		if got := nextPage(c.entries); got.entries != c.want || len(got.key) > keyBytes {
			t.Errorf("%d entries and a key of %d bytes, want %d entries", got.entries, len(got.key), c.want)
		}
	}
}

func FuzzPage(f *testing.F) {
	entries := numbered("https://", 100)
	f.Add(new(encoder).appendPage(nil, entries), uint16(len(entries)-1), uint16(nextPage(entries).textSize))
	f.Fuzz(func(t *testing.T, payload []byte, last, textSize uint16) {
		info := pageInfo{entries: int(last)%pageEntries + 1, textSize: int(textSize)}
		p, err := (&decoder{cursor: cursor{rest: payload}}).page(&info)
		if err != nil {
			return
		}
		size := 0
		for i := range info.entries {
			size += len(p.entry(uint32(i)))
		}
		if size != info.textSize {
			t.Errorf("entries of %d bytes, want %d", size, info.textSize)
		}
	})
}
