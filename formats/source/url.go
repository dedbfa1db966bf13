package source

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/pgch/pgch/sqlerr"
)

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid URL").WithHint("It must begin with http:// or https:// and a host.")
	}
	return u, nil
}

func (at Location) newRequest(ctx context.Context, method string, u *url.URL, byteRange string) *http.Request {
	req := &http.Request{Method: method, URL: u, Host: u.Host, Header: http.Header{"User-Agent": {"pgch"}}}
	if maps.Copy(req.Header, at.Headers); byteRange != "" {
		req.Header.Set("Range", byteRange)
	}
	return req.WithContext(context.WithValue(ctx, redirectLimit{}, at.Redirects))
}

// call makes one attempt, which fails unless the status is a success.
func (n *network) call(req *http.Request) (*http.Response, error) {
	reply, err := n.send(req)
	if err != nil || succeeded(reply) {
		return reply, err
	}
	reply.Body.Close()
	return nil, statusError(shown(req.URL), reply.StatusCode, "")
}

func (s *Store) listURLs(_ context.Context, at Location, yield func(*File) bool) error {
	names, err := expand(at.Path)
	if err != nil {
		return err
	}
	for _, name := range names {
		u, err := parseURL(name)
		if err != nil {
			return err
		}
		get := func(ctx context.Context, byteRange string) (*http.Response, error) {
			return s.network.call(at.newRequest(ctx, http.MethodGet, u, byteRange))
		}
		if !yield(&File{Path: u.Path, Size: -1, content: &remote{s.network, shown(u), get}}) {
			break
		}
	}
	return nil
}

// post holds a file back until it is whole, and then sends it once: a POST cannot safely be repeated.
type post struct {
	*scratch
	network *network
	request *http.Request
}

func (s *Store) createPost(ctx context.Context, at Location) (target, error) {
	u, err := parseURL(at.Path)
	if err != nil {
		return nil, err
	}
	held, err := newScratch()
	return &post{held, s.network, at.newRequest(ctx, http.MethodPost, u, "")}, err
}

func (p *post) commit() error {
	if p.size > 0 {
		p.request.Body, p.request.ContentLength = io.NopCloser(p.written()), p.size
	}
	reply, err := p.network.call(p.request)
	if err != nil {
		return err
	}
	return reply.Body.Close()
}

func (p *post) discard() { p.file.Close() }
