package planner

import "github.com/pgch/pgch/vexec/fn"

// Forms describes the functions that the binder builds itself, and that no registry has.
// The Example of a window function is over the rows x = 1, 2, 2, 7, and its Answer lists the results.
func Forms() []fn.Function {
	const comparison, conditional, conversion, window = "Comparison", "Conditional", "Type Conversion", "Window"
	form := func(category, name, arguments, description, example, answer string) fn.Function {
		return fn.Function{Category: category, Name: name, Signature: name + "(" + arguments + ")", Description: description, Example: example, Answer: answer}
	}
	over := func(name, arguments, description, given, answer string) fn.Function {
		return form(window, name, arguments, description, name+"("+given+") OVER (ORDER BY x)", answer)
	}
	return []fn.Function{
		form(conditional, "if", "condition, then, else", "One of two values. The other is not computed.", "if(1 > 2, 'a', 'b')", "b"),
		form(conditional, "multiIf", "condition, value, ..., else", "The value after the first true condition.", "multiIf(false, 1, true, 2, 3)", "2"),
		form("Null", "coalesce", "value, ...", "The first value that is not NULL.", "coalesce(NULL, 2, 3)", "2"),
		form("Null", "ifNull", "value, other", "The value, or the other if it is NULL.", "ifNull(NULL, 2)", "2"),
		form("Null", "nullIf", "value, other", "NULL if the two are equal, and else the first.", "nullIf(1, 2)", "1"),
		form("Logical", "and", "condition, ...", "Whether all are true. It is a call only in the clickhouse dialect.", "true AND false", "f"),
		form("Logical", "or", "condition, ...", "Whether any is true. It is a call only in the clickhouse dialect.", "true OR false", "t"),
		form(comparison, "in", "value, set", "value IN set. It is a call only in the clickhouse dialect.", "1 IN (1, 2)", "t"),
		form(comparison, "notIn", "value, set", "value NOT IN set.", "notIn(1, (1, 2))", "f"),
		form(comparison, "globalIn", "value, set", "The same as in.", "globalIn(1, (1, 2))", "t"),
		form(comparison, "globalNotIn", "value, set", "The same as notIn.", "globalNotIn(1, (1, 2))", "f"),
		form(comparison, "nullIn", "value, set", "Like in, but false where that is NULL.", "nullIn(NULL, (1, 2))", "f"),
		form(comparison, "notNullIn", "value, set", "The opposite of nullIn.", "notNullIn(NULL, (1, 2))", "t"),
		form(comparison, "globalNullIn", "value, set", "The same as nullIn.", "globalNullIn(NULL, (1, 2))", "f"),
		form(comparison, "globalNotNullIn", "value, set", "The same as notNullIn.", "globalNotNullIn(NULL, (1, 2))", "t"),
		form(conversion, "CAST", "value, 'type'", "CAST(value AS type).", "CAST('7', 'UInt8')", "7"),
		form(conversion, "accurateCast", "value, 'type'", "A cast that fails if an integer or a float would change.", "accurateCast(7, 'UInt8')", "7"),
		form(conversion, "accurateCastOrNull", "value, 'type'", "Like accurateCast, with NULL for a failure.", "accurateCastOrNull(-7, 'UInt8') IS NULL", "t"),
		form(conversion, "accurateCastOrDefault", "value, 'type'[, default]", "Like accurateCast, with a default for a failure.", "accurateCastOrDefault(-7, 'UInt8', 1)", "1"),
		form(conversion, "reinterpret", "value, 'type'", "Reads the value's bytes as another type.", "reinterpret(toInt8(-1), 'UInt8')", "255"),
		form("Other", "defaultValueOfTypeName", "'type'", "What a column of the type holds if it is left out.", "defaultValueOfTypeName('Int32')", "0"),
		form("Tuple", "untuple", "tuple", "In a select list, a column for each field.", "untuple(tuple(7))", "7"),
		form("Arrays", "arrayJoin", "array", "Repeats the row for each element.", "arrayJoin([7])", "7"),
		over("row_number", "", "The row's place in its partition.", "", "1,2,3,4"),
		over("rank", "", "The place of the row's first peer.", "", "1,2,2,4"),
		over("dense_rank", "", "The rank, with no gaps.", "", "1,2,2,3"),
		over("percent_rank", "", "The rank, scaled from 0 to 1.", "", "0,0.3333333333333333,0.3333333333333333,1"),
		over("cume_dist", "", "The share of rows up to the last peer.", "", "0.25,0.75,0.75,1"),
		over("ntile", "buckets", "The number of the row's bucket, among equal ones.", "2", "1,1,2,2"),
		over("lag", "value[, offset[, default]]", "The value in an earlier row.", "x, 1, 0", "0,1,2,2"),
		over("lead", "value[, offset[, default]]", "The value in a later row.", "x, 1, 0", "2,2,7,0"),
		over("lagInFrame", "value[, offset[, default]]", "The value in an earlier row of the frame.", "x, 1, 0", "0,1,2,2"),
		over("leadInFrame", "value[, offset[, default]]", "The value in a later row of the frame.", "x, 1, 0", "0,2,0,0"),
		over("first_value", "value", "The value in the frame's first row.", "x", "1,1,1,1"),
		over("last_value", "value", "The value in the frame's last row.", "x", "1,2,2,7"),
		over("nth_value", "value, n", "The value in the frame's nth row.", "x, 1", "1,1,1,1"),
		over("nonNegativeDerivative", "value, time[, interval]", "The rise since the row before, for each second or interval. It is 0 if the value or the time has not risen.",
			"x * x, toDateTime(x)", "0,3,0,9"),
	}
}
