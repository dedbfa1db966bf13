package table

import (
	"encoding/binary"
	"iter"
	"maps"
	"math/bits"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// pageRows is the unit in which masks are copied and stored, so that deleting
// one row costs the same in a part of any size.
const pageRows = 8192

const pageWords = pageRows / 64

type maskPage struct {
	words [pageWords]uint64
	rows  int
}

// mask is a set of a part's rows: those that are deleted. nil is the empty set.
// Once shared it is immutable, and has pages in common with the masks made from it.
type mask struct {
	pages []*maskPage // nil where no row is set
	rows  int
}

// masks gives the deleted rows of those parts that have any. A shared one is immutable.
type masks map[*part]*mask

func (m masks) clone() masks {
	if m == nil {
		return masks{}
	}
	return maps.Clone(m)
}

func (m masks) rows() (n int64) {
	for _, rows := range m {
		n += int64(rows.len())
	}
	return n
}

func (m *mask) len() int {
	if m == nil {
		return 0
	}
	return m.rows
}

func (m *mask) page(i int) *maskPage {
	if m == nil || i >= len(m.pages) {
		return nil
	}
	return m.pages[i]
}

// word returns the bits of rows 64*i and on.
func (m *mask) word(i int) uint64 {
	if page := m.page(i / pageWords); page != nil {
		return page.words[i%pageWords]
	}
	return 0
}

func (m *mask) has(row int) bool { return m.word(row/64)>>(row%64)&1 != 0 }

// add sets a row in a mask that is not shared yet, and reports whether it was clear.
func (m *mask) add(row int) bool {
	if m.has(row) {
		return false
	}
	i := row / pageRows
	if i >= len(m.pages) {
		m.pages = append(m.pages, make([]*maskPage, i+1-len(m.pages))...)
	}
	if m.pages[i] == nil {
		m.pages[i] = new(maskPage)
	}
	m.pages[i].words[row%pageRows/64] |= 1 << (row % 64)
	m.pages[i].rows++
	m.rows++
	return true
}

// all yields the rows in ascending order.
func (m *mask) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; m != nil && i < len(m.pages); i++ {
			if m.pages[i] == nil {
				continue
			}
			for j, word := range m.pages[i].words {
				for ; word != 0; word &= word - 1 {
					if !yield(i*pageRows + j*64 + bits.TrailingZeros64(word)) {
						return
					}
				}
			}
		}
	}
}

func (m *mask) union(other *mask) *mask {
	if m.len() == 0 {
		return other
	}
	if other.len() == 0 {
		return m
	}
	u := &mask{pages: make([]*maskPage, max(len(m.pages), len(other.pages))), rows: m.rows + other.rows}
	for i := range u.pages {
		switch a, b := m.page(i), other.page(i); {
		case a == nil:
			u.pages[i] = b
		case b == nil:
			u.pages[i] = a
		default:
			both := new(maskPage)
			for j := range both.words {
				both.words[j] = a.words[j] | b.words[j]
				both.rows += bits.OnesCount64(both.words[j])
			}
			u.pages[i], u.rows = both, u.rows-(a.rows+b.rows-both.rows)
		}
	}
	return u
}

// fullMask returns the set of all of some rows.
func fullMask(rows int) *mask {
	m := &mask{rows: rows}
	for lo := 0; lo < rows; lo += pageRows {
		if lo > 0 && lo+pageRows <= rows {
			m.pages = append(m.pages, m.pages[0])
			continue
		}
		page := &maskPage{rows: min(pageRows, rows-lo)}
		for i := 0; 64*i < page.rows; i++ {
			page.words[i] = within(i, 0, page.rows)
		}
		m.pages = append(m.pages, page)
	}
	return m
}

// minus returns m's rows that are not other's, or nil if there are none.
func (m *mask) minus(other *mask) *mask {
	rest := new(mask)
	for row := range m.all() {
		if !other.has(row) {
			rest.add(row)
		}
	}
	if rest.rows == 0 {
		return nil
	}
	return rest
}

func (m *mask) overlaps(other *mask) bool {
	for i := 0; m != nil && i < len(m.pages); i++ {
		if a, b := m.pages[i], other.page(i); a != nil && b != nil {
			for j := range a.words {
				if a.words[j]&b.words[j] != 0 {
					return true
				}
			}
		}
	}
	return false
}

// within returns the bits of word i that stand for rows lo to hi.
func within(i, lo, hi int) uint64 {
	return ^uint64(0) << max(lo-64*i, 0) & (^uint64(0) >> max(64*(i+1)-hi, 0))
}

// count returns how many of rows lo to hi are set.
func (m *mask) count(lo, hi int) (n int) {
	for p := lo / pageRows; p*pageRows < hi; p++ {
		switch page := m.page(p); {
		case page == nil:
		case lo <= p*pageRows && (p+1)*pageRows <= hi:
			n += page.rows
		default:
			for i := max(lo, p*pageRows) / 64; 64*i < min(hi, (p+1)*pageRows); i++ {
				n += bits.OnesCount64(page.words[i%pageWords] & within(i, lo, hi))
			}
		}
	}
	return n
}

// covers reports whether all of rows lo to hi are set. It seldom has to look at them.
func (m *mask) covers(lo, hi int) bool {
	most := 0
	for p := lo / pageRows; p*pageRows < hi; p++ {
		if page := m.page(p); page != nil {
			most += page.rows
		}
	}
	return most >= hi-lo && m.count(lo, hi) == hi-lo
}

// clearRows returns those of rows lo to hi that are not set, counted from lo, in buf if it has room.
func (m *mask) clearRows(buf []uint32, lo, hi int) []uint32 {
	buf = column.Resize(buf, hi-lo)
	n := 0
	for i := lo / 64; 64*i < hi; i++ {
		word, first := ^m.word(i)&within(i, lo, hi), uint32(64*i-lo)
		rows := buf[n : n+bits.OnesCount64(word)]
		for j := range rows {
			rows[j] = first + uint32(bits.TrailingZeros64(word))
			word &= word - 1
		}
		n += len(rows)
	}
	return buf[:n]
}

// without returns m's rows as they are numbered once those of gone are taken out.
func (m *mask) without(gone *mask) *mask {
	left := new(mask)
	next, before := 0, 0 // gone has before rows under next
	for row := range m.all() {
		before, next = before+gone.count(next, row), row
		if !gone.has(row) {
			left.add(row - before)
		}
	}
	return left
}

// appendPage encodes a page as a series of words that are not zero, each a byte
// for its position and eight for its bits.
func appendPage(dst []byte, page *maskPage) []byte {
	for i, word := range page.words {
		if word != 0 {
			dst = binary.LittleEndian.AppendUint64(append(dst, byte(i)), word)
		}
	}
	return dst
}

var errBadMask = sqlerr.New(sqlerr.DataCorrupted, "a stored list of deleted rows is damaged")

// addPage adds the rows of encoded page number i, moved up by offset. They must fall under limit.
func (m *mask) addPage(i uint64, encoded string, offset, limit int) error {
	const entry = 1 + 8
	if len(encoded)%entry != 0 || i > uint64(limit/pageRows) {
		return errBadMask
	}
	for ; encoded != ""; encoded = encoded[entry:] {
		for word := binary.LittleEndian.Uint64([]byte(encoded[1:entry])); word != 0; word &= word - 1 {
			row := offset + int(i)*pageRows + 64*int(encoded[0]) + bits.TrailingZeros64(word)
			if row >= limit {
				return errBadMask
			}
			m.add(row)
		}
	}
	return nil
}

// between returns the rows from lo to hi, counted from lo, or nil if there are none.
func (m *mask) between(lo, hi int) *mask {
	if m.count(lo, hi) == 0 {
		return nil
	}
	some := new(mask)
	for row := lo; row < hi; row++ {
		if m.has(row) {
			some.add(row - lo)
		}
	}
	return some
}

// appendMask encodes, for each page that has rows, its number, its length and the page.
func appendMask(dst []byte, m *mask) []byte {
	var encoded []byte
	for i := 0; m != nil && i < len(m.pages); i++ {
		if page := m.pages[i]; page != nil {
			encoded = appendPage(encoded[:0], page)
			dst = appendString(binary.AppendUvarint(dst, uint64(i)), string(encoded))
		}
	}
	return dst
}

// parseMask decodes rows and moves them up by offset. They must fall under limit.
func parseMask(encoded string, offset, limit int) (*mask, error) {
	m := new(mask)
	for in := (cursor{rest: encoded}); in.rest != ""; {
		if err := m.addPage(in.uvarint(), in.string(), offset, limit); err != nil || in.bad {
			return nil, errBadMask
		}
	}
	return m, nil
}
