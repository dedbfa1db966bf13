package catalog

import "github.com/pgch/pgch/sql"

// Summary is rows derived from each part of a table and stored beside it: a
// projection, or what an exact view precomputes.
type Summary struct {
	ID ID
	// Name is a projection's, and unique within its table.
	Name string `json:",omitempty"`
	// View is the exact view that the summary serves, or 0 for a projection.
	View ID `json:",omitempty"`
	// Query is a projection's SQL: a SELECT with no FROM.
	Query string `json:",omitempty"`
	// Recipe is set for a view's summary. It is not changed once stored.
	Recipe   *Recipe `json:",omitempty"`
	Settings Settings
}

// Parse returns a new tree of a projection's query, or nil if it has none.
func (s *Summary) Parse() *sql.Query { return s.Settings.parseQuery(s.Query) }

// Recipe is the part of a view's plan that reads one table. It stands alone, so its
// meaning does not change with the names, views and tables that the query went through.
type Recipe struct {
	Filters []Formula `json:",omitempty"`
	Keys    []Formula `json:",omitempty"`
	// Measures are aggregate calls. With none, rows are not grouped.
	Measures []Formula `json:",omitempty"`
}
