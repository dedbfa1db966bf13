package agg

import (
	"encoding/binary"

	"github.com/pgch/pgch/column"
)

func init() {
	for _, f := range []struct {
		name, alias, description, answer string
		operator                         bitOperator
	}{
		{"groupBitAnd", "bit_and", "The bits that are set in every row.", "0", bitAnd},
		{"groupBitOr", "bit_or", "The bits that are set in any row.", "7", bitOr},
		{"groupBitXor", "bit_xor", "The bits that are set in an odd number of rows.", "6", bitXor},
	} {
		register(Function{
			Name: f.name, Aliases: []string{f.alias}, postgres: []string{f.alias},
			Signature: f.alias + "(integer)", Description: f.description, Example: f.alias + "(x)", Answer: f.answer,
			bind: func(r *request) (*binding, error) {
				if len(r.args) != 1 || !r.args[0].IsInteger() || r.args[0].Class() != column.Ints {
					return nil, nil
				}
				newFolder := func() folder { return &bitFolder{arg: r.args[0], operator: f.operator} }
				return &binding{args: r.args, result: r.args[0], chainable: true, newFolder: newFolder}, nil
			},
		})
	}
}

type bitOperator uint8

const (
	bitAnd bitOperator = iota
	bitOr
	bitXor
)

type bitFolder struct {
	arg      *column.Type
	operator bitOperator
	bits     []int64
	used     []bool
	flat     column.Vector
}

func (f *bitFolder) resize(groups int) { f.bits, f.used = grow(f.bits, groups), grow(f.used, groups) }

func (f *bitFolder) fold(group uint32, x int64) {
	switch {
	case !f.used[group]:
		f.bits[group], f.used[group] = x, true
	case f.operator == bitAnd:
		f.bits[group] &= x
	case f.operator == bitOr:
		f.bits[group] |= x
	default:
		f.bits[group] ^= x
	}
}

func (f *bitFolder) add(groups []uint32, args []*column.Vector) error {
	for i, x := range args[0].Flatten(&f.flat).Ints[:len(groups)] {
		f.fold(groups[i], x)
	}
	return nil
}

func (f *bitFolder) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*bitFolder)
	for i, g := range groups {
		if other.used[fromGroups[i]] {
			f.fold(g, other.bits[fromGroups[i]])
		}
	}
	return nil
}

func (f *bitFolder) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	copy(dst.MakeInts(t, hi-lo), f.bits[lo:hi])
	for i, used := range f.used[lo:hi] {
		if !used {
			setNull(dst, i)
		}
	}
	return nil
}

func (f *bitFolder) appendState(dst []byte, group int) []byte {
	if !f.used[group] {
		return dst
	}
	return binary.AppendVarint(dst, f.bits[group])
}

func (f *bitFolder) mergeState(group uint32, r *stateReader) error {
	if x := r.varint(); r.require(validWord(f.arg, x)) {
		f.fold(group, x)
	}
	return nil
}
