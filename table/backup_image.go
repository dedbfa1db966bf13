package table

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Image is a table's rows in a form that another store can take in: see Txn.Restore.
// It is stored as JSON, and its bytes are in blobs.
type Image struct {
	// Parts are oldest first.
	Parts  []partImage `json:",omitempty"`
	Tokens []token     `json:",omitempty"`
	// Drawn is how many values each identity column has been given, by its name.
	Drawn map[string]uint64 `json:",omitempty"`
}

type partImage struct {
	partMeta
	// Data is a part's file or, if Logged, a log record whose chunk number Group has the rows.
	Data   Blob
	Logged bool `json:",omitempty"`
	// Mask is the deleted rows, if there are any, as appendMask encodes them.
	Mask Blob `json:",omitempty"`
}

// portable leaves out the numbers that mean something only where the part is.
func (m partMeta) portable() partMeta {
	m.Table, m.File, m.Shared, m.Content = 0, 0, 0, ""
	return m
}

// Blobs returns what the image needs, perhaps more than once.
func (im *Image) Blobs() (blobs []Blob) {
	for _, p := range im.Parts {
		if blobs = append(blobs, p.Data); p.Mask != "" {
			blobs = append(blobs, p.Mask)
		}
	}
	return blobs
}

// Only returns the image of some partitions.
func (im *Image) Only(which []Selection) *Image {
	return &Image{
		Parts:  slices.DeleteFunc(slices.Clone(im.Parts), func(p partImage) bool { return !anyCovers(which, p.Partition) }),
		Tokens: slices.DeleteFunc(slices.Clone(im.Tokens), func(k token) bool { return !k.within(which...) }),
		Drawn:  im.Drawn,
	}
}

func anyCovers(which []Selection, partition []byte) bool {
	return slices.ContainsFunc(which, func(s Selection) bool { return s.covers(string(partition)) })
}

// PartitionIn selects the partition that has an id in the image of a table.
func (s *Store) PartitionIn(table *catalog.Table, im *Image, id string) Selection {
	def := s.define(table)
	for _, p := range im.Parts {
		if def.partitionID(p.Partition) == id {
			return Selection{limited: true, partition: string(p.Partition)}
		}
	}
	return noParts
}

// Checksums remembers the blob that each file is, so that only new files are read to find out.
// The zero value is empty. It is safe for concurrent use, and serves one Store.
type Checksums struct {
	mu    sync.Mutex
	blobs map[uint64]Blob
}

// keepOnly forgets the files that a layout lacks.
func (c *Checksums) keepOnly(l *layout) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := map[uint64]Blob{}
	for _, state := range l.tables {
		for _, p := range state.parts {
			if blob, ok := c.blobs[p.File]; ok {
				kept[p.File] = blob
			}
		}
	}
	c.blobs = kept
}

func (c *Checksums) of(ctx context.Context, f *file) (Blob, error) {
	c.mu.Lock()
	blob, ok := c.blobs[f.id]
	c.mu.Unlock()
	if ok {
		return blob, nil
	}
	// A checksum of damaged bytes would pass them off as sound.
	if err := f.reader.VerifyAll(ctx); err != nil {
		return "", err
	}
	blob, err := f.content(ctx)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blobs[f.id] = blob
	return blob, nil
}

// Capture is a snapshot with what else its commit left: tokens and times of refreshes.
// Image belongs to one goroutine. After that, Open is safe for concurrent use.
type Capture struct {
	*Snapshot
	Refreshes map[catalog.ID]Refresh

	tokens    map[catalog.ID][]token
	checksums *Checksums
	files     map[Blob]*file
	encoded   map[Blob][]byte
}

// Capture returns the latest commit, which the caller must Release.
func (s *Store) Capture(checksums *Checksums) (_ *Capture, err error) {
	c := &Capture{tokens: map[catalog.ID][]token{}, checksums: checksums, files: map[Blob]*file{}, encoded: map[Blob][]byte{}}
	if err := c.freeze(s); err != nil {
		return nil, err
	}
	checksums.keepOnly(c.layout)
	return c, nil
}

// freeze holds commits off, since a token from after the snapshot would make a retry of lost rows add nothing.
func (c *Capture) freeze(s *Store) (err error) {
	s.sequencer.applying.Lock()
	defer s.sequencer.applying.Unlock()
	if c.Refreshes, err = s.Refreshes(); err != nil {
		return err
	}
	for id := range s.sequencer.tokens {
		c.tokens[id] = s.sequencer.tokensOf(id)
	}
	c.Snapshot = s.Snapshot()
	return nil
}

// Image describes some partitions of a table or, if which is nil, all.
// Rows that have expired are kept, since leaving one out could bring an older version back.
func (c *Capture) Image(ctx context.Context, id catalog.ID, which []Selection) (_ *Image, err error) {
	defer sqlerr.Recover(&err)
	view, err := c.storedTable(id)
	if err != nil {
		return nil, err
	}
	im := &Image{Tokens: c.tokens[id], Drawn: map[string]uint64{}}
	if which != nil {
		im = im.Only(which)
	}
	var logged []chunk
	for _, p := range view.parts {
		image, deleted := partImage{partMeta: p.at(c.sequence).portable(), Logged: p.memory != nil}, view.deleted[p]
		if which != nil && !anyCovers(which, p.Partition) || int64(deleted.len()) == image.Rows {
			continue
		}
		if image.Logged {
			rows, err := view.liveChunk(p)
			if err != nil {
				return nil, err
			}
			image.Group, image.Rows, logged = len(logged), int64(rows.rows), append(logged, rows)
		} else if image.Data, err = c.checksums.of(ctx, p.file); err != nil {
			return nil, sqlerr.From(err).WithWhere("part %s of table %q", view.partName(&p.partMeta), view.Name)
		} else if c.files[image.Data] = p.file; deleted.len() > 0 {
			image.Mask = c.keep(appendMask(nil, deleted))
		}
		im.Parts = append(im.Parts, image)
	}
	if len(logged) > 0 {
		record := c.keep(appendLogRecord(nil, logged))
		for i := range im.Parts {
			if im.Parts[i].Logged {
				im.Parts[i].Data = record
			}
		}
	}
	for _, col := range view.Columns {
		if col.Identity != nil {
			if im.Drawn[col.Name], err = c.store.Draw(col.Identity.Sequence, 0); err != nil {
				return nil, err
			}
		}
	}
	maps.DeleteFunc(im.Drawn, func(_ string, count uint64) bool { return count == 0 })
	return im, nil
}

// liveChunk encodes the rows of a memory part that are not deleted, with the columns that the table has now.
func (v *tableView) liveChunk(p *part) (chunk, error) {
	segments, err := newPartReader(v.definition, positionsUpTo(len(v.Columns)), v.sequence, v.deleted).appendSegments(nil, p, 0)
	if err != nil {
		return chunk{}, err
	}
	rows := column.NewBatch(v.types)
	err = readSegments(segments, len(v.Columns), func(b *column.Batch) error {
		rows.Append(b)
		return nil
	})
	c, _ := v.chunkOf(slices.Clone(p.Partition), rows, 0, rows.Len)
	return c, err
}

func (c *Capture) keep(data []byte) Blob {
	blob := BlobOf(data)
	c.encoded[blob] = data
	return blob
}

// Open reads a blob of one of the capture's images.
func (c *Capture) Open(blob Blob) (io.ReadCloser, error) {
	if f := c.files[blob]; f != nil {
		return f.openBytes()
	}
	return io.NopCloser(bytes.NewReader(c.encoded[blob])), nil
}
