package agg

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
)

func (d direction) bindAmongBest(r *request, name string) (*binding, error) {
	args := r.values()
	if len(args) == 0 || hasStates(args[len(args)-1:]) {
		return nil, nil
	}
	call, err := r.inner(name, r.args[:len(args)-1])
	if err != nil {
		return nil, err
	}
	key := args[len(args)-1]
	b := wrap(call, append(slices.Clip(call.Args), key), nil)
	b.newFolder = func() folder {
		return &amongBest{direction: d, call: call, inner: call.New(), list: column.ListOf(key)}
	}
	return b, nil
}

// amongBest serves -ArgMin and -ArgMax: it folds the rows that have their group's
// best key. When a better key arrives, the group moves to a new group of inner.
// Its state is the key, in an array, and then inner's.
type amongBest struct {
	direction direction
	call      *Call
	list      *column.Type
	inner     Accumulator
	places    int      // inner's groups, of which the first stays empty
	placeOf   []uint32 // for each group
	best      []string // a cell, or empty

	cell         []byte
	rows, placed []uint32
	subset       subset
}

func (a *amongBest) resize(groups int) {
	if a.placeOf, a.best = grow(a.placeOf, groups), grow(a.best, groups); groups == 0 || a.places == 0 {
		a.places = 1
		a.inner.Resize(0)
		a.inner.Resize(1)
	}
}

// offer makes a key the group's if it is better, and reports whether it is now the group's.
func (a *amongBest) offer(group uint32, key string) bool {
	if best := a.best[group]; best == "" || strings.Compare(key, best) == int(a.direction) {
		a.best[group], a.placeOf[group] = strings.Clone(key), 0
	}
	return key == a.best[group]
}

func (a *amongBest) place(group uint32) uint32 {
	if a.placeOf[group] == 0 {
		a.placeOf[group] = uint32(a.places)
		a.places++
		a.inner.Resize(a.places)
	}
	return a.placeOf[group]
}

func (a *amongBest) add(groups []uint32, args []*column.Vector) error {
	a.cell = column.AppendCells(a.cell[:0], args[len(args)-1], 0, len(groups))
	keys := column.Cells(a.cell)
	for row, rest := 0, keys; row < len(groups); row++ {
		a.offer(groups[row], rest.Next())
	}
	a.rows, a.placed = a.rows[:0], a.placed[:0]
	for row, g := range groups {
		if keys.Next() == a.best[g] {
			a.rows, a.placed = append(a.rows, uint32(row)), append(a.placed, a.place(g))
		}
	}
	_, values := a.subset.gather(nil, args[:len(args)-1], a.rows)
	return a.inner.Add(a.placed, values, len(a.rows))
}

func (a *amongBest) merge(groups []uint32, from folder, fromGroups []uint32) error {
	other := from.(*amongBest)
	for i, g := range groups {
		if f := fromGroups[i]; other.best[f] != "" && a.offer(g, other.best[f]) {
			if err := a.inner.Merge([]uint32{a.place(g)}, other.inner, other.placeOf[f:f+1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *amongBest) result(dst *column.Vector, _ *column.Type, lo, hi int) error {
	return resultsOf(dst, a.call, a.inner, a.placeOf[lo:hi])
}

func (a *amongBest) appendState(dst []byte, group int) []byte {
	if a.best[group] == "" {
		return dst
	}
	return appendText(appendCells(dst, []byte(a.best[group]), 1), string(a.inner.AppendState(nil, int(a.placeOf[group]))))
}

func (a *amongBest) mergeState(group uint32, r *stateReader) error {
	key, state := r.cells(a.list), r.text()
	if !r.require(key.Len() == 1) || !a.offer(group, string(key)) {
		return nil
	}
	return a.inner.MergeState(a.place(group), state)
}
