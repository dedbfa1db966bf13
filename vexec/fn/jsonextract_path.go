package fn

import (
	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn/jsondoc"
)

func init() {
	const example = `('{"a": [{"b": 1}, {"b": "x"}]}', '$.a[*].b')`
	registerFamily(jsonCategory,
		Function{Name: "JSON_EXISTS", Signature: "JSON_EXISTS(json, path)", Description: "Whether the path picks any value.",
			Example: "JSON_EXISTS" + example, Answer: "1", Bind: withDocPath(docPathExists)},
		Function{Name: "JSON_VALUE", Signature: "JSON_VALUE(json, path)", Description: "The first scalar that the path picks, as text, or an empty string.",
			Example: "JSON_VALUE" + example, Answer: "1", Bind: withDocPath(docPathValue)},
		Function{Name: "JSON_QUERY", Signature: "JSON_QUERY(json, path)", Description: "A JSON array of all that the path picks, or an empty string.",
			Example: "JSON_QUERY" + example, Answer: `[1, "x"]`, Bind: withDocPath(docPathQuery)},
	)
}

func withDocPath(build func(jsondoc.Path) *Call) bindFunc {
	return rebinding(1, "$", func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || !holdsDoc(args[0]) || !accepts(args[1:], column.TypeString) {
			return nil, nil
		}
		text, err := constantText(args[1], "path")
		if err != nil {
			return nil, err
		}
		path, err := jsondoc.ParsePath(text)
		if err != nil {
			return nil, err
		}
		call := build(path)
		call.Args = []*column.Type{column.TypeString, column.TypeString}
		return call, nil
	})
}

func docPathExists(path jsondoc.Path) *Call {
	exists := measuringDocs(column.TypeUInt8, func(v jsondoc.Value) int64 {
		return int64(flag(!path.Visit(v, func(jsondoc.Value) bool { return false })))
	})
	return newCall(exists.result, func() Kernel { return exists.newKernel(1, false) })
}

// rewriteDocs is rewriteText for the JSON in a string.
func rewriteDocs(write func(text []byte, doc jsondoc.Value) ([]byte, error)) *Call {
	return buildText(column.TypeString, func() rowWriter {
		var parser jsondoc.Parser
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			return write(text, parser.Parse(args[0].Strings[row]))
		}
	}, column.TypeString)
}

func docPathValue(path jsondoc.Path) *Call {
	return rewriteDocs(func(text []byte, doc jsondoc.Value) ([]byte, error) {
		path.Visit(doc, func(v jsondoc.Value) bool {
			switch v.Kind() {
			case jsondoc.Array, jsondoc.Object:
				return true
			case jsondoc.String:
				text = append(text, v.Text()...)
			default:
				text = v.Append(text)
			}
			return false
		})
		return text, nil
	})
}

func docPathQuery(path jsondoc.Path) *Call {
	return rewriteDocs(func(text []byte, doc jsondoc.Value) ([]byte, error) {
		before := "["
		path.Visit(doc, func(v jsondoc.Value) bool {
			text, before = v.Append(append(text, before...)), ", "
			return len(text) <= budget.MaxValue()
		})
		if before != "[" {
			text = append(text, ']')
		}
		return text, nil
	})
}
