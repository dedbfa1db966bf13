package fn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(tuplesCategory,
		Function{Name: "tupleElement", Signature: "tuple.1, tuple.name, or tupleElement(tuple, position or name [, default])",
			Description: "A field of a tuple, or of each tuple in an array. The default is for a field that the type lacks.",
			Example:     "tupleElement(tuple(1, 'a'), 2)", Answer: "a", Bind: bindTupleElement},
		Function{Name: "tupleConcat", Signature: "tupleConcat(tuple, ...)", Description: "A tuple of the fields of all.",
			Example: "tupleConcat(tuple(1, 2), tuple('a'))", Answer: "(1,2,a)", Bind: bindConcatTuples},
		Function{Name: "tupleNames", Signature: "tupleNames(tuple)", Description: "The names of the fields, or their positions if they have none.",
			Example: "tupleNames(tuple(7, 8))", Answer: "{1,2}", Bind: ofTuple(fieldNames)},
		Function{Name: "tupleToNameValuePairs", Signature: "tupleToNameValuePairs(tuple)", Description: "An array with the name and the value of each field.",
			Example: "tupleToNameValuePairs(tuple(7))", Answer: `{"(1,7)"}`, Bind: ofTuple(func(p *pipeline) slot {
				return p.apply("arrayZip", fieldNames(p), p.apply("arrayOf", p.fields(p.input(0))...))
			})},
		Function{Name: "flattenTuple", Signature: "flattenTuple(tuple)", Description: "Replaces each field that is a tuple with its own fields, named by their paths.",
			Example: "flattenTuple(tuple(1, tuple(2, 3)))", Answer: "(1,2,3)", Bind: ofTuple(func(p *pipeline) slot {
				fields, values := leafFields(p, p.input(0), "")
				return p.add(Row(fields), values...)
			})})
	overload("concat", byDialect(fixed(), bindConcatTuples))
	overload("||", bindConcatTuples)
	overload("reverse", ofTuple(func(p *pipeline) slot {
		fields := p.fields(p.input(0))
		slices.Reverse(fields)
		return p.apply("row", fields...)
	}))
}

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
	return pushValues(t.Fields[i].Type, shared(func(dst *column.Vector, args []*column.Vector, row int) error {
		dst.PushCell(column.Cells(args[0].Strings[row]).At(i))
		return nil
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
	if args[1].known() && settled(args[1].Type).IsText() {
		name := args[1].Const.Str(0)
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

// ofTuple returns the Bind of a function of one tuple, whose result build makes.
func ofTuple(build func(*pipeline) slot) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 1 || !isTuple(args[0]) {
			return nil, nil
		}
		p := newPipeline(env, args)
		return p.strictCall(build(p))
	}
}

func fieldNames(p *pipeline) slot {
	var cells []byte
	t := p.typeOf(p.input(0))
	for i, field := range t.Fields {
		if !t.HasFieldNames() {
			field.Name = strconv.Itoa(i + 1)
		}
		cells = column.AppendStringCell(cells, field.Name)
	}
	return p.add(constantCall(column.ConstString(column.ListOf(column.TypeString), string(column.EndList(cells, len(t.Fields))))))
}

// leafFields returns the fields inside a record, at any depth, that are not records.
func leafFields(p *pipeline, record slot, prefix string) (fields []column.Field, values []slot) {
	for i, value := range p.fields(record) {
		name := prefix + p.typeOf(record).Fields[i].Name
		if p.typeOf(value).Kind != column.Record {
			fields, values = append(fields, column.Field{Name: name, Type: p.typeOf(value)}), append(values, value)
			continue
		}
		inner, innerValues := leafFields(p, value, name+".")
		fields, values = append(fields, inner...), append(values, innerValues...)
	}
	return fields, values
}

func bindConcatTuples(_ *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !all(args, isTuple) {
		return nil, nil
	}
	var fields []*column.Type
	for _, arg := range args {
		fields = append(fields, arg.Type.Members()...)
	}
	return joinCells(column.TupleOf(fields...), typesOf(args)), nil
}

// joinCells returns the call that lays records or maps end to end.
func joinCells(result *column.Type, args []*column.Type) *Call {
	return writeValues(result, shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		for _, arg := range args {
			dst = append(dst, arg.Strings[row]...)
		}
		return dst, nil
	}), args...)
}
