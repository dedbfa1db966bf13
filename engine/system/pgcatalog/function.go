package pgcatalog

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// function is a function of the catalogs. It is computed a row at a time, which
// the few rows that it sees do not notice.
type function struct {
	name string
	// forms are the lists of arguments, with "|" between them. An argument is a name
	// and a type. The first form that fits wins, so a quoted literal takes its type.
	forms  string
	result string

	description, example, answer string
	// compute returns the result as store takes it.
	compute func(*Reader, arguments) (any, error)
	// lenient functions are called with NULL arguments too.
	lenient bool
	// volatile functions act, and so run once for each row that reaches them.
	volatile bool
}

// declaredSignatures changes only while the package is initialized.
var declaredSignatures = map[string][]signature{}

type form struct {
	names []string
	types []*column.Type
}

func define(functions ...function) {
	for _, f := range functions {
		var forms []form
		var usages []string
		result := typeNamed(f.result).Type.WithNullable(true)
		for list := range strings.SplitSeq(f.forms, "|") {
			var m form
			for pair := range slices.Chunk(strings.Fields(strings.ReplaceAll(list, ",", "")), 2) {
				m.names, m.types = append(m.names, pair[0]), append(m.types, typeNamed(pair[1]).Type)
			}
			forms, usages = append(forms, m), append(usages, f.name+"("+strings.TrimSpace(list)+")")
			declaredSignatures[f.name] = append(declaredSignatures[f.name], signatureOf(m.types, result, f.stability(), !f.lenient))
		}
		fn.Register(fn.Function{Name: f.name, Category: "PostgreSQL Catalog", Signature: strings.Join(usages, " or "), Description: f.description, Example: f.example, Answer: f.answer,
			Bind: func(env *fn.Env, args []fn.Arg) (*fn.Call, error) {
				for _, m := range forms {
					if fits(env, args, m.types) {
						return f.call(env, m, result), nil
					}
				}
				return nil, nil
			}})
	}
}

func (f *function) stability() fn.Stability { return either(f.volatile, fn.Volatile, fn.Stable) }

func fits(env *fn.Env, args []fn.Arg, types []*column.Type) bool {
	return slices.EqualFunc(args, types, func(arg fn.Arg, to *column.Type) bool {
		if arg.Type.IsText() && to.Flavor == column.TypeRegClass.Flavor || arg.Type.IsInteger() && to.IsInteger() {
			return true
		}
		_, err := fn.Cast(env, arg.Type, to, fn.Implicit)
		return err == nil
	})
}

func (f *function) call(env *fn.Env, m form, result *column.Type) *fn.Call {
	var r *Reader
	if source, ok := env.Objects.(Source); ok {
		r = source.Catalogs()
	}
	kernel := func(dst *column.Vector, args []*column.Vector, rows int) error {
		if r == nil {
			return sqlerr.Unsupported("%s outside a session", f.name)
		}
		dst.MakeZeros(result, rows)
		for row := range rows {
			var value any
			if f.lenient || !slices.ContainsFunc(args, func(v *column.Vector) bool { return v.IsNull(row) }) {
				var err error
				if value, err = f.compute(r, arguments{m.names, args, row}); err != nil {
					return err
				}
			}
			store(dst, row, value)
		}
		return nil
	}
	return &fn.Call{Args: m.types, Result: result, NewKernel: func() fn.Kernel { return kernel }, HandlesNulls: true, Stability: f.stability(), Costly: true}
}

// arguments is one row of a call's arguments, by name. One that is absent or NULL reads as zero.
type arguments struct {
	names   []string
	vectors []*column.Vector
	row     int
}

func (a arguments) vector(name string) *column.Vector {
	if i := slices.Index(a.names, name); i >= 0 && !a.vectors[i].IsNull(a.row) {
		return a.vectors[i]
	}
	return nil
}

func (a arguments) has(name string) bool { return a.vector(name) != nil }

// isText tells an object that is given by name from one that is given by number.
func (a arguments) isText(name string) bool { return a.has(name) && a.vector(name).Type.IsText() }

func (a arguments) int(name string) int {
	if !a.has(name) {
		return 0
	}
	return int(a.vector(name).Int(a.row))
}

func (a arguments) oid(name string) oid   { return oid(a.int(name)) }
func (a arguments) flag(name string) bool { return a.int(name) != 0 }

func (a arguments) text(name string) string {
	if !a.has(name) {
		return ""
	}
	return a.vector(name).Str(a.row)
}

// always is the compute of a function with one answer.
func always(value any) func(*Reader, arguments) (any, error) {
	return func(*Reader, arguments) (any, error) { return value, nil }
}

// ofRelation is the compute of a function of the argument "relation". An unknown
// name is an error, and an unknown OID gives NULL.
func ofRelation(f func(*Reader, *relation, arguments) any) func(*Reader, arguments) (any, error) {
	return func(r *Reader, a arguments) (any, error) {
		c, err := r.relationArgument(a)
		if c == nil {
			return nil, err
		}
		return f(r, c, a), nil
	}
}

func (r *Reader) relationArgument(a arguments) (*relation, error) {
	if a.isText("relation") {
		return r.relationNamed(a.text("relation"))
	}
	return r.model().relation(a.oid("relation")), nil
}

// ofProcedure is ofRelation for the argument "function".
func ofProcedure(f func(*procedure) any) func(*Reader, arguments) (any, error) {
	return func(_ *Reader, a arguments) (any, error) {
		if p := findProcedure(a.oid("function")); p != nil {
			return f(p), nil
		}
		return nil, nil
	}
}
