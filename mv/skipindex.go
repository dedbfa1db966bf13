package mv

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
	"github.com/pgch/pgch/vexec/skip"
)

// SkipIndex binds one of a table's skip indexes, as table.Options asks.
func SkipIndex(def *catalog.Table, stored *catalog.SkipIndex) (*table.Derivation, error) {
	env, err := storedEnv(new(fn.Env), stored.Settings)
	if err != nil {
		return nil, err
	}
	exprs := make([]expr.Expr, len(stored.Exprs))
	for i, text := range stored.Exprs {
		scalar, err := bindStored(env, def, text, nil)
		if err != nil {
			return nil, err
		}
		exprs[i] = scalar.Expr
	}
	index, err := skip.New(uint64(stored.ID), stored.Name, stored.Type, stored.Params, exprs)
	if err != nil {
		return nil, err
	}
	return &table.Derivation{Version: index.Version(), Columns: index.Columns, Types: index.Types(), Derive: index.Build, Definition: index}, nil
}
