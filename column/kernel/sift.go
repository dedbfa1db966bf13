package kernel

import "unsafe"

// FirstRun returns the text of as many rows as adjoin in memory from the first on, and their
// number. They may by chance be of different allocations, which rows keeps alive.
//
//go:nocheckptr
func FirstRun(rows []string) (text string, count int) {
	address := func(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }
	for count < len(rows) && text == "" {
		text, count = rows[count], count+1
	}
	start, size := address(text), len(text)
	for ; count < len(rows) && (address(rows[count]) == start+uintptr(size) || rows[count] == ""); count++ {
		size += len(rows[count])
	}
	return unsafe.String(unsafe.StringData(text), size), count
}

// Probes look for eight shapes at once. A shape says which bytes may stand at four offsets from where it starts.
type Probes struct {
	// Offsets ascend.
	Offsets [4]int
	// tables has a bit for each shape, by probe and by the low and the high half of a byte.
	tables [4][2][16]byte
}

// Allow lets a shape have c at a probe. It may then also have any byte that joins the halves of two allowed ones.
func (p *Probes) Allow(shape, probe int, c byte) {
	p.tables[probe][0][c&15] |= 1 << shape
	p.tables[probe][1][c>>4] |= 1 << shape
}

// Sift sets bit i of marks to whether a shape may start at text[i], and clears
// those past the end. A probe beyond the text rules nothing out.
func (p *Probes) Sift(marks []uint64, text string) {
	count := min(64*len(marks), len(text))
	done := vectorizedBytes(max(min(count, len(text)-p.Offsets[3]), 0))
	clear(marks[done/64:])
	if done > 0 {
		siftAVX2(text[:done], marks, &p.Offsets, &p.tables)
	}
	for i := done; i < count; i++ {
		shapes := byte(0xff)
		for probe := 0; probe < len(p.Offsets) && shapes != 0 && i+p.Offsets[probe] < len(text); probe++ {
			c := text[i+p.Offsets[probe]]
			shapes &= p.tables[probe][0][c&15] & p.tables[probe][1][c>>4]
		}
		marks[i/64] |= uint64(flag(shapes != 0)) << (i % 64)
	}
}
