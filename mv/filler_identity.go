package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// drawIdentity makes dst the next n values of an identity column.
func (f *Filler) drawIdentity(dst *column.Vector, c *catalog.Column, n int) (badRow int, err error) {
	before, err := f.store.Draw(c.Identity.Sequence, n)
	if err != nil {
		return 0, err
	}
	return identityValues(dst.MakeInts(c.Type, n), c.Identity, before)
}

// identityValues fills dst with a sequence's values, after skipping some.
func identityValues(dst []int64, id *catalog.Identity, skipped uint64) (badRow int, err error) {
	first, last, step, bound := id.Min, id.Max, uint64(id.Increment), "maximum"
	stepsLeft := func(from int64) uint64 { return uint64(last-from) / step }
	if id.Increment < 0 {
		first, last, step, bound = id.Max, id.Min, -step, "minimum"
		stepsLeft = func(from int64) uint64 { return uint64(from-last) / step }
	}
	fromStart, fromFirst := stepsLeft(id.First()), stepsLeft(first)
	for row := range dst {
		switch steps := skipped + uint64(row); {
		case steps <= fromStart:
			dst[row] = id.First() + int64(steps)*id.Increment
		case id.Cycle:
			if steps -= fromStart + 1; steps > fromFirst {
				steps %= fromFirst + 1
			}
			dst[row] = first + int64(steps)*id.Increment
		default:
			return row, sqlerr.New(sqlerr.SequenceLimitExceeded, "nextval: reached %s value of sequence %q (%d)", bound, id.Name, last)
		}
	}
	return 0, nil
}

// CheckGenerated refuses to give values to those of some columns that are GENERATED ALWAYS, MATERIALIZED or ALIAS.
func CheckGenerated(def *catalog.Table, positions ...int) *sqlerr.Error {
	for _, position := range positions {
		c, what := &def.Columns[position], ""
		switch {
		case c.Identity != nil && c.Identity.Always:
			what = "an identity column defined as GENERATED ALWAYS"
		case c.Computed == catalog.Materialized || c.Computed == catalog.Alias:
			what = "defined as " + string(c.Computed)
		default:
			continue
		}
		return sqlerr.New(sqlerr.GeneratedAlways, "cannot insert a non-DEFAULT value into column %q", c.Name).WithDetail("Column %q is %s.", c.Name, what)
	}
	return nil
}

func hasIdentity(def *catalog.Table) bool {
	return slices.ContainsFunc(def.Columns, func(c catalog.Column) bool { return c.Identity != nil })
}
