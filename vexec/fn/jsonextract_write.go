package fn

import (
	"math"
	"slices"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/jsondoc"
)

func init() {
	registerFamily(jsonCategory,
		Function{Name: "toJSONString", Signature: "toJSONString(value)", Description: "The value as JSON. A named tuple and a map become objects, and NaN and infinities null.",
			Example: "toJSONString(map('a', tuple(1, 'x')))", Answer: `{"a":[1,"x"]}`, Bind: inClickHouse(bindToJSONString)},
		Function{Name: "JSONMergePatch", Signature: "JSONMergePatch(json, ...)", Description: "Merges objects at every depth. The last value of a key wins, even if it is null.",
			Example: `JSONMergePatch('{"a": {"b": 1}}', '{"a": {"c": 2}}')`, Answer: `{"a":{"b":1,"c":2}}`, Bind: bindMergeDocs},
		Function{Name: "prettyPrintJSON", Signature: "prettyPrintJSON(json [, indent])", Description: "JSON with a line for each member, indented by 4 spaces or as given.",
			Example: "replace(prettyPrintJSON('[1]', 1), chr(10), '|')", Answer: "[| 1|]", Bind: bindPrettyDoc},
	)
}

func errNotDoc(what string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "the text is not %s", what)
}

func bindPrettyDoc(_ *Env, args []Arg) (_ *Call, err error) {
	if len(args) == 0 || len(args) > 2 || !holdsDoc(args[0]) {
		return nil, nil
	}
	indent := 4
	if len(args) == 2 {
		if indent, err = constantSize(args[1], "indent", 0, 32); err != nil {
			return nil, err
		}
	}
	return rewriteDocs(func(text []byte, doc jsondoc.Value) ([]byte, error) {
		if doc.Kind() == jsondoc.Missing {
			return nil, errNotDoc("valid JSON")
		}
		return doc.AppendIndented(text, indent, budget.MaxValue()), nil
	}).ignoring(args[1:]...), nil
}

func bindMergeDocs(_ *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !all(args, holdsDoc) {
		return nil, nil
	}
	return buildText(column.TypeString, func() rowWriter {
		parsers, docs := make([]jsondoc.Parser, len(args)), make([]jsondoc.Value, len(args))
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			for i, arg := range args {
				if docs[i] = parsers[i].Parse(arg.Strings[row]); docs[i].Kind() != jsondoc.Object {
					return nil, errNotDoc("a JSON object")
				}
			}
			return jsondoc.AppendMerged(text, docs), nil
		}
	}, slices.Repeat([]*column.Type{column.TypeString}, len(args))...), nil
}

func bindToJSONString(env *Env, args []Arg) (*Call, error) {
	t := soleType(args)
	if t == nil || t.Kind == column.State {
		return nil, nil
	}
	options := env.textOptions()
	return buildText(column.TypeString, func() rowWriter {
		encode := docEncoder(t, options)
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			return encode(text, args[0], row), nil
		}
	}, t), nil
}

// docEncoder writes JSON as ClickHouse does, which differs from to_json in its tuples, times and escapes.
func docEncoder(t *column.Type, options column.TextOptions) column.Encoder {
	if t.IsContainer() {
		return docContainerEncoder(t, options)
	}
	var text []byte
	encode := column.TextEncoder(t, options)
	return func(dst []byte, v *column.Vector, row int) []byte {
		switch {
		case t.IsFloat() && (math.IsNaN(v.Float(row)) || math.IsInf(v.Float(row), 0)):
			return append(dst, "null"...)
		case isNumberOrBool(t), isJSON(t):
			return encode(dst, v, row)
		case t.IsText():
			return jsondoc.AppendQuoted(dst, v.Str(row), true)
		}
		text = encode(text[:0], v, row)
		return jsondoc.AppendQuoted(dst, viewOf(text), true)
	}
}

func docContainerEncoder(t *column.Type, options column.TextOptions) column.Encoder {
	var members []column.CellEncoder
	for _, member := range t.Members() {
		members = append(members, docEncoder(member, options).OfCells(member))
	}
	isMap, named, brackets := t.Kind == column.Map, t.Kind == column.Record && t.HasFieldNames(), "[]"
	if isMap || named {
		brackets = "{}"
	}
	return func(dst []byte, v *column.Vector, row int) []byte {
		dst = append(dst, brackets[0])
		for i, cells := 0, t.CellsOf(v.Str(row)); cells != ""; i++ {
			if i > 0 {
				dst = append(dst, ",:"[flag(isMap && i%2 == 1)])
			}
			if named {
				dst = append(jsondoc.AppendQuoted(dst, t.Fields[i].Name, true), ':')
			}
			start := len(dst)
			if cell := cells.Next(); cell == column.NullCell {
				dst = append(dst, "null"...)
			} else {
				dst = members[i%len(members)](dst, cell)
			}
			if isMap && i%2 == 0 && dst[start] != '"' {
				dst = jsondoc.AppendQuoted(dst[:start], string(dst[start:]), true)
			}
		}
		return append(dst, brackets[1])
	}
}
