package column

import "strconv"

// Param is a parameter of an aggregate function: a float64, or a string. Any other
// constant is held as its text.
type Param = float64

func formatParam(param Param) string {
	if text, ok := any(param).(string); ok {
		return quoteLiteral(text)
	}
	return strconv.FormatFloat(any(param).(float64), 'f', -1, 64)
}
