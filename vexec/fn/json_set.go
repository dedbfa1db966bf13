package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func (f jsonFamily[D]) registerSets() {
	name := f.t.PGName()
	key, value, text := column.Field{Name: "key", Type: column.TypeString}, column.Field{Name: "value", Type: f.t}, column.Field{Name: "value", Type: column.TypeString.WithNullable(true)}
	for _, s := range []struct {
		suffix, description string
		kind                column.JSONKind
		fields              []column.Field
	}{
		{"_each", "The keys and values of an object.", column.JSONObject, []column.Field{key, value}},
		{"_each_text", "The keys of an object, and its values as text.", column.JSONObject, []column.Field{key, text}},
		{"_object_keys", "The keys of an object.", column.JSONObject, []column.Field{{Type: column.TypeString}}},
		{"_array_elements", "The elements of an array.", column.JSONArray, []column.Field{value}},
		{"_array_elements_text", "The elements of an array, as text.", column.JSONArray, []column.Field{text}},
	} {
		call := f.members("call "+name+s.suffix+" on", s.kind, s.fields)
		RegisterSet(SetFunction{Name: name + s.suffix, Signature: name + s.suffix + "(" + name + ")", Description: s.description,
			Bind: func(_ *Env, args []Arg) (*SetCall, error) {
				if !accepts(args, f.t) {
					return nil, nil
				}
				return call, nil
			}})
	}
	RegisterSet(SetFunction{Name: name + "_to_record", Signature: name + "_to_record(" + name + ") AS t(name type, ...)",
		Description: "A row of an object's fields.", Shaped: f.records(false)})
	RegisterSet(SetFunction{Name: name + "_to_recordset", Signature: name + "_to_recordset(" + name + ") AS t(name type, ...)",
		Description: "A row for each object in an array.", Shaped: f.records(true)})
	RegisterSet(SetFunction{Name: name + "_populate_record", Signature: name + "_populate_record(row, " + name + ")",
		Description: "The row, with the fields that an object has replaced.", Bind: f.populated(false)})
	RegisterSet(SetFunction{Name: name + "_populate_recordset", Signature: name + "_populate_recordset(row, " + name + ")",
		Description: "The row once for each object in an array, with the object's fields.", Bind: f.populated(true)})
}

// members returns the call whose fields are an object's key, a value, or both.
func (f jsonFamily[D]) members(action string, kind column.JSONKind, fields []column.Field) *SetCall {
	return RowsCall(fields, func() func(out, args []*column.Vector, row int) error {
		var texts textArena
		return func(out, args []*column.Vector, row int) error {
			d := D(args[0].Str(row))
			if err := expectJSON(d.Kind(), kind, action); err != nil {
				return err
			}
			for key, value := range d.Members() {
				for i, col := range out {
					member := value
					if i == 0 && kind == column.JSONObject {
						member = key
					}
					if col.Type.Kind != column.String {
						col.PushString(string(member))
					} else if err := f.pushText(col, member, &texts); err != nil {
						return err
					}
				}
			}
			return nil
		}
	}, f.t)
}

func (f jsonFamily[D]) records(many bool) func(*Env, []Arg, []column.Field) (*SetCall, error) {
	return func(env *Env, args []Arg, fields []column.Field) (*SetCall, error) {
		if !accepts(args, f.t) {
			return nil, nil
		}
		return f.recordCall(env, many, fields, f.t), nil
	}
}

func (f jsonFamily[D]) populated(many bool) func(*Env, []Arg) (*SetCall, error) {
	return func(env *Env, args []Arg) (*SetCall, error) {
		if len(args) != 2 || args[0].Type.Kind != column.Record || !accepts(args[1:], f.t) {
			return nil, nil
		}
		return f.recordCall(env, many, args[0].Type.Fields, args[0].Type, f.t), nil
	}
}

// recordCall takes the JSON last, perhaps after a row that supplies the fields it lacks.
func (f jsonFamily[D]) recordCall(env *Env, many bool, fields []column.Field, args ...*column.Type) *SetCall {
	fields, options := nullableFields(fields), env.textOptions()
	return &SetCall{Args: args, Fields: fields, NewKernel: func() SetKernel {
		w := &recordWriter[D]{setWriter: newSetWriter(fields), fields: fields}
		for _, field := range fields {
			w.decoders = append(w.decoders, column.TextDecoder(field.Type, options))
		}
		return func(args []*column.Vector, rows int, emit func([]uint32, *column.Batch) error) (err error) {
			w.begin(emit)
			source := args[len(args)-1]
			for row := 0; row < rows && err == nil; row++ {
				if w.base = ""; len(args) > 1 && !args[0].IsNull(row) {
					w.base = column.Cells(args[0].Str(row))
				}
				switch null := source.IsNull(row); {
				case !null && many:
					err = w.writeEach(D(source.Str(row)), row)
				case !null:
					err = w.write(D(source.Str(row)), row)
				case !many:
					for i, base := 0, w.base; i < len(fields); i++ {
						w.Cols[i].PushCell(base.Next())
					}
					err = w.endRow(row)
				}
			}
			if err != nil {
				return err
			}
			return w.flush()
		}
	}}
}

// recordWriter turns objects into rows.
type recordWriter[D document[D]] struct {
	*setWriter
	fields   []column.Field
	decoders []column.Decoder
	inputs   textArena
	input    [1]string
	base     column.Cells
}

func (w *recordWriter[D]) writeEach(array D, row int) error {
	if err := expectJSON(array.Kind(), column.JSONArray, "make records of"); err != nil {
		return err
	}
	for _, element := range array.Members() {
		if err := w.write(element, row); err != nil {
			return err
		}
	}
	return nil
}

func (w *recordWriter[D]) write(object D, row int) error {
	err := expectJSON(object.Kind(), column.JSONObject, "make a record of")
	for i, base := 0, w.base; i < len(w.fields) && err == nil; i++ {
		otherwise := base.Next()
		if value, ok := object.Field(w.fields[i].Name); !ok {
			w.Cols[i].PushCell(otherwise)
		} else if value.Kind() == column.JSONNull {
			w.Cols[i].PushNull()
		} else if w.inputs.scratch, err = appendInput(w.inputs.scratch[:0], value, w.fields[i].Type); err == nil {
			w.input[0] = w.inputs.keep(w.inputs.scratch)
			_, err = column.DecodeNullable(w.decoders[i], w.Cols[i], w.input[:], nil)
		}
	}
	if err != nil {
		return err
	}
	return w.endRow(row)
}

// appendInput appends the text from which type t reads a value that is not null.
func appendInput[D document[D]](dst []byte, d D, t *column.Type) ([]byte, error) {
	switch {
	case d.Kind() == column.JSONString && !isJSON(t):
		s, err := d.Unquote()
		return append(dst, s...), err
	case t.Kind != column.Array:
		return d.AppendText(dst), nil
	case d.Kind() != column.JSONArray:
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected JSON array")
	}
	return appendArrayInput(dst, d, t.Elem, column.MaxDimensions)
}

func appendArrayInput[D document[D]](dst []byte, d D, elem *column.Type, dimensionsLeft int) (_ []byte, err error) {
	if dimensionsLeft == 0 {
		return nil, column.ErrTooManyDimensions()
	}
	var text []byte
	dst = append(dst, '{')
	for _, element := range d.Members() {
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		switch element.Kind() {
		case column.JSONNull:
			dst = append(dst, "NULL"...)
		case column.JSONArray:
			dst, err = appendArrayInput(dst, element, elem, dimensionsLeft-1)
		default:
			text, err = appendInput(text[:0], element, elem)
			dst = append(dst, '"')
			for _, b := range text {
				dst = append(dst, '\\', b)
			}
			dst = append(dst, '"')
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}
