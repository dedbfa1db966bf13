package parquet

import (
	"math"

	"github.com/pgch/pgch/column"
)

// Bounds gives every block the bounds of its row group, which enclose its values and need not be among them.
func (s *segment) Bounds(col int) (*column.Bounds, error) {
	c := s.columns[col]
	if c.node == nil || c.node.kind != leafNode {
		return nil, nil
	}
	meta := s.group.Columns[c.node.leaf].Meta
	stats := orZero(meta.Statistics)
	hasNulls := c.node.nullable() && (stats.Nulls == nil || *stats.Nulls != 0)
	if hasNulls && !c.Type.Nullable {
		return nil, nil // a NULL fails or becomes a default, and the statistics tell of neither
	}
	least, greatest := column.ConstNull(c.Type), column.ConstNull(c.Type)
	if !hasNulls || orZero(stats.Nulls) != meta.Entries {
		if least, greatest = s.extremes(c, stats); least == nil {
			return nil, nil
		}
	}
	bounds := &column.Bounds{Min: repeat(least, s.Blocks()), Max: repeat(greatest, s.Blocks())}
	if hasNulls {
		bounds.HasNulls = make([]bool, s.Blocks())
		fill(bounds.HasNulls, true)
	}
	return bounds, nil
}

func repeat(value *column.Vector, n int) *column.Vector {
	var constant column.Vector
	constant.MakeConst(value, 0, n)
	flat := column.NewVector(value.Type, n)
	flat.Append(&constant)
	return flat
}

// extremes returns a chunk's statistics as one row each of the wanted type, or nil if they cannot be trusted as that.
func (s *segment) extremes(c wantedColumn, stats statistics) (least, greatest *column.Vector) {
	e := c.node.element
	own, _ := interpret(e)
	lo, hi := stats.Min, stats.Max
	if lo == nil || hi == nil || c.node.leaf >= len(s.Orders) || s.Orders[c.node.leaf].ByType == nil {
		if rawType(*e.Physical).Class() == column.Strings || own.IsUnsigned() {
			return nil, nil
		}
		lo, hi = stats.SignedMin, stats.SignedMax
	}
	if lo == nil || hi == nil || *e.Physical == int96Type || !keepsOrder(own, c.Type) {
		return nil, nil
	}
	raw, both := &column.Vector{Type: rawType(*e.Physical)}, new(column.Vector)
	for _, value := range []string{*lo, *hi} {
		if *e.Physical == byteArray {
			raw.PushString(value)
		} else if len(value) != max(e.width(), 1) || plainValues(e, []byte(value))(raw, 1) != nil {
			return nil, nil
		}
	}
	if newConverter(e, c.Type, s.settings)(both, raw) != nil {
		return nil, nil
	}
	if c.Type.IsFloat() {
		if math.IsNaN(both.Floats[0]) {
			return nil, nil
		}
		both.Floats[1] = math.NaN() // Statistics leave NaN out, and SQL sorts it above every number.
	}
	if column.CompareRows(both, 0, both, 1) > 0 {
		return nil, nil
	}
	return both.Slice(0, 1), both.Slice(1, 2)
}

// keepsOrder reports whether values that ascend in the file, as type own, still do as type want.
func keepsOrder(own, want *column.Type) bool {
	switch own.Kind {
	case column.Bool, column.Decimal, column.Date, column.Instant, column.Timestamp, column.Time, column.UUID, column.FixedString:
		return want.Kind == own.Kind
	case column.String:
		return want.Kind == column.String || want.Kind == column.Bytea
	}
	return own.IsInteger() && want.IsInteger() || own.IsFloat() && want.IsFloat() || own.Kind == column.UInt32 && want.Kind == column.IPv4
}
