package catalog

// SkipIndex describes the values of some expressions in each block, so that a
// scan can pass over blocks. Its name is unique within its table.
type SkipIndex struct {
	ID    ID
	Name  string
	Exprs []string // SQL
	// Type is such as bloom_filter, and Params are its arguments.
	Type        string
	Params      []float64 `json:",omitempty"`
	Granularity int       `json:",omitempty"`
	Settings    Settings
}
