package mv

import (
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// siblings are the positions of the arrays of one Nested, whose lengths agree in each row.
type siblings []int

func (p *fillPlan) addSiblings() error {
	p.siblings = nestedColumns(p.def)
	for _, group := range p.siblings {
		given := slices.IndexFunc(group, func(position int) bool { return p.progress[position] == visited })
		for _, position := range group {
			if c := &p.def.Columns[position]; given >= 0 && p.progress[position] == unvisited && c.Default == "" {
				pads := &padder{like: group[given], of: c.Type, cell: column.DefaultCell(c.Type.Elem)}
				if err := p.add(fillStep{position: position, input: -1, pads: pads}, true); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func nestedColumns(def *catalog.Table) (groups []siblings) {
	var names []string
	for position := range def.Columns {
		name := def.Columns[position].Nested()
		if i := slices.Index(names, name); i >= 0 {
			groups[i] = append(groups[i], position)
		} else if name != "" {
			names, groups = append(names, name), append(groups, siblings{position})
		}
	}
	return groups
}

func (f *Filler) checkSiblings() error {
	for _, group := range f.siblings {
		first := f.block.Cols[group[0]]
		for _, position := range group[1:] {
			for row := range f.block.Len {
				if column.ArrayLen(first.Str(row)) != column.ArrayLen(f.block.Cols[position].Str(row)) {
					name := f.def.Columns[position].Name
					return &RowError{Row: int64(row), Column: name, Err: sqlerr.New(sqlerr.ArraySubscriptError,
						"the arrays %q and %q of a Nested column have different lengths", f.def.Columns[group[0]].Name, name)}
				}
			}
		}
	}
	return nil
}

// padder makes arrays of default elements that are as long as those of another column.
type padder struct {
	like    int
	of      *column.Type
	cell    string
	builder column.Builder
	arrays  column.Vector
}

func (p *padder) pad(block *column.Batch) *column.Vector {
	b := &p.builder
	for row := range block.Len {
		n := column.ArrayLen(block.Cols[p.like].Str(row))
		for range n {
			b.Bytes = append(b.Bytes, p.cell...)
		}
		b.Bytes = column.EndList(b.Bytes, n)
		b.End()
	}
	b.Finish(&p.arrays, p.of)
	return &p.arrays
}
