package dict

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

// maxDepth is where ClickHouse, too, stops following parents, which may form a cycle.
const maxDepth = 1000

// hierarchyCall returns a call on some integers, or nil if args are not that many.
func (d *Dictionary) hierarchyCall(args []fn.Arg, count int, result *column.Type, newKernel func() fn.Kernel) (*fn.Call, error) {
	if d.Parent < 0 {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "dictionary %q has no HIERARCHICAL attribute", d.Name)
	}
	if len(args) != count {
		return nil, nil
	}
	call := &fn.Call{Result: result, NewKernel: newKernel, Costly: true}
	for _, arg := range args {
		call.Args = append(call.Args, keyType(arg.Type, d.ownKeys().Type))
	}
	return call, nil
}

func (d *Dictionary) ownKeys() *column.Vector { return d.values.Cols[d.Keys[0]] }

func (d *Dictionary) keyList() *column.Type {
	return column.ListOf(d.ownKeys().Type.WithNullable(false))
}

// climber follows parents for one worker.
type climber struct {
	*finder
	parent []*column.Vector
	path   []int64
}

func (d *Dictionary) newClimber() *climber {
	return &climber{finder: d.newFinder(), parent: []*column.Vector{column.ConstInt(column.TypeInt64, 0)}}
}

// ancestry returns a key and its ancestors, or nothing if the key is missing. The parent of a root is the attribute's default, or NULL.
func (c *climber) ancestry(key int64) ([]int64, error) {
	parents := c.values.Cols[c.Parent]
	for c.path = c.path[:0]; len(c.path) < maxDepth && !slices.Contains(c.path, key); {
		c.parent[0].Ints[0] = key
		rows, err := c.find(c.parent, 1)
		if err != nil {
			return nil, err
		}
		row, root := int(rows[0]), int(c.missing())
		if row != root || len(c.path) > 0 {
			c.path = append(c.path, key)
		}
		if key = parents.Int(row); row == root || parents.IsNull(row) || !parents.IsNull(root) && key == parents.Int(root) {
			break
		}
	}
	return c.path, nil
}

// listing returns the kernel that gives an array of keys for each row.
func (d *Dictionary) listing(keysOf func(args []*column.Vector, row int) ([]int64, error)) fn.Kernel {
	t := d.keyList()
	var elements column.Vector
	var ends []uint32
	return func(dst *column.Vector, args []*column.Vector, n int) error {
		elements.MakeZeros(t.Elem, 0)
		ends = column.Resize(ends, n)
		for row := range ends {
			keys, err := keysOf(args, row)
			if err != nil {
				return err
			}
			for _, key := range keys {
				elements.PushInt(key)
			}
			ends[row] = uint32(elements.Len)
		}
		column.Implode(dst, t, &elements, ends)
		return nil
	}
}

func (d *Dictionary) bindHierarchy(args []fn.Arg) (*fn.Call, error) {
	return d.hierarchyCall(args, 1, d.keyList(), func() fn.Kernel {
		c := d.newClimber()
		return d.listing(func(args []*column.Vector, row int) ([]int64, error) { return c.ancestry(args[0].Int(row)) })
	})
}

func (d *Dictionary) bindIsIn(args []fn.Arg) (*fn.Call, error) {
	return d.hierarchyCall(args, 2, column.TypeUInt8, func() fn.Kernel {
		c := d.newClimber()
		return func(dst *column.Vector, args []*column.Vector, n int) error {
			flags := dst.MakePacked(column.TypeUInt8, n, 0, 1, 1)
			for row := range flags {
				path, err := c.ancestry(args[0].Int(row))
				if err != nil {
					return err
				}
				if flags[row] = 0; slices.Contains(path, args[1].Int(row)) {
					flags[row] = 1
				}
			}
			return nil
		}
	})
}

// bindDescendants takes the level from a second argument if it is 0, which stands for all.
func (d *Dictionary) bindDescendants(args []fn.Arg, level int64) (*fn.Call, error) {
	count := 1
	if level == 0 && len(args) == 2 {
		if args[1].Const == nil || !isWhole(args[1].Type) || args[1].Const.Int(0) < 0 {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the level of dictGetDescendants must be a constant that is not negative")
		}
		count, level = 2, args[1].Const.Int(0)
	}
	return d.hierarchyCall(args, count, d.keyList(), func() fn.Kernel {
		return d.listing(func(args []*column.Vector, row int) ([]int64, error) {
			return d.descendants(args[0].Int(row), level), nil
		})
	})
}

// descendants goes level by level. A key has one parent, so only a cycle through the first can repeat any.
func (d *Dictionary) descendants(key, level int64) (found []int64) {
	for depth, parents := int64(1), []int64{key}; len(parents) > 0; depth++ {
		start := len(found)
		for _, parent := range parents {
			for _, row := range d.children()[parent] {
				if child := d.ownKeys().Int(int(row)); child != key {
					found = append(found, child)
				}
			}
		}
		if parents = found[start:]; depth == level {
			return parents
		}
	}
	if level > 0 {
		return nil
	}
	return found
}

func (d *Dictionary) listChildren() map[int64][]uint32 {
	children, parents := make(map[int64][]uint32), d.values.Cols[d.Parent]
	for row := range d.missing() {
		if !parents.IsNull(int(row)) {
			children[parents.Int(int(row))] = append(children[parents.Int(int(row))], row)
		}
	}
	return children
}
