package agg

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	register(Function{
		Name: "array_agg", postgres: []string{"array_agg"},
		Signature: "array_agg(x [ORDER BY ...])", Description: "The values as an array, NULLs included. Arrays stack into one more dimension.",
		Example: "array_agg(x ORDER BY x DESC)", Answer: "{7,2,2,1}",
		bind: bindArrayAgg,
	})
	register(Function{
		Name: "string_agg", postgres: []string{"string_agg"},
		Signature: "string_agg(text or bytea, separator [ORDER BY ...])", Description: "The values that are not NULL, joined by a separator.",
		Example: "string_agg(x::text, '-' ORDER BY x)", Answer: "1-2-2-7",
		bind: bindStringAgg,
	})
}

func bindArrayAgg(r *request) (*binding, error) {
	if len(r.args) != 1 || hasStates(r.args) {
		return nil, nil
	}
	t := r.args[0]
	if t.Kind == column.Unknown {
		t = r.values()[0]
	}
	b := &binding{args: []*column.Type{t}, result: column.ArrayOf(t), keepsNulls: int(flag(!r.clickHouse))}
	b.neverNull = r.clickHouse && t.Kind != column.Array
	b.finish = func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
		if column.Implode(dst, t, rows[0], ends); b.neverNull {
			return nil
		}
		return eachGroup(dst, ends, func(int, int, int) error { return nil })
	}
	if t.Kind == column.Array {
		b.finish = stackArrays
	}
	return b, nil
}

func stackArrays(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
	arrays, stacked := rows[0], dst.MakeStrings(t, len(ends))
	clear(stacked)
	var cells []byte
	return eachGroup(dst, ends, func(group, lo, hi int) error {
		shape := column.ShapeOf(arrays.Strings[lo])
		cells = cells[:0]
		for row := lo; row < hi; row++ {
			switch own := column.ShapeOf(arrays.Strings[row]); {
			case arrays.IsNull(row):
				return sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
			case own != shape:
				return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
			case own.Dims == 0:
				return sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
			}
			cells = append(cells, column.ArrayCells(arrays.Strings[row])...)
		}
		shape, err := shape.Repeated(hi - lo)
		if err == nil {
			stacked[group] = string(column.AppendShape(cells, shape))
		}
		return err
	})
}

func bindStringAgg(r *request) (*binding, error) {
	if len(r.args) != 2 {
		return nil, nil
	}
	t := column.TypeString
	if r.args[0].Kind == column.Bytea {
		t = column.TypeBytea
	}
	b := &binding{result: t, keepsNulls: 1}
	for _, arg := range r.args {
		if _, err := fn.Cast(r.env, arg, t, fn.Implicit); err != nil {
			return nil, nil
		}
		b.args = append(b.args, t.WithNullable(arg.Nullable))
	}
	b.finish = func(dst *column.Vector, t *column.Type, rows []*column.Vector, ends []uint32) error {
		return joinGroups(dst, t, ends, "", "", func(text []byte, row int, first bool) []byte {
			if !first && !rows[1].IsNull(row) {
				text = append(text, rows[1].Strings[row]...)
			}
			return append(text, rows[0].Strings[row]...)
		})
	}
	return b, nil
}

// maxJoinedBytes is PostgreSQL's limit on one value.
const maxJoinedBytes = 1 << 30

// joinGroups makes dst, for each group that has rows, their texts between open and end.
func joinGroups(dst *column.Vector, t *column.Type, ends []uint32, open, end string, appendRow func(text []byte, row int, first bool) []byte) error {
	dst.MakeZeros(t, len(ends))
	var text []byte
	return eachGroup(dst, ends, func(group, lo, hi int) error {
		text = append(text[:0], open...)
		for row := lo; row < hi; row++ {
			if text = appendRow(text, row, row == lo); len(text) > maxJoinedBytes {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "an aggregate's result is longer than %d bytes", maxJoinedBytes)
			}
		}
		dst.Strings[group] = string(append(text, end...))
		return nil
	})
}
