package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/pgch/pgch/sqlerr"
)

const (
	payloadHashHeader = "X-Amz-Content-Sha256"
	// maxDocument bounds a reply in XML. A page of a thousand keys is far smaller.
	maxDocument = 16 << 20
)

var (
	// bucketHost matches a host whose first labels name the bucket.
	bucketHost = regexp.MustCompile(`^(.+)\.(?:(?:s3|cos|obs|oss)[.-][^.]+\..+|storage\.googleapis\.com|[^.]+\.digitaloceanspaces\.com)$`)
	// amazonHost matches the bucket, if any, and the region, if any, in one of Amazon's hosts.
	amazonHost = regexp.MustCompile(`^(.+\.)?s3(?:\.dualstack)?(?:[.-]([a-z]+-[a-z-]+-\d+))?\.amazonaws\.com$`)
	regionName = regexp.MustCompile(`^[a-z0-9-]+$`)

	schemeHosts = map[string]string{"s3": ".s3.amazonaws.com", "gs": ".storage.googleapis.com", "gcs": ".storage.googleapis.com"}
)

// bucket makes requests to one bucket.
type bucket struct {
	*network
	Credentials
	name         string
	scheme, host string
	// root begins the path of each request. It has the name unless host does.
	root string
	at   Location
	// query goes with each read of an object: a version, or a signature made earlier.
	query url.Values
	// region is set once the server has corrected the one that was guessed.
	region atomic.Pointer[string]
}

// bucketOf also returns the key, which may be a pattern.
func (s *Store) bucketOf(at Location) (b *bucket, key string, err error) {
	address, query := cutQuery(at.Path)
	scheme, rest, _ := strings.Cut(address, "://")
	host, key, _ := strings.Cut(rest, "/")
	if suffix, ok := schemeHosts[strings.ToLower(scheme)]; ok {
		scheme, host = "https", host+suffix
	} else if unescaped, err := url.PathUnescape(key); err == nil {
		key = unescaped
	}
	u, err := parseURL(scheme + "://" + strings.ToLower(host))
	if err != nil {
		return nil, "", err
	}
	b = &bucket{network: s.network, Credentials: *cmp.Or(at.Credentials, &s.Credentials), scheme: u.Scheme, host: u.Host, root: "/", at: at}
	if b.query, err = url.ParseQuery(query); err != nil { // its message would quote the query, which may hold a key
		return nil, "", sqlerr.New(sqlerr.InvalidParameterValue, "the query of the S3 URL is malformed").WithHint("Write a semicolon as %%3B, and a percent sign as %%25.")
	}
	if b.query.Has("X-Amz-Signature") || b.query.Has("Signature") {
		b.Credentials = Credentials{}
	}
	if match := bucketHost.FindStringSubmatch(u.Hostname()); match != nil {
		b.name = match[1]
	} else {
		b.name, key, _ = strings.Cut(key, "/")
		b.root += b.name + "/"
	}
	if b.name == "" || key == "" || hasPattern(b.name) {
		return nil, "", sqlerr.New(sqlerr.InvalidParameterValue, "the URL must name one bucket, and a key").
			WithHint("Write https://host/bucket/key, https://bucket.s3.amazonaws.com/key or s3://bucket/key.")
	}
	return b, key, nil
}

// operation is a request about a key or, if that is empty, the bucket.
type operation struct {
	method, key, byteRange string
	query                  url.Values
	body                   []byte
}

// endpoint returns where requests go, and the region that they are signed for.
func (b *bucket) endpoint() (host, region string) {
	host, region = b.host, "us-east-1"
	match := amazonHost.FindStringSubmatch(host)
	if corrected := b.region.Load(); corrected != nil {
		if region = *corrected; match != nil {
			host = match[1] + "s3." + region + ".amazonaws.com"
		}
	} else if match != nil {
		region = cmp.Or(match[2], region)
	}
	return host, region
}

// call makes one attempt, which fails unless the status is a success.
func (b *bucket) call(ctx context.Context, op operation) (*http.Response, error) {
	host, region := b.endpoint()
	path := b.root + op.key
	u := &url.URL{Scheme: b.scheme, Host: host, Path: path, RawPath: s3utils.EncodePath(path), RawQuery: s3utils.QueryEncode(op.query)}
	req := b.at.newRequest(ctx, op.method, u, op.byteRange)
	if len(op.body) > 0 {
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(op.body)), int64(len(op.body))
	}
	if b.AccessKey != "" {
		hash := sha256.Sum256(op.body)
		req.Header.Set(payloadHashHeader, hex.EncodeToString(hash[:]))
		req = signer.SignV4(*req, b.AccessKey, b.Secret, b.SessionToken, region)
	}
	reply, err := b.send(req)
	if err != nil || succeeded(reply) {
		return reply, err
	}
	defer reply.Body.Close()
	var refusal struct{ Code, Message, Region string }
	xml.NewDecoder(io.LimitReader(reply.Body, maxDocument)).Decode(&refusal) // the status alone will do
	err = statusError(b.name+"/"+op.key, reply.StatusCode, b.reason(refusal.Code, refusal.Message))
	if right := cmp.Or(reply.Header.Get("X-Amz-Bucket-Region"), refusal.Region); right != region && regionName.MatchString(right) {
		b.region.Store(&right)
		return nil, transient{err}
	}
	if refusal.Code == "RequestTimeout" {
		return nil, transient{err}
	}
	return nil, err
}

// reason is a server's explanation, less any key that it repeats.
func (b *bucket) reason(code, message string) string {
	for _, secret := range []string{b.SessionToken, b.Secret, b.AccessKey} {
		if secret != "" && strings.Contains(message, secret) {
			message = ""
		}
	}
	const maxReason = 300
	reason := strings.TrimSuffix(code+": "+message, ": ")
	return strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
}

// do runs an operation to its end, and decodes its reply into result unless that is nil.
func do[T any](ctx context.Context, b *bucket, op operation, result *T) (header http.Header, err error) {
	err = b.retry(ctx, func() error {
		reply, err := b.call(ctx, op)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if header = reply.Header; result == nil {
			return nil
		}
		*result = *new(T)
		if err := xml.NewDecoder(io.LimitReader(reply.Body, maxDocument)).Decode(result); err != nil {
			return transient{sqlerr.New(sqlerr.IOError, "the reply about %q is cut short, or is not what S3 sends: %v", b.name+"/"+op.key, err)}
		}
		return nil
	})
	return header, err
}

func (b *bucket) file(key string, size int64, modified time.Time) *File {
	get := func(ctx context.Context, byteRange string) (*http.Response, error) {
		return b.call(ctx, operation{method: http.MethodGet, key: key, query: b.query, byteRange: byteRange})
	}
	name := b.name + "/" + key
	return &File{Path: name, Size: size, Modified: modified, content: &remote{b.network, name, get}}
}

func (s *Store) listBucket(ctx context.Context, at Location, yield func(*File) bool) error {
	b, key, err := s.bucketOf(at)
	if err != nil {
		return err
	}
	if hasPattern(key) && (strings.ContainsAny(key, "*?") || strings.Contains(key, "..")) {
		return b.list(ctx, key, yield)
	}
	// Keys that are spelt out need no permission to list.
	keys, err := expand(key)
	for _, key := range keys {
		if !yield(b.file(key, -1, time.Time{})) {
			break
		}
	}
	return err
}

type listingPage struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	IsTruncated           bool
	NextContinuationToken string
	Contents              []struct {
		Key          string
		Size         int64
		LastModified time.Time
	}
}

func (b *bucket) list(ctx context.Context, key string, yield func(*File) bool) error {
	pattern, err := compile(key)
	if err != nil {
		return err
	}
	query := url.Values{"list-type": {"2"}, "prefix": {pattern.prefix}}
	if rest := key[len(pattern.prefix):]; !strings.Contains(rest, "/") && !strings.Contains(rest, "**") {
		query.Set("delimiter", "/")
	}
	for {
		var page listingPage
		if _, err := do(ctx, b, operation{method: http.MethodGet, query: query}, &page); err != nil {
			return err
		}
		for _, object := range page.Contents {
			if pattern.MatchString(object.Key) && !strings.HasSuffix(object.Key, "/") && !yield(b.file(object.Key, object.Size, object.LastModified)) {
				return nil
			}
		}
		if !page.IsTruncated {
			return nil
		}
		if page.NextContinuationToken == "" || page.NextContinuationToken == query.Get("continuation-token") {
			return sqlerr.New(sqlerr.IOError, "the listing of bucket %q is incomplete, and the server gives no next page", b.name)
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
}
