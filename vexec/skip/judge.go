package skip

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
)

// Judge applies indexes to the filters of a scan.
type Judge struct {
	// Used names the indexes that can tell something about a filter.
	Used []string
	// Pruners has nil for a filter that no index bears on. They judge the segment last given to Turn.
	Pruners []*expr.Pruner

	segment column.IndexedSegment
	blocks  []int
}

// NewJudge returns nil if no index is of use. The filters read the listed columns of the table.
func NewJudge(indexes []*Index, columns []int, filters []expr.Expr) *Judge {
	j := &Judge{Pruners: make([]*expr.Pruner, len(filters))}
	var witnesses []expr.Witness
	var informed bool
	for _, index := range indexes {
		for i, k := range index.keys {
			key := renumbered(k.Expr, columns)
			if key == nil {
				continue
			}
			witnesses = append(witnesses, func(condition expr.Expr) func([]expr.Outcomes) error {
				test := k.test(key, condition)
				if test == nil {
					return nil
				}
				if informed = true; !slices.Contains(j.Used, index.Name) {
					j.Used = append(j.Used, index.Name)
				}
				return func(blocks []expr.Outcomes) error { return j.narrow(blocks, index.ID, i, test) }
			})
		}
	}
	for i, filter := range filters {
		informed = false
		if pruner := expr.NewPruner(filter, witnesses...); informed {
			j.Pruners[i] = pruner
		}
	}
	if j.Used == nil {
		return nil
	}
	return j
}

// Turn directs the pruners to some blocks of a segment. They consult no index about its others.
func (j *Judge) Turn(segment column.IndexedSegment, blocks []int) {
	j.segment, j.blocks = segment, blocks
}

func (j *Judge) narrow(blocks []expr.Outcomes, index uint64, key int, test entryTest) error {
	entries, err := j.segment.Index(index)
	if entries == nil || err != nil {
		return err
	}
	for _, block := range j.blocks {
		blocks[block] &= test(entries.Cols[key].Str(block))
	}
	return nil
}
