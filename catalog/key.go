package catalog

// IndexedKey returns the start of the sorting key that is ClickHouse's PRIMARY KEY.
func (t *Table) IndexedKey() []string {
	if t.KeyLength == nil {
		return t.OrderBy
	}
	return t.OrderBy[:*t.KeyLength]
}
