package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// The functions here treat a tuple or an array of numbers as a vector.

func init() {
	pairwise := func(name, operator, answer string, aliases ...string) Function {
		return Function{Name: name, Aliases: aliases, Signature: name + "(tuple, tuple)", Description: "Applies " + operator + " to the fields that share a place.",
			Example: name + "(tuple(7, 8), tuple(2, 4))", Answer: answer, Bind: memberwise(operator, []shape{tupleShape, tupleShape})}
	}
	byNumber := func(name, operator, answer string) Function {
		return Function{Name: name, Signature: name + "(tuple, number)", Description: "Applies " + operator + " to each field and the number.",
			Example: name + "(tuple(7, 8), 2)", Answer: answer, Bind: memberwise(operator, []shape{tupleShape, numberShape})}
	}
	registerFamily(tuplesCategory,
		pairwise("tuplePlus", "plus", "(9,12)", "vectorSum"), pairwise("tupleMinus", "minus", "(5,4)", "vectorDifference"),
		pairwise("tupleMultiply", "multiply", "(14,32)"), pairwise("tupleDivide", "divide", "(3.5,2)"), pairwise("tupleModulo", "modulo", "(1,0)"),
		pairwise("tupleIntDiv", "intDiv", "(3,2)"), pairwise("tupleIntDivOrZero", "intDivOrZero", "(3,2)"),
		byNumber("tupleMultiplyByNumber", "multiply", "(14,16)"), byNumber("tupleDivideByNumber", "divide", "(3.5,4)"), byNumber("tupleModuloByNumber", "modulo", "(1,0)"),
		byNumber("tupleIntDivByNumber", "intDiv", "(3,4)"), byNumber("tupleIntDivOrZeroByNumber", "intDivOrZero", "(3,4)"),
		byNumber("tuplePositiveModuloByNumber", "positiveModulo", "(1,0)"),
		Function{Name: "tupleNegate", Signature: "tupleNegate(tuple)", Description: "Changes the sign of each field.",
			Example: "tupleNegate(tuple(1, -2))", Answer: "(-1,2)", Bind: memberwise("negate", []shape{tupleShape})},
		Function{Name: "tupleHammingDistance", Signature: "tupleHammingDistance(tuple, tuple)", Description: "The number of places in which the tuples differ.",
			Example: "tupleHammingDistance(tuple(1, 2), tuple(1, 3))", Answer: "1", Bind: summing("<>")},
		Function{Name: "dotProduct", Aliases: []string{"scalarProduct"}, Signature: "dotProduct(vector, vector)", Description: "The sum of the products of two tuples' or arrays' members.",
			Example: "dotProduct(tuple(1, 2), tuple(3, 4))", Answer: "11", Bind: summing("multiply")})
	registerFamily(arraysCategory, Function{Name: "arrayDotProduct", Signature: "arrayDotProduct(array, array)", Description: "The sum of the products of the elements that share a place.",
		Example: "arrayDotProduct([1, 2], [3, 4])", Answer: "11", Bind: summing("multiply")})

	alike := [][]shape{{tupleShape, tupleShape}, {arrayShape, arrayShape}}
	scaled := [][]shape{{tupleShape, numberShape}, {arrayShape, numberShape}}
	overload("+", memberwise("plus", alike...))
	overload("-", memberwise("minus", alike...))
	overload("*", memberwise("multiply", append(scaled, []shape{numberShape, tupleShape}, alike[0])...))
	overload("*", func(env *Env, args []Arg) (*Call, error) {
		call, err := memberwise("multiply", scaled[1])(env, reversed(args))
		return call.swapped(), err
	})
	overload("/", memberwise("divide", append(scaled, alike[0])...))
	overload("negate", memberwise("negate", []shape{tupleShape}, []shape{arrayShape}))
}

// shape is what an operand of memberwise is.
type shape uint8

const (
	otherShape shape = iota
	numberShape
	tupleShape
	arrayShape
)

func shapeOf(arg Arg) shape {
	switch {
	case isTuple(arg):
		return tupleShape
	case isArray(arg):
		return arrayShape
	case arg.Type.IsNumber():
		return numberShape
	}
	return otherShape
}

// memberwise returns the Bind that applies a function to the members of operands that have one of the lists of shapes.
func memberwise(function string, accepted ...[]shape) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if !slices.ContainsFunc(accepted, func(shapes []shape) bool {
			return slices.EqualFunc(args, shapes, func(arg Arg, s shape) bool { return shapeOf(arg) == s })
		}) {
			return nil, nil
		}
		if isArray(args[0]) {
			numbers := int(flag(!all(args, isArray)))
			return higherOrder{reduce: listValues}.bindPipeline(env.clickHouse(), args, numbers, func(p *pipeline) slot { return p.apply(function, p.allInputs()...) })
		}
		p := newPipeline(env.clickHouse(), args)
		fields := p.eachField(function)
		if fields == nil {
			return nil, nil
		}
		return p.strictCall(p.apply("row", fields...))
	}
}

// eachField applies a function to the fields that share a place in the inputs that are tuples, and to the
// other inputs whole. It returns nil if the tuples are empty or differ in size.
func (p *pipeline) eachField(function string) (results []slot) {
	inputs := p.values[:p.inputs]
	size := len(inputs[slices.IndexFunc(inputs, isTuple)].Type.Fields)
	if !all(inputs, func(arg Arg) bool { return !isTuple(arg) || len(arg.Type.Fields) == size }) {
		return nil
	}
	for i := range size {
		operands := p.allInputs()
		for j, input := range inputs {
			if isTuple(input) {
				operands[j] = p.field(p.input(j), i)
			}
		}
		results = append(results, p.apply(function, operands...))
	}
	return results
}

// summing returns the Bind of the sum of a function over the members that share a place in two vectors.
func summing(function string) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) != 2 || !all(args, isTuple) && !all(args, isArray) {
			return nil, nil
		}
		p := newPipeline(env.clickHouse(), args)
		if isArray(args[0]) {
			return p.call(p.apply("arraySum", p.bind(memberwise(function, []shape{arrayShape, arrayShape}), p.allInputs()...)))
		}
		terms := p.eachField(function)
		if terms == nil {
			return nil, nil
		}
		sum := terms[0]
		if p.typeOf(sum).Kind == column.Bool {
			sum = p.cast(sum, column.TypeUInt8)
		}
		for _, term := range terms[1:] {
			sum = p.apply("plus", sum, term)
		}
		return p.call(sum)
	}
}
