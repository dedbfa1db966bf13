package agg

import (
	"math"
	"slices"

	"github.com/pgch/pgch/column"
)

// These aggregates look at a group's distinct values and how often each occurs.

func init() {
	for _, f := range []struct {
		Function
		topK
	}{
		{Function{Name: "topK", Signature: "topK[(k[, load factor][, 'counts'])](x)", Example: "topK(1)(x)", Answer: "{2}",
			Description: "The k most frequent values (10 by default), the most frequent first. It is exact for up to 1,024 distinct values."}, topK{}},
		{Function{Name: "topKWeighted", Signature: "topKWeighted[(k[, load factor][, 'counts'])](x, weight)", Example: "topKWeighted(2)(x, x)", Answer: "{7,2}",
			Description: "topK, by the sum of the weights."}, topK{weighted: true}},
		{Function{Name: "approx_top_k", Aliases: []string{"approx_top_count"}, Signature: "approx_top_k[(k[, reserved])](x)",
			Example: "approx_top_k(1)(x)", Answer: `{"(2,2,0)"}`,
			Description: "topK as tuples of item, count and error. The true count is less by at most the error."}, topK{reserves: true}},
		{Function{Name: "approx_top_sum", Signature: "approx_top_sum[(k[, reserved])](x, weight)", Example: "approx_top_sum(1)(x, x)", Answer: `{"(7,7,0)"}`,
			Description: "approx_top_k, by the sum of the weights."}, topK{weighted: true, reserves: true}},
	} {
		f.maxParams, f.textParams, f.Function.bind = 3, true, f.topK.bind
		register(f.Function)
	}
	register(Function{
		Name: "groupUniqArray", maxParams: 1,
		Signature: "groupUniqArray[(max)](x)", Description: "The distinct values as an array, or max of them.",
		Example: "groupUniqArray(x)", Answer: "{1,2,7}", bind: bindGroupUniqArray,
	})
	register(Function{
		Name: "uniqUpTo", maxParams: 1,
		Signature: "uniqUpTo[(n)](x, ...)", Description: "The number of distinct values if it is at most n (5 by default), and otherwise n + 1.",
		Example: "uniqUpTo(1)(x)", Answer: "2", bind: bindUniqUpTo,
	})
	register(Function{
		Name:      "anyHeavy",
		Signature: "anyHeavy(x)", Description: "A frequent value: the one that more than half of the rows have, if there is one.",
		Example: "anyHeavy(x)", Answer: "2",
		bind: func(r *request) (*binding, error) {
			return bindTally(r.values(), nil, tallySpec{counted: true, capacity: 16, finish: finishHeavy}), nil
		},
	})
	register(Function{
		Name:      "singleValueOrNull",
		Signature: "singleValueOrNull(x)", Description: "The value if there is just one distinct value, and otherwise NULL.",
		Example: "singleValueOrNull(x * 0)", Answer: "0",
		bind: func(r *request) (*binding, error) {
			b := bindTally(r.values(), nil, tallySpec{capacity: 2, finish: finishSingle})
			if b != nil {
				b.result, b.ownsNulls = b.result.WithNullable(true), true
			}
			return b, nil
		},
	})
	register(Function{
		Name:      "entropy",
		Signature: "entropy(x, ...)", Description: "The Shannon entropy of the values, in bits.",
		Example: "entropy(x)", Answer: "1.5",
		bind: func(r *request) (*binding, error) {
			return bindRowTally(r.values(), column.TypeFloat64, tallySpec{counted: true, finish: finishEntropy}), nil
		},
	})
}

// bindTally tallies the first argument, whose type the result has if it is nil.
func bindTally(args []*column.Type, result *column.Type, spec tallySpec) *binding {
	if len(args) != 1+int(flag(spec.weighted)) || spec.weighted && !isCondition(args[1]) {
		return nil
	}
	if spec.key = args[0]; result == nil {
		result = args[0]
	}
	return &binding{args: args, result: result, ignoresRepeats: !spec.counted, newFolder: func() folder { return newTally(spec) }}
}

// bindRowTally tallies the tuples of any number of arguments.
func bindRowTally(args []*column.Type, result *column.Type, spec tallySpec) *binding {
	if len(args) < 2 {
		return bindTally(args, result, spec)
	}
	b := bindTally([]*column.Type{column.TupleOf(args...)}, result, spec)
	spec.key, b.args = b.args[0], args
	b.newFolder = func() folder { return &tupled{folder: newTally(spec), tuple: spec.key} }
	return b
}

func bindGroupUniqArray(r *request) (*binding, error) {
	most, err := r.count(0, "most elements to keep", 0, column.MaxElements)
	finish := func(dst *column.Vector, entries []entry) error {
		pushList(dst, joinCells(entries), len(entries))
		return checkElements(len(entries))
	}
	return listing(bindTally(r.values(), nil, tallySpec{capacity: most, finish: finish}), nil), err
}

func bindUniqUpTo(r *request) (*binding, error) {
	most, err := r.count(0, "most values to count", 5, 100)
	b := bindRowTally(r.values(), column.TypeUInt64, tallySpec{capacity: most + 1, finish: func(dst *column.Vector, entries []entry) error {
		dst.PushInt(int64(len(entries)))
		return nil
	}})
	if b != nil {
		b.neverNull, b.fixedParams = true, true
	}
	return b, err
}

type topK struct {
	weighted bool
	// reserves means that the second parameter is a number of counters, and not a multiple of k.
	reserves bool
}

const (
	maxCounters = 1 << 24
	// minCounters is far above ClickHouse's 3k, whose answers are often wrong.
	minCounters = 1024
)

func (f topK) bind(r *request) (*binding, error) {
	k, err := r.count(0, "number of values", 10, maxCounters)
	if err != nil {
		return nil, err
	}
	counters, err := r.count(1, "second parameter", 3, maxCounters)
	if !f.reserves {
		counters *= k
	}
	texts := paramsOf[string](r.params)
	if len(texts) > 0 && !slices.Equal(texts, []string{"counts"}) {
		return nil, badParam("the only option of topK is 'counts'")
	}
	showsCounts := f.reserves || len(texts) > 0
	finish := func(dst *column.Vector, entries []entry) error {
		sortByCount(entries)
		entries = entries[:min(k, len(entries))]
		for i, e := range entries {
			if showsCounts {
				row := column.AppendIntCell(column.AppendIntCell([]byte(e.cell), e.count), e.doubt)
				entries[i].cell = string(column.AppendStringCell(nil, string(row)))
			}
		}
		pushList(dst, joinCells(entries), len(entries))
		return nil
	}
	b := bindTally(r.values(), nil, tallySpec{counted: true, weighted: f.weighted, capacity: max(counters, k, minCounters), finish: finish})
	if !showsCounts {
		return listing(b, nil), err
	}
	return listing(b, func(t *column.Type) *column.Type {
		return column.RecordOf([]column.Field{{Name: "item", Type: t}, {Name: "count", Type: column.TypeUInt64}, {Name: "error", Type: column.TypeUInt64}})
	}), err
}

func finishHeavy(dst *column.Vector, entries []entry) error {
	sortByCount(entries)
	return finishSingle(dst, entries[:min(1, len(entries))])
}

func finishSingle(dst *column.Vector, entries []entry) error {
	if len(entries) == 1 {
		dst.PushCell(entries[0].cell)
	} else {
		dst.PushNull()
	}
	return nil
}

func totalCount(entries []entry) (total float64) {
	for _, e := range entries {
		total += float64(e.count)
	}
	return total
}

func finishEntropy(dst *column.Vector, entries []entry) error {
	if len(entries) == 0 {
		dst.PushNull()
		return nil
	}
	sortByCount(entries) // so that it rounds alike in any order
	total, bits := totalCount(entries), 0.0
	for _, e := range entries {
		share := float64(e.count) / total
		bits -= float64(share * math.Log2(share))
	}
	dst.PushFloat(bits)
	return nil
}
