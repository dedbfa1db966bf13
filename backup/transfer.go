package backup

import (
	"context"
	"io"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// Put stores a blob, unless the bytes turn out not to be it. It is safe for concurrent use.
type Put func(ctx context.Context, blob table.Blob, r io.Reader) error

// Source has the blobs of a backup.
type Source interface {
	// Fetch calls put once for each of some distinct blobs, in any order, and fails if one is missing.
	Fetch(ctx context.Context, blobs Blobs, put Put) error
}

// Target takes a backup.
type Target interface {
	// Begin comes first, and Finish last. Only then is the backup complete.
	Begin(context.Context, *Manifest) error
	Has(table.Blob) bool
	Put(ctx context.Context, blob table.Blob, r io.Reader) error
	Finish(context.Context) error
}

// Progress counts what a backup has, and what has been copied so far.
type Progress struct {
	Files, Bytes, FilesCopied, BytesCopied atomic.Int64
}

// Copy gives a target the blobs that it lacks, and then the manifest.
func Copy(ctx context.Context, m *Manifest, from Source, to Target, progress *Progress) error {
	if err := to.Begin(ctx, m); err != nil {
		return err
	}
	blobs := m.Blobs()
	progress.Expect(blobs)
	if err := from.Fetch(ctx, blobs.without(to.Has), progress.Counted(to.Put)); err != nil {
		return err
	}
	return to.Finish(ctx)
}

// Expect starts the counts afresh.
func (p *Progress) Expect(blobs Blobs) {
	p.Files.Store(int64(len(blobs)))
	p.Bytes.Store(blobs.Bytes())
	p.FilesCopied.Store(0)
	p.BytesCopied.Store(0)
}

// Counted counts what goes to put, and stops it in the middle of a blob when its context ends.
func (p *Progress) Counted(put Put) Put {
	return func(ctx context.Context, blob table.Blob, r io.Reader) error {
		err := put(ctx, blob, countedReader{ctx, r, &p.BytesCopied})
		if err == nil {
			p.FilesCopied.Add(1)
		}
		return err
	}
}

type countedReader struct {
	ctx   context.Context
	r     io.Reader
	count *atomic.Int64
}

func (c countedReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.r.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// Files is a Source whose blobs can be opened at will, such as those of a table.Capture.
type Files func(context.Context, table.Blob) (io.ReadCloser, error)

const (
	// An upload may hold a blob in memory, up to flightBytes. So large blobs go
	// one at a time, and small ones, whose cost is in the waiting, up to eight.
	flightBytes = 64 << 20
	leastBytes  = flightBytes / 8
	bufferBytes = 256 << 10
)

// Fetch implements Source.
func (open Files) Fetch(ctx context.Context, blobs Blobs, put Put) error {
	group, healthy := errgroup.WithContext(ctx)
	room := semaphore.NewWeighted(flightBytes)
	for _, blob := range blobs {
		weight := min(max(blob.Size(), leastBytes), flightBytes)
		if room.Acquire(healthy, weight) != nil {
			break
		}
		group.Go(func() (err error) {
			defer room.Release(weight)
			defer sqlerr.Recover(&err)
			r, err := open(healthy, blob)
			if err != nil {
				return err
			}
			defer r.Close()
			return put(healthy, blob, r)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// copyBlob fails unless r has exactly the blob.
func copyBlob(w io.Writer, blob table.Blob, r io.Reader) error {
	_, err := io.CopyBuffer(w, blob.Checked(r), make([]byte, min(blob.Size()+1, bufferBytes)))
	return err
}
