package parquet

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// assembler builds the vectors of a node from the levels and values that its leaves have read.
type assembler struct {
	*node
	settings formats.Settings
	// built is the type that is put together: want, unless that has another structure and takes a cast.
	want, built *column.Type
	members     []*assembler
	// first is the node's first leaf, whose levels tell its structure.
	first *leafReader

	values, uncast column.Vector
	nulls          []bool
	ends           []int
	builder        column.Builder
}

// newAssembler calls open for each leaf that type want needs.
func newAssembler(n *node, want *column.Type, s formats.Settings, open func(*node) *leafReader) (*assembler, error) {
	a := &assembler{node: n, settings: s, want: want, built: want}
	if n.kind == leafNode {
		a.first = open(n)
		a.first.convert = newConverter(n.element, want, s)
		return a, nil
	}
	if !n.hasStructure(want) {
		a.built = n.ownType()
	}
	children := n.children
	if n.kind == recordNode {
		var err error
		if children, err = n.matchFields(a.built); err != nil {
			return nil, err
		}
	}
	for i, t := range a.built.Members() {
		member, err := newAssembler(children[i], t, s, open)
		if err != nil {
			return nil, err
		}
		a.members = append(a.members, member)
	}
	a.first = a.members[0].first
	return a, nil
}

func (n *node) hasStructure(t *column.Type) bool {
	switch n.kind {
	case listNode:
		return t.Kind == column.Array && (n.children[0].kind != listNode || t.Elem.Kind == column.Array)
	case mapNode:
		return t.Kind == column.Map
	}
	return t.Kind == column.Record && len(t.Fields) > 0
}

// matchFields returns the child for each field of a record type: by name if both sides have names, and else by place.
func (n *node) matchFields(t *column.Type) ([]*node, error) {
	inOrder := slices.EqualFunc(n.children, t.Fields, func(child *node, f column.Field) bool { return child.name == f.Name })
	if inOrder || len(t.Fields) == len(n.children) && !(t.HasFieldNames() && n.hasFieldNames()) {
		return n.children, nil
	}
	children := make([]*node, len(t.Fields))
	for i, f := range t.Fields {
		if children[i] = n.child(f.Name); children[i] == nil {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s cannot be read as %s", n.ownType(), t)
		}
	}
	return children, nil
}

// child returns the child of that name, or else the only one that differs from it in case alone, or else nil.
func (n *node) child(name string) *node {
	var alike []*node
	for _, child := range n.children {
		if child.name == name {
			return child
		}
		if strings.EqualFold(child.name, name) {
			alike = append(alike, child)
		}
	}
	if len(alike) == 1 {
		return alike[0]
	}
	return nil
}

// assemble makes dst the node's values. On an error it returns the row at fault, counted from the first that was read.
func (a *assembler) assemble(dst *column.Vector) (row int, err error) {
	if row, err := a.findValues(); err != nil {
		return row, err
	}
	if a.kind != leafNode {
		row, err = a.assembleMembers(dst)
	} else if row, err = a.first.finish(dst); err == nil && len(a.nulls) > dst.Len {
		spreadNulls(dst, a.nulls)
	}
	if err == nil && !a.want.Nullable && a.settings.NullAsDefault && dst.HasNulls() {
		flat := column.NewVector(a.want, dst.Len)
		flat.Append(dst)
		formats.DefaultNulls(flat)
		*dst = *flat
	}
	return row, err
}

func (a *assembler) assembleMembers(dst *column.Vector) (row int, err error) {
	count := len(a.nulls)
	if a.first.dense {
		count = -1
	} else if a.kind != recordNode {
		count = a.ends[len(a.ends)-1]
	}
	for _, member := range a.members {
		if row, err := member.assemble(&member.values); err != nil {
			return row, err
		}
		if count >= 0 && member.values.Len != count {
			return 0, errLevels()
		}
		count = member.values.Len
	}
	if a.built == a.want {
		a.join(dst)
		return 0, nil
	}
	a.join(&a.uncast)
	return 0, castInto(dst, &a.uncast, a.want, a.settings)
}

// findValues sets, for each value of the node, whether it is NULL and where its members start. Dense rows need neither.
func (a *assembler) findValues() (row int, err error) {
	a.nulls, a.ends = a.nulls[:0], a.ends[:0]
	inner, members := a.node.members(), 0
	for entry, def := range a.first.rowDefs {
		rep := a.first.rep(entry)
		if a.starts(rep, def) {
			if def < a.present && def >= a.parent && !a.want.Nullable && !a.settings.NullAsDefault {
				return a.first.rowOfEntry(entry), a.settings.CheckNull()
			}
			a.nulls = append(a.nulls, def < a.present)
			if a.kind >= listNode {
				a.ends = append(a.ends, members)
			}
		} else if a.kind >= listNode && rep > a.repeat && min(def, a.first.rowDefs[entry-1]) < inner.slot {
			return 0, errLevels() // a list goes on with no member, or after it was found to have none
		}
		if inner.starts(rep, def) {
			members++
		}
	}
	a.ends = append(a.ends, members)
	return 0, nil
}

// join puts the members' values together as cells.
func (a *assembler) join(dst *column.Vector) {
	b, count := &a.builder, len(a.nulls)
	if a.kind == recordNode {
		count = a.members[0].values.Len
	}
	for i := range count {
		if len(a.nulls) > 0 && a.nulls[i] {
			b.EndNull()
			continue
		}
		switch a.kind {
		case recordNode:
			for _, member := range a.members {
				b.Bytes = column.AppendCell(b.Bytes, &member.values, i)
			}
		case listNode:
			b.Bytes = column.EndList(column.AppendCells(b.Bytes, &a.members[0].values, a.ends[i], a.ends[i+1]), a.ends[i+1]-a.ends[i])
		case mapNode:
			for at := a.ends[i]; at < a.ends[i+1]; at++ {
				b.Bytes = column.AppendCell(column.AppendCell(b.Bytes, &a.members[0].values, at), &a.members[1].values, at)
			}
		}
		b.End()
	}
	b.Finish(dst, a.built)
}

// spreadNulls moves the rows of a Flat or Dict vector to the places that are not set in nulls, and makes the others NULL.
func spreadNulls(v *column.Vector, nulls []bool) {
	switch class := v.Type.Class(); {
	case v.Shape == column.Dict:
		v.Codes = spread(v.Codes[:v.Len], nulls)
	case class == column.Ints:
		v.Ints = spread(v.Ints[:v.Len], nulls)
	case class == column.Floats:
		v.Floats = spread(v.Floats[:v.Len], nulls)
	case class == column.Wides:
		v.Wides = spread(v.Wides[:v.Len], nulls)
	default:
		v.Strings = spread(v.Strings[:v.Len], nulls)
	}
	var wereNull []bool // a cast may give NULL, as of JSON's null
	if v.HasNulls() {
		wereNull = spread(slices.Clone(v.Nulls), nulls)
	}
	v.Len, v.Nulls = len(nulls), wereNull
	v.AddNulls(nulls)
}

func spread[T any](values []T, nulls []bool) []T {
	next := len(values) - 1
	values, _ = extend(values, len(nulls)-len(values))
	for at := len(nulls) - 1; at > next; at-- {
		var value T
		if !nulls[at] {
			value = values[next]
			next--
		}
		values[at] = value
	}
	return values
}
