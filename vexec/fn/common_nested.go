package fn

import (
	"slices"

	"github.com/pgch/pgch/column"
)

// Ordered reports whether values of a type can be compared, sorted and grouped.
func Ordered(t *column.Type) bool {
	switch t.Kind {
	case column.JSON, column.Void:
		return false
	case column.Array:
		return Ordered(t.Elem)
	}
	return !slices.ContainsFunc(t.Fields, func(f column.Field) bool { return !Ordered(f.Type) })
}

// commonMember returns the type for the elements or fields that hold both a and b, or nil.
func commonMember(a, b *column.Type) *column.Type {
	if b.Kind == column.Unknown {
		a, b = b, a
	}
	if a.Kind == column.Unknown { // the members of [] or [NULL]
		return b.WithNullable(a.Nullable || b.Nullable)
	}
	common, err := CommonType(new(Env), []Arg{{Type: a}, {Type: b}})
	switch {
	case err != nil:
		return nil
	case common.Kind == column.Decimal && a.Scale != b.Scale:
		// Each member keeps the digits that it had.
		return column.TypeNumeric.WithNullable(common.Nullable)
	}
	return common
}

// commonOther is commonOf for two different types, of which neither is text, a date or an interval.
func commonOther(a, b *column.Type) *column.Type {
	switch {
	case a.Kind == column.OID && (b.Kind == column.OID || b.IsInteger()), b.Kind == column.OID && a.IsInteger():
		return column.TypeOID
	case isIP(a):
		return commonIP(a, b)
	case isIP(b):
		return commonIP(b, a)
	case a.Kind != b.Kind:
	case a.Kind == column.Time:
		return column.TypeTime
	case a.Kind == column.Inet:
		return column.TypeInet
	case a.Kind == column.Array:
		if elem := commonMember(a.Elem, b.Elem); elem != nil {
			return column.ListOf(elem)
		}
	case a.IsContainer() && len(a.Fields) == len(b.Fields):
		fields := slices.Clone(a.Fields)
		for i := range fields {
			if fields[i].Type = commonMember(a.Fields[i].Type, b.Fields[i].Type); fields[i].Type == nil {
				return nil
			}
		}
		return &column.Type{Kind: a.Kind, Fields: fields}
	}
	return nil
}

// canonicalMembers is Canonical for a container.
func canonicalMembers(t *column.Type) *Call {
	members := t.Members()
	calls, changes := make([]*Call, len(members)), false
	for i, member := range members {
		if calls[i] = Canonical(member); member.IsFloat() {
			calls[i] = positiveZero(member)
		}
		if changes = changes || calls[i] != nil; calls[i] == nil {
			calls[i] = relabel(member, member)
		}
	}
	if !changes {
		return nil
	}
	return mapMembers(t, t, calls...)
}

// withCanonical gives the call's kernel its arguments and then the Canonical form of each.
func (c *Call) withCanonical() *Call {
	outer := *c
	outer.NewKernel = func() Kernel {
		n := len(c.Args)
		run, kernels, forms, all := c.NewKernel(), make([]Kernel, n), make([]column.Vector, n), make([]*column.Vector, 2*n)
		for i, t := range c.Args {
			if call := Canonical(t); call != nil {
				kernels[i] = call.NewKernel()
			} else if t.IsFloat() {
				kernels[i] = positiveZero(t).NewKernel()
			}
		}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			for i, arg := range args {
				if all[i], all[n+i] = arg, arg; kernels[i] == nil {
					continue
				}
				if err := kernels[i](&forms[i], args[i:i+1], rows); err != nil {
					return err
				}
				forms[i].AddNulls(arg.Nulls)
				all[n+i] = &forms[i]
			}
			return run(dst, all, rows)
		}
	}
	return &outer
}

func positiveZero(t *column.Type) *Call {
	return map1(t, t, func(x float64) (float64, error) { return x + 0, nil })
}
