package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// analyze only checks its names for ANALYZE, since estimates are sampled as plans
// need them. VACUUM is OPTIMIZE, which frees the space of deleted rows.
func (x *execution) analyze(st *sql.Analyze) (tag string, err error) {
	if st.Vacuum && !x.alone {
		return "", sqlerr.New(sqlerr.ActiveTransaction, "VACUUM cannot run inside a transaction block")
	}
	names := x.resolver()
	tables := names.Catalog.Tables()
	if len(st.Tables) > 0 {
		tables = nil
	}
	for _, name := range st.Tables {
		found, err := names.Resolve(name.Schema, name.Name)
		if err != nil {
			return "", at(name, err)
		}
		if kind := kindOf(names.Catalog, found); kind == sql.ViewObject || kind == sql.IndexObject {
			x.warn(sqlerr.New(sqlerr.Warning, "skipping %q, which holds no rows", found.Name))
		} else if stored := names.Catalog.Storage(found.ID); stored != nil {
			tables = append(tables, stored)
		}
	}
	if !st.Vacuum {
		return "ANALYZE", nil
	}
	for _, t := range tables {
		if t.Engine == catalog.Null || names.IsPrivate(t.Schema) {
			continue
		}
		if x.check(catalog.Optimize, t.ID) != nil {
			x.warn(sqlerr.New(sqlerr.Warning, "skipping %q, which only its owner can vacuum", names.Catalog.Name(t.ID)))
			continue
		}
		if err := x.engine.store.Optimize(x.ctx, t.ID, false); err != nil {
			return "", err
		}
	}
	return "VACUUM", nil
}
