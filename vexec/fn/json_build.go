package fn

import (
	"fmt"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// A jsonb is built as the json of the same name would be, and then parsed.

func init() {
	for _, b := range []struct {
		name, operands, description, example, answer, binaryAnswer string
		bind                                                       bindFunc
	}{
		{"to_%s", "value", "The value as JSON: a record as an object, and what is no number, boolean or array as a string.",
			"ARRAY[1, 2]", "[1,2]", "[1, 2]", bindToJSON},
		{"%s_build_array", "value, ...", "An array of the values.", "1, 'a'", `[1, "a"]`, `[1, "a"]`, bindBuildJSON(column.JSONArray)},
		{"%s_build_object", "key, value, ...", "An object of the keys and values.", "'a', 1", `{"a" : 1}`, `{"a": 1}`, bindBuildJSON(column.JSONObject)},
		{"%s_object", "text[] [, text[]]", "An object of strings, from an array of keys and values in turn, or from an array of each.",
			"'{a,1}'", `{"a" : "1"}`, `{"a": "1"}`, fixed(objectOfTexts(typeTexts), objectOfTexts(typeTexts, typeTexts))},
	} {
		text, binary := fmt.Sprintf(b.name, "json"), fmt.Sprintf(b.name, "jsonb")
		registerFamily(jsonCategory,
			Function{Name: text, Signature: text + "(" + b.operands + ")", Description: b.description,
				Example: text + "(" + b.example + ")", Answer: b.answer, Bind: b.bind},
			Function{Name: binary, Signature: binary + "(" + b.operands + ")", Description: b.description,
				Example: binary + "(" + b.example + ")", Answer: b.binaryAnswer, Bind: asJSONB(b.bind)})
	}
	registerFamily(jsonCategory,
		Function{Name: "array_to_json", Signature: "array_to_json(array [, pretty])", Description: "to_json for an array, with a line for each element if pretty.",
			Example: "array_to_json(ARRAY['a'])", Answer: `["a"]`, Bind: bindMembersToJSON(column.Array)},
		Function{Name: "row_to_json", Signature: "row_to_json(record [, pretty])", Description: "to_json for a record, with a line for each field if pretty.",
			Example: `row_to_json("row"(1))`, Answer: `{"f1":1}`, Bind: bindMembersToJSON(column.Record)},
		Function{Name: "json_strip_nulls", Signature: "json_strip_nulls(json)", Description: "Drops the fields that are null, at any depth.",
			Example: `json_strip_nulls('{"a": null, "b": [null]}')`, Answer: `{"b":[null]}`,
			Bind: fixed(writeValues(column.TypeJSON, shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
				return column.JSONText(args[0].Strings[row]).AppendWithoutNulls(dst), nil
			}), column.TypeJSON))})
}

func asJSONB(bind bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		call, err := bind(env, args)
		if call == nil {
			return nil, err
		}
		parsed := call.then(parseJSON())
		parsed.HandlesNulls = call.HandlesNulls
		return parsed, nil
	}
}

// parseJSON returns the call from json to jsonb.
func parseJSON() *Call {
	return writeValues(column.TypeJSONB, func() rowWriter {
		var w column.JSONBWriter
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			return w.Append(dst, column.JSONText(args[0].Strings[row]))
		}
	}, column.TypeJSON)
}

func bindToJSON(env *Env, args []Arg) (*Call, error) {
	if len(args) != 1 {
		return nil, nil
	}
	t, options := settled(args[0].Type), env.textOptions()
	return writeValues(column.TypeJSON, func() rowWriter {
		encode := column.JSONEncoder(t, options)
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			return encode(dst, args[0], row), nil
		}
	}, t), nil
}

func bindMembersToJSON(kind column.Kind) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || args[0].Type.Kind != kind || len(args) > 1 && !accepts(args[1:], column.TypeBool) {
			return nil, nil
		}
		t, options := args[0].Type, env.textOptions()
		return writeValues(column.TypeJSON, func() rowWriter {
			encode := column.JSONEncoder(t, options)
			return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
				if len(args) == 1 || args[1].Ints[row] == 0 {
					return encode(dst, args[0], row), nil
				}
				return appendInLines(dst, column.JSONText(encode(nil, args[0], row))), nil
			}
		}, []*column.Type{t, column.TypeBool}[:len(args)]...), nil
	}
}

// appendInLines starts a line for each member of d but the first.
func appendInLines(dst []byte, d column.JSONText) []byte {
	separator := ""
	dst = append(dst, d[0])
	for key, value := range d.Members() {
		if dst = append(dst, separator...); key != "" {
			dst = append(append(dst, key...), ':')
		}
		dst, separator = append(dst, value...), ",\n "
	}
	return append(dst, d[len(d)-1])
}

func bindBuildJSON(kind column.JSONKind) bindFunc {
	brackets, keyed := "[]", kind == column.JSONObject
	if keyed {
		brackets = "{}"
	}
	return func(env *Env, args []Arg) (*Call, error) {
		if keyed && len(args)%2 != 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument list must have even number of elements").
				WithHint("The arguments must consist of alternating keys and values.")
		}
		types, options := make([]*column.Type, len(args)), env.textOptions()
		for i, arg := range args {
			types[i] = settled(arg.Type)
			if t := types[i]; keyed && i%2 == 0 && (t.Kind == column.Array || t.Kind == column.Record || isJSON(t)) {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
			}
		}
		return writeValues(column.TypeJSON, func() rowWriter {
			encoders := make([]column.Encoder, len(types))
			for i, t := range types {
				encoders[i] = column.JSONEncoder(t, options)
			}
			return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
				dst = append(dst, brackets[0])
				for i, arg := range args {
					isKey := keyed && i%2 == 0
					if i > 0 && (isKey || !keyed) {
						dst = append(dst, ", "...)
					}
					switch start := len(dst); {
					case arg.IsNull(row) && isKey:
						return nil, sqlerr.New(sqlerr.InvalidParameterValue, "argument %d cannot be null", i+1).WithHint("Object keys should be text.")
					case arg.IsNull(row):
						dst = append(dst, "null"...)
					case isKey:
						if dst = encoders[i](dst, arg, row); dst[start] != '"' {
							dst = append(slices.Insert(dst, start, '"'), '"')
						}
						dst = append(dst, " : "...)
					default:
						dst = encoders[i](dst, arg, row)
					}
				}
				return append(dst, brackets[1]), nil
			}
		}, types...).handlingNulls(), nil
	}
}

func objectOfTexts(types ...*column.Type) *Call {
	return writeValues(column.TypeJSON, shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		first, last := args[0].Strings[row], args[len(args)-1].Strings[row]
		shape, other := column.ShapeOf(first), column.ShapeOf(last)
		keys, apart := column.ArrayCells(first), column.ArrayCells(last)
		values := &keys
		if len(args) > 1 {
			if values = &apart; shape.Dims > 1 || other.Dims > 1 || shape.Count() != other.Count() {
				return nil, subscriptError("mismatched array dimensions")
			}
		} else if shape.Count()%2 != 0 || shape.Dims > 2 || shape.Dims == 2 && shape.Bounds[1].Len != 2 {
			return nil, subscriptError("array must have even number of elements, or two columns")
		}
		dst = append(dst, '{')
		for keys != "" {
			key, value := keys.Next(), values.Next()
			if key == column.NullCell {
				return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
			}
			if dst = append(column.AppendJSONString(dst, column.StringOfCell(key)), " : "...); value == column.NullCell {
				dst = append(dst, "null"...)
			} else {
				dst = column.AppendJSONString(dst, column.StringOfCell(value))
			}
			if keys != "" {
				dst = append(dst, ", "...)
			}
		}
		return append(dst, '}'), nil
	}), types...)
}
