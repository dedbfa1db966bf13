package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// memberTypes resolves the arguments of an Array, a Tuple or a Map.
func memberTypes(name *sql.TypeName) ([]*column.Type, error) {
	types := make([]*column.Type, len(name.Args))
	for i, arg := range name.Args {
		if arg.Type == nil {
			return nil, badType(name, "types")
		}
		t, err := ResolveType(arg.Type)
		if err != nil {
			return nil, err
		}
		if t.Kind == column.State {
			return nil, sqlerr.Unsupported("%s inside type %s", t, name.Name)
		}
		types[i] = t
	}
	return types, nil
}

func arrayType(name *sql.TypeName) (*column.Type, error) {
	if len(name.Args) != 1 || name.Args[0].Type == nil {
		return nil, badType(name, "one type")
	}
	types, err := memberTypes(name)
	if err != nil {
		return nil, err
	}
	return &column.Type{Kind: column.Array, Elem: types[0], Declared: true}, nil
}

func tupleType(name *sql.TypeName) (*column.Type, error) {
	types, err := memberTypes(name)
	if err != nil {
		return nil, err
	}
	if len(types) == 0 {
		return nil, badType(name, "at least one type")
	}
	t := column.TupleOf(types...)
	t.Declared = true
	for i, arg := range name.Args {
		switch {
		case (arg.Name == "") != (name.Args[0].Name == ""):
			return nil, badType(name, "a name for every field or for none")
		case arg.Name == "":
		case slices.ContainsFunc(name.Args[:i], func(other sql.TypeArg) bool { return other.Name == arg.Name }):
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "field %q specified more than once", arg.Name)
		default:
			t.Fields[i].Name = arg.Name
		}
	}
	return t, nil
}

func mapType(name *sql.TypeName) (*column.Type, error) {
	types, err := memberTypes(name)
	if err != nil {
		return nil, err
	}
	if len(types) != 2 || name.Args[0].Type.Name == "Nullable" {
		return nil, badType(name, "a key type that is not Nullable, and a value type")
	}
	return column.MapOf(types[0].WithNullable(false), types[1]), nil
}
