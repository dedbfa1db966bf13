package parquet

import (
	"context"
	"io"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// A block has fewer than column.BlockRows rows where, on average, a leaf would have more entries or bytes than these.
	blockEntries = 1 << 20
	blockBytes   = 32 << 20
	// maxBlocks bounds what a scan keeps for each block of a row group that claims to be huge.
	maxBlocks = 1 << 20
)

// pieces gives a file's row groups.
type pieces struct {
	*file
	settings reading
	columns  []wantedColumn
	// leaves are the places of the chunks that the columns need.
	leaves []int
	// next is the row group to come, and nextRow its first row.
	next    int
	nextRow int64
}

type wantedColumn struct {
	column.Field
	node *node // nil if the file has no such column
}

func read(ctx context.Context, in formats.Input, r formats.Request) (formats.Pieces, error) {
	f, err := openFile(ctx, in)
	if err != nil {
		return nil, err
	}
	p := &pieces{file: f, settings: reading{Settings: r.Settings}}
	if err := p.matchColumns(r); err != nil {
		f.Close()
		return nil, sqlerr.From(err).WithWhere("file %s", f.name)
	}
	return p, nil
}

func (p *pieces) matchColumns(r formats.Request) error {
	allowMissing, err := r.Switch(allowMissingSetting, true)
	if err != nil {
		return err
	}
	if p.settings.lenient, err = r.Leniency(); err != nil {
		return err
	}
	var names []string
	for _, child := range p.root.children {
		if err := p.settings.lenient.CheckUnknown(child.name); err != nil && formats.FieldNamed(r.Fields, child.name) < 0 {
			return err
		}
		names = append(names, child.name)
	}
	// A structure that shares no column with the file is a mistake, whatever the setting.
	related := slices.ContainsFunc(r.Fields, func(f column.Field) bool { return p.root.child(f.Name) != nil })
	for _, at := range r.Columns {
		c := wantedColumn{r.Fields[at], p.root.child(r.Fields[at].Name)}
		if at < len(names) && names[at] == c.Name { // which tells apart columns of one name
			c.node = p.root.children[at]
		}
		if p.columns = append(p.columns, c); c.node == nil {
			if !related || !allowMissing {
				return sqlerr.New(sqlerr.UndefinedColumn, "the file has no column %q", c.Name).Suggest(c.Name, names)
			}
			continue
		}
		_, err := newAssembler(c.node, c.Type, p.settings, func(leaf *node) *leafReader {
			p.leaves = append(p.leaves, leaf.leaf)
			return new(leafReader)
		})
		if err != nil {
			return sqlerr.From(err).WithWhere("column %s", c.Name)
		}
	}
	return nil
}

func (p *pieces) Next() (column.SegmentOpener, error) {
	if p.next == len(p.RowGroups) {
		return column.SegmentOpener{}, io.EOF
	}
	group, firstRow := &p.RowGroups[p.next], p.nextRow
	p.next, p.nextRow = p.next+1, p.nextRow+group.Rows
	return column.SegmentOpener{Rows: int(group.Rows), Open: func() (column.Segment, error) { return p.open(group, firstRow) }}, nil
}

func (p *pieces) open(group *rowGroup, firstRow int64) (column.Segment, error) {
	s := &segment{pieces: p, group: group, firstRow: firstRow, blockRows: column.BlockRows}
	chunks := make([]*chunkMeta, len(p.leaves))
	for i, leaf := range p.leaves {
		chunks[i] = group.Columns[leaf].Meta
		fitting := min(blockEntries/(chunks[i].Entries/group.Rows), blockBytes/max(chunks[i].Size/group.Rows, 1))
		s.blockRows = min(s.blockRows, int(max(fitting, 1)))
	}
	if s.Blocks() > maxBlocks {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a Parquet row group is too large").WithWhere("file %s", p.name)
	}
	s.bytes = newGroupBytes(p.file, chunks)
	return s, nil
}

// segment is a row group.
type segment struct {
	*pieces
	group     *rowGroup
	bytes     *groupBytes
	firstRow  int64
	blockRows int
}

func (s *segment) Blocks() int        { return (int(s.group.Rows) + s.blockRows - 1) / s.blockRows }
func (s *segment) Rows(block int) int { return min(s.blockRows, int(s.group.Rows)-block*s.blockRows) }

func (s *segment) Column(col int) (column.BlockReader, error) {
	return &columnReader{segment: s, column: s.columns[col]}, nil
}

// columnReader reads the blocks of a column. To go back it starts again.
type columnReader struct {
	segment   *segment
	column    wantedColumn
	assembler *assembler
	leaves    []*leafReader
	// next is the block that the leaves have come to.
	next int
}

func (r *columnReader) Close() {}

func (r *columnReader) Read(dst *column.Vector, block int) error {
	s := r.segment
	if r.column.node == nil {
		dst.MakeConst(column.DefaultValue(r.column.Type), 0, s.Rows(block))
		return nil
	}
	first := s.firstRow + int64(block*s.blockRows) + 1
	if err := r.readLeaves(block); err != nil {
		r.assembler = nil
		return sqlerr.From(err).WithWhere("file %s, rows %d to %d, column %s", s.name, first, first+int64(s.Rows(block))-1, r.column.Name)
	}
	row, err := r.assembler.assemble(dst)
	if err == nil && dst.Len != s.Rows(block) {
		err = errLevels()
	}
	if err != nil {
		return sqlerr.From(err).WithWhere("file %s, row %d, column %s", s.name, first+int64(row), r.column.Name)
	}
	return nil
}

func (r *columnReader) readLeaves(block int) (err error) {
	s := r.segment
	if r.assembler == nil || block < r.next {
		r.leaves, r.next = nil, 0
		r.assembler, err = newAssembler(r.column.node, r.column.Type, s.settings, func(n *node) *leafReader {
			leaf := newLeafReader(n, s.group.Columns[n.leaf].Meta, s.bytes, s.bytes.window)
			r.leaves = append(r.leaves, leaf)
			return leaf
		})
		if err != nil {
			return err
		}
	}
	for _, leaf := range r.leaves {
		if err := leaf.skipRows((block-r.next)*s.blockRows, s.blockRows); err != nil {
			return err
		}
		if err := leaf.read(s.Rows(block)); err != nil {
			return err
		}
		if block == s.Blocks()-1 && (leaf.entries > 0 || leaf.unopened > 0) {
			return damaged("a column has more rows than its row group")
		}
	}
	r.next = block + 1
	return nil
}
