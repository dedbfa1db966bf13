package vexec

import (
	"errors"
	"math"
	"math/bits"

	"github.com/pgch/pgch/column"
)

// keyPacking puts the narrow words of a schema side by side, so that partitions have fewer to move, hash and compare.
type keyPacking struct {
	fields []packedField // by word
	words  int
}

// packedField holds a word less its least value.
type packedField struct {
	word        int
	least       int64
	shift, bits uint
}

func newKeyPacking(s *keySchema) *keyPacking {
	p := &keyPacking{fields: make([]packedField, s.words)}
	for i := range p.fields {
		if p.fields[i].bits = 64; i >= s.firstNullWord {
			p.fields[i].bits = nullBitsPerWord
		}
	}
	for _, key := range s.keys {
		switch f := &p.fields[key.word]; {
		case key.interner != nil:
			f.bits = 32
		case key.typ.Kind == column.Date:
			f.least, f.bits = math.MinInt32, 32
		case key.typ.Kind == column.Bool, key.typ.IsInteger() && key.typ.Class() == column.Ints:
			if lo, hi := key.typ.IntRange(); uint64(hi-lo) <= math.MaxUint32 {
				f.least, f.bits = lo, uint(bits.Len64(uint64(hi-lo)))
			}
		}
	}
	var used []uint
	for i := range p.fields {
		f := &p.fields[i]
		for f.word < len(used) && used[f.word]+f.bits > 64 {
			f.word++
		}
		if f.word == len(used) {
			used = append(used, 0)
		}
		f.shift, used[f.word] = used[f.word], used[f.word]+f.bits
	}
	p.words = len(used)
	return p
}

// packer is one worker's memory for a keyPacking.
type packer struct {
	out  *column.Batch
	flat column.Vector
}

func (s *packer) start(words, rows int) *column.Batch {
	if s.out == nil {
		s.out = column.NewBatch(wordTypes(words))
	}
	for _, v := range s.out.Cols {
		v.MakeInts(column.TypeInt64, rows)
	}
	s.out.Len = rows
	return s.out
}

// pack returns words itself if none can be saved.
func (p *keyPacking) pack(s *packer, words *column.Batch) (*column.Batch, error) {
	if p.words == len(p.fields) {
		return words, nil
	}
	packed := s.start(p.words, words.Len)
	for i, f := range p.fields {
		dst := packed.Cols[f.word].Ints
		if f.shift == 0 {
			clear(dst)
		}
		if all := packWord(dst, words.Cols[i].Flatten(&s.flat).Ints, f.least, f.shift); all>>f.bits != 0 {
			return nil, errors.New("a grouping key is outside the range of its type")
		}
	}
	return packed, nil
}

// packWord returns the bits that are set in any of the fields.
//
//go:noinline
func packWord(dst, words []int64, least int64, shift uint) (all uint64) {
	for row, x := range words[:len(dst)] {
		dst[row] |= (x - least) << (shift % 64)
		all |= uint64(x - least)
	}
	return all
}

// unpack undoes pack, for Flat words.
func (p *keyPacking) unpack(s *packer, packed *column.Batch) *column.Batch {
	if p.words == len(p.fields) {
		return packed
	}
	words := s.start(len(p.fields), packed.Len)
	for i, f := range p.fields {
		dst, shift, mask, least := words.Cols[i].Ints, f.shift%64, int64(1)<<f.bits-1, f.least
		for row, x := range packed.Cols[f.word].Ints[:len(dst)] {
			dst[row] = x>>shift&mask + least
		}
	}
	return words
}
