package fn

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/cockroachdb/apd/v3"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	registerFamily(mathCategory, Function{Name: "width_bucket", Aliases: []string{"widthBucket"}, Signature: "width_bucket(number, low, high, count), or width_bucket(value, thresholds)",
		Description: "Which of count equal buckets from low up to high holds the number: 0 below them, and count + 1 above. With a sorted array, how many thresholds the value reaches.",
		Example:     "width_bucket(5.35, 0, 10, 5)", Answer: "3", Bind: bindWidthBucket})
}

func bindWidthBucket(env *Env, args []Arg) (*Call, error) {
	float, count := column.TypeFloat64, column.TypeInt64
	switch {
	case len(args) == 2:
		return bindThresholds(env, args[0], args[1])
	case !accepts(args, float, float, float, count):
		return nil, nil
	case wantsNumeric(env, args):
		return bucketCall(column.TypeNumeric, numericBucket).costly(), nil
	}
	return bucketCall(float, floatBucket), nil
}

func bucketCall[T value](t *column.Type, bucket func(x, low, high T, count int64) (int64, error)) *Call {
	return newCall(column.TypeInt32, func() Kernel {
		var scratch [4]column.Vector
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			x, low, high := values[T](args[0], &scratch[0]), values[T](args[1], &scratch[1]), values[T](args[2], &scratch[2])
			out := dst.MakeInts(column.TypeInt32, rows)
			for i, count := range values[int64](args[3], &scratch[3]) {
				if count <= 0 {
					return badBuckets("count must be greater than zero")
				}
				if count > math.MaxInt32 {
					return outOfRange(column.TypeInt32)
				}
				if out[i], err = bucket(x[i], low[i], high[i], count); err != nil {
					return err
				}
				if out[i] > math.MaxInt32 {
					return outOfRange(column.TypeInt32)
				}
			}
			return nil
		}
	}, t, t, t, column.TypeInt64)
}

func badBuckets(reason string) error {
	return sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "%s", reason)
}

var errBucketBounds = badBuckets("the bounds must be finite and differ, and the operand cannot be NaN")

func floatBucket(x, low, high float64, count int64) (int64, error) {
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case math.IsNaN(x) || !isFinite(low) || !isFinite(high) || low == high:
		return 0, errBucketBounds
	case x < low:
		return 0, nil
	case x >= high:
		return count + 1, nil
	}
	at := float64(count) * (x - low) / (high - low)
	if !isFinite(at) || !isFinite(high-low) {
		at = float64(count) * ((x/2 - low/2) / (high/2 - low/2))
	}
	return min(int64(at), count-1) + 1, nil
}

func numericBucket(x, low, high string, count int64) (int64, error) {
	var at, from, to, offset, width decimal
	column.DecodeNumeric(&at, x)
	column.DecodeNumeric(&from, low)
	column.DecodeNumeric(&to, high)
	if isNaNumeric(&at) || from.Form != apd.Finite || to.Form != apd.Finite || from.Cmp(&to) == 0 {
		return 0, errBucketBounds
	}
	switch direction := to.Cmp(&from); {
	case at.Cmp(&from) == -direction:
		return 0, nil
	case to.Cmp(&at) != direction:
		return count + 1, nil
	}
	if err := cmp.Or(opSubtract.applyNumeric(&offset, &at, &from), opSubtract.applyNumeric(&width, &to, &from)); err != nil {
		return 0, err
	}
	offset.Coeff.Mul(&offset.Coeff, apd.NewBigInt(count))
	setQuotient(&offset, &offset, &width, 0, towardZero)
	return offset.Coeff.Int64() + 1, nil
}

func bindThresholds(env *Env, x, thresholds Arg) (*Call, error) {
	element := Arg{Type: thresholds.Type}
	if thresholds.Type.Kind == column.Array {
		element.Type = thresholds.Type.Elem
	} else if thresholds.Type.Kind != column.Unknown {
		return nil, nil
	}
	t, err := CommonType(env, []Arg{{Type: x.Type}, element})
	if err != nil {
		return nil, nil
	}
	t = t.WithNullable(false)
	canonical := cmp.Or(Canonical(t), relabel(t, t))
	return newCall(column.TypeInt32, func() Kernel {
		var elements, keys, bounds column.Vector
		var ends []uint32
		keysOf, boundsOf, listed := canonical.NewKernel(), canonical.NewKernel(), []*column.Vector{&elements}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			lists, constant := args[1], args[1].Shape == column.Const
			if constant {
				lists = lists.Slice(0, 1)
			}
			if ends = column.Explode(&elements, ends[:0], lists); slices.Contains(elements.Nulls, true) {
				return sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
			}
			err := keysOf(&keys, args[:1], rows)
			if err == nil && elements.Len > 0 {
				err = boundsOf(&bounds, listed, elements.Len)
			}
			out, start := dst.MakeInts(column.TypeInt32, rows), 0
			for i := 0; i < rows && err == nil; i++ {
				end := int(ends[min(i, len(ends)-1)])
				out[i] = int64(sort.Search(end-start, func(n int) bool { return column.CompareRows(&keys, i, &bounds, start+n) < 0 }))
				if !constant {
					start = end
				}
			}
			return err
		}
	}, t, column.ArrayOf(t)), nil
}
