package source

import (
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/sqlerr"
)

const (
	// S3 takes maxParts parts, so an object can have 160 GB.
	partBytes = 16 << 20
	maxParts  = 10_000
	// partsInFlight go up while the next is being filled.
	partsInFlight = 2
	abortTimeout  = 5 * time.Second
)

// upload writes an object: by one request if it is small, and otherwise in parts.
type upload struct {
	*bucket
	ctx     context.Context
	key     string
	pending []byte

	// id is set while an upload in parts is open.
	id      string
	parts   []*uploadedPart
	sending *errgroup.Group
	// healthy ends when a part fails.
	healthy context.Context
}

type uploadedPart struct {
	PartNumber int
	ETag       string
}

func (s *Store) createObject(ctx context.Context, at Location, existing Existing) (target, error) {
	b, key, err := s.bucketOf(at)
	if err != nil {
		return nil, err
	}
	if existing != Replace {
		_, err := do[struct{}](ctx, b, operation{method: http.MethodHead, key: key}, nil)
		if err == nil {
			return nil, errExists(b.name+"/"+key, "s3_truncate_on_insert")
		}
		if sqlerr.From(err).Code != sqlerr.UndefinedFile {
			return nil, err
		}
	}
	u := &upload{bucket: b, ctx: ctx, key: key}
	u.sending, u.healthy = errgroup.WithContext(ctx)
	u.sending.SetLimit(partsInFlight)
	return u, nil
}

func (u *upload) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if len(u.pending) == partBytes {
			if err := u.sendPart(); err != nil {
				return written, err
			}
			u.pending = make([]byte, 0, partBytes)
		}
		n := min(len(p)-written, partBytes-len(u.pending))
		u.pending = append(u.pending, p[written:written+n]...)
		written += n
	}
	return written, nil
}

func (u *upload) sendPart() error {
	if u.id == "" {
		var started struct {
			XMLName xml.Name `xml:"InitiateMultipartUploadResult"`
			ID      string   `xml:"UploadId"`
		}
		if _, err := do(u.ctx, u.bucket, operation{method: http.MethodPost, key: u.key, query: url.Values{"uploads": {""}}}, &started); err != nil {
			return err
		}
		u.id = started.ID
	}
	if len(u.parts) == maxParts {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "an object can have at most %d parts of %d bytes", maxParts, partBytes)
	}
	part := &uploadedPart{PartNumber: len(u.parts) + 1}
	op := operation{method: http.MethodPut, key: u.key, query: url.Values{"uploadId": {u.id}, "partNumber": {strconv.Itoa(part.PartNumber)}}, body: u.pending}
	u.parts = append(u.parts, part)
	u.sending.Go(func() error {
		header, err := do[struct{}](u.healthy, u.bucket, op, nil)
		part.ETag = header.Get("ETag")
		return err
	})
	return context.Cause(u.healthy)
}

func (u *upload) commit() error {
	if u.id == "" {
		_, err := do[struct{}](u.ctx, u.bucket, operation{method: http.MethodPut, key: u.key, body: u.pending}, nil)
		return err
	}
	if err := u.sendPart(); err != nil {
		return err
	}
	if err := u.sending.Wait(); err != nil {
		return err
	}
	body, err := xml.Marshal(struct {
		XMLName xml.Name `xml:"CompleteMultipartUpload"`
		Part    []*uploadedPart
	}{Part: u.parts})
	if err != nil {
		return err
	}
	// S3 can report a failure under the status 200, so the reply has to be the right document.
	var completed struct {
		XMLName xml.Name `xml:"CompleteMultipartUploadResult"`
	}
	if _, err = do(u.ctx, u.bucket, operation{method: http.MethodPost, key: u.key, query: url.Values{"uploadId": {u.id}}, body: body}, &completed); err == nil {
		u.id = ""
	}
	return err
}

// discard frees the parts of an unfinished upload, even for a statement that was cancelled.
func (u *upload) discard() {
	if u.sending.Wait(); u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
		defer cancel()
		do[struct{}](ctx, u.bucket, operation{method: http.MethodDelete, key: u.key, query: url.Values{"uploadId": {u.id}}}, nil)
	}
}
