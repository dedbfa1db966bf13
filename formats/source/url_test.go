package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// brokenWriter drops the connection after some bytes of the body.
type brokenWriter struct {
	http.ResponseWriter
	left int
}

func (w *brokenWriter) Write(p []byte) (int, error) {
	if w.left -= len(p); w.left >= 0 {
		return w.ResponseWriter.Write(p)
	}
	w.ResponseWriter.Write(p[:len(p)+w.left])
	w.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func TestDownloadsResumeOnlyTheSameFile(t *testing.T) {
	s, data := newStore(t), noise(50_000)
	var requests atomic.Int64
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, limit := requests.Add(1), 3000
		switch w.Header().Set("ETag", `"1"`); r.URL.Path {
		case "/busy":
			if n%3 != 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
		case "/changing":
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, n))
		case "/unversioned":
			w.Header().Del("ETag")
		case "/rangeless":
			if limit = len(data); r.Header.Get("Range") == "" {
				limit = 3000
			}
			r.Header.Del("Range")
		case "/stuck":
			r.Header.Del("Range")
		}
		http.ServeContent(&brokenWriter{w, limit}, r, "", time.Time{}, bytes.NewReader(data))
	})
	for _, path := range []string{"/breaking", "/busy", "/rangeless"} {
		s.want(Location{Kind: URL, Path: address + path}, data)
		s.wantRandom(Location{Kind: URL, Path: address + path}, data)
	}
	for _, path := range []string{"/changing", "/unversioned", "/stuck"} {
		_, err := s.read(Location{Kind: URL, Path: address + path})
		wantCode(t, err, sqlerr.IOError)
	}
}

func TestErrorsHoldNoSecretOfTheURL(t *testing.T) {
	s := newStore(t)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/drop":
			panic(http.ErrAbortHandler)
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	})
	for path, code := range map[string]sqlerr.Code{"/drop": sqlerr.IOError, "/loop": sqlerr.IOError, "/gone": sqlerr.UndefinedFile, "/%zz": sqlerr.InvalidParameterValue} {
		_, err := s.read(Location{Kind: URL, Path: strings.Replace(address, "//", "//u:secret@", 1) + path + "?token=secret"})
		if wantCode(t, err, code); strings.Contains(err.Error(), "secret") {
			t.Error(err)
		}
	}
}

func TestHeadersStayWithTheirServer(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "["+r.Header.Get("X-Key")+r.Referer()+"]")
	}
	other := serve(t, echo)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to, ok := map[string]string{"/near": "/echo", "/far": other}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			echo(w, r)
		}
	})
	newStore(t).want(Location{Kind: URL, Path: address + "/{near,far}", Headers: http.Header{"X-Key": {"k"}}}, []byte("[k][]"))
}

func TestRedirectsStopAtTheirLimit(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutSuffix(r.URL.Path, "x"); ok {
			http.Redirect(w, r, rest, http.StatusFound)
		} else {
			io.WriteString(w, "end")
		}
	})
	s := newStore(t)
	for _, kind := range []Kind{URL, S3} {
		for _, limit := range []int{0, 2, DefaultRedirects + 1} {
			at := Location{Kind: kind, Path: address + "/b/k" + strings.Repeat("x", limit), Credentials: new(Credentials), Redirects: &limit}
			s.want(at, []byte("end"))
			at.Path += "x"
			_, err := s.read(at)
			wantCode(t, err, sqlerr.IOError)
		}
	}
}

// Names resolve by a table, and the only address that can be connected to is that of the test's server.
func TestLinkLocalAddressesAreNeverDialled(t *testing.T) {
	s := newStore(t)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://inner.test/x", http.StatusFound)
	})
	var inner string
	s.network.resolve = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if host == "inner.test" {
			host = inner
		}
		return []netip.Addr{netip.MustParseAddr(host)}, nil
	}
	s.network.connect = func(_ context.Context, network, to string) (net.Conn, error) {
		if "http://"+to != address {
			t.Errorf("dialled %s", to)
			return nil, errors.New("refused")
		}
		return net.Dial(network, to)
	}
	for _, inner = range []string{"169.254.7.7", "::ffff:169.254.7.7", "fe80::7%none", "64:ff9b::169.254.7.7", metadataAddresses[0].String()} {
		for _, at := range []Location{{Kind: URL, Path: "http://inner.test/x"}, {Kind: URL, Path: address}, {Kind: S3, Path: "http://inner.test/b/*"}, {Kind: S3, Path: address + "/b/k"}} {
			_, err := s.read(at)
			wantCode(t, err, sqlerr.InsufficientPrivilege)
		}
		wantCode(t, s.write(Location{Kind: URL, Path: "http://inner.test/x"}, Replace, nil), sqlerr.InsufficientPrivilege)
	}
}

func TestWritingToAURLPostsOnce(t *testing.T) {
	posted := make(chan string, maxAttempts)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posted <- r.Method + " " + string(body)
		w.WriteHeader(http.StatusInternalServerError)
	})
	wantCode(t, newStore(t).write(Location{Kind: URL, Path: address}, Refuse, []byte("rows")), sqlerr.IOError)
	if got := <-posted; got != "POST rows" || len(posted) > 0 {
		t.Errorf("got %q and %d more", got, len(posted))
	}
}
