package mv

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/dict"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// DictionaryDefinition binds and checks what a dictionary declares.
func DictionaryDefinition(view *catalog.View) (dict.Definition, error) {
	d := view.Dictionary
	def := dict.Definition{
		Name: view.Name, Fields: catalog.Fields(view.Outputs), Defaults: &column.Batch{Len: 1},
		Keys: d.Keys, Range: d.Range, LatestRange: d.LatestRange, Parent: d.Parent,
	}
	env, err := storedEnv(new(fn.Env), view.Settings)
	if err != nil {
		return def, err
	}
	for i, c := range view.Outputs {
		value := column.DefaultValue(c.Type)
		if c.Default != "" {
			tree, err := sql.ParseExpr(c.Default, dialectOf(env))
			if err == nil {
				value, err = planner.Value(&planner.Context{Env: env}, tree, &def.Fields[i])
			}
			if err != nil {
				return def, unpositioned(err)
			}
		}
		def.Defaults.Cols = append(def.Defaults.Cols, value)
	}
	return def, def.Check()
}

// LoadDictionary has planning.Run read a dictionary's source.
func (r Relations) LoadDictionary(planning planner.Context, view *catalog.View) (*dict.Dictionary, error) {
	def, err := DictionaryDefinition(view)
	if err != nil {
		return nil, err
	}
	env, query, err := openView(planning.Env, view)
	if err != nil {
		return nil, err
	}
	planning.Env, planning.Catalog = env, r.inside(view)
	plan, err := planner.Query(&planning, query)
	if err != nil {
		return nil, unpositioned(err)
	}
	casts, types := make([]expr.Expr, len(def.Fields)), make([]*column.Type, len(def.Fields))
	for i, f := range def.Fields {
		types[i] = f.Type.WithNullable(true)
		if casts[i], err = expr.Cast(planning.Env, &expr.Column{Index: i, Of: plan.Fields[i].Type}, types[i], fn.Explicit); err != nil {
			return nil, err
		}
	}
	rows := column.NewBatch(types)
	err = planning.Run(&vexec.Project{Input: plan.Root, Exprs: casts}, func(b *column.Batch) error {
		rows.Append(b)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return dict.New(def, rows)
}
