package fn

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// The functions here choose among values that are all computed. Those that skip some are the planner's.

func init() {
	registerFamily(conditionalCategory, Function{Name: "clamp", Signature: "clamp(value, least, greatest)", Description: "The value, or the bound that it passes.",
		Example: "clamp(12, 1, 10)", Answer: "10", Bind: bindClamp})
	registerFamily(nullCategory,
		Function{Name: "firstNonDefault", Signature: "firstNonDefault(value, ...)",
			Description: "The first value that is not its type's default: NULL if it is nullable, and otherwise zero or empty.",
			Example:     "firstNonDefault(0, 2, 3)", Answer: "2", Bind: bindFirstNonDefault},
		Function{Name: "isZeroOrNull", Signature: "isZeroOrNull(number)", Description: "1 if the number is 0 or NULL, else 0.",
			Example: "isZeroOrNull(0)", Answer: "1", Bind: func(env *Env, args []Arg) (*Call, error) {
				if soleNumber(args) == nil {
					return nil, nil
				}
				p := newPipeline(env, []Arg{{Type: soleNumber(args).WithNullable(args[0].nullable())}})
				return p.call(p.cast(p.apply("not", p.apply("assumeNotNull", p.input(0))), column.TypeUInt8))
			}},
		Function{Name: "isNullable", Signature: "isNullable(value)", Description: "1 if the value's type allows NULL, else 0.", Example: "isNullable(1)", Answer: "0",
			Bind: ofType(func(arg Arg) *column.Vector { return column.ConstInt(column.TypeUInt8, int64(flag(arg.nullable()))) })})
	registerFamily(otherCategory, Function{Name: "transform", Signature: "transform(value, from, to[, default])",
		Description: "The element of one constant array that is where the value first is in another. If it is not there, the default, or else the value.",
		Example:     "transform(2, [1, 2], ['one', 'two'], 'many')", Answer: "two", Bind: bindTransform})
}

// pickIf adds the choice between two values of one type, by a boolean that is never NULL.
func (p *pipeline) pickIf(condition, then, otherwise slot) slot {
	if p.err != nil {
		return 0
	}
	t := p.typeOf(then).WithNullable(p.typeOf(then).Nullable || p.typeOf(otherwise).Nullable)
	newKernel := [...]func(*column.Type) Kernel{
		column.Ints: pickingRows[int64], column.Floats: pickingRows[float64], column.Wides: pickingRows[column.Wide], column.Strings: pickingRows[string],
	}[t.Class()]
	return p.add(&Call{Result: t, HandlesNulls: true, NewKernel: func() Kernel { return newKernel(t) }}, condition, then, otherwise)
}

func pickingRows[T value](t *column.Type) Kernel {
	var scratch [3]column.Vector
	return func(dst *column.Vector, args []*column.Vector, rows int) error {
		conditions, then, otherwise := values[int64](args[0], &scratch[0]), values[T](args[1], &scratch[1]), values[T](args[2], &scratch[2])
		out := makeValues[T](dst, t, rows)
		for i, holds := range conditions {
			out[i] = [2]T{otherwise[i], then[i]}[holds&1]
		}
		if len(args[1].Nulls)+len(args[2].Nulls) > 0 {
			nulls := dst.MakeNulls()
			for i, holds := range conditions {
				nulls[i] = args[2-holds&1].IsNull(i)
			}
		}
		return nil
	}
}

func bindClamp(env *Env, args []Arg) (*Call, error) {
	if len(args) != 3 {
		return nil, nil
	}
	t, err := CommonType(env, args)
	if err != nil {
		return nil, err
	}
	p := newPipeline(env, slices.Repeat([]Arg{{Type: t.WithNullable(false)}}, len(args)))
	p.add(map1(column.TypeBool, column.TypeBool, func(crossed int64) (int64, error) {
		if crossed != 0 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the least value of clamp is above its greatest")
		}
		return 0, nil
	}), p.apply(">", p.input(1), p.input(2)))
	return p.strictCall(p.apply("least", p.apply("greatest", p.input(0), p.input(1)), p.input(2)))
}

func bindFirstNonDefault(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 {
		return nil, nil
	}
	t, err := CommonType(env, args)
	if err != nil {
		return nil, err
	}
	inputs := make([]Arg, len(args))
	for i, arg := range args {
		inputs[i].Type = t.WithNullable(arg.nullable())
	}
	p := newPipeline(env, inputs)
	result, zero := p.literalOf(column.DefaultValue(t)), p.literalOf(column.DefaultValue(t.WithNullable(false)))
	for i, arg := range slices.Backward(args) {
		if arg.nullable() {
			result = p.pickIf(p.apply("isNotNull", p.input(i)), p.input(i), result)
		} else {
			result = p.pickIf(p.apply("isDistinctFrom", p.input(i), zero), p.input(i), result)
		}
	}
	return p.call(result)
}

func bindTransform(env *Env, args []Arg) (*Call, error) {
	switch {
	case len(args) < 3 || len(args) > 4 || !all(args[1:3], isArray):
		return nil, nil
	case !all(args[1:3], Arg.known):
		return nil, notConstant("list in transform")
	case len(args) == 3:
		p := newPipeline(env, args)
		return p.call(p.bind(bindTransform, append(p.allInputs(), p.input(0))...))
	}
	key, err := CommonType(env, []Arg{args[0], {Type: args[1].Type.Elem}})
	if err != nil && args[1].Type.Elem.IsText() { // such as dates, written in quotes
		key, err = unlimited(args[0].Type), nil
	}
	if err != nil {
		return nil, err
	}
	result, err := CommonType(env, []Arg{{Type: args[2].Type.Elem}, args[3]})
	if err != nil {
		return nil, err
	}
	keys, keysErr := constantElements(env, args[1], key.WithNullable(true))
	results, err := constantElements(env, args[2], result)
	if keysErr != nil || err != nil || keys.Len != results.Len {
		return nil, cmp.Or(keysErr, err, errUnequalLengths())
	}
	find, err := placesAmong(keys)
	if err != nil {
		return nil, err
	}
	return &Call{Args: []*column.Type{key, args[1].Type, args[2].Type, result}, Result: result, HandlesNulls: true, NewKernel: func() Kernel {
		var places, pool column.Vector
		run, missing := find.NewKernel(), uint32(results.Len)
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := run(&places, args[:1], rows); err != nil {
				return err
			}
			pool.MakeZeros(result, 0)
			pool.Append(results)
			if fallback := args[3]; fallback.Shape == column.Const && !fallback.HasNulls() {
				pool.Append(fallback.Slice(0, 1))
			} else {
				pool.Append(fallback)
				for i, place := range places.Codes[:rows] {
					places.Codes[i] += uint32(i) * flag(place == missing)
				}
			}
			dst.Gather(&pool, places.Codes[:rows])
			return nil
		}
	}}, nil
}

// placesAmong returns a call whose Codes are the place of each row's first equal among keys, or else their number. NULL equals NULL.
func placesAmong(keys *column.Vector) (*Call, error) {
	t := keys.Type.WithNullable(false)
	form, forms := cmp.Or(Canonical(t), relabel(t, t)), keys
	if keys.Len > 0 {
		forms = new(column.Vector)
		if err := form.nullAwareKernel()(forms, []*column.Vector{keys}, keys.Len); err != nil {
			return nil, err
		}
	}
	find := [...]func(*column.Vector) *Call{
		column.Ints: placesOfInts, column.Floats: placesInMap[float64], column.Wides: placesInMap[column.Wide], column.Strings: placesInMap[string],
	}[t.Class()](forms)
	placeOfNull := uint32(slices.Index(keys.Nulls, true))
	return newCall(column.TypeUInt32, func() Kernel {
		run := form.then(find).NewKernel()
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			if err := run(dst, args, rows); err != nil {
				return err
			}
			for i, null := range args[0].Nulls {
				if null {
					dst.Codes[i] = min(placeOfNull, uint32(keys.Len))
				}
			}
			return nil
		}
	}, t), nil
}

// firstPlaces leaves out NULL.
func firstPlaces[T value](keys *column.Vector) map[T]uint32 {
	places := map[T]uint32{}
	for i, key := range slices.Backward(values[T](keys, new(column.Vector))) {
		if !keys.IsNull(i) {
			places[key] = uint32(i)
		}
	}
	return places
}

func findingPlaces[T value](keys *column.Vector, find func(places []uint32, rows []T)) *Call {
	return newCall(column.TypeUInt32, func() Kernel {
		var scratch column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			find(dst.MakePacked(column.TypeUInt32, rows, 0, 1, uint32(keys.Len)), values[T](args[0], &scratch))
			return nil
		}
	}, keys.Type)
}

func placesInMap[T value](keys *column.Vector) *Call {
	known := firstPlaces[T](keys)
	return findingPlaces(keys, func(places []uint32, rows []T) {
		for i, x := range rows {
			place, found := known[x]
			places[i] = max(place, uint32(keys.Len)*flag(!found))
		}
	})
}

// placesOfInts uses an array if the keys lie close together.
func placesOfInts(keys *column.Vector) *Call {
	const maxSpread = 1 << 16
	if keys.Len == 0 {
		return placesInMap[int64](keys)
	}
	lo, hi := keys.IntBounds()
	if uint64(hi-lo) >= maxSpread {
		return placesInMap[int64](keys)
	}
	outside := uint64(hi-lo) + 1
	table := slices.Repeat([]uint32{uint32(keys.Len)}, int(outside)+1)
	for key, place := range firstPlaces[int64](keys) {
		table[key-lo] = place
	}
	return findingPlaces(keys, func(places []uint32, rows []int64) {
		for i, x := range rows {
			places[i] = table[min(uint64(x-lo), outside)]
		}
	})
}

// withFallback returns the call that gives tried, or the fallback where that is NULL.
func (p *pipeline) withFallback(tried, fallback slot) (*Call, error) {
	t := p.typeOf(tried).WithNullable(p.typeOf(fallback).Nullable)
	call, err := p.call(p.pickIf(p.apply("isNotNull", tried), tried, p.cast(fallback, t)))
	if call != nil {
		call.Result = t
	}
	return call, err
}
