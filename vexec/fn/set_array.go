package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	RegisterSet(SetFunction{Name: "unnest", Signature: "unnest(array, ...)",
		Description: "A row for each element. Several arrays give a column each, and the shorter are filled with NULLs.", Bind: bindUnnest})
	RegisterSet(SetFunction{Name: "generate_subscripts", Signature: "generate_subscripts(array, dimension [, reverse])",
		Description: "The subscripts of one dimension.", Bind: bindGenerateSubscripts})
}

func bindUnnest(_ *Env, args []Arg) (*SetCall, error) {
	if len(args) == 0 {
		return nil, nil
	}
	call := new(SetCall)
	for i, arg := range args {
		if ok, err := firstIsArray(args[i : i+1]); !ok {
			return nil, err
		}
		call.Args, call.Fields = append(call.Args, arg.Type), append(call.Fields, column.Field{Name: "unnest", Type: arg.Type.Elem.WithNullable(true)})
	}
	// An array of records gives their fields as columns.
	record := call.Fields[0].Type
	spreads := len(args) == 1 && record.Kind == column.Record && len(record.Fields) > 1
	if spreads {
		call.Fields = nullableFields(record.Fields)
	}
	call.NewKernel = func() SetKernel {
		var in flatArgs
		out, arrays := newSetWriter(call.Fields), make([]column.Cells, len(args))
		return func(args []*column.Vector, rows int, emit func([]uint32, *column.Batch) error) error {
			args = in.of(args)
			out.begin(emit)
			for row := range rows {
				for i, arg := range args {
					arrays[i] = column.ArrayCells(stringAt(arg, row))
				}
				for slices.ContainsFunc(arrays, func(c column.Cells) bool { return c != "" }) {
					if spreads {
						pushFields(out.Cols, arrays[0].Next())
					} else {
						for i, col := range out.Cols {
							col.PushCell(arrays[i].Next())
						}
					}
					if err := out.endRow(row); err != nil {
						return err
					}
				}
			}
			return out.flush()
		}
	}
	return call, nil
}

func pushFields(cols []*column.Vector, record string) {
	var fields column.Cells
	if record != column.NullCell {
		fields = column.Cells(column.StringOfCell(record))
	}
	for _, col := range cols {
		col.PushCell(fields.Next())
	}
}

func bindGenerateSubscripts(_ *Env, args []Arg) (*SetCall, error) {
	rest := []*column.Type{column.TypeInt64, column.TypeBool}[:1+flag(len(args) > 2)]
	if ok, err := firstIsArray(args, rest...); !ok {
		return nil, err
	}
	return integerSeries(column.TypeInt32, func(args []*column.Vector, row int) (first, last, step int64) {
		bound, _ := boundOf(args[0].Str(row), args[1].Int(row))
		if len(args) > 2 && args[2].Int(row) != 0 {
			return int64(bound.Upper()), int64(bound.Lower), -1
		}
		return int64(bound.Lower), int64(bound.Upper()), 1
	}, append([]*column.Type{args[0].Type}, rest...)...), nil
}
