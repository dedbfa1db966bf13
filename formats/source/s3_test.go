package source

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/pgch/pgch/sqlerr"
)

var testKeys = Credentials{AccessKey: "the-key", Secret: "the-secret", SessionToken: "the-token"}

// serveBucket returns the locations of keys in a new bucket, whose requests pass through front.
func serveBucket(t *testing.T, front func(w http.ResponseWriter, r *http.Request, s3 http.Handler)) func(key string) Location {
	backend := s3mem.New()
	check(t, backend.CreateBucket("data"))
	s3 := gofakes3.New(backend).Server()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) { front(w, r, s3) })
	return func(key string) Location {
		return Location{Kind: S3, Path: address + "/data/" + key, Credentials: &testKeys}
	}
}

func TestBucketURLs(t *testing.T) {
	for path, want := range map[string]string{
		"https://My-Sets.s3.amazonaws.com/a/b*.zst":       "my-sets.s3.amazonaws.com / us-east-1 a/b*.zst",
		"https://a.b.s3.eu-west-3.amazonaws.com/k%20?.gz": "a.b.s3.eu-west-3.amazonaws.com / eu-west-3 k ?.gz",
		"https://s3-us-gov-west-1.amazonaws.com/b/k":      "s3-us-gov-west-1.amazonaws.com /b/ us-gov-west-1 k",
		"s3://b/k%20":                        "b.s3.amazonaws.com / us-east-1 k%20",
		"s3://b/y=202?/m=1/k":                "b.s3.amazonaws.com / us-east-1 y=202?/m=1/k",
		"gs://b/k":                           "b.storage.googleapis.com / us-east-1 k",
		"http://s3.test:9000/b/k?versionId=": "s3.test:9000 /b/ us-east-1 k",
	} {
		b, key, err := newStore(t).bucketOf(Location{Path: path})
		check(t, err)
		if host, region := b.endpoint(); fmt.Sprint(host, " ", b.root, " ", region, " ", key) != want {
			t.Errorf("%s: got %s %s %s %s", path, host, b.root, region, key)
		}
	}
	for _, path := range []string{"http://s3.test/b", "ftp://s3.test/b/k", "b/k", "http://s3.test/*/k"} {
		_, _, err := newStore(t).bucketOf(Location{Path: path})
		wantCode(t, err, sqlerr.InvalidParameterValue)
	}
}

func TestS3SurvivesErrorsAndTruncatedReplies(t *testing.T) {
	var requests, pages atomic.Int64
	s, at := newStore(t), serveBucket(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		switch n := requests.Add(1); {
		case n%3 == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		case n%3 == 1 && r.Method == http.MethodGet:
			w = &brokenWriter{w, 200}
		case r.URL.Query().Has("list-type"):
			pages.Add(1)
		}
		r.URL.RawQuery += "&max-keys=2"
		s3.ServeHTTP(w, r)
	})
	data := noise(7000)
	for i := range 7 {
		check(t, s.write(at(fmt.Sprintf("a b/é+%d.gz", i)), Refuse, data[i*1000:][:1000]))
	}
	check(t, s.write(at("a b/deeper/x.gz"), Refuse, data))
	check(t, s.write(at("plain"), Refuse, data))
	if s.want(at("a b/*.gz"), data); pages.Load() < 4 {
		t.Errorf("the listing had %d pages", pages.Load())
	}
	s.want(at("a b/é+{1..2}.gz"), data[1000:3000])
	s.want(at("a b/é+{1,2}.gz"), data[1000:3000])
	s.want(at("**/x.gz"), data)
	s.wantRandom(at("plain"), data)
	wantCode(t, s.write(at("plain"), Refuse, nil), sqlerr.DuplicateFile)
	_, err := s.read(at("missing"))
	wantCode(t, err, sqlerr.UndefinedFile)
}

func TestALargeObjectAppearsWholeOrNotAtAll(t *testing.T) {
	var failing atomic.Bool
	var aborted atomic.Int64
	s, at := newStore(t), serveBucket(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodDelete {
			aborted.Add(1)
		} else if failing.Load() && r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			io.WriteString(w, "<Error><Code>InternalError</Code></Error>")
			return
		}
		s3.ServeHTTP(w, r)
	})
	data := noise(partBytes + 10)
	check(t, s.write(at("large"), Refuse, data))
	failing.Store(true)
	wantCode(t, s.write(at("large"), Replace, data[1:]), sqlerr.IOError)
	if s.want(at("large"), data); aborted.Load() != 1 {
		t.Errorf("%d uploads were aborted", aborted.Load())
	}
}

func TestS3SignsWithTheGivenKeysAndShowsNone(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "ambient")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "ambient")
	s, at := newStore(t), serveBucket(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		switch signature := r.Header.Get("Authorization"); {
		case signature == "":
			io.WriteString(w, "unsigned")
		case !strings.Contains(signature, "/eu-north-1/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		case strings.HasSuffix(r.URL.Path, "private"):
			http.Error(w, "<Error><Code>InvalidAccessKeyId</Code><Message>"+signature+"</Message></Error>", http.StatusForbidden)
		default:
			io.WriteString(w, r.Header.Get("X-Amz-Security-Token"))
		}
	})
	s.want(at("k"), []byte(testKeys.SessionToken))
	_, err := s.read(at("private"))
	if wantCode(t, err, sqlerr.InsufficientPrivilege); !strings.HasSuffix(err.Error(), "403 InvalidAccessKeyId") {
		t.Error(err)
	}
	keyless := Location{Kind: S3, Path: at("k").Path}
	s.want(keyless, []byte("unsigned"))
	s.Credentials = testKeys
	s.want(keyless, []byte(testKeys.SessionToken))
	keyless.Credentials = new(Credentials)
	s.want(keyless, []byte("unsigned"))
}
