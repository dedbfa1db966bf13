package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// containerConversion is otherConversion between arrays, records and maps.
func containerConversion(from, to *column.Type) *conversion {
	switch f, t := from.Kind, to.Kind; {
	case to.Flavor != 0:
	case f == column.Array && t == column.Array && to.Elem.Kind == column.Array && !from.Elem.IsContainer() && from.Elem.Kind != column.Unknown && !from.Declared:
		// One of PostgreSQL's arrays may have several dimensions.
		nested := column.ListOf(from)
		return via(map1(from, nested, column.Nest), to, Assignment)
	case f == column.Record && t == column.Record && matchesByName(from, to):
		return via(fieldsByName(from, to), to, Assignment)
	case f == t && len(from.Fields) == len(to.Fields):
		return memberConversion(from, to)
	case f == column.Map && t == column.Array:
		return via(mapEntries(from), to, Assignment)
	case f == column.Array && t == column.Map && isPair(from.Elem):
		return via(mapOfEntries(from), to, Assignment)
	case f == column.Record && t == column.Map && isPair(from) && from.Fields[0].Type.Kind == column.Array && from.Fields[1].Type.Kind == column.Array:
		p := newPipeline(new(Env), []Arg{{Type: from}})
		call, _ := p.strictCall(p.apply("mapFromArrays", p.field(p.input(0), 0), p.field(p.input(0), 1)))
		return via(call, to, Assignment)
	}
	return nil
}

// mayHoldNull reports whether a value of type t may spell or have a NULL member.
func mayHoldNull(t *column.Type) bool {
	return !t.IsContainer() || slices.ContainsFunc(t.Members(), func(member *column.Type) bool {
		return member.Nullable || member.IsContainer() && mayHoldNull(member)
	})
}

// refusingNullMembers fails on a container with a NULL that its type rules out.
func refusingNullMembers(t *column.Type) *Call {
	return map1(t, t, func(container string) (string, error) {
		if t.BreaksNotNull(container) {
			return "", sqlerr.New(sqlerr.NullValueNotAllowed, "type %s cannot hold a NULL", t).WithHint("Make the type of its members Nullable.")
		}
		return container, nil
	})
}

func isPair(t *column.Type) bool { return t.Kind == column.Record && len(t.Fields) == 2 }

// matchesByName reports whether two tuples have a field's name in common, but not all their names in one order.
func matchesByName(from, to *column.Type) bool {
	return to.Declared && from.HasFieldNames() && to.HasFieldNames() &&
		slices.ContainsFunc(to.Fields, func(f column.Field) bool { return fieldNamed(from, f.Name) >= 0 }) &&
		!slices.EqualFunc(from.Fields, to.Fields, func(f, g column.Field) bool { return f.Name == g.Name })
}

// fieldsByName returns the call that gives a tuple the names of to. A field that it lacks takes its default.
func fieldsByName(from, to *column.Type) *Call {
	p := newPipeline(new(Env), []Arg{{Type: from}})
	fields, values := slices.Clone(to.Fields), make([]slot, len(to.Fields))
	for i, field := range to.Fields {
		if place := fieldNamed(from, field.Name); place >= 0 {
			values[i] = p.field(p.input(0), place)
		} else {
			values[i] = p.add(constantCall(column.DefaultValue(field.Type)))
		}
		fields[i].Type = p.typeOf(values[i])
	}
	call, _ := p.strictCall(p.add(Row(fields), values...))
	return call
}

// via returns the conversion that makes a first step and casts its result, or nil.
func via(first *Call, to *column.Type, least CastMode) *conversion {
	if first == nil {
		return nil
	}
	between := first.Result.WithNullable(false)
	mode, ok := leastMode(between, to)
	if !ok {
		return nil
	}
	return &conversion{max(least, mode), func(c caster) *Call { return first.then(c.cast(between, to)) }}
}

// memberConversion casts a container by casting its members.
func memberConversion(from, to *column.Type) *conversion {
	members, targets := from.Members(), to.Members()
	least, changes := Implicit, false
	for i, member := range members {
		mode, ok := leastMode(member, targets[i])
		if !ok {
			return nil
		}
		// The quoted members of a literal have become text before they meet the column's type.
		if member.IsText() && (to.Declared || to.Kind == column.Map) {
			mode = min(mode, Assignment)
		}
		least, changes = max(least, mode), changes || !sameCells(member, targets[i])
	}
	return &conversion{least, func(c caster) *Call {
		if !changes {
			return relabel(from, to)
		}
		calls := make([]*Call, len(members))
		for i, member := range members {
			call := *c.cast(member.WithNullable(false), targets[i].WithNullable(false))
			call.Args = []*column.Type{member}
			calls[i] = &call
		}
		return mapMembers(from, to, calls...)
	}}
}

// sameCells reports whether every cell of one type is the cell of the same value in another.
func sameCells(from, to *column.Type) bool {
	return from.Same(to) || (from.IsInteger() || from.Kind == column.Bool) && to.IsInteger() && to.Class() == column.Ints && widens(from, to)
}

// mapMembers returns the call that applies calls[i] to the cells of a container
// that have the i-th of its member types. NULL members are left alone.
func mapMembers(from, to *column.Type, calls ...*Call) *Call {
	type member struct {
		run       Kernel
		in, out   column.Vector
		delivered int
	}
	cellsOf := from.CellsOf
	return newCall(to, func() Kernel {
		var scratch column.Vector
		var b column.Builder
		members, arg := make([]member, len(calls)), make([]*column.Vector, 1)
		for i, call := range calls {
			members[i].run = call.NewKernel()
		}
		return func(dst *column.Vector, args []*column.Vector, _ int) error {
			for i := range members {
				members[i].in.MakeZeros(calls[i].Args[0], 0)
				members[i].delivered = 0
			}
			b.Reset()
			wholes := values[string](args[0], &scratch)
			for _, whole := range wholes {
				for i, cells := 0, cellsOf(whole); cells != ""; i++ {
					if cell := cells.Next(); cell != column.NullCell {
						members[i%len(members)].in.PushCell(cell)
					}
				}
			}
			for i := range members {
				if arg[0] = &members[i].in; arg[0].Len > 0 {
					if err := members[i].run(&members[i].out, arg, arg[0].Len); err != nil {
						return err
					}
				}
			}
			for _, whole := range wholes {
				for i, cells := 0, cellsOf(whole); cells != ""; i++ {
					if m := &members[i%len(members)]; cells.Next() == column.NullCell {
						b.Bytes = append(b.Bytes, column.NullCell...)
					} else {
						b.Bytes = column.AppendCell(b.Bytes, &m.out, m.delivered)
						m.delivered++
					}
				}
				b.Bytes = append(b.Bytes, whole[len(cellsOf(whole)):]...)
				b.End()
			}
			b.Finish(dst, to)
			return nil
		}
	}, from)
}
