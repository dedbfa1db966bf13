package agg

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

func init() {
	register(Function{
		Name: "any", Aliases: []string{"any_value"},
		Signature: "any(x)", Description: "The first value met that is not NULL. Parallel workers meet rows in no fixed order.",
		Example: "any(x)", Answer: "1",
		bind: func(r *request) (*binding, error) { return bindPicker(r.values(), 1, first), nil },
	})
	register(Function{
		Name:      "anyLast",
		Signature: "anyLast(x)", Description: "The last value met that is not NULL. Parallel workers meet rows in no fixed order.",
		Example: "anyLast(x)", Answer: "7",
		bind: func(r *request) (*binding, error) { return bindPicker(r.values(), 1, last), nil },
	})
	register(Function{
		Name: "argMin", Aliases: []string{"min_by"},
		Signature: "argMin(x, key)", Description: "The x of a row with the least key, among the rows where neither is NULL.",
		Example: "argMin(x, -x)", Answer: "7",
		bind: func(r *request) (*binding, error) { return bindPicker(r.values(), 2, least), nil },
	})
	register(Function{
		Name: "argMax", Aliases: []string{"max_by"},
		Signature: "argMax(x, key)", Description: "The x of a row with the greatest key, among the rows where neither is NULL.",
		Example: "argMax(x, -x)", Answer: "1",
		bind: func(r *request) (*binding, error) { return bindPicker(r.values(), 2, greatest), nil },
	})
}

// These two go by the order of arrival, and need no key.
const (
	first direction = 0
	last  direction = 2
)

func bindPicker(args []*column.Type, count int, d direction) *binding {
	if len(args) != count || hasStates(args[1:]) {
		return nil
	}
	return &binding{args: args, result: args[0], ignoresRepeats: d != last, newFolder: func() folder { return newPicker(args, d) }}
}

// picker keeps one row of each group. Its first argument is the result, and its
// last, which may be the same, is the key. Of equal keys the first stays.
//
// It finds each group's best row within a batch before it looks at what it has
// kept, so that few strings are decoded and fewer copied.
type picker struct {
	direction direction
	// cells has a vector for each argument and then, if the key has another
	// canonical form, one for that. Its last vector is the one to compare.
	cells     []*column.Vector
	args      int
	used      []bool
	canonical canonicalForm

	winners []uint32 // for each group, its best row of this batch plus one; zero between batches
	touched []uint32
	batch   []*column.Vector
	stored  []*column.Vector // one row, read from a state
	scratch column.Vector
}

func newPicker(args []*column.Type, d direction) *picker {
	p := &picker{direction: d, args: len(args), cells: column.NewBatch(args).Cols, stored: column.NewBatch(args).Cols}
	if key := args[len(args)-1]; d == least || d == greatest {
		if p.canonical = newCanonicalForm(key); p.canonical.kernel != nil {
			p.cells = append(p.cells, &column.Vector{Type: canonicalType(key)})
		}
	}
	return p
}

func (p *picker) resize(groups int) {
	p.used, p.winners = grow(p.used, groups), grow(p.winners, groups)
	for _, v := range p.cells {
		resizeCells(v, groups)
	}
}

// offer keeps a row of vectors laid out as cells, if it beats the group's.
func (p *picker) offer(group uint32, vectors []*column.Vector, row int) {
	g, key := int(group), len(p.cells)-1
	if p.used[g] && p.direction != last &&
		(p.direction == first || column.CompareRows(vectors[key], row, p.cells[key], g) != int(p.direction)) {
		return
	}
	p.used[g] = true
	for i, cells := range p.cells {
		if copyCell(cells, g, vectors[i], row); cells.Type.Class() == column.Strings {
			cells.Strings[g] = strings.Clone(cells.Strings[g]) // or it would hold on to a whole page
		}
	}
}

// layOut returns args laid out as cells.
func (p *picker) layOut(args []*column.Vector) ([]*column.Vector, error) {
	if p.canonical.kernel == nil {
		return args, nil
	}
	key, err := p.canonical.of(args[len(args)-1])
	p.batch = append(append(p.batch[:0], args...), key)
	return p.batch, err
}

func (p *picker) add(groups []uint32, args []*column.Vector) error {
	vectors, err := p.layOut(args)
	if err != nil {
		return err
	}
	p.findWinners(groups, vectors[len(vectors)-1])
	for some := range slices.Chunk(p.touched, column.TouchRows) {
		p.touchWinners(some, vectors)
		for _, g := range some {
			p.offer(g, vectors, int(p.winners[g]-1))
			p.winners[g] = 0
		}
	}
	return nil
}

// touchWinners overlaps the cache misses of the strings that offer is about to copy.
func (p *picker) touchWinners(groups []uint32, vectors []*column.Vector) {
	for _, v := range vectors {
		if v.Shape == column.Flat && v.Type.Class() == column.Strings {
			var texts [column.TouchRows]string
			for i, g := range groups {
				texts[i] = v.Strings[p.winners[g]-1]
			}
			column.Touch(texts[:len(groups)])
		}
	}
}

func (p *picker) findWinners(groups []uint32, key *column.Vector) {
	p.touched = p.touched[:0]
	switch winners := p.winners; {
	case p.direction == first:
		for i, g := range groups {
			if !p.used[g] && winners[g] == 0 {
				winners[g], p.touched = uint32(i+1), append(p.touched, g)
			}
		}
	case p.direction == last:
		for i, g := range groups {
			if winners[g] == 0 {
				p.touched = append(p.touched, g)
			}
			winners[g] = uint32(i + 1)
		}
	case key.HasOrderedCodes():
		rankRows(p, groups, key.Codes, p.direction.rankMask(column.TypeInt64))
	case fitsWord(key.Type):
		rankRows(p, groups, words(key, &p.scratch), p.direction.rankMask(key.Type))
	case key.Type.Class() == column.Strings:
		p.rankTexts(groups, key.Flatten(&p.scratch).Strings)
	default:
		key = key.Flatten(&p.scratch)
		for i, g := range groups {
			if winners[g] == 0 {
				winners[g], p.touched = uint32(i+1), append(p.touched, g)
			} else if column.CompareRows(key, i, key, int(winners[g]-1)) == int(p.direction) {
				winners[g] = uint32(i + 1)
			}
		}
	}
}

// rankTexts compares with what is kept until a row beats that, which soon none does.
func (p *picker) rankTexts(groups []uint32, texts []string) {
	winners, kept, wins := p.winners, p.cells[len(p.cells)-1].Strings, int(p.direction)
	for i, text := range texts[:len(groups)] {
		g := groups[i]
		best, winner := kept[g], winners[g]
		if winner != 0 {
			best = texts[winner-1]
		}
		if len(text) > 0 && len(best) > 0 && (int(text[0])-int(best[0]))*wins < 0 && p.used[g] {
			continue
		}
		if winner == 0 && !p.used[g] || strings.Compare(text, best) == wins {
			if winners[g] = uint32(i + 1); winner == 0 {
				p.touched = append(p.touched, g)
			}
		}
	}
}

func rankRows[T uint32 | int64](p *picker, groups []uint32, keys []T, mask uint64) {
	winners := p.winners
	for i, key := range keys[:len(groups)] {
		g := groups[i]
		if winner := winners[g]; winner == 0 {
			winners[g], p.touched = uint32(i+1), append(p.touched, g)
		} else if uint64(key)^mask > uint64(keys[winner-1])^mask {
			winners[g] = uint32(i + 1)
		}
	}
}

func (p *picker) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*picker)
	for i, g := range groups {
		if f := fromGroups[i]; other.used[f] {
			p.offer(g, other.cells, int(f))
		}
	}
	return nil
}

func (p *picker) result(dst *column.Vector, t *column.Type, lo, hi int) error {
	dst.MakeZeros(t, hi-lo)
	for i, used := range p.used[lo:hi] {
		if used {
			copyCell(dst, i, p.cells[0], lo+i)
		} else {
			setNull(dst, i)
		}
	}
	return nil
}

func (p *picker) appendState(dst []byte, group int) []byte {
	if p.used[group] {
		for _, v := range p.cells[:p.args] {
			dst = appendValue(dst, v, group)
		}
	}
	return dst
}

func (p *picker) mergeState(group uint32, r *stateReader) error {
	for _, v := range p.stored {
		resizeCells(v, 1)
		r.value(v, 0)
	}
	if r.failed {
		return nil
	}
	vectors, err := p.layOut(p.stored)
	if err == nil {
		p.offer(group, vectors, 0)
	}
	return err
}
