package catalog

// Dictionary makes a plain view a dictionary: a copy in memory of its query's rows, by key.
// The view's Outputs are the attributes, with their defaults.
type Dictionary struct {
	// Keys and Range are positions among the attributes. Range is empty, or the start and the end.
	Keys, Range []int
	// Parent is the position of the HIERARCHICAL attribute, or -1.
	Parent int
	Layout string
	// LatestRange picks, of several ranges that match, the one that starts last and not first.
	LatestRange bool `json:",omitempty"`
	// MinLifetime and MaxLifetime are seconds. With a MaxLifetime of 0 the copy never grows old.
	MinLifetime, MaxLifetime int64
	// Declared is the CREATE DICTIONARY statement.
	Declared string
}
