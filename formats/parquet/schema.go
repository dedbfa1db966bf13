package parquet

import (
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// maxSchemaDepth bounds recursion over a schema. A list or a map takes two levels.
const maxSchemaDepth = 100

type nodeKind uint8

const (
	leafNode   nodeKind = iota
	recordNode          // a child for each field
	listNode            // one child
	mapNode             // keys and values
)

// node is a column or a part of one, less the groups that only spell out a list or a map.
//
// A leaf is stored as a run of entries, each with two levels. The definition level counts the optional and
// repeated fields on the leaf's path that are there; the repetition level says which list goes on, 0 being a new row.
type node struct {
	name     string
	kind     nodeKind
	children []*node
	levels
	// present is the definition level from which the node is not NULL.
	present uint32

	element *schemaElement // of a leaf
	leaf    int            // a leaf's place among a row group's chunks
	binary  bool           // a leaf of bytes with no annotation that have proved not to be text
}

// levels say which entries start a value of a node.
type levels struct {
	// repeat counts the lists around the node, and slot is the definition level at which the innermost has a member.
	repeat, slot uint32
	// parent is the definition level from which what holds the node is not NULL.
	parent uint32
}

func (l levels) starts(rep, def uint32) bool { return rep <= l.repeat && def >= l.slot }

// members returns the levels of what a list or a map holds.
func (n *node) members() levels { return levels{n.repeat + 1, n.present + 1, n.present + 1} }

func (n *node) nullable() bool { return n.present > n.parent }

func (n *node) appendLeaves(dst []*node) []*node {
	if n.kind == leafNode {
		return append(dst, n)
	}
	for _, child := range n.children {
		dst = child.appendLeaves(dst)
	}
	return dst
}

// field is a schema element with those that it groups.
type field struct {
	*schemaElement
	fields []field
	leaf   int
}

// parseSchema returns a record of a file's columns.
func parseSchema(elements []schemaElement) (*node, error) {
	leaves := 0
	var next func(depth int) (field, error)
	next = func(depth int) (f field, err error) {
		if depth > maxSchemaDepth {
			return f, sqlerr.New(sqlerr.ProgramLimitExceeded, "the Parquet schema nests more than %d deep", maxSchemaDepth)
		}
		if len(elements) == 0 {
			return f, damaged("the schema ends early")
		}
		f, elements = field{schemaElement: &elements[0], leaf: leaves}, elements[1:]
		if depth > 0 && orZero(f.Children) <= 0 {
			if f.Physical == nil || *f.Physical < 0 || *f.Physical > fixedBytes || *f.Physical == fixedBytes && f.width() <= 0 {
				return f, damaged("field %q has no valid type", f.Name)
			}
			leaves++
		}
		for range orZero(f.Children) {
			child, err := next(depth + 1)
			if err != nil {
				return f, err
			}
			f.fields = append(f.fields, child)
		}
		return f, nil
	}
	top, err := next(0)
	if err != nil {
		return nil, err
	}
	if len(elements) > 0 {
		return nil, damaged("the schema has fields that belong to nothing")
	}
	root := &node{kind: recordNode}
	root.adopt(top.fields, levels{})
	return root, nil
}

func (n *node) adopt(fields []field, at levels) {
	for _, f := range fields {
		n.children = append(n.children, f.node(at))
	}
}

func (f field) is(r repetition) bool { return orZero(f.Repetition) == r }

func (f field) node(at levels) *node {
	if f.is(repeated) { // with no LIST around it: a list of itself
		list := &node{name: f.Name, kind: listNode, levels: at, present: at.parent}
		list.children = []*node{f.single(list.members())}
		return list
	}
	return f.single(at)
}

// single returns one value of a field, which may be repeated.
func (f field) single(at levels) *node {
	n := &node{name: f.Name, levels: at, present: at.parent}
	if f.is(optional) {
		n.present++
	}
	logical, wraps := f.logical(), len(f.fields) == 1 && f.fields[0].is(repeated)
	switch {
	case len(f.fields) == 0:
		n.element, n.leaf = f.schemaElement, f.leaf
	case wraps && logical.Map != nil && len(f.fields[0].fields) == 2:
		n.kind = mapNode
		n.adopt(f.fields[0].fields, n.members())
	case wraps && (logical.List != nil || logical.Map != nil):
		n.kind = listNode
		// Old writers repeat the element itself, where new ones repeat a group that holds it.
		if inner := f.fields[0]; len(inner.fields) != 1 || inner.fields[0].is(repeated) || inner.Name == "array" || inner.Name == f.Name+"_tuple" {
			n.children = []*node{inner.single(n.members())}
		} else {
			n.adopt(inner.fields, n.members())
		}
	default:
		n.kind = recordNode
		n.adopt(f.fields, levels{n.repeat, n.slot, n.present})
	}
	return n
}

// ownType returns the type that holds a node's values as they are.
func (n *node) ownType() *column.Type {
	var t *column.Type
	members := make([]*column.Type, len(n.children))
	for i, child := range n.children {
		members[i] = child.ownType()
	}
	switch n.kind {
	case leafNode:
		if t, _ = interpret(n.element); n.binary {
			t = column.TypeBytea
		}
	case listNode:
		t = column.ListOf(members[0])
		t.Declared = true
	case mapNode:
		t = column.MapOf(members[0].WithNullable(false), members[1])
	case recordNode:
		t = column.TupleOf(members...)
		if t.Declared = true; n.hasFieldNames() {
			for i, child := range n.children {
				t.Fields[i].Name = child.name
			}
		}
	}
	return t.WithNullable(n.nullable())
}

// hasFieldNames is false for a tuple whose fields are called by their places, as ClickHouse writes one.
func (n *node) hasFieldNames() bool {
	for i, child := range n.children {
		if child.name != strconv.Itoa(i+1) {
			return true
		}
	}
	return false
}
