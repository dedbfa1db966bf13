package agg

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	register(Function{
		Name: "uniq", Aliases: []string{"approx_count_distinct", "uniqCombined", "uniqCombined64", "uniqHLL12", "uniqTheta"},
		maxParams: 1,
		Signature: "uniq(x, ...)",
		Description: "The number of distinct values, or of distinct rows of several: exact up to 1,280, " +
			"and beyond that an estimate with a standard error of 0.6%, in 16 KiB.",
		Example: "uniq(x)", Answer: "3",
		bind: func(r *request) (*binding, error) {
			if precision, err := r.count(0, "precision", 0, 20); err != nil {
				return nil, err
			} else if precision > sketchPrecision {
				return nil, sqlerr.Unsupported("a precision above %d", sketchPrecision).
					WithHint("The estimate has a standard error of 0.6%%. Leave the precision out, or use uniqExact.")
			}
			r.params = nil // There is one sketch, so states of any precision merge.
			args := r.values()
			if len(args) == 0 {
				return nil, nil
			}
			return &binding{
				args: args, result: column.TypeUInt64, neverNull: true, ignoresRepeats: true,
				newFolder: func() folder { return newUniq(args) },
			}, nil
		},
	})
}

// sketchPrecision is the precision at which ClickHouse's uniqCombined has the sketch's error.
const sketchPrecision = 15

// maxExactHashes is what a set holds when it is as large as a sketch.
const maxExactHashes = 1280

// uniq keeps the hashes of a group until there are too many, and then a sketch.
// Its state is their number and the hashes, or a zero and the sketch.
type uniq struct {
	exact hashSets
	// sketchOf has, for each group, its index in sketches plus one, or zero.
	sketchOf []uint32
	sketches []*sketch // those past its length are kept for reuse

	hashers      []hasher
	repeats      repeats
	hashes, more []int64
	rest         []uint32
}

func newUniq(args []*column.Type) *uniq {
	u := &uniq{hashers: make([]hasher, len(args))}
	for i, t := range args {
		u.hashers[i].canonical = newCanonicalForm(t)
	}
	return u
}

func (u *uniq) resize(groups int) {
	u.exact.resize(groups)
	if u.sketchOf = grow(u.sketchOf, groups); groups == 0 {
		u.sketches = u.sketches[:0]
	}
}

func (u *uniq) add(groups []uint32, args []*column.Vector) error {
	groups, args = u.repeats.drop(groups, args)
	u.hashes = column.Resize(u.hashes, len(groups))
	hashes := u.hashes
	if err := u.hashers[0].hash(hashes, args[0]); err != nil {
		return err
	}
	for i, v := range args[1:] {
		u.more = column.Resize(u.more, len(groups))
		if err := u.hashers[i+1].hash(u.more, v); err != nil {
			return err
		}
		for row, hash := range u.more {
			hashes[row] = mix(hashes[row]) ^ hash
		}
	}
	var unknown [warmRows]uint8
	var someGroups [warmRows]uint32
	var someHashes [warmRows]int64
	for rows := range slices.Chunk(u.addToSketches(groups, hashes), warmRows) {
		kernel.Gather(someGroups[:len(rows)], groups, rows)
		kernel.Gather(someHashes[:len(rows)], hashes, rows)
		for _, i := range u.exact.notAtHome(&unknown, someGroups[:len(rows)], someHashes[:]) {
			u.insert(someGroups[i], someHashes[i])
		}
	}
	return nil
}

// addToSketches returns the rows whose groups have none. Leaving those for later
// keeps calls, and so spilled registers, out of the loop.
func (u *uniq) addToSketches(groups []uint32, hashes []int64) []uint32 {
	u.rest = column.Resize(u.rest, len(groups))
	sketchOf, sketches, rest, n := u.sketchOf, u.sketches, u.rest, 0
	for i, hash := range hashes[:len(groups)] {
		if s := sketchOf[groups[i]]; s != 0 {
			sketches[s-1].add(hash)
		} else {
			rest[n] = uint32(i)
			n++
		}
	}
	return rest[:n]
}

func (u *uniq) insert(group uint32, hash int64) {
	if u.sketchOf[group] == 0 {
		set := &u.exact.sets[group]
		if set.filled < maxExactHashes || *probe(u.exact.pool.words(set.slots), hash) != 0 {
			u.exact.insert(group, hash)
			return
		}
	}
	u.sketch(group).add(hash)
}

// reserve makes room for as many of n more hashes as can stay exact.
func (u *uniq) reserve(group uint32, n int) {
	if u.sketchOf[group] == 0 {
		u.exact.reserve(group, min(n, maxExactHashes-int(u.exact.sets[group].filled)))
	}
}

// sketch returns a group's sketch, making it from the group's hashes if need be.
func (u *uniq) sketch(group uint32) *sketch {
	if s := u.sketchOf[group]; s != 0 {
		return u.sketches[s-1]
	}
	s := reuse(&u.sketches)
	*s = sketch{}
	for hash := range u.exact.all(group) {
		s.add(hash)
	}
	u.exact.drop(group)
	u.sketchOf[group] = uint32(len(u.sketches))
	return s
}

func (u *uniq) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*uniq)
	for i, g := range groups {
		f := fromGroups[i]
		if s := other.sketchOf[f]; s != 0 {
			mergeRegisters(u.sketch(g), other.sketches[s-1][:])
			continue
		}
		u.reserve(g, other.exact.sets[f].len())
		for hash := range other.exact.all(f) {
			u.insert(g, hash)
		}
	}
	return nil
}

func (u *uniq) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	counts := dst.MakeInts(t, hi-lo)
	for i, s := range u.sketchOf[lo:hi] {
		if s == 0 {
			counts[i] = int64(u.exact.sets[lo+i].len())
		} else {
			counts[i] = max(u.sketches[s-1].estimate(), maxExactHashes+1)
		}
	}
	return nil
}

func (u *uniq) appendState(dst []byte, group int) []byte {
	if s := u.sketchOf[group]; s != 0 {
		return append(append(dst, 0), u.sketches[s-1][:]...)
	}
	if n := u.exact.sets[group].len(); n > 0 {
		dst = binary.AppendUvarint(dst, uint64(n))
		for hash := range u.exact.all(uint32(group)) {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(hash))
		}
	}
	return dst
}

func (u *uniq) mergeState(group uint32, r *stateReader) error {
	n := r.length(8)
	if n == 0 {
		if registers := r.take(len(sketch{})); !r.failed {
			s := u.sketch(group)
			mergeRegisters(s, registers)
			r.require(s.valid())
		}
		return nil
	}
	u.reserve(group, n)
	for hashes := r.take(8 * n); len(hashes) >= 8; hashes = hashes[8:] {
		hash := int64(binary.LittleEndian.Uint64([]byte(hashes[:8])))
		if s := u.sketchOf[group]; s != 0 {
			u.sketches[s-1].add(hash)
		} else {
			u.insert(group, hash)
		}
	}
	return nil
}

// hasher hashes the vectors of one argument. Equal values get equal hashes
// whatever their shape and, for integers, their width.
type hasher struct {
	canonical canonicalForm
	scratch   column.Vector
	codes     column.CodeMap
	entries   []int64 // the hashes of the dictionary entries met so far
	numbers   []uint32
}

func (h *hasher) hash(dst []int64, v *column.Vector) error {
	v, err := h.canonical.of(v)
	switch {
	case err != nil:
	case fitsWord(v.Type):
		for i, word := range words(v, &h.scratch)[:len(dst)] {
			dst[i] = mix(word)
		}
	case v.Type.Class() == column.Wides:
		for i, w := range v.Flatten(&h.scratch).Wides[:len(dst)] {
			if word, fits := w.Int64(); fits {
				dst[i] = mix(word)
			} else {
				dst[i] = mix(word ^ mix(w.Hi))
			}
		}
	case v.Shape == column.Dict:
		return h.hashEntries(dst, v)
	default:
		for i, s := range v.Flatten(&h.scratch).Strings[:len(dst)] {
			dst[i] = int64(xxh3.HashString(s))
		}
	}
	return err
}

func (h *hasher) hashEntries(dst []int64, v *column.Vector) error {
	if h.codes.Focus(v) {
		h.entries = h.entries[:0]
	}
	h.numbers = column.Resize(h.numbers, len(dst))
	err := h.codes.Map(h.numbers, v, func(numbers []uint32, entries []string) error {
		for i, s := range entries {
			numbers[i] = uint32(len(h.entries))
			h.entries = append(h.entries, int64(xxh3.HashString(s)))
		}
		return nil
	})
	kernel.Gather(dst, h.entries, h.numbers)
	return err
}
