package source

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// remote is the content of a file on an HTTP server.
type remote struct {
	*network
	name string
	// get makes one attempt, for a range unless that is empty.
	get func(ctx context.Context, byteRange string) (*http.Response, error)
}

// versionOf returns what changes when a file does, or "" if the server tells nothing of the kind.
func versionOf(reply *http.Response) string {
	return cmp.Or(reply.Header.Get("ETag"), reply.Header.Get("Last-Modified"))
}

func (r *remote) first(ctx context.Context, byteRange string) (reply *http.Response, err error) {
	err = r.retry(ctx, func() error {
		reply, err = r.get(ctx, byteRange)
		return err
	})
	return reply, err
}

func (r *remote) stream(ctx context.Context) (io.ReadCloser, error) {
	reply, err := r.first(ctx, "")
	if err != nil {
		return nil, err
	}
	return r.whole(ctx, reply), nil
}

func (r *remote) whole(ctx context.Context, reply *http.Response) *download {
	return &download{remote: r, ctx: ctx, version: versionOf(reply), body: reply.Body, end: reply.ContentLength}
}

func (r *remote) random(ctx context.Context) (formats.RandomReader, error) {
	reply, err := r.first(ctx, "bytes=0-0")
	if err != nil {
		return nil, err
	}
	whole := r.whole(ctx, reply)
	defer whole.Close()
	file := &ranges{remote: r, ctx: ctx, version: whole.version}
	switch reply.StatusCode {
	case http.StatusRequestedRangeNotSatisfiable:
	case http.StatusPartialContent:
		if _, err := fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes 0-0/%d", &file.size); err != nil || file.size < 0 {
			return nil, sqlerr.New(sqlerr.IOError, "the server does not tell the size of %q", r.name)
		}
	default:
		return spool(ctx, whole)
	}
	return file, nil
}

// ranges reads one version of a remote file, by a request for each read.
type ranges struct {
	*remote
	ctx     context.Context
	version string
	size    int64
}

func (r *ranges) Size() int64  { return r.size }
func (r *ranges) Close() error { return nil }

func (r *ranges) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset > r.size {
		return 0, io.EOF
	}
	d := &download{remote: r.remote, ctx: r.ctx, version: r.version, ranged: true, offset: offset, end: min(r.size, offset+int64(len(p)))}
	defer d.Close()
	n, err := io.ReadFull(d, p[:d.end-offset])
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// download reads from offset to end, and asks for the rest when a reply breaks off.
type download struct {
	*remote
	ctx     context.Context
	version string
	// ranged says that the file is being read in parts in any case.
	ranged bool
	// end is -1 if the server has not told it.
	offset, end int64
	body        io.ReadCloser
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.offset == d.end {
		return 0, io.EOF
	}
	if d.end >= 0 {
		p = p[:min(int64(len(p)), d.end-d.offset)]
	}
	err = d.retry(d.ctx, func() error {
		n, err = d.attempt(p)
		return err
	})
	return n, err
}

func (d *download) attempt(p []byte) (int, error) {
	if d.body == nil {
		if err := d.resume(); err != nil {
			return 0, err
		}
	}
	n, err := d.body.Read(p)
	if d.offset += int64(n); err == nil {
		return n, nil
	}
	if d.Close(); err == io.EOF && d.end < 0 {
		d.end = d.offset
	}
	switch {
	case n > 0:
		return n, nil
	case d.offset == d.end:
		return 0, io.EOF
	}
	return 0, transient{d.errBroken()}
}

func (d *download) errBroken() error {
	return sqlerr.New(sqlerr.IOError, "the reply for %q broke off at byte %d", d.name, d.offset)
}

func (d *download) resume() error {
	if d.version == "" && !d.ranged {
		return d.errBroken() // a second reply could be of other data
	}
	byteRange := fmt.Sprintf("bytes=%d-", d.offset)
	if d.end >= 0 {
		byteRange += fmt.Sprint(d.end - 1)
	}
	reply, err := d.get(d.ctx, byteRange)
	if err != nil {
		return err
	}
	var start int64
	if reply.StatusCode != http.StatusOK {
		_, err = fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-", &start)
	}
	if err != nil || start > d.offset || versionOf(reply) != d.version {
		reply.Body.Close()
		return sqlerr.New(sqlerr.IOError, "%q changed while it was being read", d.name)
	}
	if _, err := io.CopyN(io.Discard, reply.Body, d.offset-start); err != nil {
		reply.Body.Close()
		return transient{d.errBroken()}
	}
	d.body = reply.Body
	return nil
}

func (d *download) Close() error {
	if d.body != nil {
		d.body.Close()
		d.body = nil
	}
	return nil
}
