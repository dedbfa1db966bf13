package parts

import (
	"context"
	"sort"

	"github.com/pgch/pgch/sqlerr"
)

// AllGroups stands for every row group of a file, when its directory cannot be read.
const AllGroups = -1

// OnFailure has explain see, and replace, each error that damage or a failed read
// causes in a row group. It must be called before the reader is used.
func (r *Reader) OnFailure(explain func(group int, err *sqlerr.Error) error) {
	r.file.explain = func(offset int64, err *sqlerr.Error) error { return explain(r.groupAt(offset), err) }
}

func (r *Reader) groupAt(offset int64) int {
	c := r.contents.value.Load()
	if c == nil {
		return AllGroups
	}
	number := sort.Search(len(c.chunks), func(i int) bool { return offset < c.chunks[i].indexOffset+int64(c.chunks[i].indexSize) })
	if number == len(c.chunks) {
		return AllGroups
	}
	return number / len(c.columns)
}

// Verify reads every byte of count row groups from first on against its checksum,
// and returns how many rows they have. A reader remembers directories and indexes,
// so only a new one shows what is on the disk.
func (r *Reader) Verify(ctx context.Context, first, count int) (rows int64, err error) {
	c, err := r.load()
	if err != nil {
		return 0, err
	}
	if first+count > len(c.rows) {
		return 0, r.errTooFewGroups(c, first+count)
	}
	for group := first; group < first+count; group++ {
		for position := range c.columns {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			if err := (chunk{r, c, group, position}).verify(); err != nil {
				return 0, err
			}
		}
		rows += int64(c.rows[group])
	}
	return rows, nil
}

// VerifyAll is Verify for the whole file.
func (r *Reader) VerifyAll(ctx context.Context) error {
	c, err := r.load()
	if err == nil {
		_, err = r.Verify(ctx, 0, len(c.rows))
	}
	return err
}

func (c chunk) verify() error {
	ix, _, err := c.open()
	if err != nil {
		return err
	}
	frame := func(offset int64, size, limit int) error {
		return c.reader.file.parse(c.place(), offset, size, limit, func(*decoder) error { return nil })
	}
	for i, block := range ix.blocks {
		if err := frame(ix.offsets[i], block.size, maxBlockPayload); err != nil {
			return err
		}
	}
	for _, page := range ix.pages {
		if err := frame(page.offset, page.size, page.maxPayload()); err != nil {
			return err
		}
	}
	return nil
}
