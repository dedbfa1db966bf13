package catalog

import "slices"

// SkipIndex describes the values of some expressions in each block, so that a
// scan can pass over blocks. Its name is unique within its table.
type SkipIndex struct {
	ID    ID
	Name  string
	Exprs []string // SQL
	// Type is such as bloom_filter, and Params are its arguments. The type is empty for an
	// index made from PostgreSQL's CREATE INDEX, where each expression gets what suits it.
	Type        string
	Params      []float64 `json:",omitempty"`
	Granularity int       `json:",omitempty"`
	Settings    Settings
}

// AllSkipIndexes returns SkipIndexes, and one with the same ID for each of Indexes but the
// primary key. It leaves out a key that the table is sorted by first, which bounds serve.
func (t *Table) AllSkipIndexes() []SkipIndex {
	all := slices.Clip(t.SkipIndexes)
	for _, index := range t.Indexes {
		made := SkipIndex{ID: index.ID, Name: index.Name, Settings: index.Settings}
		if index.Method == "brin" {
			made.Type = "minmax"
		}
		for _, key := range index.Keys {
			if len(t.OrderBy) == 0 || key.Expr != t.OrderBy[0] {
				made.Exprs = append(made.Exprs, key.Expr)
			}
		}
		if index.Constraint == 0 && made.Exprs != nil {
			all = append(all, made)
		}
	}
	return all
}
