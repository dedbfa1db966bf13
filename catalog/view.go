package catalog

import "slices"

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

	// Outputs are the columns of a plain or exact view.
	Outputs []Column `json:",omitempty"`
	// Indexes and Unpopulated, which is WITH NO DATA, are for an exact view.
	Indexes     []Index `json:",omitempty"`
	Unpopulated bool    `json:",omitempty"`

	// Sources are the tables whose inserts fire a trigger view.
	Sources []ID `json:",omitempty"`
	Target  ID   `json:",omitempty"`
	// Columns are the IDs of the target's columns that the query's outputs fill.
	Columns []uint32 `json:",omitempty"`
}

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
