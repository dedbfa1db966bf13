package column

import "strconv"

// Param is a parameter of an aggregate function: a float64, or a string. Any other
// constant is held as its text.
type Param = any

// ParamText returns a parameter as text.
func ParamText(param Param) string {
	if number, ok := param.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return param.(string)
}

func formatParam(param Param) string {
	if text, ok := param.(string); ok {
		return quoteLiteral(text)
	}
	return ParamText(param)
}
