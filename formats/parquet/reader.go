package parquet

import (
	"context"
	"io"
	"runtime"
	"slices"
	"strings"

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
	// A long row group is cut into pieces, for several cores to read, if its chunks are small enough to hold in memory.
	leastPieceRows = 16 * column.BlockRows
	maxPieces      = 16
	maxSharedSize  = 128 << 20
)

// pieces cuts a file up by its row groups.
type pieces struct {
	*file
	settings formats.Settings
	columns  []wantedColumn
	gaps     []formats.Gap
	leaves   []*node // that the columns need
	// rest is what remains of the row group in hand, and next is the one to come.
	rest            segment
	pieceRows, next int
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
	p := &pieces{file: f}
	if err := p.matchColumns(r); err != nil {
		f.Close()
		return nil, sqlerr.From(err).WithWhere("file %s", f.name)
	}
	return p, nil
}

func (p *pieces) matchColumns(r formats.Request) (err error) {
	allowMissing := true
	if err := r.Switches(map[string]*bool{allowMissingSetting: &allowMissing}); err != nil {
		return err
	}
	if p.settings, err = r.Resolve(); err != nil {
		return err
	}
	var names []string
	for _, child := range p.root.children {
		if err := p.settings.CheckUnknown(child.name); err != nil && formats.FieldNamed(r.Fields, child.name) < 0 {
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
		p.gaps = append(p.gaps, formats.Gap{All: c.node == nil})
		if p.columns = append(p.columns, c); c.node == nil {
			if !related || !allowMissing {
				return sqlerr.New(sqlerr.UndefinedColumn, "the file has no column %q", c.Name).Suggest(c.Name, names)
			}
			continue
		}
		_, err := newAssembler(c.node, c.Type, p.settings, func(leaf *node) *leafReader {
			p.leaves = append(p.leaves, leaf)
			return new(leafReader)
		})
		if err != nil {
			return sqlerr.From(err).WithWhere("column %s", c.Name)
		}
	}
	return nil
}

func (p *pieces) Next() (column.SegmentOpener, error) {
	if p.rest.rows == 0 {
		if p.next == len(p.RowGroups) {
			return column.SegmentOpener{}, io.EOF
		}
		if err := p.startGroup(&p.RowGroups[p.next]); err != nil {
			return column.SegmentOpener{}, err
		}
	}
	s := p.rest
	s.rows = min(s.rows, p.pieceRows)
	p.rest.start, p.rest.rows = s.start+s.rows, p.rest.rows-s.rows
	return column.SegmentOpener{Rows: s.rows, Open: func() (column.Segment, error) { return formats.Sparse{Segment: &s, Gaps: p.gaps}, nil }}, nil
}

func (p *pieces) startGroup(group *rowGroup) error {
	s := segment{pieces: p, group: group, before: p.rest.before + int64(p.rest.start), rows: int(group.Rows), blockRows: column.BlockRows}
	chunks, stored, flat := make([]*chunkMeta, len(p.leaves)), int64(0), true
	for i, leaf := range p.leaves {
		c := group.Columns[leaf.leaf].Meta
		fitting := min(blockEntries/(c.Entries/group.Rows), blockBytes/max(c.Size/group.Rows, 1))
		s.blockRows = min(s.blockRows, int(max(fitting, 1)))
		chunks[i], stored, flat = c, stored+c.StoredSize, flat && leaf.repeat == 0
	}
	if s.Blocks() > maxBlocks {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a Parquet row group is too large").WithWhere("file %s", p.name)
	}
	// A piece must pass over the pages before its own, which is cheap only if they are in memory and tell their rows.
	// DuckDB's pages are as long as its row groups.
	shared := s.rows >= 2*leastPieceRows && flat && stored <= maxSharedSize && !strings.HasPrefix(orZero(p.CreatedBy), "DuckDB")
	if p.pieceRows = s.rows; shared {
		// Each cut costs a second decoding of the dictionaries and of the pages that it falls in.
		p.pieceRows = max(leastPieceRows, s.rows/min(runtime.GOMAXPROCS(0)+2, maxPieces)+1)
	}
	s.bytes = newGroupBytes(p.file, chunks, shared)
	p.rest, p.next = s, p.next+1
	return nil
}

// segment is some or all rows of a row group.
type segment struct {
	*pieces
	group *rowGroup
	bytes *groupBytes
	// before counts the rows of the earlier groups, and start those of this one that are not the segment's.
	before      int64
	start, rows int
	blockRows   int
}

func (s *segment) Blocks() int        { return (s.rows + s.blockRows - 1) / s.blockRows }
func (s *segment) Rows(block int) int { return min(s.blockRows, s.rows-block*s.blockRows) }

func (s *segment) Column(col int) (column.BlockReader, error) {
	return &columnReader{segment: s, column: s.columns[col]}, nil
}

// columnReader reads the blocks of a column. To go back it starts again.
type columnReader struct {
	segment   *segment
	column    wantedColumn
	assembler *assembler
	leaves    []*leafReader
	// next is the row of the group that the leaves have come to.
	next int
}

func (r *columnReader) Close() {}

func (r *columnReader) Read(dst *column.Vector, block int) error {
	s := r.segment
	if r.column.node == nil {
		dst.MakeConst(column.DefaultValue(r.column.Type), 0, s.Rows(block))
		return nil
	}
	start := s.start + block*s.blockRows
	first := s.before + int64(start) + 1
	if err := r.readLeaves(start, s.Rows(block)); err != nil {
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

func (r *columnReader) readLeaves(start, rows int) (err error) {
	s := r.segment
	if r.assembler == nil || start < r.next {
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
		if err := leaf.skipRows(start-r.next, s.blockRows); err != nil {
			return err
		}
		if err := leaf.read(rows); err != nil {
			return err
		}
		if start+rows == int(s.group.Rows) && (leaf.entries > 0 || leaf.unopened > 0) {
			return damaged("a column has more rows than its row group")
		}
	}
	r.next = start + rows
	return nil
}
