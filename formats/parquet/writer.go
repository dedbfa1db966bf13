package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// A row group ends at either of these. Smaller ones prune better and give a reader's cores more pieces.
	defaultGroupRows = 1 << 17
	groupSize        = 64 << 20
	// maxWaitingGroups are encoded at once, so that one heavy column does not leave the other cores idle.
	maxWaitingGroups = 8
)

// writer gathers some row groups and then encodes their columns in parallel. No goroutine outlives a call.
type writer struct {
	out     *bufio.Writer
	written int64
	fields  []column.Field
	text    column.TextOptions
	codec   codec
	footer
	root      *node
	paths     [][]string // of each leaf
	groupRows int

	// groups are waiting to be encoded, the first full of them whole.
	groups []waitingGroup
	full   int
}

type waitingGroup struct {
	batches    []*column.Batch
	rows, size int
	// By leaf.
	buffers []chunkBuffers
	chunks  []*chunkMeta
}

func newWriter(out io.Writer, fields []column.Field, s formats.Settings) (formats.FileWriter, error) {
	w := &writer{out: bufio.NewWriterSize(out, 64<<10), fields: fields, text: s.Text}
	if err := w.configure(s); err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, sqlerr.Unsupported("a Parquet file with no columns")
	}
	// Slices that the format requires must not be nil.
	w.footer = footer{Version: 2, Schema: schemaOf(fields), RowGroups: []rowGroup{}, CreatedBy: new("pgch")}
	var err error
	if w.root, err = parseSchema(w.Schema); err != nil {
		return nil, err
	}
	for i, f := range fields {
		if w.root.child(f.Name) != w.root.children[i] {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice, and a Parquet file's are found by name", f.Name).WithHint("Give one an alias.")
		}
		w.Notes = append(w.Notes, keyValue{typesNote + f.Name, new(f.Type.WithNullable(false).String())})
	}
	w.findPaths(w.Schema[1:], len(fields), nil)
	w.groups = make([]waitingGroup, min(runtime.GOMAXPROCS(0), maxWaitingGroups))
	w.emit([]byte(magic))
	return w, nil
}

func (w *writer) configure(s formats.Settings) (err error) {
	w.codec, w.groupRows = snappyCodec, defaultGroupRows
	if name, given := s.Value(codecSetting); given {
		var known bool
		if w.codec, known = codecNames[strings.ToLower(name)]; !known {
			return formats.ErrSetting(codecSetting, name, "one of "+strings.Join(slices.Sorted(maps.Keys(codecNames)), ", "))
		}
	}
	if rows, given := s.Value(groupRowsSetting); given {
		if w.groupRows, err = strconv.Atoi(rows); err != nil || w.groupRows < 1 || w.groupRows > math.MaxInt32 {
			return formats.ErrSetting(groupRowsSetting, rows, "a positive integer of 32 bits")
		}
	}
	return nil
}

// findPaths describes the leaves of the first count fields of schema, and returns the elements after them.
func (w *writer) findPaths(schema []schemaElement, count int, parent []string) []schemaElement {
	for range count {
		path := append(slices.Clip(parent), schema[0].Name)
		if schema[0].Children == nil {
			w.paths, w.Orders = append(w.paths, path), append(w.Orders, columnOrder{&marker{}})
		}
		schema = w.findPaths(schema[1:], int(orZero(schema[0].Children)), path)
	}
	return schema
}

// emit writes to the file. An error stays in out until it is flushed.
func (w *writer) emit(b []byte) {
	n, _ := w.out.Write(b)
	w.written += int64(n)
}

func (w *writer) Write(b *column.Batch) error {
	for lo := 0; lo < b.Len; {
		g := &w.groups[w.full]
		hi := min(b.Len, lo+column.BlockRows, lo+w.groupRows-g.rows)
		kept := &column.Batch{Cols: make([]*column.Vector, len(b.Cols)), Len: hi - lo}
		for i, v := range b.Cols {
			kept.Cols[i] = keep(v.Slice(lo, hi), w.fields[i].Type)
			g.size += estimateSize(kept.Cols[i])
		}
		g.batches, g.rows, lo = append(g.batches, kept), g.rows+kept.Len, hi
		if g.rows == w.groupRows || g.size >= groupSize {
			if w.full++; w.full == len(w.groups) {
				if err := w.flush(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// keep copies a vector for other goroutines to read. A dictionary that is not sorted may still grow, so it is left behind.
func keep(v *column.Vector, t *column.Type) *column.Vector {
	if v.Type = t; v.Shape != column.Dict || v.Dict.Sorted() {
		return v.Clone()
	}
	flat := column.NewVector(t, v.Len)
	flat.Append(v)
	return flat
}

// estimateSize goes by a few rows, which spares decoding a dictionary here, on one core.
func estimateSize(v *column.Vector) int {
	size := 8 * v.Len
	switch {
	case v.Type.Class() != column.Strings:
	case v.Shape == column.Flat:
		for _, s := range v.Strings {
			size += len(s)
		}
	default:
		size += v.Len * (len(v.Str(0)) + len(v.Str(v.Len/2)) + len(v.Str(v.Len-1))) / 3
	}
	return size
}

// flush writes the waiting row groups.
func (w *writer) flush() error {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	groups := w.groups[:w.full]
	for i := range groups {
		groups[i].chunks = make([]*chunkMeta, len(w.paths))
		groups[i].buffers = column.Resize(groups[i].buffers, len(w.paths))
	}
	for _, col := range w.heaviestFirst() {
		for i := range groups {
			workers.Go(func() (err error) {
				defer sqlerr.Recover(&err)
				if err := w.encode(&groups[i], col); err != nil {
					return sqlerr.From(err).WithWhere("column %s", w.fields[col].Name)
				}
				return nil
			})
		}
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	for i := range groups {
		w.emitGroup(&groups[i])
		groups[i] = waitingGroup{buffers: groups[i].buffers}
	}
	w.full = 0
	return w.out.Flush()
}

// heaviestFirst orders the columns so that the workers end together.
func (w *writer) heaviestFirst() []int {
	order, sizes := make([]int, len(w.fields)), make([]int, len(w.fields))
	for col, v := range w.groups[0].batches[0].Cols {
		order[col], sizes[col] = col, estimateSize(v)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	return order
}

func (w *writer) encode(g *waitingGroup, col int) (err error) {
	leaves := map[int]*chunkWriter{}
	write := func(leaf *node, values *column.Vector, at entries) error {
		if leaves[leaf.leaf] == nil {
			leaves[leaf.leaf] = newChunkWriter(leaf, values.Type, w.codec, w.text, &g.buffers[leaf.leaf])
		}
		return leaves[leaf.leaf].write(values, at)
	}
	for _, b := range g.batches {
		if err := shred(w.root.children[col], b.Cols[col], entries{count: b.Len}, write); err != nil {
			return err
		}
	}
	for leaf, chunk := range leaves {
		if g.chunks[leaf], err = chunk.finish(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) emitGroup(g *waitingGroup) {
	group := rowGroup{Rows: int64(g.rows)}
	for leaf, meta := range g.chunks {
		start, buffers := w.written, &g.buffers[leaf]
		if len(buffers.head) > 0 {
			meta.DictionaryOffset = &start
		}
		meta.Path, meta.DataOffset = w.paths[leaf], start+int64(len(buffers.head))
		w.emit(buffers.head)
		w.emit(buffers.pages)
		group.Columns, group.Size = append(group.Columns, columnChunk{Offset: &start, Meta: meta}), group.Size+meta.Size
	}
	w.RowGroups, w.Rows = append(w.RowGroups, group), w.Rows+group.Rows
}

func (w *writer) Close() error {
	if w.full < len(w.groups) && w.groups[w.full].rows > 0 {
		w.full++
	}
	if w.full > 0 {
		if err := w.flush(); err != nil {
			return err
		}
	}
	tail := appendThrift(nil, &w.footer)
	w.emit(append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), magic...))
	return w.out.Flush()
}
