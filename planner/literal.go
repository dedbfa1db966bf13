package planner

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/expr"
)

func (b *binder) literal(l *sql.Literal) (expr.Expr, error) {
	switch l.Kind {
	case sql.Null:
		return nullConst(column.TypeUnknown), nil
	case sql.Bool:
		return boolConst(l.Text == "true"), nil
	case sql.String:
		return &expr.Const{Value: column.ConstString(column.TypeUnknown, l.Text)}, nil
	}
	value, err := number(l, b.clickHouse())
	if err != nil {
		return nil, at(l, err)
	}
	return &expr.Const{Value: value, Literal: true}, nil
}

func number(l *sql.Literal, clickHouse bool) (*column.Vector, error) {
	if l.Kind == sql.Integer {
		if n, err := strconv.ParseInt(l.Text, 10, 64); err == nil {
			return column.ConstInt(integerType(n, clickHouse), n), nil
		}
		if n, err := strconv.ParseUint(l.Text, 10, 64); err == nil {
			return column.ConstInt(column.TypeUInt64, int64(n)), nil
		}
	}
	if clickHouse {
		return column.ParseConst(column.TypeFloat64, l.Text, column.TextOptions{})
	}
	return decimal(l.Text)
}

func integerType(n int64, clickHouse bool) *column.Type {
	if !clickHouse {
		if n >= math.MinInt32 && n <= math.MaxInt32 {
			return column.TypeInt32
		}
		return column.TypeInt64
	}
	for _, t := range []*column.Type{
		column.TypeUInt8, column.TypeUInt16, column.TypeUInt32, column.TypeUInt64,
		column.TypeInt8, column.TypeInt16, column.TypeInt32,
	} {
		if lo, hi := t.IntRange(); lo <= n && n <= hi {
			return t
		}
	}
	return column.TypeInt64
}

// decimal reads a number as the narrowest Decimal that holds it, or else as Numeric.
func decimal(text string) (*column.Vector, error) {
	numeric, err := column.ParseConst(column.TypeNumeric, text, column.TextOptions{})
	if err != nil {
		return nil, err
	}
	return narrowest(numeric), nil
}

// narrowest returns a Numeric constant as the narrowest Decimal that holds it, if any does.
func narrowest(numeric *column.Vector) *column.Vector {
	var d apd.Decimal
	column.DecodeNumeric(&d, numeric.Str(0))
	scale := max(0, -int(d.Exponent))
	precision := max(int(d.NumDigits())+max(0, int(d.Exponent)), scale)
	if precision > column.MaxDigits || d.Form != apd.Finite {
		return numeric
	}
	t := column.DecimalType(precision, scale).AsDerived()
	digits, _ := column.WideOfNumeric(numeric.Str(0), scale, false)
	if narrow, _ := digits.Int64(); t.Class() == column.Ints {
		return column.ConstInt(t, narrow)
	}
	return column.ConstWide(t, digits)
}
