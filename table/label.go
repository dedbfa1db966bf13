package table

import "github.com/pgch/pgch/column"

// isLabel reports whether a position is that of a hidden column which says where a row is stored.
func isLabel(col int) bool { return col == column.PartName || col == column.PartitionID }

// label gives a part's segments, which have the others, the labels among some columns.
func (v *tableView) label(segments []column.SegmentOpener, p *part, columns []int) {
	meta := p.at(v.sequence)
	texts := map[int]string{column.PartName: v.partName(&meta), column.PartitionID: v.partitionID(meta.Partition)}
	labels, inner := make([]*column.Vector, len(columns)), make([]int, len(columns))
	stored := 0
	for i, col := range columns {
		if isLabel(col) {
			labels[i] = column.ConstString(column.TypeString, texts[col])
		} else {
			inner[i] = stored
			stored++
		}
	}
	for i, opener := range segments {
		segments[i].Open = func() (column.Segment, error) {
			segment, err := opener.Open()
			return labelledSegment{segment, labels, inner}, err
		}
	}
}

// labelledSegment has for each column a label, or else its position in Segment.
type labelledSegment struct {
	column.Segment
	labels []*column.Vector
	inner  []int
}

func (s labelledSegment) Bounds(col int) (*column.Bounds, error) {
	if s.labels[col] != nil {
		var each column.Vector
		each.MakeConst(s.labels[col], 0, s.Blocks())
		flat := each.Flatten(new(column.Vector))
		return &column.Bounds{Min: flat, Max: flat}, nil
	}
	return s.Segment.Bounds(s.inner[col])
}

func (s labelledSegment) Column(col int) (column.BlockReader, error) {
	if s.labels[col] != nil {
		return labelReader{s.Segment, s.labels[col]}, nil
	}
	return s.Segment.Column(s.inner[col])
}

type labelReader struct {
	segment column.Segment
	label   *column.Vector
}

func (labelReader) Close() {}

func (r labelReader) Read(dst *column.Vector, block int) error {
	dst.MakeConst(r.label, 0, r.segment.Rows(block))
	return nil
}
