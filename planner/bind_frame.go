package planner

import (
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

var exclusions = [...]vexec.Exclusion{
	sql.ExcludeCurrentRow: vexec.ExcludeCurrentRow, sql.ExcludeGroup: vexec.ExcludeGroup, sql.ExcludeTies: vexec.ExcludeTies,
}

// frame gives call the frame f, which is nil for the default.
func (k *block) frame(f *sql.Frame, order []ordering, call *pendingCall) (err error) {
	call.Frame = vexec.Frame{Unit: vexec.FrameGroups, Start: math.MinInt64}
	if f == nil {
		return nil
	}
	switch call.Frame.Exclude = exclusions[f.Exclude]; {
	case f.Mode == sql.Rows:
		call.Frame.Unit = vexec.FrameRows
	case f.Mode == sql.Groups && len(order) == 0:
		return errorAt(f, sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	case f.Mode == sql.Range && (f.Start.Offset != nil || f.End.Offset != nil):
		if len(order) != 1 {
			return errorAt(f, sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
		}
		call.Frame.Unit, call.Frame.Start, call.Frame.End = vexec.FrameRange, sides[f.Start.Kind], sides[f.End.Kind]
		call.limits, err = k.rangeLimits(f, &order[0])
		return err
	}
	if call.Frame.Start, err = k.frameOffset(f.Start); err == nil {
		call.Frame.End, err = k.frameOffset(f.End)
	}
	return err
}

// sides are the offsets of each kind of bound, with 1 for one that is written.
var sides = [...]int64{
	sql.UnboundedPreceding: math.MinInt64, sql.Preceding: -1, sql.CurrentRow: 0, sql.Following: 1, sql.UnboundedFollowing: math.MaxInt64,
}

func (k *block) frameOffset(bound sql.FrameBound) (int64, error) {
	if bound.Offset == nil {
		return sides[bound.Kind], nil
	}
	value, err := k.constantOf(bound.Offset, column.TypeInt64, "a frame offset")
	if err != nil || k.ctx.Describe && value.IsNull(0) {
		return 0, err
	}
	// No partition has this many rows, and a row's number can be added to it safely.
	return sides[bound.Kind] * min(value.Int(0), 1<<60), k.checkOffset(bound.Offset, value)
}

func (b *binder) checkOffset(n sql.Node, offset *column.Vector) error {
	if offset.IsNull(0) {
		if b.ctx.Describe {
			return nil
		}
		return errorAt(n, sqlerr.NullValueNotAllowed, "frame offset must not be null")
	}
	value := &expr.Const{Value: offset}
	negative, err := b.apply(n, "<", value, defaultConst(offset.Type))
	if c, ok := negative.(*expr.Const); ok && c.Value.Int(0) != 0 {
		return errorAt(n, sqlerr.InvalidPrecedingOrFollowing, "frame offset must not be negative")
	}
	return err
}

// rangeLimits returns a window's sort key, and that key moved by the offsets of
// the frame's start and end, all in one type.
func (k *block) rangeLimits(f *sql.Frame, order *ordering) (limits []expr.Expr, err error) {
	if expr.IsVolatile(order.value) {
		return nil, sqlerr.Unsupported("RANGE with an offset over a volatile sort key").At(f.Position())
	}
	if err := k.spend(3 * sizeOf(order.value) * copyCost); err != nil {
		return nil, err
	}
	keyType, offsetType := rangeTypes(order.value.Type())
	if keyType == nil {
		return nil, errorAt(f, sqlerr.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", order.value.Type().PGName())
	}
	key, err := k.cast(order.value, keyType, fn.Explicit)
	if err != nil {
		return nil, err
	}
	limits = []expr.Expr{key, key, key}
	for i, bound := range []sql.FrameBound{f.Start, f.End} {
		if bound.Offset == nil {
			continue
		}
		offset, err := k.rangeOffset(bound.Offset, order.value.Type(), offsetType)
		if err != nil {
			return nil, err
		}
		operator := "+"
		if (bound.Kind == sql.Preceding) != order.descending {
			operator = "-"
		}
		if limits[1+i], err = k.apply(bound.Offset, operator, key, offset); err != nil {
			return nil, err
		}
	}
	return k.unify(limits)
}

// rangeTypes returns a type in which a sort key can be moved without leaving its
// range, and the type of an offset. They are nil if it takes none.
func rangeTypes(t *column.Type) (key, offset *column.Type) {
	switch {
	case t.Kind == column.Int64 || t.Kind == column.UInt64 || t.Kind == column.Int128:
		return column.TypeInt128, column.TypeInt64
	case t.IsInteger():
		return column.TypeInt64, column.TypeInt64
	case t.IsFloat():
		return column.TypeFloat64, column.TypeFloat64
	case t.IsNumber():
		return t, column.TypeNumeric
	case t.Kind == column.Date:
		return column.TypeTimestamp, column.TypeInterval
	case t.Kind == column.Timestamp || t.Kind == column.Instant:
		return unrestricted(t), column.TypeInterval
	case t.Kind == column.Time || t.Kind == column.Interval:
		return column.TypeInterval, column.TypeInterval
	}
	return nil, nil
}

func (k *block) rangeOffset(e sql.Expr, key, want *column.Type) (expr.Expr, error) {
	offset, err := k.expr(e)
	if err != nil {
		return nil, err
	}
	if want.Kind == column.Interval && offset.Type().IsInteger() && (k.clickHouse() || key.Narrow) {
		if offset, err = k.units(e, offset, key); err != nil {
			return nil, err
		}
	}
	switch t := k.refreshed(offset).Type(); {
	case want.Kind == column.Numeric && t.IsNumber() && !t.IsFloat():
		// It stays a Decimal, which is faster.
	case t.Kind == column.Unknown || t.Kind == want.Kind || t.IsInteger() && want.IsNumber() || t.IsNumber() && want.IsFloat():
		offset, err = k.cast(offset, want, fn.Explicit)
	default:
		return nil, errorAt(e, sqlerr.FeatureNotSupported,
			"RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s", key.PGName(), t.PGName()).
			WithHint("Cast the offset to %s.", want.PGName())
	}
	if err != nil {
		return nil, at(e, err)
	}
	value, err := k.constant(e, offset, "a frame offset")
	if err != nil {
		return nil, err
	}
	if key.IsInteger() && key.Kind != column.Int64 && key.Kind < column.UInt64 && !value.IsNull(0) {
		// No two narrow integers are further apart, and the sum cannot overflow.
		value = column.ConstInt(want, min(value.Int(0), 1<<33))
	}
	return &expr.Const{Value: value}, k.checkOffset(e, value)
}
