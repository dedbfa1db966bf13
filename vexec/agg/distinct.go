package agg

import (
	"encoding/binary"
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	register(Function{
		Name:      "uniqExact",
		Signature: "uniqExact(x, ...)", Description: "The exact number of distinct values, or of distinct rows of several.",
		Example: "uniqExact(x)", Answer: "3",
		bind: func(r *request) (*binding, error) {
			args := r.values()
			if len(args) == 0 {
				return nil, nil
			}
			return &binding{
				args: args, result: column.TypeUInt64, neverNull: true, ignoresRepeats: true,
				newFolder: func() folder { return newDistinctCount(args) },
			}, nil
		},
	})
}

// bindDistinct makes a function see each distinct row once.
func bindDistinct(inner *binding) *binding {
	b := *inner
	b.ignoresValues, b.chainable = false, false
	b.newFolder = func() folder {
		if inner.ignoresValues {
			return newDistinctCount(inner.args)
		}
		return newDistinct(inner.args, inner.newFolder)
	}
	return &b
}

// distinct keeps the distinct rows of each group, as a set of mixed keys. The key
// of a single word is that word. That of anything else is the number that the
// interner gives its record: a lone string itself, or else the row's values as
// appendValue writes them.
type distinct struct {
	types []*column.Type
	// newInner makes the folder that the rows go to when a result is wanted. If it
	// is nil, the result is their number.
	newInner       func() folder
	isWord, isText bool

	hashSets
	records interner
	// canonical is empty unless some argument has a canonical form. Records are
	// then in that form, and originals has the first spelling of each.
	canonical []canonicalForm
	originals []string

	repeats      repeats
	codes        column.CodeMap
	scratch      column.Vector
	stored       *column.Batch
	hashes       []int64
	numbers, run []uint32
	texts        []string
	buf          []byte
}

func newDistinct(types []*column.Type, newInner func() folder) *distinct {
	d := &distinct{types: types, newInner: newInner, stored: column.NewBatch(types)}
	for _, t := range types {
		d.canonical = append(d.canonical, newCanonicalForm(t))
	}
	if !slices.ContainsFunc(d.canonical, func(c canonicalForm) bool { return c.kernel != nil }) {
		d.canonical = nil
		d.isWord = len(types) == 1 && fitsWord(types[0])
		d.isText = len(types) == 1 && types[0].Class() == column.Strings
	}
	return d
}

func (d *distinct) resize(groups int) {
	if d.hashSets.resize(groups); groups == 0 {
		d.records.reset()
		d.codes.Forget()
		d.originals = nil
	}
}

func (d *distinct) add(groups []uint32, args []*column.Vector) error {
	groups, args = d.repeats.drop(groups, args)
	if d.isWord {
		insertKeys(d, groups, words(args[0], &d.scratch))
		return nil
	}
	d.numbers = column.Resize(d.numbers, len(groups))
	var err error
	switch v := args[0]; {
	case !d.isText:
		err = d.numberRows(args)
	case v.Shape == column.Dict:
		d.codes.Focus(v)
		err = d.codes.Map(d.numbers, v, d.records.number)
	default:
		err = d.records.number(d.numbers, v.Flatten(&d.scratch).Strings[:len(groups)])
	}
	if err == nil {
		insertKeys(d, groups, d.numbers)
	}
	return err
}

func insertKeys[T uint32 | int64](d *distinct, groups []uint32, keys []T) {
	d.hashes = column.Resize(d.hashes, len(groups))
	for i, key := range keys[:len(groups)] {
		d.hashes[i] = mix(int64(key))
	}
	d.insertAll(groups, d.hashes)
}

// numberRows fills d.numbers for rows that are neither a word nor a string.
func (d *distinct) numberRows(args []*column.Vector) error {
	keys := args
	if len(d.canonical) > 0 {
		keys = make([]*column.Vector, len(args))
		for i, v := range args {
			var err error
			if keys[i], err = d.canonical[i].of(v); err != nil {
				return err
			}
		}
	}
	d.buf, d.texts = d.buf[:0], column.Resize(d.texts, len(d.numbers))
	for row := range d.numbers {
		d.buf = appendRecord(d.buf, keys, row)
		d.numbers[row] = uint32(len(d.buf))
	}
	all, start := string(d.buf), uint32(0)
	for row, end := range d.numbers {
		d.texts[row], start = all[start:end], end
	}
	if err := d.records.number(d.numbers, d.texts); err != nil || len(d.canonical) == 0 {
		return err
	}
	for row, number := range d.numbers {
		if int(number) == len(d.originals) {
			d.buf = appendRecord(d.buf[:0], args, row)
			d.originals = append(d.originals, string(d.buf))
		}
	}
	return nil
}

func appendRecord(dst []byte, args []*column.Vector, row int) []byte {
	for _, v := range args {
		if v.Type.Class() == column.Floats {
			dst = appendFloat(dst, column.FloatOfKey(column.FloatKey(v.Float(row))))
		} else {
			dst = appendValue(dst, v, row)
		}
	}
	return dst
}

func (d *distinct) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*distinct)
	for i, g := range groups {
		f := fromGroups[i]
		d.reserve(g, other.sets[f].len())
		if d.isWord {
			d.insertSet(g, &other.hashSets, f)
			continue
		}
		// In the order of their numbers, the other's records are read front to back.
		keys := other.keys(nil, f)
		slices.Sort(keys)
		for batch := range slices.Chunk(keys, column.BlockRows) {
			if err := d.adopt(g, other, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt adds the records that have the given keys in other.
func (d *distinct) adopt(group uint32, other *distinct, keys []int64) error {
	d.texts = column.Resize(d.texts, len(keys))
	for i, key := range keys {
		d.texts[i] = other.records.text(uint32(key))
	}
	if err := d.addRecords(group, d.texts); err != nil {
		return err
	}
	for i, number := range d.numbers {
		if len(d.canonical) > 0 && int(number) == len(d.originals) {
			d.originals = append(d.originals, other.originals[keys[i]])
		}
	}
	return nil
}

// addRecords leaves their numbers in d.numbers.
func (d *distinct) addRecords(group uint32, records []string) error {
	d.numbers, d.run = column.Resize(d.numbers, len(records)), repeat(d.run, group, len(records))
	if err := d.records.number(d.numbers, records); err != nil {
		return err
	}
	insertKeys(d, d.run, d.numbers)
	return nil
}

// keys returns the keys of a group, in buf's memory.
func (d *distinct) keys(buf []int64, group uint32) []int64 {
	buf = slices.Grow(buf[:0], d.sets[group].len())
	for hash := range d.all(group) {
		buf = append(buf, unmix(hash))
	}
	return buf
}

func (d *distinct) record(key int64) string {
	if len(d.canonical) > 0 {
		return d.originals[key]
	}
	return d.records.text(uint32(key))
}

func (d *distinct) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	if d.newInner == nil {
		counts := dst.MakeInts(t, hi-lo)
		for i := range counts {
			counts[i] = int64(d.sets[lo+i].len())
		}
		return nil
	}
	inner, rows := d.newInner(), column.NewBatch(d.types).Cols
	inner.resize(hi - lo)
	var keys []int64
	var groups []uint32
	for g := lo; g < hi; g++ {
		keys = d.keys(keys, uint32(g))
		slices.Sort(keys) // so that floats round alike however the set was built
		for batch := range slices.Chunk(keys, column.BlockRows) {
			d.decode(rows, batch)
			groups = repeat(groups, uint32(g-lo), len(batch))
			if err := inner.add(groups, rows); err != nil {
				return err
			}
		}
	}
	return inner.result(dst, t, 0, hi-lo)
}

// decode makes dst the rows that have the given keys.
func (d *distinct) decode(dst []*column.Vector, keys []int64) {
	for _, v := range dst {
		resizeCells(v, len(keys))
	}
	for i, key := range keys {
		if d.isWord {
			setWord(dst[0], i, key)
		} else {
			d.decodeRecord(dst, i, d.record(key))
		}
	}
}

func (d *distinct) decodeRecord(dst []*column.Vector, row int, record string) {
	if d.isText {
		dst[0].Strings[row] = record
		return
	}
	r := stateReader{rest: record}
	for _, v := range dst {
		r.value(v, row)
	}
}

func (d *distinct) appendState(dst []byte, group int) []byte {
	var few [16]int64
	keys := d.keys(few[:], uint32(group))
	if len(keys) == 0 {
		return dst
	}
	if d.isWord {
		return appendWords(dst, keys)
	}
	dst = binary.AppendUvarint(dst, uint64(len(keys)))
	for _, key := range keys {
		if d.isText {
			dst = appendText(dst, d.record(key))
		} else {
			dst = append(dst, d.record(key)...)
		}
	}
	return dst
}

func (d *distinct) mergeState(group uint32, r *stateReader) error {
	if d.isWord {
		d.scratch.Ints = r.words(d.scratch.Ints, d.types[0])
		d.run = repeat(d.run, group, len(d.scratch.Ints))
		insertKeys(d, d.run, d.scratch.Ints)
		return nil
	}
	left := r.length(len(d.types))
	for r.require(left > 0); left > 0; left -= len(d.run) {
		d.run = repeat(d.run, group, min(left, column.BlockRows))
		for _, v := range d.stored.Cols {
			resizeCells(v, len(d.run))
		}
		for row := range d.run {
			for _, v := range d.stored.Cols {
				r.value(v, row)
			}
		}
		if r.failed {
			break
		}
		if err := d.add(d.run, d.stored.Cols); err != nil {
			return err
		}
	}
	return nil
}
