package dict

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/fn"
)

// lookupTypes returns the types to cast a key, and a point if there are ranges, to. It returns nil if args are not those.
func (d *Dictionary) lookupTypes(args []fn.Arg) []*column.Type {
	if len(args) != 1+len(d.Range)/2 {
		return nil
	}
	given, keys := args[0].Type, make([]*column.Type, len(d.Keys))
	if len(keys) > 1 && given.Kind != column.Record || given.Kind == column.Record && len(given.Fields) != len(keys) {
		return nil
	}
	for i, position := range d.Keys {
		if given.Kind == column.Record {
			keys[i] = keyType(given.Fields[i].Type, d.Fields[position].Type).WithNullable(given.Fields[i].Type.Nullable)
		} else {
			keys[i] = keyType(given, d.Fields[position].Type)
		}
	}
	if given.Kind == column.Record {
		keys = []*column.Type{column.TupleOf(keys...)}
	}
	if d.Range != nil {
		keys = append(keys, d.Fields[d.Range[0]].Type.WithNullable(false))
	}
	return keys
}

// keyType spares an integer the cast, since all are held alike. So one outside the key's range is just missing.
func keyType(given, key *column.Type) *column.Type {
	if isWhole(given) && isWhole(key) && (given.Kind != column.UInt64 || key.IsUnsigned()) {
		key = given
	}
	return key.WithNullable(false)
}

// finder looks up rows for one worker.
type finder struct {
	*Dictionary
	keys   *vexec.KeyFinder
	fields []*column.Vector // of a tuple
}

func (d *Dictionary) newFinder() *finder {
	f := &finder{Dictionary: d, keys: d.keys.Finder()}
	for range d.Keys {
		f.fields = append(f.fields, new(column.Vector))
	}
	return f
}

// find returns the row of values for each of some arguments, which have lookupTypes.
func (f *finder) find(args []*column.Vector, n int) ([]uint32, error) {
	keys := args[:1]
	if args[0].Type.Kind == column.Record {
		keys = f.fields
		column.ExplodeRecords(keys, args[0])
	}
	rows, err := f.keys.Find(keys, n)
	if err != nil {
		return nil, err
	}
	if f.ranges != nil {
		for i, key := range rows {
			rows[i] = f.ranges.find(key, ordinal(args[1], i, 0))
		}
	}
	for _, key := range keys {
		for i, null := range key.Nulls {
			if null {
				rows[i] = f.missing()
			}
		}
	}
	return rows, nil
}

func (d *Dictionary) bindHas(args []fn.Arg) (*fn.Call, error) {
	types := d.lookupTypes(args)
	if types == nil {
		return nil, nil
	}
	return &fn.Call{Args: types, Result: column.TypeUInt8, NewKernel: func() fn.Kernel {
		f := d.newFinder()
		return func(dst *column.Vector, args []*column.Vector, n int) error {
			rows, err := f.find(args, n)
			if flags := dst.MakePacked(column.TypeUInt8, n, 0, 1, 1); d.missing() == 0 || err != nil {
				clear(flags)
			} else {
				kernel.InRange(flags, rows, 0, d.missing()-1)
			}
			return err
		}
	}}, nil
}

// fallback is what a missing key gives.
type fallback uint8

const (
	giveDeclared fallback = iota
	giveNull
	giveArgument
)

// get returns the binder of a dictGet. typed, if not nil, is the kind that the attribute must have.
func get(missing fallback, typed *column.Type) bindFunc {
	return func(d *Dictionary, args []fn.Arg) (*fn.Call, error) {
		lookup := args[1:]
		if missing == giveArgument && len(lookup) > 0 {
			lookup = lookup[:len(lookup)-1]
		}
		types := d.lookupTypes(lookup)
		if types == nil {
			return nil, nil
		}
		positions, result, err := d.attributes(args[0])
		if result == nil {
			return nil, err
		}
		if typed != nil && typed.Kind != result.Kind {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "the attribute of dictionary %q has type %s, not %s", d.Name, result.PGName(), typed.PGName()).
				WithHint("dictGet reads an attribute of any type.")
		}
		call := &fn.Call{Args: append([]*column.Type{args[0].Type}, types...), Result: result, HandlesNulls: true}
		if isName(args[0]) {
			call.Args[0] = column.TypeString
		}
		if missing == giveArgument {
			call.Args = append(call.Args, result)
		}
		if missing == giveNull || slices.ContainsFunc(args, func(arg fn.Arg) bool { return arg.Type.Nullable }) {
			call.Result = result.WithNullable(true)
		}
		call.NewKernel = func() fn.Kernel {
			return (&getter{finder: d.newFinder(), positions: positions, result: call.Result, fallback: missing, tuple: !isName(args[0])}).run
		}
		return call, nil
	}
}

// attributes resolves a name, or a tuple of names, and gives the type of the value. That is nil for any other argument.
func (d *Dictionary) attributes(arg fn.Arg) (positions []int, result *column.Type, err error) {
	var wanted []string
	if isName(arg) {
		wanted = append(wanted, arg.Const.Str(0))
	} else if arg.Type.Kind == column.Record && arg.Const != nil && !arg.Const.IsNull(0) {
		cells := column.Cells(arg.Const.Str(0))
		for _, field := range arg.Type.Fields {
			cell := cells.Next()
			if field.Type.Class() != column.Strings || cell == column.NullCell {
				return nil, nil, nil
			}
			wanted = append(wanted, column.StringOfCell(cell))
		}
	}
	var fields []column.Field
	for _, name := range wanted {
		position, err := d.attribute(name)
		if err != nil {
			return nil, nil, err
		}
		positions, fields = append(positions, position), append(fields, d.Fields[position])
	}
	switch {
	case fields == nil:
		return nil, nil, nil
	case isName(arg):
		return positions, fields[0].Type, nil
	}
	return positions, column.RecordOf(fields), nil
}

// attribute takes a name in another case too, since PostgreSQL's dialect folds the declared one.
func (d *Dictionary) attribute(name string) (int, error) {
	names, folded := make([]string, len(d.Fields)), -1
	for i, f := range d.Fields {
		if names[i] = f.Name; f.Name == name {
			return i, nil
		} else if strings.EqualFold(f.Name, name) {
			folded = i
		}
	}
	if folded < 0 {
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "dictionary %q has no attribute %q", d.Name, name).Suggest(name, names)
	}
	return folded, nil
}

// getter is the kernel of a dictGet.
type getter struct {
	*finder
	positions []int
	tuple     bool
	result    *column.Type
	fallback  fallback

	attributes, gathered column.Batch
	both                 column.Vector
	absent               []bool
}

func (g *getter) run(dst *column.Vector, args []*column.Vector, n int) error {
	lookup := args[1 : 2+len(g.Range)/2]
	rows, err := g.find(lookup, n)
	if err != nil {
		return err
	}
	if g.tuple {
		g.attributes.Cols = g.attributes.Cols[:0]
		for _, position := range g.positions {
			g.attributes.Cols = append(g.attributes.Cols, g.values.Cols[position])
		}
		g.gathered.Gather(&g.attributes, rows)
		column.ImplodeRecords(dst, g.result, g.gathered.Cols, n)
	} else {
		dst.Gather(g.values.Cols[g.positions[0]], rows)
	}
	if g.fallback != giveDeclared && slices.Contains(rows, g.missing()) {
		g.replaceMissing(dst, rows, args[len(args)-1])
	}
	dst.Type = g.result
	for _, arg := range lookup {
		dst.AddNulls(arg.Nulls)
	}
	return nil
}

// replaceMissing overwrites rows.
func (g *getter) replaceMissing(dst *column.Vector, rows []uint32, defaults *column.Vector) {
	missing := g.missing()
	if g.fallback == giveNull {
		g.absent = column.Resize(g.absent, len(rows))
		for i, row := range rows {
			g.absent[i] = row == missing
		}
		dst.AddNulls(g.absent)
		return
	}
	g.both.MakeZeros(g.result, 0)
	g.both.Append(dst)
	g.both.Append(defaults)
	for i, row := range rows {
		if rows[i] = uint32(i); row == missing {
			rows[i] += uint32(len(rows))
		}
	}
	dst.Gather(&g.both, rows)
}
