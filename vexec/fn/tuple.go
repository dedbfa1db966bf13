package fn

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(tuplesCategory,
		Function{Name: "tupleElement", Signature: "tuple.1, tuple.name, or tupleElement(tuple, position or name [, default])",
			Description: "A field of a tuple, or of each tuple in an array. The default is for a field that the type lacks.",
			Example:     "tupleElement(tuple(1, 'a'), 2)", Answer: "a", Bind: bindTupleElement})
}

func isTuple(arg Arg) bool { return arg.Type.Kind == column.Record }

// fieldNamed returns the place of the field with a name, or else with that name in another case, or -1.
func fieldNamed(t *column.Type, name string) int {
	if i := slices.IndexFunc(t.Fields, func(f column.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

// fieldAt returns the call that reads a field, counted from 0, of a record or of the records in an array, or a map's keys or values.
func fieldAt(t *column.Type, i int) *Call {
	switch t.Kind {
	case column.Map:
		return mapColumn(t, i)
	case column.Array:
		inner := fieldAt(t.Elem, i)
		return mapMembers(t, column.ListOf(inner.Result.WithNullable(inner.Result.Nullable || t.Elem.Nullable)), inner)
	}
	return pushValues(t.Fields[i].Type, sharedPusher(func(dst *column.Vector, args []*column.Vector, row int) error {
		dst.PushCell(column.Cells(args[0].Strings[row]).At(i))
		return nil
	}), t)
}

// pickFields returns the call that makes a record of some fields of another.
func pickFields(t *column.Type, places []int) *Call {
	fields := make([]column.Field, len(places))
	for i, place := range places {
		fields[i] = t.Fields[place]
	}
	return writeValues(column.RecordOf(fields), sharedWriter(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		for _, place := range places {
			dst = append(dst, column.Cells(args[0].Strings[row]).At(place)...)
		}
		return dst, nil
	}), t)
}

func bindTupleElement(env *Env, args []Arg) (*Call, error) {
	if len(args) < 2 || len(args) > 3 {
		return nil, nil
	}
	t := args[0].Type
	for t.Kind == column.Array {
		t = t.Elem
	}
	if !t.IsContainer() {
		return nil, nil
	}
	var place int
	var err error
	if name, ok := knownText(args[1]); ok && accepts(args[1:2], column.TypeString) {
		if place = fieldNamed(t, name); place < 0 {
			names := make([]string, len(t.Fields))
			for i, field := range t.Fields {
				names[i] = field.Name
			}
			err = sqlerr.New(sqlerr.UndefinedColumn, "type %s has no field %q", t, name).Suggest(name, names)
		}
	} else if !args[1].known() || !isInteger(args[1]) {
		return nil, notConstant("field")
	} else if place = int(args[1].Const.Int(0)) - 1; place < 0 || place >= len(t.Fields) {
		err = sqlerr.New(sqlerr.UndefinedColumn, "type %s has no field %d", t, place+1)
	}
	switch {
	case len(args) == 2 && err == nil:
		return fieldAt(args[0].Type, place).ignoring(args[1]), nil
	case len(args) == 2:
		return nil, err
	}
	p := newPipeline(env, args)
	if err != nil {
		return p.call(p.cast(p.input(2), memberType(args[2])))
	}
	return p.call(p.field(p.input(0), place))
}
