package agg

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgch/pgch/sqlerr"
)

// pool hands out zeroed blocks of 2^log words. It carves small ones from shared
// pages, so that millions of groups cost the collector a few pointers, and
// growing one group never moves another.
type pool struct {
	pages [][]int64
	// shared lists the pages to carve from. Those before current are used up, and
	// so are the first carved words of that one.
	shared          []uint32
	current, carved int
	free            [maxSharedLog + 1][]block
	vacant          []uint32 // entries of pages whose large block was released
}

const (
	// Pages double from the first size, which suits a view fired by a few rows,
	// to the last, which is as much as a block's offset can address.
	firstPageLog, lastPageLog = 6, 16
	// Blocks above 2^maxSharedLog words are pages of their own, which go back to the collector.
	maxSharedLog = 11
)

// block is a place in a pool. The zero block is no place at all.
type block struct {
	page   uint32
	offset uint16
	log    uint8 // at least 1
}

func (b block) size() int { return 1 << b.log &^ 1 }

func (p *pool) words(b block) []int64 {
	if b.log == 0 {
		return nil
	}
	return p.pages[b.page][b.offset:][:1<<b.log]
}

func (p *pool) allocate(log uint8) block {
	if log > maxSharedLog {
		return block{page: p.addPage(log), log: log}
	}
	var b block
	if free := p.free[log]; len(free) > 0 {
		b, p.free[log] = free[len(free)-1], free[:len(free)-1]
	} else {
		b = p.carve(log)
	}
	clear(p.words(b))
	return b
}

func (p *pool) carve(log uint8) block {
	for ; ; p.current, p.carved = p.current+1, 0 {
		if p.current == len(p.shared) {
			p.shared = append(p.shared, p.addPage(max(log, uint8(min(firstPageLog+len(p.shared), lastPageLog)))))
		}
		if page := p.shared[p.current]; p.carved+1<<log <= len(p.pages[page]) {
			b := block{page, uint16(p.carved), log}
			p.carved += 1 << log
			return b
		}
	}
}

func (p *pool) addPage(log uint8) uint32 {
	page := uint32(len(p.pages))
	if n := len(p.vacant); n > 0 {
		page, p.vacant = p.vacant[n-1], p.vacant[:n-1]
	} else {
		p.pages = append(p.pages, nil)
	}
	p.pages[page] = make([]int64, 1<<log)
	return page
}

func (p *pool) release(b block) {
	if b.log > maxSharedLog {
		p.pages[b.page], p.vacant = nil, append(p.vacant, b.page)
	} else if b.log > 0 {
		p.free[b.log] = append(p.free[b.log], b)
	}
}

// wordList is a list that grows in a pool.
type wordList struct {
	words block
	len   uint32
}

func (p *pool) listed(list wordList) []int64 { return p.words(list.words)[:list.len] }

func (p *pool) extend(list *wordList, words ...int64) error {
	n := int(list.len) + len(words)
	if n > list.words.size() {
		if n > math.MaxUint32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "too many rows in a group for an aggregate that keeps them")
		}
		longer := p.allocate(uint8(max(bits.Len(uint(n-1)), 1)))
		copy(p.words(longer), p.listed(*list))
		p.release(list.words)
		list.words = longer
	}
	copy(p.words(list.words)[list.len:], words)
	list.len = uint32(n)
	return nil
}

// reset releases every block, and keeps the shared pages.
func (p *pool) reset() {
	kept := len(p.shared)
	slices.Sort(p.shared)
	for i, page := range p.shared {
		p.pages[i], p.shared[i] = p.pages[page], uint32(i)
	}
	clear(p.pages[kept:])
	p.pages, p.vacant, p.current, p.carved = p.pages[:kept], p.vacant[:0], 0, 0
	for log := range p.free {
		p.free[log] = p.free[log][:0]
	}
}
