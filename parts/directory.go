package parts

import (
	"encoding/binary"
	"math"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// formatVersion changes whenever an older reader could not read the file.
	formatVersion = 3
	magic         = "pgch"
	trailerSize   = 16
	// maxGroupRows leaves a code for every row of a group.
	maxGroupRows = maxEntries
)

// A directory tells where the index of each chunk is.
type directory struct {
	columns []storedColumn
	byID    map[uint32]int // positions in columns; only when reading
	rows    []int          // of each group
	chunks  []chunkInfo    // by group, then by column
}

type storedColumn struct {
	id    uint32
	class column.Class
}

type chunkInfo struct {
	indexOffset int64
	indexSize   int
	// continues is set if the chunk adds to the dictionary of the group before.
	continues bool
	// rawBytes is the size of the values before any encoding.
	rawBytes int64
}

func appendDirectory(dst []byte, dir *directory) []byte {
	dst = appendCount(dst, len(dir.columns))
	for _, c := range dir.columns {
		dst = append(appendCount(dst, c.id), byte(c.class))
	}
	dst = appendCount(dst, len(dir.rows))
	for group, rows := range dir.rows {
		dst = appendCount(dst, rows)
		for _, c := range dir.chunks[group*len(dir.columns):][:len(dir.columns)] {
			dst = append(appendCount(appendCount(dst, c.indexOffset), c.indexSize), flag(c.continues))
			dst = appendCount(dst, c.rawBytes)
		}
	}
	return dst
}

// parseDirectory parses the directory that lies at offset end.
func parseDirectory(in *cursor, end int64) (*directory, error) {
	dir := &directory{columns: make([]storedColumn, in.count(len(in.rest)))}
	dir.byID = make(map[uint32]int, len(dir.columns))
	for i := range dir.columns {
		dir.columns[i] = storedColumn{uint32(in.offset(math.MaxUint32)), column.Class(in.byte())}
		dir.byID[dir.columns[i].id] = i
	}
	dir.rows = make([]int, in.count(len(in.rest)/(1+len(dir.columns))))
	dir.chunks = make([]chunkInfo, 0, len(dir.rows)*len(dir.columns))
	for group := range dir.rows {
		dir.rows[group] = in.count(maxGroupRows)
		for range dir.columns {
			offset := in.offset(end)
			c := chunkInfo{offset, int(in.offset(end - offset)), in.byte() != 0, in.offset(math.MaxInt64)}
			in.require(group > 0 || !c.continues)
			dir.chunks = append(dir.chunks, c)
		}
	}
	return dir, in.finish()
}

// appendTrailer appends the trailer that will lie at offset.
func appendTrailer(dst []byte, offset int64, directorySize int, version uint32) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(directorySize))
	dst = append(binary.LittleEndian.AppendUint32(dst, version), magic...)
	return binary.LittleEndian.AppendUint32(dst, checksum(dst[len(dst)-(trailerSize-checksumSize):], offset))
}

func readDirectory(f *file) (dir *directory, err error) {
	size, err := f.size()
	if err != nil {
		return nil, err
	}
	end := max(size-trailerSize, 0)
	trailer := make([]byte, trailerSize)
	if err := f.read(inDirectory, trailer, end); err != nil {
		return nil, err
	}
	directorySize, version := int(binary.LittleEndian.Uint32(trailer)), binary.LittleEndian.Uint32(trailer[4:])
	offset := end - int64(directorySize)
	if offset < 0 || string(trailer) != string(appendTrailer(nil, end, directorySize, version)) {
		return nil, f.damage(inDirectory, end, errChecksum)
	}
	if version != formatVersion {
		return nil, sqlerr.Unsupported("format version %d of part file %q", version, f.path).
			WithHint("This pgch reads version %d. Use the release that wrote the file, or a later one.", formatVersion)
	}
	err = f.parse(inDirectory, offset, directorySize, 0, func(d *decoder) (err error) {
		dir, err = parseDirectory(&d.cursor, offset)
		return err
	})
	return dir, err
}
