package parts

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Reader reads one part. It keeps the indexes that it has read until it is
// closed; pages and the file's descriptor are the Cache's to take back.
type Reader struct {
	file     file
	pages    *clock
	contents lazy[contents]
}

// contents is the directory, and what has been read so far of each of its chunks.
type contents struct {
	*directory
	loaded []loadedChunk
}

type loadedChunk struct {
	index  lazy[index]
	dict   lazy[dictionary] // set only in the chunk that starts it
	bounds atomic.Pointer[column.Bounds]
}

// lazy is a value that is loaded once. A failure is not kept, since it may pass.
type lazy[T any] struct {
	mu    sync.Mutex
	value atomic.Pointer[T]
}

func (l *lazy[T]) get(load func() (*T, error)) (*T, error) {
	if value := l.value.Load(); value != nil {
		return value, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value.Load() == nil {
		value, err := load()
		if err != nil {
			return nil, err
		}
		l.value.Store(value)
	}
	return l.value.Load(), nil
}

// Open returns a reader, without touching the file. The file must stay at path
// until Close, because the reader may open it more than once.
func Open(fs vfs.FS, path string, cache *Cache) *Reader {
	return &Reader{file: file{fs: fs, path: path, cache: &cache.files}, pages: &cache.pages}
}

// Close releases the file and its cached pages. Strings already read stay valid;
// segments and dictionaries do not.
func (r *Reader) Close() {
	r.file.close()
	if c := r.contents.value.Load(); c != nil {
		for i := range c.loaded {
			if dict := c.loaded[i].dict.value.Load(); dict != nil {
				dict.release()
			}
		}
	}
}

func (r *Reader) load() (*contents, error) {
	return r.contents.get(func() (*contents, error) {
		dir, err := readDirectory(&r.file)
		if err != nil {
			return nil, err
		}
		return &contents{dir, make([]loadedChunk, len(dir.chunks))}, nil
	})
}

// Segments returns an opener for each of count row groups, from first on, over the given columns.
func (r *Reader) Segments(cols []Column, first, count int) ([]column.SegmentOpener, error) {
	c, err := r.load()
	if err != nil {
		return nil, err
	}
	if first+count > len(c.rows) {
		return nil, r.errTooFewGroups(c, first+count)
	}
	chosen := make([]chosenColumn, len(cols))
	for i, col := range cols {
		position, ok := c.byID[col.ID]
		if !ok && col.Absent != nil {
			chosen[i] = chosenColumn{absent: col.Absent}
			continue
		}
		if !ok {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "part file %q has no column %d", r.file.path, col.ID)
		}
		if c.columns[position].class != col.Type.Class() {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "column %d of part file %q cannot be read as %v", col.ID, r.file.path, col.Type)
		}
		chosen[i] = chosenColumn{position: position, typ: col.Type}
	}
	openers := make([]column.SegmentOpener, count)
	for i := range openers {
		s := &segment{reader: r, contents: c, group: first + i, cols: chosen}
		openers[i] = column.SegmentOpener{Rows: c.rows[s.group], Open: func() (column.Segment, error) { return s, nil }}
	}
	return openers, nil
}

func (r *Reader) errTooFewGroups(c *contents, wanted int) error {
	return r.file.report(wholeFile, sqlerr.New(sqlerr.DataCorrupted, "part file %q has only %d of %d row groups", r.file.path, len(c.rows), wanted))
}

// Has reports whether the file has a column.
func (r *Reader) Has(id uint32) (bool, error) {
	c, err := r.load()
	if err != nil {
		return false, err
	}
	_, ok := c.byID[id]
	return ok, nil
}

// Size returns the room that a column takes in count row groups from first on, and
// would take without encoding. A column that the part lacks takes none.
func (r *Reader) Size(id uint32, first, count int) (bytes, rawBytes int64, err error) {
	c, err := r.load()
	if err != nil {
		return 0, 0, err
	}
	end := func(number int) int64 {
		if number < 0 {
			return 0
		}
		return c.chunks[number].indexOffset + int64(c.chunks[number].indexSize)
	}
	position, ok := c.byID[id]
	for group := first; ok && group < min(first+count, len(c.rows)); group++ {
		number := group*len(c.columns) + position
		bytes, rawBytes = bytes+end(number)-end(number-1), rawBytes+c.chunks[number].rawBytes
	}
	return bytes, rawBytes, nil
}

// A chunk is one column of one row group.
type chunk struct {
	reader          *Reader
	contents        *contents
	group, position int
}

func (c chunk) number() int          { return c.group*len(c.contents.columns) + c.position }
func (c chunk) info() *chunkInfo     { return &c.contents.chunks[c.number()] }
func (c chunk) loaded() *loadedChunk { return &c.contents.loaded[c.number()] }
func (c chunk) place() place         { return place(c.contents.columns[c.position].id) }

func (c chunk) malformed() error {
	return c.reader.file.damage(c.place(), c.info().indexOffset, errMalformed)
}

func (c chunk) index() (*index, error) {
	return c.loaded().index.get(func() (ix *index, err error) {
		info := c.info()
		err = c.reader.file.parse(c.place(), info.indexOffset, info.indexSize, 0, func(d *decoder) (err error) {
			ix, err = parseIndex(&d.cursor, c.contents.columns[c.position].class, c.contents.rows[c.group], info.indexOffset)
			return err
		})
		return ix, err
	})
}

// dictionary returns the one dictionary of all the chunks that continue each other.
func (c chunk) dictionary() (*dictionary, error) {
	for c.info().continues {
		c.group--
	}
	return c.loaded().dict.get(func() (*dictionary, error) {
		var indexes []*index
		for next := c; next.group < len(c.contents.rows) && (next == c || next.info().continues); next.group++ {
			ix, err := next.index()
			if err != nil {
				return nil, err
			}
			indexes = append(indexes, ix)
		}
		dict := newDictionary(&c.reader.file, c.place(), c.reader.pages, indexes)
		for _, ix := range indexes {
			if dict == nil || !ix.holdsCodes(dict.size) {
				return nil, c.malformed()
			}
		}
		return dict, nil
	})
}

// open returns the chunk's index and, if it holds strings, its dictionary.
func (c chunk) open() (ix *index, dict *dictionary, err error) {
	if ix, err = c.index(); err == nil && c.contents.columns[c.position].class == column.Strings {
		dict, err = c.dictionary()
	}
	return ix, dict, err
}
