package fn

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(mapsCategory,
		Function{Name: "map", Signature: "{key: value, ...}, or map(key, value, ...)", Description: "A map of the entries, which keeps their order.",
			Example: "map('b', 1, 'a', 2)", Answer: `{"b": 1, "a": 2}`, Bind: bindMap},
		Function{Name: "mapFromArrays", Signature: "mapFromArrays(keys, values)", Description: "A map of each key to the value in its place.",
			Example: "mapFromArrays(ARRAY['a'], ARRAY[1])", Answer: `{"a": 1}`, Bind: bindMapFromArrays},
		Function{Name: "mapKeys", Signature: "mapKeys(map), or map.keys", Description: "The keys, as an array.",
			Example: "mapKeys(map('b', 1, 'a', 2))", Answer: "{b,a}", Bind: ofMap(func(t *column.Type) *Call { return mapColumn(t, 0) })},
		Function{Name: "mapValues", Signature: "mapValues(map), or map.values", Description: "The values, as an array.",
			Example: "mapValues(map('b', 1, 'a', 2))", Answer: "{1,2}", Bind: ofMap(func(t *column.Type) *Call { return mapColumn(t, 1) })},
		Function{Name: "mapEntries", Signature: "mapEntries(map)", Description: "The entries, as an array of tuples with the fields keys and values.",
			Example: "mapEntries(map('a', 1))", Answer: `{"(a,1)"}`, Bind: ofMap(mapEntries)})
	overload("cardinality", func(env *Env, args []Arg) (*Call, error) {
		if !all(args, isMap) {
			return nil, nil
		}
		return bindLength(env, args)
	})
}

// ofMap returns the Bind of a function of one map.
func ofMap(build func(*column.Type) *Call) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != 1 || !isMap(args[0]) {
			return nil, nil
		}
		return build(args[0].Type), nil
	}
}

func errNullKey() error { return sqlerr.New(sqlerr.NullValueNotAllowed, "a map's key cannot be NULL") }

func bindMap(env *Env, args []Arg) (*Call, error) {
	if len(args)%2 != 0 {
		return nil, nil
	}
	var sides [2][]Arg
	for i, arg := range args {
		sides[i%2] = append(sides[i%2], arg)
	}
	key, err := commonMemberType(env, sides[0])
	if err != nil {
		return nil, err
	}
	value, err := commonMemberType(env, sides[1])
	if err != nil {
		return nil, err
	}
	return writeValues(column.MapOf(key.WithNullable(false), value), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		for i := 0; i < len(args); i += 2 {
			if args[i].IsNull(row) {
				return nil, errNullKey()
			}
		}
		return appendCells(dst, args, row)
	}), slices.Repeat([]*column.Type{key, value}, len(args)/2)...).handlingNulls(), nil
}

func bindMapFromArrays(env *Env, args []Arg) (*Call, error) {
	if len(args) == 2 && slices.ContainsFunc(args, isMap) {
		p := newPipeline(env, args)
		sides := []slot{p.input(0), p.input(1)}
		for i, arg := range args {
			if isMap(arg) {
				sides[i] = p.apply("mapEntries", sides[i])
			}
		}
		return p.call(p.apply("mapFromArrays", sides...))
	}
	if len(args) != 2 || !all(args, isArray) {
		return nil, nil
	}
	return writeValues(column.MapOf(args[0].Type.Elem.WithNullable(false), args[1].Type.Elem), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		if column.ArrayLen(args[0].Strings[row]) != column.ArrayLen(args[1].Strings[row]) {
			return nil, errUnequalLengths()
		}
		for keys, values := column.ArrayCells(args[0].Strings[row]), column.ArrayCells(args[1].Strings[row]); keys != ""; {
			key := keys.Next()
			if key == column.NullCell {
				return nil, errNullKey()
			}
			dst = append(append(dst, key...), values.Next()...)
		}
		return dst, nil
	}), typesOf(args)...), nil
}

// mapColumn returns the call that gives the keys for side 0, and the values for side 1.
func mapColumn(t *column.Type, side int) *Call {
	return writeValues(column.ListOf(t.Fields[side].Type), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		count := 0
		for cells := column.Cells(args[0].Strings[row]); cells != ""; count++ {
			dst = append(dst, [2]string{cells.Next(), cells.Next()}[side]...)
		}
		return column.EndList(dst, count), nil
	}), t)
}

func mapEntries(t *column.Type) *Call {
	return writeValues(column.ListOf(column.RecordOf(t.Fields)), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		count := 0
		for cells := column.Cells(args[0].Strings[row]); cells != ""; count++ {
			dst = column.AppendStringCell(dst, string(cells.Take(2)))
		}
		return column.EndList(dst, count), nil
	}), t)
}

// mapOfEntries is the inverse of mapEntries, for an array of pairs.
func mapOfEntries(t *column.Type) *Call {
	return writeValues(mapOfPairs(t.Elem), shared(func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
		for cells := column.ArrayCells(args[0].Strings[row]); cells != ""; {
			entry := cells.Next()
			if entry == column.NullCell || column.Cells(column.StringOfCell(entry)).At(0) == column.NullCell {
				return nil, errNullKey()
			}
			dst = append(dst, column.StringOfCell(entry)...)
		}
		return dst, nil
	}), t)
}

func mapOfPairs(pair *column.Type) *column.Type {
	return column.MapOf(pair.Fields[0].Type.WithNullable(false), pair.Fields[1].Type)
}

// bindMapElement gives the value of the first entry with the key.
func bindMapElement(env *Env, args []Arg, orNull bool) (*Call, error) {
	key, value := soughtType(env, args[0].Type.Fields[0].Type, args[1]), args[0].Type.Fields[1].Type
	if key == nil {
		return nil, nil
	}
	t := column.MapOf(key, value)
	value = value.WithNullable(value.Nullable || orNull || value.Kind == column.Unknown)
	missing, exact := column.DefaultCell(value), Canonical(key) == nil && !key.IsFloat()
	call := &Call{Args: []*column.Type{t, key}, Result: value, NewKernel: func() Kernel {
		var scratch [2]column.Vector
		var sought []byte
		var found []column.Cells
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			// The last two arguments are those to compare.
			entries, keys := values[string](args[0], &scratch[0]), args[len(args)-1]
			compared := entries
			if !exact {
				compared = values[string](args[2], &scratch[1])
			}
			found = column.Resize(found, rows)
			for row, m := range compared {
				if row == 0 || keys.Shape != column.Const {
					sought = column.AppendCell(sought[:0], keys, row)
				}
				found[row] = column.Cells(missing)
				for place, cells := 1, column.Cells(m); cells != ""; place, cells = place+2, cells.Skip(2) {
					// No cell is a prefix of another.
					if strings.HasPrefix(string(cells), viewOf(sought)) {
						if found[row] = cells[len(sought):]; !exact {
							found[row] = column.Cells(entries[row]).Skip(place)
						}
						break
					}
				}
			}
			dst.MakeFirsts(value, found)
			return nil
		}
	}}
	if exact {
		return call, nil
	}
	return call.withCanonical(), nil
}

// explodeMaps is column.Explode for maps, whose keys and values go into the two members.
func explodeMaps(members []*column.Vector, ends []uint32, maps *column.Vector) []uint32 {
	for i, member := range members {
		member.MakeZeros(maps.Type.Fields[i].Type, 0)
	}
	ends = column.Resize(ends, maps.Len)
	for row := range ends {
		for cells := column.Cells(maps.Str(row)); cells != "" && !maps.IsNull(row); {
			members[0].PushCell(cells.Next())
			members[1].PushCell(cells.Next())
		}
		ends[row] = uint32(members[0].Len)
	}
	return ends
}
