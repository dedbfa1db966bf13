package fn

import "github.com/pgch/pgch/column"

// elementPicker is the kernel that takes one element of each array. Its other arguments are subscripts.
type elementPicker struct {
	result *column.Type
	// missing is the cell to give where there is no such element.
	missing string
	// fromEnd means that a negative subscript counts backward.
	fromEnd bool
	// asList means that an array counts from 1, whatever its shape.
	asList bool

	in      flatArgs
	members memberIndex
	runs    []column.Cells
	picks   []uint32
	padded  column.Vector
}

func (p elementPicker) call(args ...*column.Type) *Call {
	p.missing = column.DefaultCell(p.result)
	return &Call{Args: args, Result: p.result, NewKernel: func() Kernel {
		own := p
		return own.run
	}}
}

func (p *elementPicker) run(dst *column.Vector, args []*column.Vector, rows int) error {
	subscripts := p.in.of(args[1:])
	if elements, ends := args[0].Lists(); elements != nil && len(subscripts) == 1 {
		p.gather(dst, elements, ends, subscripts[0].Ints)
		return nil
	}
	p.runs = column.Resize(p.runs, rows)
	for row, array := range values[string](args[0], &p.padded) {
		place, inside := 0, false
		if len(subscripts) == 1 && (p.asList || column.IsShortList(array)) {
			place, inside = p.placeIn(column.Bound{Lower: 1, Len: column.ArrayLen(array)}, subscripts[0].Ints[row])
		} else {
			place, inside = p.placeInShape(array, subscripts, row)
		}
		switch {
		case !inside:
			p.runs[row] = column.Cells(p.missing)
		case len(array) < minIndexedContainer:
			p.runs[row] = column.Cells(array).Skip(place)
		default:
			p.runs[row] = column.Cells(p.members.cell(array, place))
		}
	}
	dst.MakeFirsts(p.result, p.runs)
	return nil
}

// placeIn returns where a subscript lies in one dimension, counted from 0.
func (p *elementPicker) placeIn(bound column.Bound, subscript int64) (place int, inside bool) {
	if place = int(subscript) - bound.Lower; p.fromEnd && subscript < 0 {
		place += bound.Lower + bound.Len
	}
	return place, uint(place) < uint(bound.Len)
}

func (p *elementPicker) placeInShape(array string, subscripts []*column.Vector, row int) (place int, inside bool) {
	shape := column.ShapeOf(array)
	inside = shape.Dims == len(subscripts)
	for i := 0; inside && i < shape.Dims; i++ {
		var within int
		within, inside = p.placeIn(shape.Bounds[i], subscripts[i].Ints[row])
		place = place*shape.Bounds[i].Len + within
	}
	return place, inside
}

// gather serves arrays that have not been encoded.
func (p *elementPicker) gather(dst, elements *column.Vector, ends []uint32, subscripts []int64) {
	p.picks = column.Resize(p.picks, len(ends))
	start, allInside := uint32(0), true
	for row, end := range ends {
		place, inside := p.placeIn(column.Bound{Lower: 1, Len: int(end - start)}, subscripts[row])
		if p.picks[row], start = start+uint32(place), end; !inside {
			p.picks[row], allInside = uint32(elements.Len), false
		}
	}
	if !allInside {
		p.padded.MakeZeros(p.result, 0)
		p.padded.Append(elements)
		p.padded.PushCell(p.missing)
		elements = &p.padded
	}
	dst.Gather(elements, p.picks)
	dst.Type = p.result
}
