package table

import (
	"context"
	"reflect"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/order"
	"github.com/pgch/pgch/sqlerr"
)

// CopyParts adds some parts of one table, as the transaction now sees them, to
// another. The tables must have the same keys, and columns of the same names and types.
func (t *Txn) CopyParts(ctx context.Context, from, to catalog.ID, which Selection) (err error) {
	defer t.failOn(&err)
	defer sqlerr.Recover(&err)
	snapshot := t.Snapshot()
	defer snapshot.Release()
	view, err := snapshot.storedTable(from)
	if err != nil {
		return err
	}
	if which.single && !slices.ContainsFunc(view.parts, which.has) {
		return rowsChanged(view.Table) // it has just been merged
	}
	return t.copyView(ctx, snapshot, view, to, which)
}

func (t *Txn) copyView(ctx context.Context, snapshot *Snapshot, view *tableView, to catalog.ID, which Selection) error {
	w, err := t.writeByID(to)
	if err != nil {
		return err
	}
	target := t.catalog.Table(to)
	// Rows that have expired stay so. Under the same rules they need not be found now.
	if !sameTTL(view.Table, target) {
		if err := view.expire(); err != nil {
			return err
		}
	}
	columns := make([]int, len(target.Columns))
	for i, c := range target.Columns {
		if columns[i], err = view.Position(c.Name); err != nil {
			return err
		}
	}
	position := t.NextOrder()
	defer t.EndOrder(position)
	linkable, links := sameStorage(view.Table, target), linker{store: t.store}
	for _, p := range view.parts {
		if !which.has(p) {
			continue
		}
		if linkable && p.file != nil && !view.resetsIn(p) {
			err = t.addLinked(w, &links, p, view.deleted[p], position)
		} else {
			one := *view
			one.parts = []*part{p}
			var segments []column.SegmentOpener
			if segments, err = snapshot.segmentsOf(&one, columns); err == nil {
				err = t.insertSegments(ctx, target, segments, position)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sameTTL(a, b *catalog.Table) bool {
	return reflect.DeepEqual(a.TTL, b.TTL) &&
		slices.EqualFunc(a.Columns, b.Columns, func(a, b catalog.Column) bool { return a.TTL == b.TTL && a.Default == b.Default })
}

// sameStorage reports whether a part of one table reads the same in another, now
// and after columns are added to it.
func sameStorage(from, to *catalog.Table) bool {
	lastID := func(t *catalog.Table) uint32 {
		last := t.LastColumnID
		for _, c := range t.Columns {
			last = max(last, c.ID)
		}
		return last
	}
	return lastID(from) <= lastID(to) && !slices.ContainsFunc(to.Columns, func(c catalog.Column) bool {
		other := columnByID(from, c.ID)
		return other == nil || other.Name != c.Name || !other.Type.Same(c.Type) || !sameWhereAbsent(other, &c) ||
			c.Deferred && (other.Default != c.Default || from.DefaultSettings(other) != to.DefaultSettings(&c))
	})
}

// insertSegments copies rows, in blocks that each make one part.
func (t *Txn) insertSegments(ctx context.Context, table *catalog.Table, segments []column.SegmentOpener, position uint64) error {
	var held order.Pile
	insert := func() error {
		if held.Rows == 0 {
			return nil
		}
		block := held.Take()
		for i, c := range table.Columns {
			block.Cols[i].Type = c.Type
		}
		return t.Place(table, block, position)
	}
	err := readSegments(segments, len(table.Columns), func(b *column.Batch) error {
		if held.Add(b); held.Rows >= t.store.limits.spillRows || held.Bytes >= t.store.limits.spillBytes {
			return insert()
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return insert()
}

// addLinked adds a part of another table, or a detached one, without copying it.
func (t *Txn) addLinked(w *write, links *linker, p *part, deleted *mask, position uint64) error {
	linked, err := links.link(p, w.def.ID)
	if err != nil {
		return err
	}
	t.note(w, placed)
	w.written = append(w.written, writtenBlock{place{position, t.calls.Add(1)}, []*part{linked}})
	if deleted.len() > 0 {
		w.deleted = w.deleted.clone()
		w.deleted[linked] = deleted
	}
	return nil
}

// linker gives files second names. So each file has one table, and each part one key.
type linker struct {
	store *Store
	links map[*file]*file
}

// link returns an uncommitted part of a table with the rows of p. The caller must release its file.
func (l *linker) link(p *part, table catalog.ID) (*part, error) {
	if l.links[p.file] == nil {
		dir, id := l.store.dir, l.store.lastID.Add(1)
		if err := dir.link(p.File, id); err != nil {
			return nil, err
		}
		if l.links == nil {
			l.links = map[*file]*file{}
		}
		l.links[p.file] = dir.open(id)
	}
	linked := &part{partMeta: p.partMeta, file: l.links[p.file]}
	linked.Table, linked.File, linked.MinSequence, linked.MaxSequence = table, linked.file.id, 0, 0
	linked.file.refs.Add(1)
	return linked, nil
}
