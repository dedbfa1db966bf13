package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// nullIfUnmatched takes a column of n that is directly minIf or maxIf, and adds
// one that is NULL, not zero, where no row met the condition. It returns any
// other column as it is. The first stays, since HAVING or another output may read it.
func (b *binder) nullIfUnmatched(n node, id int) (_ int, err error) {
	switch n := n.(type) {
	case *aggregate:
		return b.addNullableExtreme(n, id)
	case *union:
		at, changed := slices.Index(n.columns, id), false
		if at < 0 {
			return id, nil
		}
		feeds := make([]int, len(n.branches))
		for i, branch := range n.branches {
			if feeds[i], err = b.nullIfUnmatched(branch.input, branch.columns[at]); err != nil {
				return 0, err
			}
			changed = changed || feeds[i] != branch.columns[at]
		}
		if changed {
			id = b.newColumn(b.columns[id].Name, b.columns[id].Type.WithNullable(true)).Index
			n.columns = append(slices.Clip(n.columns), id)
			for i, feed := range feeds {
				n.branches[i].columns = append(slices.Clip(n.branches[i].columns), feed)
			}
		}
		return id, nil
	case *compute:
		for _, d := range n.definitions {
			if copied, ok := d.value.(*expr.Column); ok && d.id == id {
				if nullable, err := b.nullIfUnmatched(n.input, copied.Index); nullable != copied.Index {
					return nullable, err
				}
			}
		}
	}
	if inputs := n.inputs(); len(inputs) > 0 {
		return b.nullIfUnmatched(*inputs[0], id)
	}
	return id, nil
}

func (b *binder) addNullableExtreme(n *aggregate, id int) (int, error) {
	for _, call := range n.calls {
		f, role := call.function, roleOf(call)
		if call.id != id || role != Min && role != Max || f.Conditions == 0 || f.Result.Nullable {
			continue
		}
		types := slices.Clone(f.Args)
		types[0] = types[0].WithNullable(true)
		nullable, err := agg.Resolve(b.ctx.Env, f.Base+strings.Repeat("If", f.Conditions), nil, types, agg.Options{OrderBy: f.OrderBy})
		if err != nil {
			return 0, err
		}
		id = b.newColumn(b.columns[id].Name, nullable.Result).Index
		n.calls = append(n.calls, aggregateCall{id: id, function: nullable, args: slices.Clone(call.args)})
		break
	}
	return id, nil
}
