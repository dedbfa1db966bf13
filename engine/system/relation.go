package system

import (
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/vexec"
)

// field is a column of a table whose rows are described by values of type R.
type field[R any] struct {
	column.Field
	value func(R) *column.Vector
}

// described is a table that computes only the columns that a query reads.
type described[R any] struct {
	rows   []R
	fields []field[R]
}

func relation[R any](rows []R, fields ...field[R]) *planner.Relation {
	r := &planner.Relation{Rows: int64(len(rows)), From: &described[R]{rows, fields}}
	for _, f := range fields {
		r.Fields = append(r.Fields, f.Field)
	}
	return r
}

// Segments implements vexec.Relation.
func (d *described[R]) Segments(_ *vexec.Env, columns []int) ([]column.SegmentOpener, error) {
	batch := &column.Batch{Len: len(d.rows)}
	for _, position := range columns {
		f := d.fields[position]
		v := &column.Vector{Type: f.Type}
		for _, row := range d.rows {
			v.Append(f.value(row))
		}
		batch.Cols = append(batch.Cols, v)
	}
	return []column.SegmentOpener{batch.Opener()}, nil
}

func text[R any](name string, value func(R) string) field[R] {
	return field[R]{column.Field{Name: name, Type: column.TypeString}, func(row R) *column.Vector {
		return column.ConstString(column.TypeString, value(row))
	}}
}

func texts[R any](name string, values func(R) []string) field[R] {
	t := column.ArrayOf(column.TypeString)
	return field[R]{column.Field{Name: name, Type: t}, func(row R) *column.Vector {
		list := values(row)
		var arrays column.Vector
		column.Implode(&arrays, t, &column.Vector{Type: column.TypeString, Len: len(list), Strings: list}, []uint32{uint32(len(list))})
		return &arrays
	}}
}

// number is a column of class Ints. Where its type is nullable, a negative value stands for NULL.
func number[R any](name string, t *column.Type, value func(R) int64) field[R] {
	return field[R]{column.Field{Name: name, Type: t}, func(row R) *column.Vector {
		if n := value(row); n >= 0 || !t.Nullable {
			return column.ConstInt(t, n)
		}
		return column.ConstNull(t)
	}}
}

func count[R any](name string, value func(R) int64) field[R] {
	return number(name, column.TypeUInt64, value)
}

func float[R any](name string, value func(R) float64) field[R] {
	return field[R]{column.Field{Name: name, Type: column.TypeFloat64}, func(row R) *column.Vector {
		return column.ConstFloat(column.TypeFloat64, value(row))
	}}
}

// moment is a DateTime, which shows 1970 for the zero time.
func moment[R any](name string, value func(R) time.Time) field[R] {
	return number(name, column.TypeDateTime, func(row R) int64 { return max(value(row).Unix(), 0) })
}

func flag[R any](name string, value func(R) bool) field[R] {
	return number(name, column.TypeUInt8, func(row R) int64 {
		if value(row) {
			return 1
		}
		return 0
	})
}

// optional is a text that is NULL where it is empty.
func optional[R any](name string, value func(R) string) field[R] {
	t := column.TypeString.WithNullable(true)
	return field[R]{column.Field{Name: name, Type: t}, func(row R) *column.Vector {
		if s := value(row); s != "" {
			return column.ConstString(t, s)
		}
		return column.ConstNull(t)
	}}
}

// optionalMoment is a DateTime that is NULL for the zero time.
func optionalMoment[R any](name string, value func(R) time.Time) field[R] {
	return number(name, column.TypeDateTime.WithNullable(true), func(row R) int64 { return value(row).Unix() })
}

func messageOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
