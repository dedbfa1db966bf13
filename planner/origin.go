package planner

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/vexec/expr"
)

// source is a column of a relation that the statement itself names.
type source struct {
	relation *Relation
	position int
}

// sourceRead is a source that the text refers to, with the column that holds it.
type sourceRead struct {
	source
	id int
}

func (b *binder) noteRead(c scopeColumn) {
	if c.relation != nil && !b.sourcesRead.has(c.Index) {
		b.sourcesRead.add(c.Index)
		b.sources = append(b.sources, sourceRead{c.source, c.Index})
	}
}

func (b *binder) uses() []Use {
	uses := make([]Use, 0, len(b.sources))
	for _, s := range b.sources {
		if s.relation.ID != 0 {
			uses = append(uses, Use{s.relation.ID, s.position})
		}
	}
	slices.SortFunc(uses, func(a, b Use) int { return cmp.Or(cmp.Compare(a.Relation, b.Relation), a.Position-b.Position) })
	return slices.Compact(uses)
}

// origins must be called before t is rewritten.
func (b *binder) origins(t *tree) []Origin {
	// A key of GROUP BY or DISTINCT shows its column unchanged.
	ids := slices.Clone(t.outputs)
	anyNode(t.root, func(n node) bool {
		if grouped, ok := n.(*aggregate); ok {
			for _, key := range grouped.keys {
				if c, ok := key.value.(*expr.Column); ok && slices.Contains(ids, key.id) {
					ids[slices.Index(ids, key.id)] = c.Index
				}
			}
		}
		return false
	})
	origins := make([]Origin, len(ids))
	for i, id := range ids {
		if !b.sourcesRead.has(id) {
			continue
		}
		s := b.sources[slices.IndexFunc(b.sources, func(s sourceRead) bool { return s.id == id })]
		if numbers := s.relation.Numbers; numbers != nil {
			origins[i] = Origin{s.relation.OID, numbers[s.position]}
		} else if s.relation.OID != 0 {
			origins[i] = Origin{s.relation.OID, int16(s.position + 1)}
		}
	}
	return origins
}
