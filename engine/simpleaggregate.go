package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// simpleFunctions are the aggregates whose result is all of their state, so that they can be applied again to it.
var simpleFunctions = []string{
	"any", "anyLast", "min", "max", "sum", "sumWithOverflow", "any_respect_nulls", "anyLast_respect_nulls",
	"groupBitAnd", "groupBitOr", "groupBitXor",
	"groupArrayArray", "groupArrayLastArray", "groupUniqArrayArray", "groupUniqArrayArrayMap",
	"sumMap", "minMap", "maxMap", "sumMappedArrays", "minMappedArrays", "maxMappedArrays",
}

// declareSimpleAggregate gives a column, which has its type, the rule of SimpleAggregateFunction(f, T).
func declareSimpleAggregate(c *catalog.Column, declared *sql.TypeName) error {
	function := declared.Args[0].Type
	i := slices.IndexFunc(simpleFunctions, func(name string) bool { return function != nil && strings.EqualFold(name, function.Name) })
	if i < 0 {
		return at(declared, sqlerr.New(sqlerr.InvalidObjectDefinition, "SimpleAggregateFunction does not take this function").
			WithHint("It takes %s. Use AggregateFunction for any other.", strings.Join(simpleFunctions, ", ")))
	}
	c.Rule = catalog.Rule(simpleFunctions[i])
	if len(function.Args) > 0 {
		params := make([]string, len(function.Args))
		for i, arg := range function.Args {
			if arg.Value == nil {
				return at(declared, sqlerr.New(sqlerr.InvalidParameterValue, "a parameter of %s must be a number", c.Rule))
			}
			params[i] = sql.Format(arg.Value)
		}
		c.Rule += catalog.Rule("(" + strings.Join(params, ", ") + ")")
	}
	if c.Rule == catalog.RuleSum && !c.Type.IsNumber() {
		return at(declared, sqlerr.New(sqlerr.UndefinedFunction, "function sum(%s) does not exist", c.Type))
	}
	if !c.Rule.IsFunction() {
		return nil
	}
	_, err := table.MergeFunction(c)
	return at(declared, err)
}
