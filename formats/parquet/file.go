package parquet

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// tailGuess is how much of a file's end is read at first, in the hope that it holds the footer.
	tailGuess     = 64 << 10
	maxFooterSize = 256 << 20
	// typesNote starts the key of a footer's note that gives a column's exact type. The column's name follows.
	typesNote = "pgch.type."
)

// file is an open Parquet file whose footer is known to agree with itself.
type file struct {
	formats.RandomReader
	name string
	footer
	root *node
}

func openFile(ctx context.Context, in formats.Input) (*file, error) {
	from, err := in.Random(ctx)
	if err != nil {
		return nil, err
	}
	f := &file{RandomReader: from, name: in.Name()}
	if err := f.readFooter(); err != nil {
		from.Close()
		return nil, sqlerr.From(err).WithWhere("file %s", f.name)
	}
	return f, nil
}

func (f *file) readFooter() error {
	const trailer = 4 + len(magic)
	tail := make([]byte, min(f.Size(), tailGuess))
	if len(tail) < len(magic)+trailer {
		return errNotParquet()
	}
	if err := readFull(f, tail, f.Size()-int64(len(tail))); err != nil {
		return err
	}
	tail, end := tail[:len(tail)-trailer], tail[len(tail)-trailer:]
	size := int(binary.LittleEndian.Uint32(end))
	start := f.Size() - int64(trailer+size)
	switch {
	case string(end[4:]) == encryptedMagic:
		return sqlerr.Unsupported("an encrypted Parquet file")
	case string(end[4:]) != magic:
		return errNotParquet()
	case start < int64(len(magic)):
		return damaged("the footer claims an impossible size")
	case size > maxFooterSize:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the Parquet footer is larger than %d MB", maxFooterSize>>20)
	case size > len(tail):
		before := make([]byte, size-len(tail), size)
		if err := readFull(f, before, start); err != nil {
			return err
		}
		tail = append(before, tail...)
	}
	_, err := decodeThrift(tail[len(tail)-size:], &f.footer)
	if err != nil {
		return damaged("the footer cannot be read: %v", err)
	}
	if f.root, err = parseSchema(f.Schema); err != nil {
		return err
	}
	return f.checkRowGroups(start)
}

func errNotParquet() error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, "the file does not end as a Parquet file does").
		WithHint("It may have been cut short, or be in another format.")
}

// checkRowGroups checks the chunks, which must end by the footer's start, and drops the row groups that are empty.
func (f *file) checkRowGroups(dataEnd int64) error {
	leaves, rows := f.root.appendLeaves(nil), int64(0)
	f.RowGroups = slices.DeleteFunc(f.RowGroups, func(g rowGroup) bool { return g.Rows == 0 })
	for _, group := range f.RowGroups {
		if group.Rows < 0 || group.Rows > math.MaxInt32 || len(group.Columns) != len(leaves) {
			return damaged("a row group does not match the schema")
		}
		rows += group.Rows
		for i, chunk := range group.Columns {
			switch meta, leaf := chunk.Meta, leaves[i]; {
			case chunk.Crypto != nil:
				return sqlerr.Unsupported("an encrypted Parquet file")
			case orZero(chunk.OtherFile) != "":
				return sqlerr.Unsupported("a Parquet file whose columns lie in other files")
			case meta == nil || meta.Physical != *leaf.element.Physical || meta.Entries < group.Rows || leaf.repeat == 0 && meta.Entries != group.Rows:
				return damaged("the chunk of field %q does not match its row group", leaf.name)
			case meta.start() < int64(len(magic)) || meta.StoredSize <= 0 || meta.StoredSize > dataEnd-meta.start():
				return damaged("the chunk of field %q lies outside the file", leaf.name)
			}
		}
	}
	if f.Rows != rows && f.Rows != 0 { // some writers leave the total out
		return damaged("the row groups hold %d rows, and the footer says %d", rows, f.Rows)
	}
	return nil
}

func newLeafReader(leaf *node, meta *chunkMeta, from io.ReaderAt, window int) *leafReader {
	bytes := chunkBytes{from: from, offset: meta.start(), end: meta.start() + meta.StoredSize, window: window}
	return &leafReader{pageReader: pageReader{chunkBytes: bytes, leaf: leaf, codec: meta.Codec, unopened: meta.Entries}}
}

func infer(ctx context.Context, in formats.Input, s formats.Settings) ([]column.Field, error) {
	f, err := openFile(ctx, in)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	notes := map[string]string{}
	for _, note := range f.Notes {
		notes[note.Key] = orZero(note.Value)
	}
	fields := make([]column.Field, len(f.root.children))
	for i, n := range f.root.children {
		t := notedType(n, notes[typesNote+n.name], s)
		if t == nil {
			if err := f.findBinary(n); err != nil {
				return nil, sqlerr.From(err).WithWhere("file %s, column %s", f.name, n.name)
			}
			t = n.ownType()
		}
		if err := column.CheckText(n.name); err != nil {
			return nil, sqlerr.From(err).WithWhere("file %s, the name of column %d", f.name, i+1)
		}
		fields[i] = column.Field{Name: n.name, Type: t}
	}
	return fields, nil
}

// notedType returns the type that a note names, or nil. Programs carry notes over to files whose columns
// they have changed, so a note counts only if its type is written as the column is.
func notedType(n *node, name string, s formats.Settings) *column.Type {
	if name == "" || s.ParseType == nil {
		return nil
	}
	t, err := s.ParseType(name)
	if err != nil {
		return nil
	}
	t = t.WithNullable(n.nullable())
	written, err := parseSchema(schemaOf([]column.Field{{Name: n.name, Type: t}}))
	if err != nil || written.children[0].ownType().String() != n.ownType().String() {
		return nil
	}
	return t
}

// findBinary looks at the first rows of the leaves whose bytes have no annotation. Old writers left text so.
func (f *file) findBinary(n *node) error {
	const sampleRows = 1000
	for _, leaf := range n.appendLeaves(nil) {
		if *leaf.element.Physical != byteArray || leaf.element.logical() != (logicalType{}) || len(f.RowGroups) == 0 {
			continue
		}
		group := &f.RowGroups[0]
		r := newLeafReader(leaf, group.Columns[leaf.leaf].Meta, f, minWindow)
		if err := r.read(int(min(group.Rows, sampleRows))); err != nil {
			return err
		}
		r.resolveCodes()
		leaf.binary = slices.ContainsFunc(r.raw.Strings[:r.raw.Len], isNotText)
	}
	return nil
}
