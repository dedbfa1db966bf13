package mv

import (
	"context"
	"fmt"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
	"github.com/pgch/pgch/vexec/skip"
)

// Summary binds a projection or an exact view's summary, as table.Options asks. The
// Definition of the result is a *planner.Summary.
func Summary(def *catalog.Table, stored *catalog.Summary) (*table.Derivation, error) {
	s, err := bindSummary(def, stored)
	if err != nil {
		return nil, err
	}
	s.ID = uint64(stored.ID)
	derive, positions := s.Derive(input{})
	d := &table.Derivation{
		Definition: s, Version: fmt.Sprint(s.Types()), Columns: positions, Types: s.Types(), SortBy: s.SortBy(), Derive: transformOf(derive),
	}
	if s.Groups() {
		d.Merge = transformOf(s.Merge(input{}))
	}
	return d, nil
}

func bindSummary(def *catalog.Table, stored *catalog.Summary) (*planner.Summary, error) {
	env, err := storedEnv(new(fn.Env), stored.Settings)
	if err != nil {
		return nil, err
	}
	if stored.Recipe != nil {
		return planner.SummaryOf(env, def.Columns, stored.Recipe)
	}
	if query := stored.Parse(); query != nil {
		return Projection(env, def, query)
	}
	return nil, sqlerr.New(sqlerr.DataCorrupted, "the stored definition of projection %q is not a query", stored.Name)
}

// Projection binds a projection's query over the stored columns of its table.
func Projection(env *fn.Env, def *catalog.Table, query *sql.Query) (*planner.Summary, error) {
	relation := &planner.Relation{ID: uint64(def.ID), Name: def.Name, Fields: def.Fields(), From: vexec.Stored{Table: uint64(def.ID)}}
	for i := range def.Columns {
		if !def.Columns[i].Stored() {
			relation.Fields[i].Name = ""
		}
	}
	return planner.Projection(env, relation, query)
}

// input is the relation that a transform reads: the segments that it was given.
type input struct{}

func (input) Segments(env *vexec.Env, _ []int) ([]column.SegmentOpener, error) {
	return env.Storage.(givenSegments), nil
}

type givenSegments []column.SegmentOpener

func (s givenSegments) Segments(uint64, bool, []int) ([]column.SegmentOpener, error) { return s, nil }

// transformOf runs a plan on the calling goroutine, since inserts and merges bring their own.
func transformOf(plan vexec.Node) table.Transform {
	return func(ctx context.Context, segments []column.SegmentOpener, emit func(*column.Batch) error) error {
		return vexec.Compile(plan).Run(ctx, &vexec.Env{Storage: givenSegments(segments), Workers: 1}, emit)
	}
}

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
