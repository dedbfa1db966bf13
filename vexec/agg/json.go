package agg

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	for _, f := range []struct {
		name, args, description, example, answer string
		result                                   *column.Type
	}{
		{"json_agg", "x", "The values as a JSON array.", "x ORDER BY x", "[1, 2, 2, 7]", column.TypeJSON},
		{"jsonb_agg", "x", "The values as a jsonb array.", "DISTINCT x", "[1, 2, 7]", column.TypeJSONB},
		{"json_object_agg", "key, value", "The pairs as a JSON object.", "x, -x ORDER BY x", `{ "1" : -1, "2" : -2, "2" : -2, "7" : -7 }`, column.TypeJSON},
		{"jsonb_object_agg", "key, value", "The pairs as a jsonb object. A key's last value stays.", "x, -x", `{"1": -1, "2": -2, "7": -7}`, column.TypeJSONB},
	} {
		register(Function{
			Name: f.name, postgres: []string{f.name}, Signature: f.name + "(" + f.args + " [ORDER BY ...])",
			Description: f.description, Example: f.name + "(" + f.example + ")", Answer: f.answer,
			bind: func(r *request) (*binding, error) {
				if isObject := f.args != "x"; len(r.args) == 1+int(flag(isObject)) {
					return bindJSON(r, f.result)
				}
				return nil, nil
			},
		})
	}
}

// jsonJoiner writes one argument as an array, or two as an object.
type jsonJoiner struct {
	toJSON []*fn.Call // for each argument
	toType *fn.Call   // from json to the result, unless that is json
}

func bindJSON(r *request, result *column.Type) (*binding, error) {
	b := &binding{args: r.values(), result: result, keepsNulls: len(r.args)}
	var j jsonJoiner
	for i, t := range b.args {
		call, err := fn.Resolve(r.env, "to_json", []fn.Arg{{Type: t}})
		if err != nil {
			return nil, err
		}
		b.args[i], j.toJSON = call.Args[0].WithNullable(t.Nullable), append(j.toJSON, call)
	}
	var err error
	if result.Kind != column.JSON {
		j.toType, err = fn.Cast(r.env, column.TypeJSON, result, fn.Explicit)
	}
	b.finish = j.finish
	return b, err
}

func (j jsonJoiner) finish(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) (err error) {
	texts := make([]*column.Vector, len(rows))
	for i, v := range rows {
		if texts[i], err = applyCall(j.toJSON[i], v); err != nil {
			return err
		}
	}
	values, breaksLines, open, end := texts[len(texts)-1], false, "[", "]"
	var keys []string
	if len(rows) == 2 {
		if keys, err = objectKeys(texts[0], t); err != nil {
			return err
		}
		open, end = "{ ", " }"
	} else if kind := rows[0].Type.Kind; kind == column.Array || kind == column.Record {
		breaksLines = true
	}
	err = joinGroups(dst, column.TypeJSON, ends, open, end, func(text []byte, row int, first bool) []byte {
		if !first {
			if text = append(text, ", "...); breaksLines && !values.IsNull(row) {
				text = append(text, "\n "...)
			}
		}
		if keys != nil {
			text = append(append(text, keys[row]...), " : "...)
		}
		if values.IsNull(row) {
			return append(text, "null"...)
		}
		return append(text, values.Strings[row]...)
	})
	if err != nil || j.toType == nil {
		return err
	}
	for group, null := range dst.Nulls {
		if null {
			dst.Strings[group] = "null" // for the cast to read
		}
	}
	cast, err := applyCall(j.toType, dst)
	if err == nil {
		dst.Borrow(cast, 0, cast.Len)
		dst.Type = t
	}
	return err
}

// objectKeys turns JSON scalars into JSON strings.
func objectKeys(scalars *column.Vector, object *column.Type) ([]string, error) {
	if scalars.HasNulls() {
		code := sqlerr.NullValueNotAllowed
		if object.Kind == column.JSONB {
			code = sqlerr.InvalidParameterValue
		}
		return nil, sqlerr.New(code, "field name must not be null")
	}
	for row, text := range scalars.Strings {
		switch text[0] {
		case '"':
		case '[', '{':
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
		default:
			scalars.Strings[row] = `"` + text + `"`
		}
	}
	return scalars.Strings, nil
}
