package planner

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
)

// ModifyPlan finds the rows that an UPDATE or DELETE changes. It outputs
// column.RowID, for an UPDATE the whole new row, and then what RETURNING asks for.
// A row that joins with several is output for each.
type ModifyPlan struct {
	Plan
	// Assigned are the positions of the columns that are set. They are cast to their
	// types, but may hold NULL.
	Assigned []int
	// Returning is how many of the last Fields come from RETURNING.
	Returning int
	// Locates says that the text reads _part or _partition_id, which tell of a row's values.
	Locates bool
}

// Modify plans an UPDATE of relation or, with no assignments, a DELETE. The caller
// has replaced each DEFAULT by its expression.
func Modify(ctx *Context, target *sql.Target, relation *Relation, set []sql.Assignment) (*ModifyPlan, error) {
	b, p := &binder{ctx: ctx}, new(ModifyPlan)
	text := []sql.Node{target.From, target.Where}
	for _, cte := range target.With {
		text = append(text, cte.Query)
	}
	for _, assignment := range set {
		text = append(text, assignment.Value)
	}
	for _, item := range target.Returning {
		text = append(text, item.Expr)
	}
	r, err := b.with(environment{}, target.With, target.Recursive, text, func(env environment) (result, error) {
		return p.bind(&block{binder: b, env: env}, target, relation, set)
	})
	if err != nil {
		return nil, err
	}
	p.Locates = slices.ContainsFunc(b.scans, func(n *scan) bool {
		return slices.Contains(n.positions, column.RowID) &&
			(slices.Contains(n.positions, column.PartName) || slices.Contains(n.positions, column.PartitionID))
	})
	p.Plan = *b.plan(b.treeOf(r), r.fields())
	return p, nil
}

// Returning plans the RETURNING list of an INSERT, over the rows of relation.From.
func Returning(ctx *Context, target *sql.Target, relation *Relation) (*Plan, error) {
	b := &binder{ctx: ctx}
	rows, names, err := b.target(target, relation)
	if err != nil {
		return nil, err
	}
	input, names, err := b.withAliasColumns(rows, names, relation, rows.columns)
	if err != nil {
		return nil, err
	}
	r, err := b.returning(environment{}, input, names, target.Returning)
	if err != nil {
		return nil, err
	}
	return b.plan(b.treeOf(r), r.fields()), nil
}

func (b *binder) target(target *sql.Target, relation *Relation) (*scan, scope, error) {
	n, names := b.scanRelation(&sql.TableRef{TableName: target.Table}, relation, relation.From)
	names, err := names.aliased(target.Table, sql.Alias{Name: target.Alias})
	return n, names, err
}

func (p *ModifyPlan) bind(k *block, target *sql.Target, relation *Relation, set []sql.Assignment) (result, error) {
	rows, names, err := k.target(target, relation)
	if err != nil {
		return result{}, err
	}
	old := slices.Clone(rows.columns)
	names.tables[0].stored = rows
	pos := sql.Pos(target.Table.Position())
	columns := []output{{name: "row", value: k.addRowID(rows), pos: pos}}
	input, visible, err := k.withAliasColumns(rows, names, relation, old)
	if err != nil {
		return result{}, err
	}
	if k.from = visible; target.From != nil {
		j := &sql.Join{Pos: pos, Kind: sql.CrossJoin, Right: target.From}
		if input, k.from, err = k.joinTo(k.env, new(sql.Select), j, input, visible); err != nil {
			return result{}, err
		}
	}
	if target.Where != nil {
		k.clause = clauseRules{name: "WHERE"}
		if input, err = k.where(input, target.Where); err != nil {
			return result{}, err
		}
	}

	changed := map[int]expr.Column{}
	var definitions []definition
	k.clause = clauseRules{name: "UPDATE"}
	for _, assignment := range set {
		values, err := k.assignedValues(assignment)
		if err != nil {
			return result{}, err
		}
		for i, name := range assignment.Columns {
			position, err := p.assign(name, target.Table.Name, relation.Fields)
			if err != nil {
				return result{}, err
			}
			value, err := k.assign(assignment.Value, values[i], relation.Fields[position])
			if err == nil {
				input, err = k.supply(input, value)
			}
			if err != nil {
				return result{}, err
			}
			changed[old[position]] = *k.store(&definitions, name.Name, value)
		}
	}
	updated := slices.Clone(old)
	for i, field := range relation.Fields {
		c := expr.Column{Index: old[i], Of: field.Type}
		if value, ok := changed[c.Index]; ok {
			c, updated[i] = value, value.Index
		}
		if len(set) > 0 {
			columns = append(columns, output{name: field.Name, value: &c, pos: pos})
		}
	}
	// RETURNING sees ALIAS columns computed anew.
	input, after, err := k.withAliasColumns(computed(input, definitions), names, relation, updated)
	if err != nil {
		return result{}, err
	}
	for i, c := range visible.columns {
		if c.Index != after.columns[i].Index {
			changed[c.Index] = after.columns[i].Column
		}
	}
	r, err := k.returning(k.env, input, k.from.replaced(changed), target.Returning)
	p.Returning = len(r.columns)
	return result{r.root, append(columns, r.columns...)}, err
}

func (k *block) assignedValues(assignment sql.Assignment) ([]expr.Expr, error) {
	if query, ok := assignment.Value.(*sql.Subquery); ok && len(assignment.Columns) > 1 {
		return k.rowSubquery(query, len(assignment.Columns))
	}
	return k.exprs([]sql.Expr{assignment.Value})
}

// assign notes that a column is set, and returns its position.
func (p *ModifyPlan) assign(name sql.Name, table string, fields []column.Field) (int, error) {
	position, count := findBest(fields, func(f *column.Field) string { return f.Name }, name.Name)
	if count != 1 {
		names := make([]string, len(fields))
		for i, field := range fields {
			names[i] = field.Name
		}
		return 0, errorAt(name, sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name.Name, table).Suggest(name.Name, names)
	}
	if slices.Contains(p.Assigned, position) {
		return 0, errorAt(name, sqlerr.SyntaxError, "multiple assignments to same column %q", name.Name)
	}
	p.Assigned = append(p.Assigned, position)
	return position, nil
}

func (b *binder) returning(env environment, input node, names scope, items []sql.SelectItem) (result, error) {
	k := &block{binder: b, env: env, from: names}
	if err := k.selectItems(&sql.Select{Items: items, From: new(sql.TableRef)}); err != nil {
		return result{}, err
	}
	for _, it := range k.items {
		switch {
		case it.hasAggregate:
			return result{}, errorAt(it.pos, sqlerr.GroupingError, "aggregate functions are not allowed in RETURNING")
		case it.hasWindow:
			return result{}, errorAt(it.pos, sqlerr.WindowingError, "window functions are not allowed in RETURNING")
		case it.hasSet:
			return result{}, misplacedSet(it.pos, "RETURNING")
		}
	}
	r, err := k.output(input, false, nil)
	if err != nil {
		return result{}, err
	}
	return r, b.settleAll(r)
}
