package planner

import (
	"cmp"
	"math"
	"math/rand/v2"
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
	stored, isStored := from.(vexec.Stored)
	if ref.Final {
		if !isStored || !relation.CanFinal {
			return nil, scope{}, sqlerr.New(sqlerr.WrongObjectType, "FINAL does not apply to %q, whose engine does not merge rows", ref.Name)
		}
		stored.Final = true
		from = stored
	}
	switch {
	case ref.Sample != nil && (!isStored || ref.Final || relation.View != nil):
		return nil, scope{}, errNoSample
	case relation.View != nil:
		return b.view(ref, relation)
	}
	n, names := b.scanRelation(ref, relation, from)
	if ref.Sample != nil {
		err = b.sample(env, n, ref.Sample)
	}
	return n, names, err
}

func (b *binder) scanRelation(ref *sql.TableRef, relation *Relation, from vexec.Relation) (*scan, scope) {
	names := b.scopeOf("", ref.Name, relation.Fields)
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
func (b *binder) view(ref *sql.TableRef, relation *Relation) (node, scope, error) {
	around, inner, env := b.ctx, *b.ctx, *b.ctx.Env
	env.ClickHouse, inner.Env, inner.Catalog = relation.View.ClickHouse, &env, relation.View.Catalog
	b.ctx = &inner
	b.views++
	r, err := b.query(environment{}, relation.View.Query, nil)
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
	return n, b.named(ref, relation, names), nil
}

func (b *binder) addRowID(n *scan) *expr.Column {
	id := b.newColumn("row", column.TypeInt64)
	n.columns, n.positions = append(n.columns, id.Index), append(n.positions, column.RowID)
	return id
}

var errNoSample = sqlerr.Unsupported("TABLESAMPLE on anything but a stored table without FINAL")

// sample keeps each row with a given chance. Both methods pick row by row: by a
// hash of the row's identity and the seed, which is random unless it is given.
func (b *binder) sample(env environment, n *scan, s *sql.Sample) error {
	k := b.standalone(env, "TABLESAMPLE")
	percent, err := k.constantOf(s.Percent, column.TypeFloat64, "argument of TABLESAMPLE")
	if err != nil {
		return err
	}
	seed := column.ConstFloat(column.TypeFloat64, rand.Float64())
	if s.Seed == nil {
		b.singleUse, b.stability = true, fn.Volatile
		b.volatileCalls++
	} else if seed, err = k.constantOf(s.Seed, column.TypeFloat64, "argument of REPEATABLE"); err != nil {
		return err
	}
	switch {
	case b.triggered:
		return sqlerr.Unsupported("TABLESAMPLE in a materialized view")
	case !b.runsSubqueries() && (percent.IsNull(0) || seed.IsNull(0)):
		return nil
	case percent.IsNull(0) || !(percent.Float(0) >= 0 && percent.Float(0) <= 100):
		return errorAt(s.Percent, sqlerr.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	case seed.IsNull(0):
		return errorAt(s.Seed, sqlerr.InvalidTablesampleRepeat, "TABLESAMPLE REPEATABLE parameter cannot be null")
	}
	const chances = 1 << 30
	hash := b.builtIn("cityHash64", b.addRowID(n), int64Const(int64(math.Float64bits(seed.Float(0)))))
	n.filters = []expr.Expr{b.builtIn("<", b.builtIn("%", hash, int64Const(chances)), int64Const(int64(percent.Float(0)/100*chances)))}
	return nil
}
