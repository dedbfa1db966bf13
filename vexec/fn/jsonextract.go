package fn

import (
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn/jsondoc"
)

// ClickHouse's JSON functions read strings. Text that is not JSON, a missing member and a
// value of the wrong kind all give the result type's default.

// docExtraction is what a function makes of the member that its path leads to.
type docExtraction struct {
	result *column.Type
	// newPusher is called once by each worker. Its function pushes nothing if it reports false.
	newPusher func() func(dst *column.Vector, key, value jsondoc.Value) bool
}

var typeOfJSONKinds = &column.Type{Kind: column.Enum, Narrow: true, Labels: []column.EnumLabel{
	{Name: "Null"}, {Name: "String", Value: '"'}, {Name: "Array", Value: '['}, {Name: "Bool", Value: 'b'},
	{Name: "Double", Value: 'd'}, {Name: "Int64", Value: 'i'}, {Name: "UInt64", Value: 'u'}, {Name: "Object", Value: '{'}}}

func init() {
	const example = `('{"a": {"n": -1.50, "b": [true, "x", 7]}}', 'a'`
	const path = "(json [, key or place, ...]"
	text, texts := column.TypeString, column.ArrayOf(column.TypeString)
	notBool := func(t *column.Type) docExtraction {
		return readingDocs(t, func() *docReader {
			r := newDocReader(t, column.TextOptions{})
			read := r.push
			r.push = func(dst *column.Vector, v jsondoc.Value) bool { return v.Kind() != jsondoc.Bool && read(dst, v) }
			return r
		})
	}
	anyCase := func(name, signature, description, example, answer string, bind func(ignoreCase bool) bindFunc) {
		registerFamily(jsonCategory,
			Function{Name: name, Signature: name + signature, Description: description, Example: name + example, Answer: answer, Bind: bind(false)},
			Function{Name: name + "CaseInsensitive", Signature: name + "CaseInsensitive" + signature, Description: name + " with keys that match in any case.",
				Example: name + "CaseInsensitive" + example, Answer: answer, Bind: bind(true)})
	}
	for _, f := range []struct {
		name, description, steps, answer string
		docExtraction
	}{
		{"JSONExtractString", "A string's characters, or any other value but null as JSON.", ", 'b', 2", "x",
			readingDocs(text, func() *docReader { return newDocReader(text, column.TextOptions{}) })},
		{"JSONExtractInt", "A number, which may be in quotes, as an Int64.", ", 'n'", "-1", notBool(column.TypeInt64)},
		{"JSONExtractUInt", "A number, which may be in quotes, as a UInt64.", ", 'b', -1", "7", notBool(column.TypeUInt64)},
		{"JSONExtractFloat", "A number, which may be in quotes, as a Float64.", ", 'n'", "-1.5", notBool(column.TypeFloat64)},
		{"JSONExtractBool", "1 for true or an integer other than 0.", ", 'b', 1", "1", measuringDocs(column.TypeUInt8, func(v jsondoc.Value) int64 {
			return int64(flag(v.Kind() == jsondoc.Bool && v.Source() == "true" || v.Kind() == jsondoc.Integer && v.Source() != "0" && v.Source() != "-0"))
		})},
		{"JSONExtractRaw", "A value as JSON, without spaces.", ", 'b'", `[true,"x",7]`, readingDocs(text, newRawDocReader)},
		{"JSONExtractArrayRaw", "Each element of an array as JSON.", ", 'b'", `{true,"\"x\"",7}`,
			readingDocs(texts, func() *docReader { return newDocListReader(texts, newRawDocReader()) })},
		{"JSONExtractKeys", "An object's keys.", "", "{n,b}", readingDocs(texts, func() *docReader { return newDocContainerReader(texts, appendDocKeys) })},
		{"JSONExtractKeysAndValuesRaw", "An object's keys, each with its value as JSON.", ", 'b'", "{}",
			readingDocs(docPairsOf(text), func() *docReader { return newDocPairsReader(newRawDocReader()) })},
	} {
		anyCase(f.name, path+")", f.description, example+f.steps+")", f.answer, f.bind)
	}
	anyCase("JSONExtract", path+", type)", "A value as the type that a constant string names.", example+", 'n', 'Float64')", "-1.5",
		typedDocExtraction(newDocReader))
	anyCase("JSONExtractKeysAndValues", path+", type)", "The keys and values of those members of an object that have the type.", example+", 'Float64')", `{"(n,-1.5)"}`,
		typedDocExtraction(func(t *column.Type, options column.TextOptions) *docReader {
			return newDocPairsReader(newDocReader(t, options))
		}))

	exists := measuringDocs(column.TypeUInt8, func(v jsondoc.Value) int64 { return int64(flag(v.Kind() != jsondoc.Missing)) })
	key := docExtraction{text, func() func(*column.Vector, jsondoc.Value, jsondoc.Value) bool {
		r := newDocReader(text, column.TextOptions{})
		return func(dst *column.Vector, key, _ jsondoc.Value) bool { return r.push(dst, key) }
	}}
	arrayLength := readingDocs(column.TypeUInt64.WithNullable(true), func() *docReader {
		return &docReader{push: func(dst *column.Vector, v jsondoc.Value) bool {
			return pushIntIf(dst, int64(v.Len()), v.Kind() == jsondoc.Array)
		}}
	})
	registerFamily(jsonCategory,
		Function{Name: "JSONHas", Signature: "JSONHas" + path + ")", Description: "Whether there is such a member. Places count from 1, or back from -1.",
			Example: "JSONHas" + example + ", 'b', 4)", Answer: "0", Bind: exists.bind(false)},
		Function{Name: "JSONLength", Signature: "JSONLength" + path + ")", Description: "The number of members of an array or an object.", Example: "JSONLength" + example + ")", Answer: "2",
			Bind: measuringDocs(column.TypeUInt64, func(v jsondoc.Value) int64 { return int64(v.Len()) }).bind(false)},
		Function{Name: "JSONType", Signature: "JSONType" + path + ")", Description: "What kind of value it is, or Null if there is none.",
			Example: "JSONType" + example + ", 'n')", Answer: "Double", Bind: measuringDocs(typeOfJSONKinds, docKindCode).bind(false)},
		Function{Name: "JSONKey", Signature: "JSONKey" + path + ")", Description: "The key of an object's member.",
			Example: "JSONKey" + example + ", 2)", Answer: "b", Bind: key.bind(false)},
		Function{Name: "isValidJSON", Signature: "isValidJSON(string)", Description: "Whether the text is JSON.",
			Example: "isValidJSON('[1,]')", Answer: "0", Bind: exists.bindWhole},
		Function{Name: "JSONArrayLength", Signature: "JSONArrayLength(json)", Description: "The number of an array's elements, or NULL for anything else.",
			Example: "JSONArrayLength('[1, [2, 3]]')", Answer: "2", Bind: arrayLength.bindWhole},
	)
	overload("json_array_length", func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 1 && (args[0].Type.IsText() || args[0].Type.Kind == column.Unknown) && env.ClickHouse {
			return arrayLength.bindWhole(env, args)
		}
		return nil, nil
	})
}

func readingDocs(result *column.Type, newReader func() *docReader) docExtraction {
	return docExtraction{result, func() func(*column.Vector, jsondoc.Value, jsondoc.Value) bool {
		push := newReader().push
		return func(dst *column.Vector, _, value jsondoc.Value) bool { return push(dst, value) }
	}}
}

func measuringDocs(result *column.Type, f func(jsondoc.Value) int64) docExtraction {
	return docExtraction{result, func() func(*column.Vector, jsondoc.Value, jsondoc.Value) bool {
		return func(dst *column.Vector, _, value jsondoc.Value) bool { return pushIntIf(dst, f(value), true) }
	}}
}

// typedDocExtraction binds a function whose last argument names the type that it reads.
func typedDocExtraction(newReader func(*column.Type, column.TextOptions) *docReader) func(ignoreCase bool) bindFunc {
	return func(ignoreCase bool) bindFunc {
		return func(env *Env, args []Arg) (*Call, error) {
			last := len(args) - 1
			if last < 1 || !accepts(args[last:], column.TypeString) {
				return nil, nil
			}
			t, err := extractedType(env, args[last])
			if err != nil {
				return nil, err
			}
			options := env.clickHouse().textOptions()
			call, err := readingDocs(newReader(t, options).t, func() *docReader { return newReader(t, options) }).bind(ignoreCase)(env, args[:last])
			if call == nil {
				return nil, err
			}
			return call.ignoring(args[last]), nil
		}
	}
}

func extractedType(env *Env, arg Arg) (*column.Type, error) {
	name, err := constantText(arg, "type")
	if err != nil {
		return nil, err
	}
	if env.TypeNamed == nil {
		return nil, sqlerr.Unsupported("naming a type in a string here")
	}
	t, err := env.TypeNamed(name)
	if err != nil {
		return nil, err
	}
	return t, checkReadableFromDoc(t)
}

// holdsDoc reports whether an argument is JSON, or text that may be.
func holdsDoc(arg Arg) bool { return isJSON(arg.Type) || accepts([]Arg{arg}, column.TypeString) }

func (e docExtraction) bindWhole(env *Env, args []Arg) (*Call, error) {
	if len(args) != 1 {
		return nil, nil
	}
	return e.bind(false)(env, args)
}

func (e docExtraction) bind(ignoreCase bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !holdsDoc(args[0]) {
			return nil, nil
		}
		call := &Call{Args: []*column.Type{column.TypeString}, Result: e.result}
		for i, step := range args[1:] {
			switch {
			case step.Type.IsInteger():
				call.Args = append(call.Args, column.TypeInt64)
			case accepts(args[1+i:2+i], column.TypeString):
				call.Args = append(call.Args, column.TypeString)
			default:
				return nil, nil
			}
		}
		call.NewKernel = func() Kernel { return e.newKernel(len(args), ignoreCase) }
		return call, nil
	}
}

// newKernel reads the first count arguments: the document and its path.
func (e docExtraction) newKernel(count int, ignoreCase bool) Kernel {
	var in flatArgs
	var parser jsondoc.Parser
	push, fallback := e.newPusher(), column.DefaultCell(e.result)
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		args = in.of(args[:count])
		dst.MakeZeros(e.result, 0)
		for row, text := range args[0].Strings[:rows] {
			key, value := jsondoc.Value{}, parser.Parse(text)
			for _, step := range args[1:] {
				if step.Type.Kind == column.Int64 {
					key, value = value.Member(step.Ints[row])
				} else {
					key, value = value.Field(step.Strings[row], ignoreCase)
				}
			}
			if !push(dst, key, value) {
				dst.PushCell(fallback)
			}
		}
		return nil
	}
}

// docKindCode returns a value of typeOfJSONKinds.
func docKindCode(v jsondoc.Value) int64 {
	switch v.Kind() {
	case jsondoc.String:
		return '"'
	case jsondoc.Array, jsondoc.Object:
		return int64(v.Source()[0])
	case jsondoc.Bool:
		return 'b'
	case jsondoc.Float:
		return 'd'
	case jsondoc.Integer:
		if _, err := strconv.ParseInt(v.Source(), 10, 64); err == nil {
			return 'i'
		}
		if _, err := strconv.ParseUint(v.Source(), 10, 64); err == nil {
			return 'u'
		}
		return 'd'
	}
	return 0
}
