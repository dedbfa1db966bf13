package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

func init() {
	like := func(name string, side int, reduce reduction, description, answer string) Function {
		return Function{Name: name, Signature: name + "(map, pattern)", Description: description, Example: name + "(map('ab', 'x', 'c', 'ay'), 'a%')", Answer: answer,
			Bind: func(env *Env, args []Arg) (*Call, error) {
				return higherOrder{ofMap: true, reduce: reduce}.bindPipeline(env.clickHouse(), args, 1, func(p *pipeline) slot { return p.apply("like", p.input(side), p.input(2)) })
			}}
	}
	registerFamily(mapsCategory,
		like("mapContainsKeyLike", 0, someMatch, "1 if some key is LIKE the pattern, else 0.", "1"),
		like("mapContainsValueLike", 1, someMatch, "1 if some value is LIKE the pattern, else 0.", "1"),
		like("mapExtractKeyLike", 0, keepEntries, "The entries whose keys are LIKE the pattern.", `{"ab": "x"}`),
		like("mapExtractValueLike", 1, keepEntries, "The entries whose values are LIKE the pattern.", `{"c": "ay"}`),
		Function{Name: "mapConcat", Signature: "mapConcat(map, ...)", Description: "The entries of all the maps. A key may then repeat, and its first entry counts.",
			Example: "mapConcat(map('a', 1), map('b', 2))", Answer: `{"a": 1, "b": 2}`, Bind: bindConcatMaps},
		Function{Name: "mapUpdate", Signature: "mapUpdate(map, map)", Description: "The first map's entries whose keys the second lacks, and then the second's.",
			Example: "mapUpdate(map('a', 1, 'b', 2), map('a', 3))", Answer: `{"b": 2, "a": 3}`, Bind: bindMapUpdate},
		Function{Name: "mapAdd", Signature: "mapAdd(map, map, ...), or mapAdd((keys, values), ...)", Description: "The sum of the values of each key, in order of the keys.",
			Example: "mapAdd(map(1, 1), map(1, 2))", Answer: `{"1": 3}`, Bind: alsoOfPairs(bindMapSum(false))},
		Function{Name: "mapSubtract", Signature: "mapSubtract(map, map, ...), or mapSubtract((keys, values), ...)", Description: "The first map's values minus the others', in order of the keys.",
			Example: "mapSubtract(map(1, 1), map(1, 2))", Answer: `{"1": -1}`, Bind: alsoOfPairs(bindMapSum(true))},
		Function{Name: "mapPopulateSeries", Signature: "mapPopulateSeries(map [, max]), or mapPopulateSeries(keys, values [, max])",
			Description: "Fills the gaps between integer keys, and up to max, with the default value.",
			Example:     "mapPopulateSeries(map(1, 7, 3, 8))", Answer: `{"1": 7, "2": 0, "3": 8}`, Bind: bindPopulateSeries})
	overload("concat", bindConcatMaps)
	overload("||", bindConcatMaps)
}

// commonMap returns the type that holds all of args, or nil unless they are one or more maps.
func commonMap(env *Env, args []Arg) (*column.Type, error) {
	if len(args) == 0 || !all(args, isMap) {
		return nil, nil
	}
	common, err := CommonType(env, args)
	if err != nil {
		return nil, err
	}
	return common.WithNullable(false), nil
}

func bindConcatMaps(env *Env, args []Arg) (*Call, error) {
	t, err := commonMap(env, args)
	if t == nil {
		return nil, err
	}
	return joinCells(t, slices.Repeat([]*column.Type{t}, len(args))), nil
}

func bindMapUpdate(env *Env, args []Arg) (*Call, error) {
	t, err := commonMap(env, args)
	if t == nil || len(args) != 2 {
		return nil, err
	}
	return writeValues(t, func() rowWriter {
		var seen numbering
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			seen.reset()
			for keys := column.Cells(args[3].Strings[row]); keys != ""; keys.Next() {
				seen.of(keys.Next())
			}
			replaced := len(seen.cells)
			for cells, keys := column.Cells(args[0].Strings[row]), column.Cells(args[2].Strings[row]); cells != ""; keys.Next() {
				entry := cells.Take(2)
				if number, _ := seen.of(keys.Next()); number >= replaced {
					dst = append(dst, entry...)
				}
			}
			return append(dst, args[1].Strings[row]...), nil
		}
	}, t, t).withCanonical(), nil
}

// alsoOfPairs lets a function from maps to a map take and give tuples of an array of keys and one of values.
func alsoOfPairs(bind bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !all(args, func(arg Arg) bool { return isPair(arg.Type) }) {
			return bind(env, args)
		}
		p := newPipeline(env, args)
		inputs := p.allInputs()
		for i, pair := range inputs {
			inputs[i] = p.apply("mapFromArrays", p.field(pair, 0), p.field(pair, 1))
		}
		return p.strictCall(p.pairOfArrays(p.bind(bind, inputs...)))
	}
}

func (p *pipeline) pairOfArrays(m slot) slot {
	return p.apply("row", p.apply("mapKeys", m), p.apply("mapValues", m))
}

// bindMapSum lays the entries end to end, groups the values by key, and leaves their sums to arraySum.
func bindMapSum(subtracts bool) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		t, err := commonMap(env, args)
		if t == nil || len(args) < 2 || asSummand(t.Fields[1].Type) == nil {
			return nil, err
		}
		p := newPipeline(env.clickHouse(), args)
		terms := p.allInputs()
		for i := 1; subtracts && i < len(terms); i++ {
			terms[i] = p.apply("mapFromArrays", p.apply("mapKeys", terms[i]), p.apply("negate", p.apply("mapValues", terms[i])))
		}
		grouped := p.bind(ofMap(groupValues), p.apply("mapSort", p.apply("mapConcat", terms...)))
		sums := p.bind(func(env *Env, args []Arg) (*Call, error) {
			return higherOrder{ofMap: true, reduce: listValues}.bindPipeline(env, args, 0, func(p *pipeline) slot { return p.apply("arraySum", p.input(1)) })
		}, grouped)
		return p.call(p.apply("mapFromArrays", p.apply("mapKeys", grouped), sums))
	}
}

// groupValues returns the call that gives each run of equal keys one entry, with an array of their values.
func groupValues(t *column.Type) *Call {
	return writeValues(column.MapOf(t.Fields[0].Type, column.ListOf(t.Fields[1].Type)), func() rowWriter {
		var group []byte
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			for cells, keys := column.Cells(args[0].Strings[row]), column.Cells(args[1].Strings[row]); cells != ""; {
				count := 0
				dst, group = append(dst, cells.At(0)...), group[:0]
				for key := keys.At(0); keys != "" && keys.At(0) == key; count++ {
					keys.Take(2)
					group = append(group, cells.Take(2).At(1)...)
				}
				group = column.EndList(group, count)
				dst = column.AppendStringCell(dst, viewOf(group))
			}
			return dst, nil
		}
	}, t).withCanonical()
}

func bindPopulateSeries(env *Env, args []Arg) (*Call, error) {
	p := newPipeline(env, args)
	if inputs := p.allInputs(); len(args) >= 2 && all(args[:2], isArray) {
		inputs[1] = p.apply("mapFromArrays", inputs[:2]...)
		return p.strictCall(p.pairOfArrays(p.bind(bindPopulateSeries, inputs[1:]...)))
	}
	if len(args) == 0 || len(args) > 2 || !isMap(args[0]) || !args[0].Type.Fields[0].Type.IsInteger() || !all(args[1:], isInteger) {
		return nil, nil
	}
	key, value := args[0].Type.Fields[0].Type, args[0].Type.Fields[1].Type
	key = commonInteger(env, append([]Arg{{Type: key}}, args[1:]...))
	missing := column.DefaultCell(value)
	return writeValues(column.MapOf(key, value), func() rowWriter {
		var keys column.Vector
		var given, series []string
		return func(dst []byte, args []*column.Vector, row int) ([]byte, error) {
			keys.MakeZeros(column.TypeInt64, 0)
			given = given[:0]
			for cells := column.Cells(args[0].Strings[row]); cells != ""; given = append(given, cells.Next()) {
				keys.PushCell(cells.Next())
			}
			if keys.Len == 0 {
				return dst, nil
			}
			first, last := keys.IntBounds()
			if len(args) > 1 {
				last = args[1].Ints[row]
			}
			if last < first {
				return dst, nil
			}
			if uint64(last-first) >= column.MaxElements {
				return nil, errTooManyElements()
			}
			series = column.Resize(series, int(last-first)+1)
			for i := range series {
				series[i] = missing
			}
			for i, key := range slices.Backward(keys.Ints[:keys.Len]) {
				if key <= last {
					series[key-first] = given[i]
				}
			}
			for i, cell := range series {
				dst = append(column.AppendIntCell(dst, first+int64(i)), cell...)
			}
			return dst, nil
		}
	}, []*column.Type{column.MapOf(column.TypeInt64, value), column.TypeInt64}[:len(args)]...), nil
}
