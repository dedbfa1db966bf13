package vexec

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// measuredSegment reads just the sizes of some columns' strings, where they are stored apart.
type measuredSegment struct {
	column.Segment
	measured []int
}

func (s measuredSegment) Column(col int) (column.BlockReader, error) {
	reader, err := s.Segment.Column(col)
	if sized, ok := reader.(column.SizeReader); ok && slices.Contains(s.measured, col) {
		sized.SkipText()
	}
	return reader, err
}
