package vexec

import (
	"errors"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
)

// keySchema maps keys of any types to words: vectors of class Ints without
// NULLs that are equal exactly when the keys are. An integer is its own word, a
// float and a string take one, a 128-bit value two. Further words hold a bit
// for each key whose type is nullable, which makes NULL a key like any other. A float needs
// no such bit, since it has a word to spare.
type keySchema struct {
	keys  []keyColumn
	words int
	// firstNullWord is where the words of NULL bits start.
	firstNullWord int
}

type keyColumn struct {
	typ      *column.Type
	word     int
	nullBit  int // counted across the NULL words; -1 if there is none
	interner *interner
	dict     column.Dictionary // set by seal
}

const nullBitsPerWord = 16

// nullFloat is a word that column.FloatKey gives to no float.
const nullFloat = math.MinInt64

func newKeySchema(types []*column.Type) *keySchema {
	s := &keySchema{keys: make([]keyColumn, len(types))}
	nullBits := 0
	for i, t := range types {
		s.keys[i] = keyColumn{typ: t, word: s.words, nullBit: -1}
		s.words++
		switch t.Class() {
		case column.Wides:
			s.words++
		case column.Strings:
			s.keys[i].interner = new(interner)
		}
		if t.Nullable && !t.IsFloat() {
			s.keys[i].nullBit = nullBits
			nullBits++
		}
	}
	s.firstNullWord = s.words
	s.words += (nullBits + nullBitsPerWord - 1) / nullBitsPerWord
	return s
}

// reset forgets the ids of strings. Every keyCoder must then be reset too.
func (s *keySchema) reset(workers int) {
	for _, key := range s.keys {
		if key.interner != nil {
			key.interner.reset(workers)
		}
	}
}

// limit tells the interners how many bytes each may take for the sake of speed alone.
func (s *keySchema) limit(bytes int) {
	for _, key := range s.keys {
		if key.interner != nil {
			key.interner.room.Store(int64(max(1, bytes)))
		}
	}
}

// bytes is about the memory of the interned strings.
func (s *keySchema) bytes() (bytes int) {
	for _, key := range s.keys {
		if key.interner != nil {
			bytes += int(key.interner.bytes.Load())
		}
	}
	return bytes
}

// free is reset, and lets go of the memory too.
func (s *keySchema) free(workers int) {
	for i, key := range s.keys {
		if s.keys[i].dict = nil; key.interner != nil {
			key.interner.shards = nil
		}
	}
	s.reset(workers)
}

// seal readies the schema for decode, after the last call of encode.
func (s *keySchema) seal() {
	for i, key := range s.keys {
		if key.interner != nil {
			s.keys[i].dict = key.interner.dictionary()
		}
	}
}

// decode makes dst one key of rows lo to hi of some Flat words.
func (s *keySchema) decode(dst *column.Vector, key int, words []*column.Vector, lo, hi int) {
	k := &s.keys[key]
	word := words[k.word].Ints[lo:hi]
	switch k.typ.Class() {
	case column.Ints:
		dst.Borrow(words[k.word], lo, hi)
		dst.Type = k.typ
	case column.Floats:
		values := dst.MakeFloats(k.typ, len(word))
		for i, x := range word {
			if values[i] = column.FloatOfKey(x); x == nullFloat {
				if values[i] = 0; len(dst.Nulls) == 0 {
					dst.MakeNulls()
				}
				dst.Nulls[i] = true
			}
		}
	case column.Wides:
		values := dst.MakeWides(k.typ, len(word))
		for i, high := range words[k.word+1].Ints[lo:hi] {
			values[i] = column.Wide{Lo: uint64(word[i]), Hi: high}
		}
	case column.Strings:
		codes := dst.MakeDict(k.typ, len(word), k.dict)
		kernel.Narrow(codes, word, 0)
		dst.MinCode, dst.MaxCode = kernel.MinMax32(codes)
	}
	if k.nullBit >= 0 {
		nulls := dst.MakeNulls()
		for i, bits := range words[s.firstNullWord+k.nullBit/nullBitsPerWord].Ints[lo:hi] {
			nulls[i] = bits>>(k.nullBit%nullBitsPerWord)&1 != 0
		}
		if !dst.HasNulls() {
			dst.Nulls = nil
		}
	}
}

// keyCoder turns keys into words for one worker.
type keyCoder struct {
	*keySchema
	out     column.Batch
	own     []column.Vector // by word
	masked  []column.Vector // stand in for the words of keys that have NULLs
	maps    []column.CodeMap
	twins   []twin // by key
	flat    column.Vector
	nulls   []uint32
	one     [1]string
	scratch internScratch

	numberer numberer
	distinct []string
	// idle counts down, for each key, the batches among whose plain strings no repeats are looked for.
	idle []int
}

// twin is the last dictionary that was compared with the adopted one.
type twin struct {
	dict  column.Dictionary
	equal bool
}

func newKeyCoder(s *keySchema) *keyCoder {
	c := &keyCoder{
		keySchema: s, own: make([]column.Vector, s.words), masked: make([]column.Vector, s.words),
		maps: make([]column.CodeMap, len(s.keys)), twins: make([]twin, len(s.keys)), idle: make([]int, len(s.keys)),
	}
	c.out.Cols = make([]*column.Vector, s.words)
	return c
}

func (c *keyCoder) reset() {
	for i := range c.maps {
		c.maps[i].Forget()
	}
	clear(c.twins)
}

var zeroWord = column.ConstInt(column.TypeInt64, 0)

// encode returns the words of some keys, valid for as long as the keys are and
// until the next call. Without insert, strings that are new all share a word
// that no inserted key has. A NULL with no bit of its own has an arbitrary word.
// The word of a key that is nil is left to the caller.
func (c *keyCoder) encode(keys []*column.Vector, rows int, insert bool) (*column.Batch, error) {
	c.out.Len = rows
	for i := range c.own {
		c.out.Cols[i] = &c.own[i]
	}
	for word := c.firstNullWord; word < c.words; word++ {
		c.own[word].MakeConst(zeroWord, 0, rows)
	}
	for i, v := range keys {
		if v == nil {
			continue
		}
		k := &c.keys[i]
		word := &c.own[k.word]
		switch k.typ.Class() {
		case column.Ints:
			word.Borrow(v, 0, rows)
			word.Type, word.Nulls = column.TypeInt64, nil
		case column.Floats:
			if kernel.FloatKeys(word.MakeInts(column.TypeInt64, rows), v.Flatten(&c.flat).Floats); k.typ.Nullable && v.HasNulls() {
				for row, null := range v.Nulls {
					word.Ints[row] ^= (word.Ints[row] ^ nullFloat) & -int64(flag(null))
				}
			}
		case column.Wides:
			low, high := word.MakeInts(column.TypeInt64, rows), c.own[k.word+1].MakeInts(column.TypeInt64, rows)
			for row, x := range v.Flatten(&c.flat).Wides[:rows] {
				low[row], high[row] = int64(x.Lo), x.Hi
			}
		case column.Strings:
			if err := c.encodeStrings(word, i, v, insert); err != nil {
				return nil, err
			}
		}
		if k.nullBit >= 0 && v.HasNulls() {
			c.encodeNulls(k, v.Nulls)
		}
	}
	return &c.out, nil
}

func (c *keyCoder) hasTwin(key int, v *column.Vector) bool {
	t := &c.twins[key]
	if t.dict != v.Dict && v.Len >= v.Dict.Len() {
		*t = twin{v.Dict, c.keys[key].interner.isTwin(&c.scratch, v.Dict)}
	}
	return t.dict == v.Dict && t.equal
}

// errNoSweep stops a CodeMap that resolves a whole dictionary. It then asks only for the entries of rows.
var errNoSweep = errors.New("no room for a whole dictionary")

func (c *keyCoder) encodeStrings(word *column.Vector, key int, v *column.Vector, insert bool) (err error) {
	in := c.keys[key].interner
	if v.Shape == column.Dict && (in.adopts(v.Dict, insert) || c.hasTwin(key, v)) {
		word.Borrow(v, 0, v.Len)
		word.Type, word.Shape, word.Base, word.Step, word.Nulls = column.TypeInt64, column.Packed, 0, 1, nil
		return nil
	}
	ids := word.MakePacked(column.TypeInt64, v.Len, 0, 1, 0)
	switch {
	case v.Shape == column.Const || v.Shape == column.Dict && v.MinCode == v.MaxCode:
		c.one[0] = v.Str(0)
		err = in.intern(&c.scratch, ids[:1], c.one[:], insert)
		kernel.Affine(ids, ids, 0, ids[0])
	case v.Shape == column.Dict:
		c.maps[key].Focus(v)
		asked := 0
		err = c.maps[key].Map(ids, v, func(ids []uint32, entries []string) error {
			if asked += len(entries); insert && asked > v.Len && !in.hasRoom(0) {
				asked = 0
				return errNoSweep
			}
			return in.intern(&c.scratch, ids, entries, insert)
		})
	default:
		err = c.internPlain(ids, key, v.Strings[:v.Len], insert)
	}
	word.MinCode, word.MaxCode = kernel.MinMax32(ids)
	return err
}

// internPlain takes each of a batch's strings to the shared interner just once, for as long as most are repeats.
func (c *keyCoder) internPlain(ids []uint32, key int, texts []string, insert bool) error {
	in, n := c.keys[key].interner, &c.numberer
	if c.idle[key] > 0 || len(texts) < minRunRows {
		c.idle[key] = max(0, c.idle[key]-1)
		return in.intern(&c.scratch, ids, texts, insert)
	}
	if n.number(texts); 2*len(n.firsts) > len(texts) {
		c.idle[key] = idleBatches
	}
	c.distinct = column.Resize(c.distinct, len(n.firsts))
	kernel.Gather(c.distinct, texts, n.firsts)
	distinctIDs := n.firsts
	err := in.intern(&c.scratch, distinctIDs, c.distinct, insert)
	kernel.Gather(ids, distinctIDs, n.numbers)
	return err
}

// encodeNulls sets a key's bit, and zeroes its words, in the rows where it is NULL.
func (c *keyCoder) encodeNulls(k *keyColumn, nulls []bool) {
	c.nulls = column.Resize(c.nulls, len(nulls))
	flags := c.nulls
	kernel.FromBools(flags, nulls, true)
	bits, bit := &c.own[c.firstNullWord+k.nullBit/nullBitsPerWord], uint32(1)<<(k.nullBit%nullBitsPerWord)
	if bits.Shape == column.Const {
		clear(bits.MakePacked(column.TypeInt64, len(nulls), 0, 1, 0))
	}
	kernel.AddAffine(bits.Codes, flags, bit, 0)
	bits.MaxCode |= bit
	for i := k.word; i <= k.word+int(flag(k.typ.Class() == column.Wides)); i++ {
		word, masked := &c.own[i], &c.masked[i]
		if c.out.Cols[i] = masked; word.Shape == column.Packed && word.Base == 0 {
			codes := masked.MakePacked(column.TypeInt64, len(flags), 0, word.Step, word.MaxCode)
			kernel.Affine(codes, flags, 1, math.MaxUint32)
			kernel.And(codes, codes, word.Codes)
			continue
		}
		values := masked.MakeInts(column.TypeInt64, len(flags))
		for row, x := range word.Flatten(&c.flat).Ints[:len(values)] {
			values[row] = x & (int64(flags[row]) - 1)
		}
	}
}
