package fn

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// document is what json and jsonb values have in common, so that a function is written once for both.
type document[D any] interface {
	~string
	Kind() column.JSONKind
	Trimmed() D
	Len() int
	Members() iter.Seq2[D, D]
	Field(name string) (D, bool)
	Element(i int) (D, bool)
	Unquote() (string, error)
	AppendText(dst []byte) []byte
}

// jsonFamily defines the functions of json, or of jsonb.
type jsonFamily[D document[D]] struct{ t *column.Type }

var (
	jsonTexts    = jsonFamily[column.JSONText]{column.TypeJSON}
	jsonBinaries = jsonFamily[column.JSONBinary]{column.TypeJSONB}
	typeTexts    = column.ArrayOf(column.TypeString.WithNullable(true))
)

func init() {
	jsonTexts.register()
	jsonBinaries.register()
	for _, op := range []struct {
		symbol, operand, description, example, answer string
		asText                                        bool
	}{
		{"->", "key or index", "A field of an object, or an element of an array counted from 0 or back from -1.", "'a'", `["x"]`, false},
		{"->>", "key or index", "Like ->, as text.", "'a'", `["x"]`, true},
		{"#>", "text[]", "The value at the end of a path of keys and indexes.", "'{a,0}'", `"x"`, false},
		{"#>>", "text[]", "Like #>, as text.", "'{a,0}'", "x", true},
	} {
		operands := []*column.Type{column.TypeString, column.TypeInt64}
		if op.symbol[0] == '#' {
			operands = []*column.Type{typeTexts}
		}
		var calls []*Call
		for _, operand := range operands {
			calls = append(calls, jsonTexts.access(op.asText, operand), jsonBinaries.access(op.asText, operand))
		}
		registerFamily(jsonCategory, Function{Name: op.symbol, Signature: "json or jsonb " + op.symbol + " " + op.operand, Description: op.description,
			Example: `'{"a": ["x"]}'::jsonb ` + op.symbol + " " + op.example, Answer: op.answer, Bind: fixed(calls...)})
	}
}

func (f jsonFamily[D]) register() {
	name := f.t.PGName()
	registerFamily(jsonCategory,
		Function{Name: name + "_typeof", Signature: name + "_typeof(" + name + ")", Description: "object, array, string, number, boolean or null.",
			Example: name + "_typeof('1.5')", Answer: "number",
			Bind: fixed(map1(f.t, column.TypeString, func(s string) (string, error) { return D(s).Kind().String(), nil }))},
		Function{Name: name + "_array_length", Signature: name + "_array_length(" + name + ")", Description: "The number of elements in an array.",
			Example: name + "_array_length('[1, [2, 3]]')", Answer: "2",
			Bind: fixed(map1(f.t, column.TypeInt32, func(s string) (int64, error) {
				return int64(D(s).Len()), expectJSON(D(s).Kind(), column.JSONArray, "get array length of")
			}))})
	for suffix, answer := range map[string]string{"": `"x"`, "_text": "x"} {
		extract, asText := name+"_extract_path"+suffix, suffix != ""
		registerFamily(jsonCategory, Function{Name: extract, Signature: extract + "(" + name + ", step, ...)", Description: "The value at the end of a path of keys and indexes.",
			Example: extract + `('{"a": ["x"]}', 'a', '0')`, Answer: answer,
			Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) < 2 {
					return nil, nil
				}
				return fixed(f.extractPath(asText, len(args)-1), f.access(asText, typeTexts))(env, args)
			}})
	}
	f.registerSets()
}

// expectJSON fails unless a value is of the kind that an action needs.
func expectJSON(kind, wanted column.JSONKind, action string) error {
	if kind == wanted {
		return nil
	}
	what := "an " + kind.String()
	if kind.IsScalar() {
		what = "a scalar"
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot %s %s", action, what)
}

// pushText pushes a value as text: a string without its quotes, and null as NULL.
func (jsonFamily[D]) pushText(dst *column.Vector, d D, texts *textArena) error {
	switch d.Kind() {
	case column.JSONNull:
		dst.PushNull()
	case column.JSONString:
		s, err := d.Unquote()
		dst.PushString(s)
		return err
	default:
		texts.scratch = d.AppendText(texts.scratch[:0])
		dst.PushString(texts.keep(texts.scratch))
	}
	return nil
}

// finder returns the call that gives the part of its first argument that find picks.
func (f jsonFamily[D]) finder(asText bool, find func(x *memberIndex, d D, args []*column.Vector, row int) (D, bool), rest ...*column.Type) *Call {
	result := f.t
	if asText {
		result = column.TypeString
	}
	return pushValues(result.WithNullable(true), func() rowPusher {
		var index memberIndex
		var texts textArena
		return func(dst *column.Vector, args []*column.Vector, row int) error {
			switch found, ok := find(&index, D(args[0].Strings[row]), args[1:], row); {
			case !ok:
				dst.PushNull()
			case asText:
				return f.pushText(dst, found, &texts)
			default:
				dst.PushString(string(found))
			}
			return nil
		}
	}, append([]*column.Type{f.t}, rest...)...)
}

// access returns the call that takes a key, an index or a path.
func (f jsonFamily[D]) access(asText bool, operand *column.Type) *Call {
	find := func(_ *memberIndex, d D, args []*column.Vector, row int) (D, bool) {
		return d.Field(args[0].Strings[row])
	}
	switch operand.Kind {
	case column.Int64:
		find = func(x *memberIndex, d D, args []*column.Vector, row int) (D, bool) {
			i := args[0].Ints[row]
			// PostgreSQL holds a jsonb scalar as an array of one, and lets it show here.
			if f.t.Kind == column.JSONB && d.Kind().IsScalar() {
				return d.Trimmed(), i == 0 || i == -1
			}
			return f.element(x, d, int(i))
		}
	case column.Array:
		find = func(_ *memberIndex, d D, args []*column.Vector, row int) (D, bool) {
			ok := true
			for path := column.ArrayCells(args[0].Strings[row]); ok && path != ""; {
				if step := path.Next(); step == column.NullCell {
					ok = false
				} else {
					d, ok = jsonStep(d, column.StringOfCell(step))
				}
			}
			return d.Trimmed(), ok
		}
	}
	return f.finder(asText, find, operand)
}

func (f jsonFamily[D]) extractPath(asText bool, steps int) *Call {
	return f.finder(asText, func(_ *memberIndex, d D, args []*column.Vector, row int) (D, bool) {
		ok := true
		for i := 0; ok && i < len(args); i++ {
			d, ok = jsonStep(d, args[i].Strings[row])
		}
		return d, ok
	}, slices.Repeat([]*column.Type{column.TypeString}, steps)...)
}

// jsonStep follows one step of a path, which an array reads as an index.
func jsonStep[D document[D]](d D, step string) (D, bool) {
	if d.Kind() != column.JSONArray {
		return d.Field(step)
	}
	if i, ok := jsonIndex(step); ok {
		return d.Element(i)
	}
	return "", false
}

func jsonIndex(step string) (int, bool) {
	i, err := strconv.ParseInt(strings.TrimLeft(step, " "), 10, 32)
	return int(i), err == nil
}

func bindJSONBSubscript(args []Arg) (*Call, error) {
	for _, arg := range args[1:] {
		if t := arg.Type; !t.IsText() && !t.IsInteger() && t.Kind != column.Unknown {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", t.PGName()).
				WithHint("jsonb subscript must be coercible to either integer or text.")
		}
	}
	return jsonBinaries.extractPath(false, len(args)-1), nil
}
