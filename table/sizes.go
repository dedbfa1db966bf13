package table

import "github.com/pgch/pgch/catalog"

// ColumnSize is the room that a column takes in a table's files, and would take without encoding.
type ColumnSize struct{ Bytes, RawBytes int64 }

// ColumnSizes returns the size of each of a table's columns. Rows in memory do not count.
func (s *Snapshot) ColumnSizes(id catalog.ID) ([]ColumnSize, error) {
	view, err := s.table(id)
	if err != nil {
		return nil, err
	}
	sizes := make([]ColumnSize, len(view.ids))
	for _, p := range view.parts {
		for i := 0; i < len(sizes) && p.file != nil; i++ {
			bytes, rawBytes, err := p.file.reader.Size(view.ids[i], p.Group, p.Groups)
			if err != nil {
				return nil, err
			}
			sizes[i].Bytes, sizes[i].RawBytes = sizes[i].Bytes+bytes, sizes[i].RawBytes+rawBytes
		}
	}
	return sizes, nil
}
