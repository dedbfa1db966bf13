package fn

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	Register(Function{Name: "getMacro", Category: otherCategory, Signature: "getMacro(name)",
		Description: "The node's cluster, shard or replica, as in system.macros.",
		Example:     "getMacro('shard')", Answer: "1", Bind: bindGetMacro})
}

func bindGetMacro(env *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeString) {
		return nil, nil
	}
	name, err := constantText(args[0], "macro's name")
	if err != nil {
		return nil, err
	}
	if env.Macro == nil {
		return nil, sqlerr.Unsupported("getMacro in a definition")
	}
	value, err := env.Macro(name)
	if err != nil {
		return nil, err
	}
	return stable(column.ConstString(column.TypeString, value), args...), nil
}
