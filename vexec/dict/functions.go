package dict

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// bindFunc binds a function to the arguments that follow the dictionary's name, or returns nil.
type bindFunc func(d *Dictionary, args []fn.Arg) (*fn.Call, error)

// functions changes only while packages are initialized.
var functions = map[string]bindFunc{}

// The examples read a dictionary regions, of the rows (id, parent, name): (1, 0, 'World'), (2, 1, 'Asia'), (3, 2, 'Laos').
func init() {
	register("dictGet", "attribute, key [, point]", "An attribute, or a tuple of several, of the row with a key. A missing key gives the attribute's default.",
		"'name', 2", "Asia", get(giveDeclared, nil))
	register("dictGetOrDefault", "attribute, key [, point], default", "Like dictGet, but a missing key gives the last argument.",
		"'name', 9, '?'", "?", get(giveArgument, nil))
	register("dictGetOrNull", "attribute, key [, point]", "Like dictGet, but a missing key gives NULL.", "'name', 3", "Laos", get(giveNull, nil))
	register("dictHas", "key [, point]", "1 if the dictionary has the key, else 0.", "9", "0", (*Dictionary).bindHas)
	register("dictGetHierarchy", "key", "The key and those of its ancestors, nearest first.", "3", "{3,2,1}", (*Dictionary).bindHierarchy)
	register("dictIsIn", "key, ancestor", "1 if the ancestor is in the key's hierarchy, else 0.", "3, 1", "1", (*Dictionary).bindIsIn)
	register("dictGetChildren", "key", "The keys whose parent is the key.", "1", "{2}", func(d *Dictionary, args []fn.Arg) (*fn.Call, error) {
		return d.bindDescendants(args, 1)
	})
	register("dictGetDescendants", "key [, level]", "The keys that many levels below the key, or at all levels.", "1", "{2,3}",
		func(d *Dictionary, args []fn.Arg) (*fn.Call, error) { return d.bindDescendants(args, 0) })

	for name, t := range map[string]*column.Type{
		"Int8": column.TypeInt8, "Int16": column.TypeInt16, "Int32": column.TypeInt32, "Int64": column.TypeInt64,
		"UInt8": column.TypeUInt8, "UInt16": column.TypeUInt16, "UInt32": column.TypeUInt32, "UInt64": column.TypeUInt64,
		"Float32": column.TypeFloat32, "Float64": column.TypeFloat64, "String": column.TypeString, "UUID": column.TypeUUID,
		"Date": column.TypeDate16, "DateTime": column.TypeDateTime,
	} {
		register("dictGet"+name, "attribute, key [, point]", "dictGet for an attribute of type "+name+".", "", "", get(giveDeclared, t))
		register("dictGet"+name+"OrDefault", "attribute, key [, point], default", "dictGetOrDefault for an attribute of type "+name+".", "", "", get(giveArgument, t))
	}
}

func register(name, parameters, description, example, answer string, bind bindFunc) {
	functions[name] = bind
	if example != "" {
		example = name + "('regions', " + example + ")"
	}
	fn.Register(fn.Function{
		Name: name, Category: "Dictionary", Signature: name + "(dictionary, " + parameters + ")", Description: description, Example: example, Answer: answer,
		Bind: func(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
			if len(args) < 2 || !isName(args[0]) {
				return nil, nil
			}
			if env.Dictionaries == nil {
				return nil, sqlerr.Unsupported("reading a dictionary in this place")
			}
			return env.Dictionaries.BindDictionaryCall(args[0].Const.Str(0), name, args)
		},
	})
}

func isName(arg fn.Arg) bool {
	return arg.Const != nil && !arg.Const.IsNull(0) && (arg.Type.IsText() || arg.Type.Kind == column.Unknown)
}

// Reads reports whether a function's first argument names a dictionary.
func Reads(function string) bool {
	if len(function) < len("dict") || !strings.EqualFold(function[:len("dict")], "dict") {
		return false
	}
	f, ok := fn.Lookup(function)
	return ok && functions[f.Name] != nil
}

// Bind is fn.Function's Bind for a function whose first argument has named d.
func (d *Dictionary) Bind(function string, args []fn.Arg) (*fn.Call, error) {
	call, err := functions[function](d, args[1:])
	if call == nil {
		return nil, err
	}
	newKernel := call.NewKernel
	call.Args, call.Stability = append([]*column.Type{column.TypeString}, call.Args...), fn.Stable
	call.NewKernel = func() fn.Kernel {
		kernel := newKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error { return kernel(dst, args[1:], rows) }
	}
	return call, nil
}
