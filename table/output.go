package table

import (
	"iter"
	"sync"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/parts"
)

// maxSharedParts bounds the index of a shared file, and the dead rows that one
// live part can keep on the disk.
const maxSharedParts = 1024

// output writes parts of one table. Small ones share a file, so that an insert
// over a thousand partitions does not cost a thousand syncs. write is safe for
// concurrent use.
type output struct {
	store  *Store
	schema *schema

	mu     sync.Mutex
	shared fileWriter
	done   []*part
}

// fileWriter is a file being written. It is created with its first row group.
type fileWriter struct {
	id     uint64
	writer *parts.Writer
	groups int
	rows   int64
	parts  []*part
}

// write makes a part of the row groups, unless they have no rows. meta gives
// its partition and place.
func (o *output) write(meta partMeta, share bool, groups iter.Seq2[*column.Batch, error]) error {
	if share {
		o.mu.Lock()
		defer o.mu.Unlock()
		// Keys ascend within a row group but not from one partition's to the next.
		if err := o.add(&o.shared, -1, meta, groups); err != nil {
			return err
		}
		if len(o.shared.parts) < maxSharedParts && o.shared.rows < int64(o.store.limits.partRows) {
			return nil
		}
		return o.close(&o.shared)
	}
	var own fileWriter
	defer own.abort()
	if err := o.add(&own, o.schema.leading, meta, groups); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.close(&own)
}

func (o *output) add(f *fileWriter, leading int, meta partMeta, groups iter.Seq2[*column.Batch, error]) error {
	meta.Table, meta.Rules, meta.Group = o.schema.ID, o.schema.rulesByID, f.groups
	for group, err := range groups {
		if err != nil {
			return err
		}
		if group.Len == 0 {
			continue
		}
		if f.writer == nil {
			dir := o.store.dir
			f.id = o.store.lastID.Add(1)
			if f.writer, err = parts.NewWriter(dir.fs, dir.pathOf(f.id), o.schema.stored, leading); err != nil {
				return diskError(err)
			}
		}
		if err := f.writer.WriteGroup(group); err != nil {
			return diskError(err)
		}
		f.groups++
		meta.Rows += int64(group.Len)
	}
	if meta.Rows > 0 {
		meta.File, meta.Groups = f.id, f.groups-meta.Group
		f.rows, f.parts = f.rows+meta.Rows, append(f.parts, &part{partMeta: meta})
	}
	return nil
}

// close syncs a file and leaves f ready for another.
func (o *output) close(f *fileWriter) error {
	if f.writer == nil {
		return nil
	}
	info, err := f.writer.Finish()
	if err != nil {
		return diskError(err)
	}
	file := o.store.dir.open(f.id)
	for _, p := range f.parts {
		p.file, p.Modified = file, time.Now()
		share := float64(p.Rows) / float64(f.rows)
		p.Bytes, p.RawBytes = max(1, int64(share*float64(info.Bytes))), int64(share*float64(info.RawBytes))
	}
	retainFiles(f.parts)
	o.done = append(o.done, f.parts...)
	*f = fileWriter{}
	return nil
}

func (f *fileWriter) abort() {
	if f.writer != nil {
		f.writer.Abort()
	}
}

// finish returns the parts, whose files the caller must release.
func (o *output) finish() ([]*part, error) {
	if err := o.close(&o.shared); err != nil {
		return nil, err
	}
	done := o.done
	o.done = nil
	return done, nil
}

// abort deletes whatever finish has not returned.
func (o *output) abort() {
	o.shared.abort()
	releaseFiles(o.done)
}
