package shards

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/table"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// Placements finds out whether a shard holds only the rows that a sharding key gives it. It
// does not matter how they came: by direct inserts, views, updates or restores, or before a shard was added.
// A part never changes, so each is read once. It is safe for concurrent use.
type Placements struct {
	mu      sync.Mutex
	checked map[question]map[table.PartIdentity]bool
}

// question holds a definition, so that an ALTER outdates the answers.
type question struct {
	def           *catalog.Table
	key           string
	shard, shards int
}

// Judge returns the verdict on a query that a snapshot is to answer.
func (p *Placements) Judge(ctx context.Context, env *vexec.Env, snapshot *table.Snapshot, q *Query, piece *planner.Piece) (_ Verdict, err error) {
	placed := len(piece.Placements) > 0 && !slices.Contains(piece.Placements, nil)
	for i := 0; placed && i < len(piece.Placements); i++ {
		placed, err = p.follows(ctx, env, snapshot, q, piece.Placements[i])
	}
	switch {
	case placed && q.RuledOut:
		return Empty, err
	case !placed && q.NeedsPlacement:
		return Misplaced, err
	}
	return Accepted, err
}

func (p *Placements) follows(ctx context.Context, env *vexec.Env, snapshot *table.Snapshot, q *Query, placement *planner.Placement) (bool, error) {
	cat := snapshot.Catalog()
	def := cat.Table(catalog.ID(placement.Table))
	var types []*column.Type
	for _, position := range placement.Positions {
		c := &def.Columns[position]
		if types = append(types, c.Type); c.TTL != "" { // its values change as they are read
			return false, nil
		}
	}
	parts, err := snapshot.WholeParts(def.ID, placement.Positions)
	if err != nil {
		return false, err
	}
	asked := question{def, fmt.Sprint(placement.Positions, placement.Spelling), q.Shard, q.Shards}
	p.mu.Lock()
	before := p.checked[asked]
	p.mu.Unlock()

	placed, now := true, make(map[table.PartIdentity]bool, len(parts))
	for _, part := range parts {
		if follows, known := before[part.Identity]; known {
			placed, now[part.Identity] = placed && follows, follows
		}
	}
	for _, part := range parts {
		if _, known := now[part.Identity]; placed && !known {
			if placed, err = allBelong(ctx, env, part, types, placement.Key, q); err != nil {
				return false, err
			}
			if part.Identity != (table.PartIdentity{}) {
				now[part.Identity] = placed
			}
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.checked == nil {
		p.checked = map[question]map[table.PartIdentity]bool{}
	}
	maps.DeleteFunc(p.checked, func(old question, _ map[table.PartIdentity]bool) bool { return cat.Table(old.def.ID) != old.def })
	p.checked[asked] = now
	return placed, nil
}

var errMisplaced = errors.New("a row belongs to another shard")

// partRows is a vexec.Relation of just the columns that it was opened with.
type partRows []column.SegmentOpener

func (p partRows) Segments(*vexec.Env, []int) ([]column.SegmentOpener, error) { return p, nil }

func allBelong(ctx context.Context, env *vexec.Env, part table.WholePart, types []*column.Type, key expr.Expr, q *Query) (bool, error) {
	scan := &vexec.Scan{From: partRows(part.Segments), Columns: make([]int, len(types)), Types: types, Outputs: len(types)}
	keys := expr.NewEvaluator(key)
	err := vexec.Compile(scan).Run(ctx, &vexec.Env{Workers: env.Workers}, func(b *column.Batch) error {
		values, err := keys.Eval(b)
		for row := range b.Len {
			if err != nil || planner.ShardOf(values, row, q.Shards) != q.Shard {
				return errMisplaced
			}
		}
		return nil
	})
	if errors.Is(err, errMisplaced) {
		return false, nil
	}
	return err == nil, err
}
