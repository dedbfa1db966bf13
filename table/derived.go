package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/parts"
	"github.com/pgch/pgch/sqlerr"
)

// Derivation says how to compute rows that are stored beside each part of a
// table: a skip index or a summary. Its functions must be deterministic and safe
// for concurrent use. If one fails, the part goes without.
type Derivation struct {
	// Version is stored with the rows. Rows of another version, or made from columns
	// with other ids, are not used and are made again.
	Version string
	// Columns is the positions of the table's columns that Derive reads, in its order.
	Columns []int
	// Types describes the derived rows.
	Types []*column.Type
	// SortBy is the positions in Types that each row group of a summary is sorted by.
	SortBy []int
	// Derive computes rows from those of a part. An index is given one segment at a
	// time, and emits one row for each of its blocks, in order. A summary is given a
	// large part in pieces, and the results are stored one after another.
	Derive Transform
	// Merge, if not nil, makes fewer rows that mean the same out of a summary's rows.
	Merge Transform
	// Definition is for whoever bound the derivation. See Snapshot.Derivation.
	Definition any
}

// Transform reads segments and emits batches. emit only borrows its batch, and
// is safe for concurrent use.
type Transform func(ctx context.Context, input []column.SegmentOpener, emit func(*column.Batch) error) error

// derivation is a Derivation of one definition of a table.
type derivation struct {
	*Derivation
	id        catalog.ID
	index     bool
	signature string
	stored    []parts.Column
}

func (d *definition) bindIndexes() (bound []*derivation) {
	for _, index := range d.AllSkipIndexes() {
		bound = d.appendBound(bound, index.ID, true, func() (*Derivation, error) { return d.store.options.Index(d.Table, &index) })
	}
	return bound
}

func (d *definition) bindDerivations() []*derivation {
	bound := slices.Clip(d.indexes())
	for i, summary := range d.Summaries {
		bound = d.appendBound(bound, summary.ID, false, func() (*Derivation, error) { return d.store.options.Summary(d.Table, &d.Summaries[i]) })
	}
	return bound
}

// appendBound leaves out a derivation that cannot be bound, so that the table still works.
func (d *definition) appendBound(dst []*derivation, id catalog.ID, index bool, bind func() (*Derivation, error)) []*derivation {
	bound := &derivation{id: id, index: index}
	if err := func() (err error) {
		defer sqlerr.Recover(&err)
		bound.Derivation, err = bind()
		return err
	}(); err != nil {
		d.store.logger.Error("an index or summary cannot be bound, and is not used", "table", d.Name, "id", id, "error", err)
		return dst
	}
	bound.signature = fmt.Sprint(bound.Version, pick(d.ids, bound.Columns), bound.Types)
	for i, t := range bound.Types {
		bound.stored = append(bound.stored, parts.Column{ID: uint32(i + 1), Type: t, Key: slices.Contains(bound.SortBy, i)})
	}
	return append(dst, bound)
}

// findDerivation returns nil if none has the id.
func findDerivation(list []*derivation, id catalog.ID) *derivation {
	if i := slices.IndexFunc(list, func(d *derivation) bool { return d.id == id }); i >= 0 {
		return list[i]
	}
	return nil
}

// derivedIDs lists the table's indexes and summaries without binding them.
func (d *definition) derivedIDs() (ids []catalog.ID) {
	for _, index := range d.AllSkipIndexes() {
		ids = append(ids, index.ID)
	}
	for _, summary := range d.Summaries {
		ids = append(ids, summary.ID)
	}
	return ids
}
