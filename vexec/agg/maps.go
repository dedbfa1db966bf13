package agg

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	const args = "(map, or an array of keys and arrays of values, or a tuple of those)"
	for _, f := range []struct{ of, description, answer string }{
		{"sum", "The sum of each key's values. Given arrays, it leaves out keys whose sums are zero.", `{"0": 4, "1": 8}`},
		{"min", "The least of each key's values.", `{"0": 2, "1": 1}`},
		{"max", "The greatest of each key's values.", `{"0": 2, "1": 7}`},
	} {
		register(Function{
			Name: f.of + "Map", Aliases: []string{f.of + "MappedArrays"}, Signature: f.of + "Map" + args, Description: f.description,
			Example: f.of + "Map(map(x % 2, x))", Answer: f.answer,
			bind: func(r *request) (*binding, error) { return new(byKey).bind(r, f.of) },
		})
	}
	for _, f := range []struct {
		name, params, description, example, answer string
		filtered, keepsTypes                       bool
	}{
		{"sumMapWithOverflow", "", "sumMap whose sums have the type of the values. One that does not fit is an error.", "", `("{0,1}","{4,8}")`, false, true},
		{"sumMapFiltered", "(keys)", "sumMap of the given keys alone.", "([1])", "({1},{8})", true, false},
		{"sumMapFilteredWithOverflow", "(keys)", "sumMapWithOverflow of the given keys alone.", "([1])", "({1},{8})", true, true},
	} {
		register(Function{
			Name: f.name, Signature: f.name + f.params + args, Description: f.description,
			Example: f.name + f.example + "([x % 2], [x])", Answer: f.answer, maxParams: int(flag(f.filtered)), textParams: true,
			bind: func(r *request) (*binding, error) {
				return (&byKey{filtered: f.filtered, keepsTypes: f.keepsTypes}).bind(r, "sum")
			},
		})
	}
}

// byKey aggregates the values of each key of maps, or of parallel arrays.
type byKey struct {
	filtered, keepsTypes bool

	wanted map[string]bool // the cells of a filter's keys
	casts  []*fn.Call      // for each kind of value, or nil
	// dropsZeros leaves out the keys whose results are all zero.
	dropsZeros bool
}

func bindMap(r *request, name string) (*binding, error) {
	if len(r.args) != 1 || r.args[0].Kind != column.Map {
		return nil, nil
	}
	return new(byKey).bind(r, name)
}

func (m *byKey) bind(r *request, name string) (*binding, error) {
	var packed column.Kind
	arrays := r.args
	if len(r.args) == 1 && r.args[0].Kind != column.Array {
		packed, arrays = r.args[0].Kind, r.args[0].Members()
	}
	members := arrays
	if packed != column.Map {
		members = elementTypes(arrays)
	}
	if len(members) < 2 {
		return nil, nil
	}
	if m.filtered {
		if err := m.readFilter(r, members[0]); err != nil {
			return nil, err
		}
		r = &request{env: r.env, args: r.args}
	}
	m.dropsZeros = name == "sum" && packed != column.Map
	spec := &keyedSpec{key: members[0], read: m.read, finish: m.finish}
	taken, results := members[:1:1], members[:1:1]
	for _, t := range members[1:] {
		call, err := r.inner(name, []*column.Type{t})
		if err != nil {
			return nil, err
		}
		var cast *fn.Call
		result := call.Result
		if name == "sum" && (m.keepsTypes || t.Kind == column.UInt64) {
			if cast, err = fn.Cast(r.env, result, t, fn.Explicit); err != nil {
				return nil, err
			}
			result = t
		}
		spec.calls, m.casts, taken, results = append(spec.calls, call), append(m.casts, cast), append(taken, call.Args[0]), append(results, result)
	}
	if packed == column.Map {
		return spec.bind([]*column.Type{column.MapOf(taken[0], taken[1])}, column.MapOf(results[0], results[1])), nil
	}
	if !slices.EqualFunc(taken, members, (*column.Type).Same) {
		return nil, nil
	}
	for i, t := range results {
		results[i] = column.ListOf(t)
	}
	if packed == column.Record && slices.EqualFunc(results, arrays, (*column.Type).Same) {
		return spec.bind(r.args, r.args[0]), nil // with its names
	}
	return spec.bind(r.args, column.TupleOf(results...)), nil
}

func (m *byKey) readFilter(r *request, key *column.Type) error {
	texts := paramsOf[string](r.params)
	if len(texts) != 1 {
		return badParam("the parameter must be an array of the keys to keep")
	}
	keys, err := column.ParseConst(column.ListOf(key), texts[0], column.TextOptions{Zone: r.env.SessionZone})
	if err != nil {
		return err
	}
	m.wanted = map[string]bool{}
	for cells := column.ArrayCells(keys.Str(0)); cells != ""; {
		m.wanted[cells.Next()] = true
	}
	return nil
}

func (m *byKey) read(k *keyed, groups []uint32, args []*column.Vector) error {
	values := k.all.Cols
	if values == nil {
		for _, call := range k.calls {
			values = append(values, &column.Vector{Type: call.Args[0]})
		}
	}
	k.all.Cols = values
	for _, v := range values {
		v.MakeZeros(v.Type, 0)
	}
	for row, g := range groups {
		if err := m.readRow(k, g, args, row); err != nil {
			k.queued, k.queueEnds = k.queued[:0], k.queueEnds[:0]
			return err
		}
	}
	numbers, err := k.place()
	for lo := 0; lo < len(numbers); lo += column.BlockRows {
		hi := min(lo+column.BlockRows, len(numbers))
		k.part.Borrow(&k.all, lo, hi)
		for i := 0; i < len(k.inner) && err == nil; i++ {
			err = k.inner[i].Add(numbers[lo:hi], k.part.Cols[i:i+1], hi-lo)
		}
	}
	return err
}

// readRow queues a row's keys, and pushes its values.
func (m *byKey) readRow(k *keyed, group uint32, args []*column.Vector, row int) error {
	values, fields := k.all.Cols, column.Cells(args[0].Str(row))
	if args[0].Type.Kind == column.Map {
		for fields != "" {
			k.queue(group, fields.Next())
			values[0].PushCell(fields.Next())
		}
		return nil
	}
	for i := range len(values) + 1 {
		var cells column.Cells
		if len(args) > 1 {
			cells = column.ArrayCells(args[i].Str(row))
		} else if field := fields.Next(); field != column.NullCell {
			cells = column.ArrayCells(column.StringOfCell(field))
		}
		for i == 0 && cells != "" {
			k.queue(group, cells.Next())
		}
		if i > 0 {
			if values[i-1].PushCells(cells); values[i-1].Len != len(k.queueEnds) {
				return errLengths
			}
		}
	}
	return nil
}

func (m *byKey) finish(dst *column.Vector, t *column.Type, keys []string, values []*column.Vector, ends []uint32) (err error) {
	for i, cast := range m.casts {
		if cast != nil {
			if values[i], err = applyCall(cast, values[i]); err != nil {
				return err
			}
		}
	}
	var out column.Builder
	var kept []int
	at := 0
	for _, end := range ends {
		for kept = kept[:0]; at < int(end); at++ {
			if (!m.filtered || m.wanted[keys[at]]) &&
				(!m.dropsZeros || slices.ContainsFunc(values, func(v *column.Vector) bool { return !v.IsNull(at) && !IsZero(v, at) })) {
				kept = append(kept, at)
			}
		}
		if t.Kind == column.Map {
			for _, row := range kept {
				out.Bytes = column.AppendCell(append(out.Bytes, keys[row]...), values[0], row)
			}
		} else {
			out.Bytes = appendParallel(out.Bytes, keys, values, kept)
		}
		out.End()
	}
	out.Finish(dst, t)
	return nil
}

// appendParallel appends a tuple of arrays: some rows of keys, and those of each of values.
func appendParallel(dst []byte, keys []string, values []*column.Vector, rows []int) []byte {
	var list []byte
	for _, row := range rows {
		list = append(list, keys[row]...)
	}
	dst = column.AppendStringCell(dst, string(column.EndList(list, len(rows))))
	for _, v := range values {
		list = list[:0]
		for _, row := range rows {
			list = column.AppendCell(list, v, row)
		}
		dst = column.AppendStringCell(dst, string(column.EndList(list, len(rows))))
	}
	return dst
}
