package engine

import (
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// declareSimpleAggregate gives a column, which has its type, the rule of SimpleAggregateFunction(f, T).
func declareSimpleAggregate(c *catalog.Column, declared *sql.TypeName) error {
	function := declared.Args[0].Type
	c.Rule = catalog.Rule(planner.SimpleFunction(function.Name))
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
