package agg

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// manyParams is the maxParams of a function that takes a list.
const manyParams = 1 << 12

func settleParams(f *Function, params []column.Param) ([]column.Param, error) {
	if len(params) > max(f.maxParams, len(f.defaults)) {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "too many parameters for aggregate function %s", f.Name).
			WithHint("Call it as %s.", f.Signature)
	}
	if !f.textParams && len(paramsOf[string](params)) > 0 {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the parameters of aggregate function %s must be numbers", f.Name).
			WithHint("Call it as %s.", f.Signature)
	}
	return slices.Concat(params, f.defaults[min(len(params), len(f.defaults)):]), nil
}

// paramsOf picks the numbers or the strings.
func paramsOf[T float64 | string](params []column.Param) (picked []T) {
	for _, param := range params {
		if x, ok := param.(T); ok {
			picked = append(picked, x)
		}
	}
	return picked
}

// count returns number i of the parameters, which must be from 1 to most, or fallback if there is none.
func (r *request) count(i int, what string, fallback, most int) (int, error) {
	numbers := paramsOf[float64](r.params)
	if i >= len(numbers) {
		return fallback, nil
	}
	if x := numbers[i]; x < 1 || x > float64(most) || x != math.Trunc(x) {
		return 0, badParam("the %s must be an integer from 1 to %d, not %v", what, most, x)
	}
	return int(numbers[i]), nil
}

func badParam(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}
