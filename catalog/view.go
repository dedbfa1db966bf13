package catalog

import (
	"slices"
	"time"

	"github.com/pgch/pgch/sql"
)

// ViewKind says how a view gets its rows.
type ViewKind string

const (
	// Trigger is a materialized view that runs on each insert into its sources.
	// Reading it, or writing to it, reaches its target.
	Trigger ViewKind = ""
	// Plain is a view whose query runs where it is read.
	Plain ViewKind = "plain"
	// Exact is a materialized view that always holds what its query would return.
	Exact ViewKind = "exact"
	// Refreshable is a materialized view whose target holds its query's result at the last refresh.
	Refreshable ViewKind = "refreshable"
)

// View is a stored query.
type View struct {
	ID           ID
	Schema, Name string
	Kind         ViewKind `json:",omitempty"`
	// Query is SQL as it was written. Bindings say what its names meant then.
	Query    string
	Bindings []Binding `json:",omitempty"`
	Settings Settings
	// Reads are all the tables and views that the query names.
	Reads   []ID
	Comment string `json:",omitempty"`
	// Detached keeps a view out of sight, and a materialized one from running.
	Detached bool `json:",omitempty"`

	// Outputs are the columns of a plain or exact view.
	Outputs []Column `json:",omitempty"`
	// Dictionary is set on a plain view that is one.
	Dictionary *Dictionary `json:",omitempty"`
	// Indexes are an exact view's.
	Indexes []Index `json:",omitempty"`
	// Unpopulated keeps an exact or refreshable view from being read between WITH NO DATA and a refresh.
	Unpopulated bool `json:",omitempty"`

	// Sources are the tables whose inserts fire a trigger view.
	Sources []ID `json:",omitempty"`
	Target  ID   `json:",omitempty"`
	// Columns are the IDs of the target's columns that the query's outputs fill.
	Columns []uint32 `json:",omitempty"`
	// Populated says that a trigger view began with the rows that its sources had.
	Populated bool `json:",omitempty"`
	// Schedule is a refreshable view's.
	Schedule *Schedule `json:",omitempty"`
}

// Schedule says when a refreshable view runs its query.
type Schedule struct {
	Kind                      sql.ScheduleKind
	Period, Offset, Randomize sql.Span `json:",omitzero"`
	// DependsOn are the refreshable views whose refreshes come first.
	DependsOn []ID           `json:",omitempty"`
	Options   []TableSetting `json:",omitempty"` // as declared
	// Append adds each result to the target, in place of replacing its rows.
	Append bool `json:",omitempty"`
	// Since is set if the view was created empty, and is when.
	Since time.Time `json:",omitzero"`
}

// firedBy returns the tables whose inserts run the view now.
func (v *View) firedBy() []ID {
	if v.Detached {
		return nil
	}
	return v.Sources
}

// Needs returns what the view reads, fills or waits for.
func (v *View) Needs() []ID {
	switch v.Kind {
	case Trigger:
		return slices.Concat(v.Reads, v.Sources, []ID{v.Target})
	case Refreshable:
		return slices.Concat(v.Reads, v.Schedule.DependsOn, []ID{v.Target})
	}
	return v.Reads
}

// HasTarget reports whether reading the view reads a table that it fills.
func (v *View) HasTarget() bool { return v.Target != 0 }

// Binding is a name in a view's query, and the relation that it found when the
// view was created. So a view follows renames, and its "*" gains no columns.
type Binding struct {
	// Schema and Name are as written. Schema may be empty.
	Schema, Name string
	// In and Found were the relation's own schema and name. ID is 0 for a virtual table.
	In, Found string
	ID        ID `json:",omitempty"`
	// Columns are all that the relation had.
	Columns []BoundColumn `json:",omitempty"`
}

// BoundColumn is a column under the name by which a view knows it.
type BoundColumn struct {
	ID   uint32
	Name string
	// Used says that the query reads the column, so that it cannot be dropped.
	Used bool `json:",omitempty"`
}

// Clone returns a copy whose Outputs and Indexes may be changed.
func (v *View) Clone() *View {
	c := *v
	c.Outputs, c.Indexes = slices.Clone(v.Outputs), cloneIndexes(v.Indexes)
	return &c
}
