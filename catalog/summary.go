package catalog

// Summary is rows derived from each part of a table and stored beside it: a
// projection, or what an exact view precomputes.
type Summary struct {
	ID ID
	// Name is a projection's, and unique within its table.
	Name string `json:",omitempty"`
	// View is the exact view that the summary serves, or 0 for a projection.
	View ID `json:",omitempty"`
	// Query is a projection's SQL: a SELECT with no FROM.
	Query    string `json:",omitempty"`
	Settings Settings
}
