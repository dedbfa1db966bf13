package fn

import (
	"github.com/pgch/pgch/column"
)

func init() {
	registerFamily(tuplesCategory,
		Function{Name: "row", Aliases: []string{"tuple"}, Signature: "ROW(value, ...)", Description: "A record of the values, with fields named f1, f2 and so on.",
			Example: `"row"(1, 'a b', NULL)`, Answer: `(1,"a b",)`, Bind: bindRow},
		Function{Name: "recordField", Signature: "(record).name, or recordField(record, position)",
			Description: "The field at a constant position, counted from 1.",
			Example:     `recordField("row"(1, 'a'), 2)`, Answer: "a", Bind: bindRecordField})
}

func bindRow(env *Env, args []Arg) (*Call, error) {
	types := make([]*column.Type, len(args))
	for i, arg := range args {
		if types[i] = arg.Type; !env.ClickHouse || arg.Const == nil || arg.known() { // ClickHouse leaves NULL without a type
			types[i] = settled(arg.Type)
		}
	}
	return Row(column.TupleOf(types...).Fields), nil
}

// Row returns the call that makes a record of an argument for each field.
func Row(fields []column.Field) *Call {
	call := writeValues(column.RecordOf(fields), shared(appendCells), column.FieldTypes(fields)...).handlingNulls()
	call.Name = "row"
	return call
}

func appendCells(dst []byte, args []*column.Vector, row int) ([]byte, error) {
	for _, arg := range args {
		dst = column.AppendCell(dst, arg, row)
	}
	return dst, nil
}

func bindRecordField(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 2 || args[0].Type.Kind != column.Record {
		return nil, nil
	}
	t := args[0].Type
	position, err := constantSize(args[1], "position", 1, len(t.Fields))
	if err != nil {
		return nil, err
	}
	return pushValues(t.Fields[position-1].Type.WithNullable(true), shared(func(dst *column.Vector, args []*column.Vector, row int) error {
		dst.PushCell(column.Cells(args[0].Strings[row]).At(position - 1))
		return nil
	}), t).ignoring(args[1]), nil
}
