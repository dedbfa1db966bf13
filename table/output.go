package table

import (
	"iter"
	"slices"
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
	groups = o.schema.surveyed(&meta, nothingApplied, groups)
	meta.Table, meta.Rules, meta.Group = o.schema.ID, o.schema.rulesByID, f.groups
	columns := slices.Clone(o.schema.stored)
	for _, col := range o.schema.sortKey.columns {
		columns[col].Key = true
	}
	for group, err := range groups {
		if err != nil {
			return err
		}
		if group.Len == 0 {
			continue
		}
		if err := f.writeGroup(o.store, columns, leading, group); err != nil {
			return err
		}
		meta.Rows += int64(group.Len)
	}
	if meta.Rows > 0 {
		meta.File, meta.Groups = f.id, f.groups-meta.Group
		f.parts = append(f.parts, &part{partMeta: meta})
	}
	return nil
}

// close syncs a file and leaves f ready for another.
func (o *output) close(f *fileWriter) error {
	if f.writer == nil {
		return nil
	}
	written, rows := f.parts, f.rows
	file, info, err := f.finish(o.store)
	if err != nil {
		return err
	}
	for _, p := range written {
		p.file, p.Modified = file, time.Now()
		p.Bytes, p.RawBytes = shareOf(info.Bytes, p.Rows, rows), shareOf(info.RawBytes, p.Rows, rows)
	}
	retainFiles(written)
	o.done = append(o.done, written...)
	return nil
}

// shareOf divides the size of a shared file by rows.
func shareOf(bytes, rows, allRows int64) int64 {
	return max(1, int64(float64(rows)/float64(allRows)*float64(bytes)))
}

func (f *fileWriter) writeGroup(s *Store, columns []parts.Column, leading int, group *column.Batch) (err error) {
	if f.writer == nil {
		f.id = s.lastID.Add(1)
		if f.writer, err = parts.NewWriter(s.dir.fs, s.dir.pathOf(f.id), columns, leading); err != nil {
			return diskError(err)
		}
	}
	f.groups, f.rows = f.groups+1, f.rows+int64(group.Len)
	return diskError(f.writer.WriteGroup(group))
}

// finish syncs the file, or else deletes it, and leaves f ready for another.
func (f *fileWriter) finish(s *Store) (*file, parts.Info, error) {
	defer f.abort()
	info, err := f.writer.Finish()
	if err != nil {
		return nil, info, diskError(err)
	}
	return s.dir.open(f.id), info, nil
}

func (f *fileWriter) abort() {
	if f.writer != nil {
		f.writer.Abort()
	}
	*f = fileWriter{}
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
