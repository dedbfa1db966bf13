package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Quantified binds value op ANY (array), or op ALL (array). Its name tells the
// operator and the quantifier.
func Quantified(env *Env, op string, all bool, value, array Arg) (*Call, error) {
	elem := column.TypeUnknown
	if array.Type.Kind == column.Array {
		elem = array.Type.Elem
	} else if array.Type.Kind != column.Unknown {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	test, err := Resolve(env, op, []Arg{value, {Type: elem}})
	if err != nil {
		return nil, err
	}
	if test.Result.Kind != column.Bool {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	if test.Args[1].Kind == column.Array {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", test.Args[1].PGName())
	}
	name := op + " ANY"
	if all {
		name = op + " ALL"
	}
	return &Call{Name: name, Args: []*column.Type{test.Args[0], column.ArrayOf(test.Args[1])}, Result: column.TypeBool.WithNullable(true),
		HandlesNulls: true, Stability: test.Stability, Costly: true,
		NewKernel: func() Kernel { return (&quantifier{test: test.NewKernel(), decisive: int64(flag(!all))}).run }}, nil
}

// quantifier tests pairs of a value and an element, a block of them at a time.
type quantifier struct {
	test Kernel
	// decisive is the answer of a pair that settles its row.
	decisive int64

	source                   []uint32
	values, elements, result column.Vector
	flat                     [2]column.Vector
}

func (q *quantifier) run(dst *column.Vector, args []*column.Vector, rows int) error {
	value, array := args[0], args[1].Flatten(&q.flat[0])
	answers, unknown := dst.MakeBools(rows), dst.MakeNulls()
	q.source = q.source[:0]
	q.elements.MakeZeros(array.Type.Elem, 0)
	for row := range rows {
		answers[row] = uint32(1 - q.decisive)
		cells := column.ArrayCells(array.Strings[row])
		if unknown[row] = array.IsNull(row) || value.IsNull(row) && cells != ""; unknown[row] {
			continue
		}
		for cells != "" {
			if cell := cells.Next(); cell == column.NullCell {
				unknown[row] = true
			} else {
				q.elements.PushCell(cell)
				q.source = append(q.source, uint32(row))
			}
			if len(q.source) == column.BlockRows {
				if err := q.flush(answers, value); err != nil {
					return err
				}
			}
		}
	}
	err := q.flush(answers, value)
	for row, answer := range answers {
		unknown[row] = unknown[row] && int64(answer) != q.decisive
	}
	return err
}

func (q *quantifier) flush(answers []uint32, value *column.Vector) error {
	if len(q.source) == 0 {
		return nil
	}
	q.values.Gather(value, q.source)
	if err := q.test(&q.result, []*column.Vector{&q.values, &q.elements}, len(q.source)); err != nil {
		return err
	}
	for i, answer := range values[int64](&q.result, &q.flat[1]) {
		if answer == q.decisive {
			answers[q.source[i]] = uint32(answer)
		}
	}
	q.source = q.source[:0]
	q.elements.MakeZeros(q.elements.Type, 0)
	return nil
}
