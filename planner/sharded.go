package planner

import (
	"context"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Sharded is the rows of a Distributed table: those of a local table on every shard.
// The planner moves its scan, and the steps above that can go with it, into a Fragment.
type Sharded struct {
	Shards Shards
	// Local is the table as this node has it, and Fields are the Distributed table's columns.
	Local  *Relation
	Fields []column.Field
	// Key is the sharding key over the positions of Fields, or nil if no rows can be found by it.
	Key expr.Expr

	final, byPartition bool
}

// Segments implements vexec.Relation.
func (*Sharded) Segments(*vexec.Env, []int) ([]column.SegmentOpener, error) {
	return nil, sqlerr.Unsupported("reading a Distributed table here")
}

// Shards are those of a cluster as one statement sees it. They count from 0.
type Shards interface {
	Count() int
	// Pairs reports whether one job can also read the table that some others are for.
	Pairs(other Shards) bool
	// Open is vexec.Gather's.
	Open(ctx context.Context, env *vexec.Env, job *Job, inputs []*column.Batch) ([]vexec.Source, error)
}

// Job is a fragment to run on the shards.
type Job struct {
	// Fragment is for PlanFragment, and Own is what that makes of it on this node.
	Fragment []byte
	Own      *Piece
	// Beside is for each further table that the fragment reads.
	Beside []Shards
	// RuledOut marks the shards on which the sharding key puts none of the rows that are wanted. It may be nil.
	RuledOut []bool
	// NeedsPlacement says that the result is right only if all rows are where the key puts them.
	NeedsPlacement bool
}

// The positions of the hidden columns that say which node a row comes from.
const (
	shardNumber = column.PartitionID - 1 - iota
	shardMacro
	replicaMacro
)

// Site is the node that runs a piece.
type Site struct {
	// Shard counts from 0.
	Shard                  int
	ShardName, ReplicaName string
}

// siteTypes are those of the hidden columns, from shardNumber down.
var siteTypes = []*column.Type{column.TypeUInt32, column.TypeString, column.TypeString}

func (s Site) row() *column.Batch {
	return &column.Batch{Len: 1, Cols: []*column.Vector{
		column.ConstInt(siteTypes[0], int64(s.Shard+1)), column.ConstString(siteTypes[1], s.ShardName), column.ConstString(siteTypes[2], s.ReplicaName),
	}}
}

// ShardOf returns the shard, among so many, that a value of a sharding key stands for. A
// negative one wraps as in ClickHouse, so that rows from there are where they would be here.
func ShardOf(key *column.Vector, row, shards int) int {
	var n uint64
	switch kind := key.Type.Kind; {
	case key.IsNull(row):
	case key.Type.Class() == column.Wides:
		n = key.Wide(row).Lo
	case kind == column.Int8 || kind == column.Int16 || kind == column.Int32:
		n = uint64(uint32(key.Int(row)))
	default:
		n = uint64(key.Int(row))
	}
	return int(n % uint64(shards))
}

// keyOver returns the sharding key over the ids of a scan's columns, or nil unless the scan reads
// all that it needs and rows that compare equal there have equal keys.
func (s *Sharded) keyOver(n *scan) expr.Expr {
	if s.Key == nil || !readsColumns(s.Key) || s.Shards.Count() == 1 {
		return nil
	}
	for _, position := range expr.Columns(s.Key) {
		t := s.Fields[position].Type
		if !slices.Contains(n.positions, position) || t.IsFloat() || t.Kind == column.Char || t.Elem != nil || t.Fields != nil || fn.Canonical(t) != nil {
			return nil
		}
	}
	return replaceColumns(s.Key, func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: n.columns[slices.Index(n.positions, c.Index)], Of: c.Of}
	})
}

// ruledOut marks the shards on which key puts no row that passes filters, or returns nil if there are none.
func ruledOut(key expr.Expr, filters []expr.Expr, shards int) []bool {
	if key == nil || len(filters) == 0 {
		return nil
	}
	// rows gets every combination of the values that the filters allow.
	ids, rows := expr.Columns(key), &column.Batch{Len: 1}
	types := map[int]*column.Type{}
	overRows := replaceColumns(key, func(c *expr.Column) expr.Expr {
		types[c.Index] = c.Of
		return &expr.Column{Index: slices.Index(ids, c.Index), Of: c.Of}
	})
	for _, id := range ids {
		values := allowedValues(logic(false, filters), &expr.Column{Index: id, Of: types[id]})
		if values == nil || values.Len == 0 || rows.Len*values.Len > column.BlockRows {
			return nil
		}
		var earlier, own []uint32
		for i := range rows.Len * values.Len {
			earlier, own = append(earlier, uint32(i/values.Len)), append(own, uint32(i%values.Len))
		}
		combined, added := new(column.Batch), new(column.Vector)
		combined.Gather(rows, earlier)
		added.Gather(values, own)
		rows = &column.Batch{Cols: append(combined.Cols, added), Len: len(own)}
	}
	keys, err := expr.NewEvaluator(overRows).Eval(rows)
	if err != nil {
		return nil
	}
	out := slices.Repeat([]bool{true}, shards)
	for row := range rows.Len {
		out[ShardOf(keys, row, shards)] = false
	}
	if !slices.Contains(out, true) {
		return nil
	}
	return out
}

// allowedValues returns values, one of which a column has wherever a condition is true, or nil if it knows of none.
func allowedValues(condition expr.Expr, c *expr.Column) *column.Vector {
	switch e := condition.(type) {
	case *expr.In:
		return valuesFor(e.Value, e.Set, c)
	case *expr.Call:
		for i := 0; i < 2 && e.Func.Name == "="; i++ {
			if value, ok := e.Args[1-i].(*expr.Const); ok {
				return valuesFor(e.Args[i], value.Value, c)
			}
		}
	case *expr.Logic:
		all := column.NewVector(c.Of, 0)
		for _, term := range e.Terms {
			values := allowedValues(term, c)
			if e.Or == (values == nil) {
				return values
			} else if e.Or {
				all.Append(values)
			}
		}
		if e.Or {
			return all
		}
	}
	return nil
}

// valuesFor returns in c's type the constants that e is compared with, if e is c or a wider integer made of it.
func valuesFor(e expr.Expr, constants *column.Vector, c *expr.Column) *column.Vector {
	integers := c.Of.IsInteger() && constants.Type.IsInteger()
	if cast, ok := e.(*expr.Call); ok && integers && cast.Func.Name == fn.CastName && widens(cast.Args[0].Type(), cast.Type()) {
		e = cast.Args[0]
	}
	if read, ok := e.(*expr.Column); !ok || read.Index != c.Index || !integers && !constants.Type.Same(c.Of) || constants.Len > column.BlockRows || constants.Len == 0 {
		return nil
	}
	cast, err := expr.Cast(new(fn.Env), &expr.Column{Of: constants.Type}, c.Of, fn.Explicit)
	if err != nil {
		return nil
	}
	values, _ := expr.NewEvaluator(cast).Eval(&column.Batch{Cols: []*column.Vector{constants}, Len: constants.Len})
	return values
}

// macroOfRow binds getMacro over a Distributed table, where it names the node that each row comes from. It returns nil elsewhere.
func (k *block) macroOfRow(e *sql.Call, args []expr.Expr) (expr.Expr, error) {
	i := slices.IndexFunc(k.from.tables, func(t scopeTable) bool { return t.stored != nil && isSharded(t.stored) })
	if i < 0 || len(args) != 1 || !expr.IsConst(args[0]) || expr.IsNull(args[0]) || args[0].Type().Class() != column.Strings {
		return nil, nil
	}
	name := args[0].(*expr.Const).Value.Str(0)
	position, differs := map[string]int{"shard": shardMacro, "replica": replicaMacro}[name]
	switch {
	case !differs:
		return nil, nil
	case len(k.from.tables) > 1:
		return nil, sqlerr.Unsupported("getMacro over a join with a Distributed table")
	}
	return k.readHidden(k.from.tables[i].stored, &sql.ColumnRef{Pos: e.Pos, Name: name}, position), nil
}

// shardedTable binds a Distributed table.
func (b *binder) shardedTable(env environment, ref *sql.TableRef, relation *Relation, from Sharded) (node, scope, error) {
	if b.triggered {
		return nil, scope{}, sqlerr.Unsupported("reading a Distributed table in a view that inserts feed").
			WithHint("Use its local table, %q, or add REFRESH.", from.Local.Name)
	}
	if ref.Final && !relation.CanFinal {
		return nil, scope{}, errNoFinal(ref)
	}
	from.final = ref.Final || relation.CanFinal && b.setting(env, "final")
	from.byPartition = from.final && b.setting(env, "do_not_merge_across_partitions_select_final")
	n, names := b.scanRelation(ref, relation, &from)
	if b.singleUse, names.tables[0].stored = true, n; from.final {
		names.tables[0].mergedBy = keyColumns(relation, n)
	}
	if ref.Sample != nil && ref.Sample.Method != "" {
		return nil, scope{}, errNoSample
	} else if ref.Sample != nil {
		if err := b.sampleByKey(n, relation, ref.Sample); err != nil {
			return nil, scope{}, err
		}
	}
	return b.withAliasColumns(n, names, relation, n.columns)
}

func errNoFinal(ref *sql.TableRef) error {
	return sqlerr.New(sqlerr.WrongObjectType, "FINAL does not apply to %q, whose engine does not merge rows", ref.Name)
}
