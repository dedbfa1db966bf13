package agg

import "github.com/pgch/pgch/column"

// Split returns two calls that do the work of c in turn. The first takes c's
// arguments and gives states, which the second merges into c's result. An empty
// string is the state of no rows.
func (c *Call) Split() (first, second *Call) {
	partial, final := *c, *c
	partial.Name, partial.Result, partial.State, partial.Chainable = c.Name+"State", column.TypeBytea, true, false
	partial.New = func() Accumulator { return &exporter{c.New()} }
	final.Name, final.Args, final.Conditions = c.Name+"Merge", []*column.Type{column.TypeBytea}, 0
	final.Merges, final.Chainable = true, false
	final.New = func() Accumulator { return &importer{Accumulator: c.New()} }
	return &partial, &final
}

// exporter is an accumulator whose results are its states.
type exporter struct{ Accumulator }

func (e *exporter) Merge(groups []uint32, from Accumulator, fromGroups []uint32) error {
	return e.Accumulator.Merge(groups, from.(*exporter).Accumulator, fromGroups)
}

func (e *exporter) Result(dst *column.Vector, lo, hi int) error {
	exportStates(dst.MakeStrings(column.TypeBytea, hi-lo), e.Accumulator, lo)
	return nil
}

// importer is an accumulator whose argument is a state.
type importer struct {
	Accumulator
	flat column.Vector
}

func (m *importer) Add(groups []uint32, args []*column.Vector, rows int) error {
	for row, state := range args[0].Flatten(&m.flat).Strings[:rows] {
		var group uint32
		if groups != nil {
			group = groups[row]
		}
		if err := m.MergeState(group, state); err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) Merge(groups []uint32, from Accumulator, fromGroups []uint32) error {
	return m.Accumulator.Merge(groups, from.(*importer).Accumulator, fromGroups)
}
