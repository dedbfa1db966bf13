package files

import (
	"context"
	"io"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/vexec"
)

// stream is a vexec.Stream over the pieces of one file after another.
type stream struct {
	*Table
	ctx     context.Context
	columns []int
	wanted  func([]*column.Vector) bool
	request formats.Request
	// requested has, for each of columns that files store or mark the gaps of, its place in the request.
	requested []int

	nextFile    func() (*source.File, error, bool)
	stopListing func()
	current     *openFile
}

// openFile is closed by the last of its users: the stream, and each piece that it has given out.
type openFile struct {
	*source.File
	pieces formats.Pieces
	users  atomic.Int32
	// constants has, for each of the stream's columns, its one value or nil.
	constants []*column.Vector
}

func (f *openFile) release() {
	if f.users.Add(-1) == 0 {
		f.pieces.Close() // it was only read
	}
}

func (t *Table) isGaps(col int) bool {
	return col >= len(t.Fields) && col < len(t.Fields)+len(t.Defaulted)
}

func (t *Table) open(ctx context.Context, columns []int, wanted func([]*column.Vector) bool) vexec.Stream {
	s := &stream{Table: t, ctx: ctx, columns: columns, wanted: wanted, request: formats.Request{Settings: t.settings, Fields: t.Fields, Inferred: t.inferred, Examined: t.examined}}
	for _, col := range t.Defaulted {
		s.request.Defaulted = append(s.request.Defaulted, t.Fields[col].Name)
	}
	for _, col := range columns {
		if t.isGaps(col) {
			col = t.Defaulted[col-len(t.Fields)]
		}
		if col < len(t.Fields) && !slices.Contains(s.request.Columns, col) {
			s.request.Columns = append(s.request.Columns, col)
		}
		s.requested = append(s.requested, slices.Index(s.request.Columns, col))
	}
	s.nextFile, s.stopListing = iter.Pull2(t.list(ctx))
	return s
}

func (s *stream) Next() (column.SegmentOpener, func(), error) {
	for {
		for s.current == nil {
			if err := s.openNext(); err != nil {
				return column.SegmentOpener{}, nil, err
			}
		}
		file := s.current
		piece, err := file.pieces.Next()
		if err == io.EOF {
			s.current = nil
			file.release()
			continue
		}
		if err != nil {
			return column.SegmentOpener{}, nil, inFile(file.File, err)
		}
		file.users.Add(1)
		return column.SegmentOpener{Rows: piece.Rows, Open: func() (column.Segment, error) {
			segment, err := piece.Open()
			return fileSegment{segment, file, s}, inFile(file.File, err)
		}}, file.release, nil
	}
}

// openNext takes the next file, and opens it unless the filters rule it out.
func (s *stream) openNext() (err error) {
	file, err, ok := s.nextFile()
	if !ok {
		return io.EOF
	}
	if err != nil {
		return err
	}
	opened := &openFile{File: file, constants: make([]*column.Vector, len(s.columns))}
	for i, col := range s.columns {
		if extra := col - len(s.Fields) - len(s.Defaulted); extra >= 0 {
			c := s.extra[extra]
			opened.constants[i] = c.of(file, c.Type)
		}
	}
	if !s.wanted(opened.constants) || s.Format == nil { // which has appeared since the pattern matched nothing
		return nil
	}
	if opened.pieces, err = s.Format.Read(s.ctx, file, s.request); err != nil {
		return inFile(file, err)
	}
	opened.users.Store(1)
	s.current = opened
	return nil
}

func (s *stream) Close() {
	if s.stopListing(); s.current != nil {
		s.current.release()
	}
}

// fileSegment adds a file's constants to a piece, and its name to the piece's errors.
type fileSegment struct {
	column.Segment
	file   *openFile
	stream *stream
}

func (s fileSegment) Bounds(col int) (*column.Bounds, error) {
	if s.file.constants[col] != nil || s.stream.isGaps(s.stream.columns[col]) {
		return nil, nil
	}
	bounds, err := s.Segment.Bounds(s.stream.requested[col])
	return bounds, inFile(s.file.File, err)
}

func (s fileSegment) Column(col int) (column.BlockReader, error) {
	if value := s.file.constants[col]; value != nil {
		return constantReader{s.Segment, value}, nil
	}
	if s.stream.isGaps(s.stream.columns[col]) {
		return newGapReader(s.Segment, s.stream.requested[col]), nil
	}
	reader, err := s.Segment.Column(s.stream.requested[col])
	return fileReader{reader, s.file.File}, inFile(s.file.File, err)
}

type fileReader struct {
	column.BlockReader
	file *source.File
}

func (r fileReader) Read(dst *column.Vector, block int) error {
	return inFile(r.file, r.BlockReader.Read(dst, block))
}

type constantReader struct {
	segment column.Segment
	value   *column.Vector
}

func (r constantReader) Close() {}

func (r constantReader) Read(dst *column.Vector, block int) error {
	dst.MakeConst(r.value, 0, r.segment.Rows(block))
	return nil
}
