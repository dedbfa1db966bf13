package fn

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/column"
)

// ClickHouse extends a hash of bytes to any arguments by hashing each and combining
// the results from left to right. A tuple counts as its fields, an array as its length
// and then its elements, and a map as an array of pairs.

type hash128 [2]uint64

type hashValue interface{ uint64 | hash128 }

// The hashes of no values at all and of a NULL in a container, before they are cut to size.
const hashOfNothing, hashOfNull = 0xe28dbde7fe22e41c, 0xc58ad2da03d9a871

// hashScheme is one hash function's part in that.
type hashScheme[H hashValue] struct {
	result   *column.Type
	ofBytes  func(string) H
	ofLength func(uint64) uint64
	// mixIntegers, if set, hashes the numbers that isStoredAsInteger in place of ofBytes.
	mixIntegers func(out []H, v *column.Vector)
	// combine is nil to hash the bytes of the two.
	combine func(a, b H) H
	// widen makes a hash of a number, and appendBytes gives a hash's bytes.
	widen       func(uint64) H
	appendBytes func([]byte, H) []byte
}

func hashScheme64(ofBytes func(string) uint64, combine func(a, b uint64) uint64) hashScheme[uint64] {
	return hashScheme[uint64]{result: column.TypeUInt64, ofBytes: ofBytes, ofLength: intHash64, combine: combine,
		widen: func(x uint64) uint64 { return x }, appendBytes: binary.LittleEndian.AppendUint64}
}

func hashScheme32(ofBytes func(string) uint32) hashScheme[uint64] {
	return hashScheme[uint64]{result: column.TypeUInt32, ofLength: intHash32,
		ofBytes: func(s string) uint64 { return uint64(ofBytes(s)) },
		combine: func(a, b uint64) uint64 { return intHash32(a) ^ b },
		widen:   func(x uint64) uint64 { return x & math.MaxUint32 }}
}

func hashScheme128(ofBytes func(string) (lo, hi uint64)) hashScheme[hash128] {
	return hashScheme[hash128]{result: typeSixteenBytes, ofLength: intHash32,
		ofBytes: func(s string) (h hash128) {
			h[0], h[1] = ofBytes(s)
			return h
		},
		widen: func(x uint64) hash128 { return hash128{x} },
		appendBytes: func(dst []byte, h hash128) []byte {
			return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, h[0]), h[1])
		}}
}

func mixingIntegers(s hashScheme[uint64]) hashScheme[uint64] {
	s.mixIntegers = func(out []uint64, v *column.Vector) {
		if v.Type.IsFloat() {
			for i := range out {
				out[i] = intHash64(floatBits(v.Type, v.Floats[i]))
			}
			return
		}
		mask := uint64(math.MaxUint64) >> (64 - 8*storedSize(v.Type))
		for i, x := range v.Ints[:len(out)] {
			out[i] = intHash64(uint64(x) & mask)
		}
	}
	return s
}

// hashable reports whether ClickHouse has a type, and so a hash, for every member of t.
func hashable(t *column.Type) bool {
	if !t.IsContainer() {
		return storedType(Arg{Type: t}) != nil
	}
	for _, member := range t.Members() {
		if !hashable(member) {
			return false
		}
	}
	return true
}

func (s hashScheme[H]) bind(_ *Env, args []Arg) (*Call, error) {
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		if types[i] = storedType(arg); types[i] == nil || !hashable(types[i]) {
			return nil, nil
		}
	}
	return newCall(s.result, func() Kernel {
		var all []H
		var b column.Builder
		h := &hasher[H]{hashScheme: s}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			all = column.Resize(all, rows)
			h.addAll(all, args, true, false)
			if numbers, ok := any(&all).(*[]uint64); ok {
				out := dst.MakeInts(s.result, rows)
				for i, x := range *numbers {
					out[i] = int64(x)
				}
				return nil
			}
			for _, x := range all {
				b.Bytes = s.appendBytes(b.Bytes, x)
				b.End()
			}
			b.Finish(dst, s.result)
			return nil
		}
	}, types...), nil
}

// hasher is a worker's memory for hashing the values at one depth of nesting.
type hasher[H hashValue] struct {
	hashScheme[H]
	flat    column.Vector
	members []*column.Vector
	ends    []uint32
	own     []H
	bytes   []byte
	inner   *hasher[H]
}

func (h *hasher[H]) deeper() *hasher[H] {
	if h.inner == nil {
		h.inner = &hasher[H]{hashScheme: h.hashScheme}
	}
	return h.inner
}

func (h *hasher[H]) join(a, b H) H {
	if h.combine != nil {
		return h.combine(a, b)
	}
	h.bytes = h.appendBytes(h.appendBytes(h.bytes[:0], a), b)
	return h.ofBytes(viewOf(h.bytes))
}

// addAll combines the hashes in out with those of the vectors, or sets them if these come first.
func (h *hasher[H]) addAll(out []H, vectors []*column.Vector, first, nested bool) {
	if len(vectors) == 0 && first {
		for i := range out {
			out[i] = h.widen(hashOfNothing)
		}
	}
	for i, v := range vectors {
		switch v, first := v.Flatten(&h.flat), first && i == 0; {
		case v.Type.Kind == column.Record:
			fields := h.emptyMembers(v.Type)
			column.ExplodeRecords(fields, v)
			h.deeper().addAll(out, fields, first, true)
		case v.Type.IsContainer():
			h.addLists(out, v, first)
		case first:
			h.hashScalars(out, v, nested)
		default:
			h.own = column.Resize(h.own, len(out))
			h.hashScalars(h.own, v, nested)
			for row, x := range h.own {
				out[row] = h.join(out[row], x)
			}
		}
	}
}

func (h *hasher[H]) emptyMembers(container *column.Type) []*column.Vector {
	types := container.Members()
	for len(h.members) < len(types) {
		h.members = append(h.members, new(column.Vector))
	}
	for i, t := range types {
		h.members[i].MakeZeros(t, 0)
	}
	return h.members[:len(types)]
}

func (h *hasher[H]) addLists(out []H, lists *column.Vector, first bool) {
	members := h.emptyMembers(lists.Type)
	if lists.Type.Kind == column.Array {
		h.ends = column.Explode(members[0], h.ends, lists)
	} else {
		h.ends = explodeMaps(members, h.ends, lists)
	}
	h.own = column.Resize(h.own, members[0].Len)
	h.deeper().addAll(h.own, members, true, true)
	start := uint32(0)
	for row, end := range h.ends {
		sum := h.widen(h.ofLength(uint64(end - start)))
		if !first {
			sum = h.join(out[row], sum)
		}
		for _, x := range h.own[start:end] {
			sum = h.join(sum, x)
		}
		out[row], start = sum, end
	}
}

func (h *hasher[H]) hashScalars(out []H, v *column.Vector, nested bool) {
	switch t := v.Type; {
	case t.Class() == column.Strings:
		for i, s := range v.Strings[:len(out)] {
			out[i] = h.ofBytes(s)
		}
	case h.mixIntegers != nil && isStoredAsInteger(t):
		h.mixIntegers(out, v)
	case t.Class() == column.Ints:
		h.bytes = column.Resize(h.bytes, 8)
		stored := viewOf(h.bytes[:storedSize(t)])
		for i, x := range v.Ints[:len(out)] {
			binary.LittleEndian.PutUint64(h.bytes, uint64(x))
			out[i] = h.ofBytes(stored)
		}
	default:
		for i := range out {
			h.bytes = appendStored(h.bytes[:0], v, i)
			out[i] = h.ofBytes(viewOf(h.bytes))
		}
	}
	if nested && v.HasNulls() {
		for i := range out {
			if v.IsNull(i) {
				out[i] = h.widen(hashOfNull)
			}
		}
	}
}
