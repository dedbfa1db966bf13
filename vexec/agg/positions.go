package agg

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

// -ForEach and -Resample give an array with an aggregate for each position.

// position reads the cell of a key that counts from zero.
func position(cell string, scratch *column.Vector) int64 {
	scratch.MakeZeros(column.TypeInt64, 0)
	scratch.PushCell(cell)
	return scratch.Ints[0]
}

// below reports whether all keys are positions from zero to under n.
func below(keys []string, n int) bool {
	var scratch column.Vector
	return !slices.ContainsFunc(keys, func(key string) bool { return key == column.NullCell || uint64(position(key, &scratch)) >= uint64(n) })
}

func bindForEach(r *request, name string) (*binding, error) {
	call, err := r.overElements(name)
	if call == nil {
		return nil, err
	}
	spec := &keyedSpec{key: column.TypeInt64, calls: []*Call{call}, read: readPositions}
	spec.holds = func(keys []string) bool { return below(keys, len(keys)) }
	spec.finish = func(dst *column.Vector, t *column.Type, _ []string, values []*column.Vector, ends []uint32) error {
		column.Implode(dst, t, values[0], ends)
		return nil
	}
	return spec.bind(listsOf(nil, call), column.ListOf(call.Result)), nil
}

func readPositions(k *keyed, groups []uint32, args []*column.Vector) error {
	if err := k.explode(args); err != nil {
		return err
	}
	for row, g := range groups {
		lo, hi := k.span(row)
		for i := range hi - lo {
			k.queueInt(g, int64(i))
		}
	}
	numbers, err := k.place()
	if err != nil {
		return err
	}
	return k.feed(k.inner[0], numbers)
}

// maxBuckets is ClickHouse's limit on -Resample.
const maxBuckets = 1 << 20

type resample struct {
	call             *Call
	start, end, step int64
	buckets          int
}

func bindResample(r *request, name string) (*binding, error) {
	split, last := len(r.params)-3, len(r.args)-1
	if split < 0 || last < 0 || !isCondition(r.args[last]) && !isMoment(r.args[last]) {
		return nil, nil
	}
	own := r.params[split:]
	bounds := paramsOf[float64](own)
	if len(bounds) != 3 || slices.ContainsFunc(bounds, func(x float64) bool { return x != math.Trunc(x) || math.Abs(x) > 1<<53 }) || bounds[2] < 1 {
		return nil, badParam("the start, end and step of -Resample must be integers, and the step positive")
	}
	s := &resample{start: int64(bounds[0]), end: int64(bounds[1]), step: int64(bounds[2])}
	if s.buckets = int(max(0, (s.end-s.start+s.step-1)/s.step)); s.buckets > maxBuckets {
		return nil, badParam("-Resample cannot make more than %d buckets", maxBuckets)
	}
	r.params = r.params[:split]
	var err error
	if s.call, err = r.inner(name, r.args[:last]); err != nil {
		return nil, err
	}
	r.params = slices.Concat(r.params, own)
	spec := &keyedSpec{key: column.TypeInt64, calls: []*Call{s.call}, read: s.read, finish: s.finish}
	spec.holds = func(keys []string) bool { return below(keys, s.buckets) }
	b := spec.bind(slices.Concat(s.call.Args, r.args[last:]), column.ListOf(s.call.Result))
	b.fixedParams = true
	return b, nil
}

func (s *resample) read(k *keyed, groups []uint32, args []*column.Vector) error {
	keys := args[len(args)-1]
	k.rows = k.rows[:0]
	for row, g := range groups {
		if key := keys.Int(row); key >= s.start && key < s.end && (key >= 0 || keys.Type.Kind != column.UInt64) {
			k.queueInt(g, (key-s.start)/s.step)
			k.rows = append(k.rows, uint32(row))
		}
	}
	numbers, err := k.place()
	if err != nil {
		return err
	}
	_, values := k.subset.gather(nil, args[:len(args)-1], k.rows)
	return k.inner[0].Add(numbers, values, len(numbers))
}

func (s *resample) finish(dst *column.Vector, t *column.Type, keys []string, values []*column.Vector, ends []uint32) error {
	var ofNoRows, scratch column.Vector
	acc := s.call.New()
	acc.Resize(1)
	if err := acc.Result(&ofNoRows, 0, 1); err != nil {
		return err
	}
	var arrays column.Builder
	at := 0
	for _, end := range ends {
		for bucket := range int64(s.buckets) {
			if at < int(end) && position(keys[at], &scratch) == bucket {
				arrays.Bytes = column.AppendCell(arrays.Bytes, values[0], at)
				at++
			} else {
				arrays.Bytes = column.AppendCell(arrays.Bytes, &ofNoRows, 0)
			}
		}
		arrays.Bytes = column.EndList(arrays.Bytes, s.buckets)
		arrays.End()
	}
	arrays.Finish(dst, t)
	return nil
}
