package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// ArrayJoin returns the call that gives a row for each position in some arrays of
// one length. With keepEmpty, an empty array stands for one default value.
func ArrayJoin(arrays []*column.Type, keepEmpty bool) *SetCall {
	call := &SetCall{Name: "arrayJoin", Args: arrays, KeepsEmpty: keepEmpty}
	for _, t := range arrays {
		call.Fields = append(call.Fields, column.Field{Type: t.Elem})
	}
	call.NewKernel = func() SetKernel {
		j := &arrayJoiner{arrays: make([]joinedArray, len(arrays)), all: column.Batch{Cols: make([]*column.Vector, len(arrays))}}
		for i, t := range arrays {
			if keepEmpty {
				j.arrays[i].filler = column.DefaultValue(t.Elem)
			}
		}
		return j.run
	}
	return call
}

type arrayJoiner struct {
	arrays     []joinedArray
	source     []uint32
	all, piece column.Batch
}

type joinedArray struct {
	// filler, if not nil, is the one element of an empty array.
	filler           *column.Vector
	elements, padded column.Vector
	flat             column.Vector
	ends, picks      []uint32
}

func (j *arrayJoiner) run(args []*column.Vector, rows int, emit func([]uint32, *column.Batch) error) error {
	for i := range j.arrays {
		j.all.Cols[i] = j.arrays[i].explode(args[i])
		if !slices.Equal(j.arrays[i].ends, j.arrays[0].ends) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the arrays of an ARRAY JOIN must be of one length")
		}
	}
	j.all.Len = j.all.Cols[0].Len
	j.source = column.Resize(j.source, j.all.Len)
	at := uint32(0)
	for row, end := range j.arrays[0].ends[:rows] {
		for ; at < end; at++ {
			j.source[at] = uint32(row)
		}
	}
	for lo := 0; lo < j.all.Len; lo += column.BlockRows {
		hi := min(lo+column.BlockRows, j.all.Len)
		j.piece.Borrow(&j.all, lo, hi)
		if err := emit(j.source[lo:hi], &j.piece); err != nil {
			return err
		}
	}
	return nil
}

func (a *joinedArray) explode(arrays *column.Vector) *column.Vector {
	if elements, _ := arrays.Lists(); elements == nil {
		arrays = arrays.Flatten(&a.flat)
	}
	if a.ends = column.Explode(&a.elements, a.ends, arrays); a.filler == nil {
		return &a.elements
	}
	at, filler := uint32(0), uint32(a.elements.Len)
	a.elements.Append(a.filler)
	a.picks = a.picks[:0]
	for row, end := range a.ends {
		if at == end {
			a.picks = append(a.picks, filler)
		}
		for ; at < end; at++ {
			a.picks = append(a.picks, at)
		}
		a.ends[row] = uint32(len(a.picks))
	}
	a.padded.Gather(&a.elements, a.picks)
	return &a.padded
}
