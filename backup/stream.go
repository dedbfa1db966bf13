package backup

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"path"
	"sync"
	"time"

	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// Writer is a Target that makes a stream.
type Writer struct {
	omitted func(table.Blob) bool
	taken   time.Time

	mu      sync.Mutex
	archive *tar.Writer
}

// NewWriter returns a Writer that leaves out some blobs, which the reader has or does not want.
func NewWriter(w io.Writer, omitted func(table.Blob) bool) *Writer {
	return &Writer{omitted: omitted, archive: tar.NewWriter(w)}
}

func (w *Writer) header(name string, size int64) error {
	return w.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.taken})
}

// Begin implements Target.
func (w *Writer) Begin(_ context.Context, m *Manifest) error {
	encoded, err := m.encode()
	if err != nil {
		return err
	}
	w.taken, _ = time.Parse(idLayout, m.ID)
	if err = w.header(manifestName(m.ID), int64(len(encoded))); err == nil {
		_, err = w.archive.Write(encoded)
	}
	return err
}

// Has implements Target.
func (w *Writer) Has(blob table.Blob) bool { return w.omitted(blob) }

// Put implements Target.
func (w *Writer) Put(_ context.Context, blob table.Blob, r io.Reader) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.header(blobName(blob), blob.Size()); err != nil {
		return err
	}
	return copyBlob(w.archive, blob, r)
}

// Finish implements Target.
func (w *Writer) Finish(context.Context) error { return w.archive.Close() }

// Reader is a Source that reads a stream, once.
type Reader struct {
	r       io.Reader
	archive *tar.Reader
}

// NewReader reads the manifest at the start of a stream.
func NewReader(r io.Reader) (*Reader, *Manifest, error) {
	archive := tar.NewReader(r)
	header, err := archive.Next()
	if err != nil {
		return nil, nil, streamError(err)
	}
	if path.Dir(header.Name) != manifestsFolder {
		return nil, nil, errNoStream
	}
	m, err := readManifest(archive)
	return &Reader{r, archive}, m, streamError(err)
}

var errNoStream = sqlerr.New(sqlerr.DataCorrupted, "the stream is cut short or damaged, or is not a backup")

func streamError(err error) error {
	if err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, tar.ErrHeader) || errors.Is(err, tar.ErrFieldTooLong) {
		return errNoStream
	}
	return err
}

// Fetch implements Source. It reads to the end, where the sender may yet report a failure.
func (r *Reader) Fetch(ctx context.Context, blobs Blobs, put Put) error {
	wanted := make(map[string]table.Blob, len(blobs))
	for _, blob := range blobs {
		wanted[blobName(blob)] = blob
	}
	for len(wanted) > 0 {
		header, err := r.archive.Next()
		if err != nil {
			return streamError(err)
		}
		if blob, ok := wanted[header.Name]; ok {
			delete(wanted, header.Name)
			if err := put(ctx, blob, r.archive); err != nil {
				return streamError(err)
			}
		}
	}
	_, err := io.Copy(io.Discard, r.r)
	return err
}
