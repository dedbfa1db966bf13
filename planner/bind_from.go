package planner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// from binds a part of the FROM clause of s.
func (b *binder) from(env environment, s *sql.Select, table sql.TableExpr) (n node, names scope, err error) {
	var alias sql.Alias
	switch table := table.(type) {
	case *sql.Join:
		if n, names, err = b.from(env, s, table.Left); err == nil {
			n, names, err = b.joinTo(env, s, table, n, names)
		}
		if alias = table.Alias; alias.Name == "" {
			return n, names, err
		}
	case *sql.TableRef:
		alias = table.Alias
		n, names, err = b.table(env, s, table)
	case *sql.TableFunction:
		if view := b.parameterizedView(table); view != nil {
			alias = table.Alias
			n, names, err = b.viewWithArguments(env, table, view)
			break
		}
		from := &sql.RowsFrom{Pos: table.Pos, Functions: []*sql.TableFunction{table}, Ordinality: table.Ordinality, Alias: table.Alias}
		n, names, err = b.functions(env, from)
	case *sql.RowsFrom:
		n, names, err = b.functions(env, table)
	case *sql.DerivedTable:
		if alias = table.Alias; table.Lateral {
			env.outer = env.lateral()
		}
		var r result
		if r, err = b.query(env, table.Query, nil); err == nil {
			n, names, err = b.asTable(r, "")
		}
	}
	if err != nil {
		return nil, scope{}, at(table, err)
	}
	if names, err = names.aliased(table, alias); err != nil {
		return nil, scope{}, err
	}
	return n, names, b.spend(len(names.columns) * columnCost)
}

func (b *binder) table(env environment, s *sql.Select, ref *sql.TableRef) (node, scope, error) {
	useCTE := func(c *cte) (node, scope, error) {
		if ref.Final {
			return nil, scope{}, sqlerr.New(sqlerr.WrongObjectType, "FINAL does not apply to WITH query %q", c.Name)
		}
		if ref.Sample != nil {
			return nil, scope{}, errNoSample
		}
		return b.useCTE(c, s)
	}
	if c := env.cte(ref.Name, exactly); c != nil && ref.Schema == "" {
		return useCTE(c)
	}
	if b.ctx.Catalog == nil {
		return nil, scope{}, sqlerr.Unsupported("reading a table here")
	}
	relation, err := b.ctx.Catalog.Relation(ref.Schema, ref.Name)
	if err != nil {
		if c := env.cte(ref.Name, strings.EqualFold); c != nil && ref.Schema == "" {
			return useCTE(c)
		}
		return nil, scope{}, err
	}

	from := relation.From
	if sharded, ok := from.(*Sharded); ok {
		return b.shardedTable(env, ref, relation, *sharded)
	}
	stored, isStored := from.(vexec.Stored)
	if ref.Final || isStored && relation.CanFinal && relation.View == nil && b.setting(env, "final") {
		if !isStored || !relation.CanFinal {
			return nil, scope{}, errNoFinal(ref)
		}
		stored.Final, stored.ByPartition = true, b.setting(env, "do_not_merge_across_partitions_select_final")
		from = stored
	}
	switch {
	case ref.Sample != nil && (!isStored || stored.Final && ref.Sample.Method != "" || relation.View != nil):
		return nil, scope{}, errNoSample
	case relation.View != nil:
		return b.view(ref, relation, nil)
	}
	n, names := b.scanRelation(ref, relation, from)
	if stored.Final {
		names.tables[0].mergedBy = keyColumns(relation, n)
	} else if isStored && !b.triggered {
		names.tables[0].stored = n
	}
	if ref.Sample != nil {
		if err := b.sample(env, n, relation, ref.Sample); err != nil {
			return nil, scope{}, err
		}
	}
	return b.withAliasColumns(n, names, relation, n.columns)
}

// withAliasColumns computes a table's ALIAS columns over input, which holds its other
// columns in ids, and puts them in the scope.
func (b *binder) withAliasColumns(input node, names scope, relation *Relation, ids []int) (node, scope, error) {
	if relation.Aliases == nil {
		return input, names, nil
	}
	aliases, err := relation.Aliases(b.ctx.Env)
	if err != nil {
		return nil, scope{}, err
	}
	var definitions []definition
	computedAs := map[int]expr.Column{}
	for _, position := range slices.Sorted(maps.Keys(aliases)) {
		c := b.newColumn(relation.Fields[position].Name, relation.Fields[position].Type)
		definitions, computedAs[ids[position]] = append(definitions, definition{c.Index, b.adopt(aliases[position], ids)}), *c
	}
	return computed(input, definitions), names.replaced(computedAs), nil
}

// adopt restates an expression of a table's definition over the ids of its columns.
func (b *binder) adopt(s Scalar, ids []int) expr.Expr {
	b.stability, b.singleUse = max(b.stability, s.Stability), b.singleUse || s.Stability == fn.Stable
	if s.Stability == fn.Volatile {
		b.volatileCalls++
	}
	return replaceColumns(s.Expr, func(c *expr.Column) expr.Expr { return &expr.Column{Index: ids[c.Index], Of: c.Of} })
}

func (b *binder) scanRelation(ref *sql.TableRef, relation *Relation, from vexec.Relation) (*scan, scope) {
	names := b.scopeOf("", ref.Name, relation.Fields)
	for _, position := range relation.PrimaryKey {
		names.columns[position].inPrimaryKey = true
	}
	n := b.scan(ref.Name, from, float64(relation.Rows), names)
	if n.distinct, n.inView = relation.Distinct, b.views > 0; ref.Final {
		n.name += " final"
	}
	return n, b.named(ref, relation, names)
}

func (b *binder) scan(name string, from vexec.Relation, rows float64, names scope) *scan {
	n := &scan{name: name, from: from, rows: rows, columns: names.ids(), positions: firstPositions(len(names.columns))}
	b.scans = append(b.scans, n)
	return n
}

// named notes that the text reads a relation, whose columns are those of names.
func (b *binder) named(ref *sql.TableRef, relation *Relation, names scope) scope {
	if relation.ID == 0 {
		b.singleUse = true // a virtual table holds its rows
	} else if b.views == 0 {
		b.reads = appendNew(b.reads, relation.ID)
	}
	for i := range names.columns {
		if b.views == 0 && (relation.Numbers == nil || i < len(relation.Numbers)) {
			names.columns[i].source = source{relation, i}
		}
	}
	names.tables[0].schema = cmp.Or(relation.Schema, ref.Schema)
	return names.starring(relation.Star).withoutUnnamed()
}

// view binds the query of a plain view in its place.
func (b *binder) view(ref *sql.TableRef, relation *Relation, arguments map[string]expr.Expr) (node, scope, error) {
	around, inner, env := b.ctx, *b.ctx, *b.ctx.Env
	env.ClickHouse, inner.Env, inner.Catalog = relation.View.ClickHouse, &env, relation.View.Catalog
	if relation.View.Enter != nil {
		relation.View.Enter(&env)
	}
	b.ctx = &inner
	b.views++
	r, err := b.query(environment{arguments: arguments}, relation.View.Query, nil)
	b.ctx = around
	b.views--
	if err != nil {
		failure := *sqlerr.From(err)
		failure.Position = ref.Position() // not one in the view's text
		return nil, scope{}, &failure
	}
	for i, field := range relation.Fields[:min(len(relation.Fields), len(r.columns))] {
		r.columns[i].name = field.Name
	}
	n, names, err := b.asTable(r, ref.Name)
	if err != nil {
		return nil, scope{}, err
	}
	if relation.View.Veils {
		n, b.veiled = fenced(n), true
	}
	return n, b.named(ref, relation, names), nil
}

func (b *binder) addRowID(n *scan) *expr.Column {
	id := b.newColumn("row", column.TypeInt64)
	n.columns, n.positions = append(n.columns, id.Index), append(n.positions, column.RowID)
	return id
}

// hiddenColumn binds _part, _partition_id or _shard_num, and returns nil for any other name.
func (k *block) hiddenColumn(ref *sql.ColumnRef) (expr.Expr, error) {
	position, ok := map[string]int{"_part": column.PartName, "_partition_id": column.PartitionID, "_shard_num": shardNumber}[ref.Name]
	if !ok || len(k.from.tables) == 0 {
		return nil, nil
	}
	n := k.from.tables[0].stored
	if n == nil || len(k.from.tables) > 1 || ref.Table != "" && ref.Table != k.from.tables[0].name {
		return nil, errorAt(ref, sqlerr.FeatureNotSupported, "%s is supported only where FROM is one stored table, without FINAL and outside a trigger view", ref.Name)
	}
	if position == shardNumber && !isSharded(n) {
		return nil, nil
	}
	return k.readHidden(n, ref, position), nil
}

// readHidden has a scan read one of the columns that its table does not declare.
func (k *block) readHidden(n *scan, ref *sql.ColumnRef, position int) expr.Expr {
	t := column.TypeString
	if position <= shardNumber {
		t = siteTypes[shardNumber-position]
	}
	if !slices.Contains(n.positions, position) {
		n.columns, n.positions = append(n.columns, k.newColumn(ref.Name, t).Index), append(n.positions, position)
	}
	return k.mention(ref, scopeColumn{name: ref.Name, Column: *k.columnOf(n.columns[slices.Index(n.positions, position)])})
}
