package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

const (
	maxAttempts = 5
	dialTimeout = 10 * time.Second
	// stallTimeout is how long a connection may carry nothing while something is awaited.
	stallTimeout = time.Minute
)

// DefaultRedirects is how many redirects a read follows unless its Location says otherwise.
const DefaultRedirects = 10

// redirectLimit is the key under which a request's context has the Redirects of its Location.
type redirectLimit struct{}

// network sends requests to any address but those where clouds hand out a machine's credentials.
type network struct {
	client  *http.Client
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	// pause comes before the second attempt, and doubles for each further one.
	pause time.Duration
}

func newNetwork() *network {
	n := &network{resolve: net.DefaultResolver.LookupNetIP, connect: (&net.Dialer{Timeout: dialTimeout}).DialContext, pause: 100 * time.Millisecond}
	// There is no proxy, since that would connect where dial cannot check. Ranges count stored bytes, so nothing is decompressed.
	n.client = &http.Client{
		Transport:     &http.Transport{DialContext: n.dial, DisableCompression: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: stallTimeout / 2},
		CheckRedirect: redirect,
	}
	return n
}

var (
	// metadataAddresses are those that are not link-local: Amazon's and Google's for IPv6, and Alibaba's.
	metadataAddresses = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200")}
	nat64             = netip.MustParsePrefix("64:ff9b::/96")
)

func isForbidden(addr netip.Addr) bool {
	if addr = addr.WithZone("").Unmap(); nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr.IsLinkLocalUnicast() || addr.IsMulticast() || slices.Contains(metadataAddresses, addr)
}

// dial connects to the very addresses that it has checked, so neither a redirect nor a second answer from DNS gets past.
func (n *network) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := n.resolve(ctx, "ip", host)
	if slices.ContainsFunc(addrs, isForbidden) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "host %q has a link-local or cloud metadata address, which is refused", host)
	}
	for _, addr := range addrs {
		var conn net.Conn
		if conn, err = n.connect(ctx, network, net.JoinHostPort(addr.Unmap().String(), port)); err == nil {
			return watchedConn{conn}, nil
		}
	}
	return nil, err
}

// watchedConn fails once it stalls.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// redirect follows only reads that are not signed, and keeps the user's headers from other servers.
func redirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if first.Method != http.MethodGet || first.Header.Get(payloadHashHeader) != "" {
		return http.ErrUseLastResponse
	}
	most := DefaultRedirects
	if given, _ := first.Context().Value(redirectLimit{}).(*int); given != nil {
		most = *given
	}
	if len(via) > most {
		return sqlerr.New(sqlerr.IOError, "%s redirects more than %d times", shown(first.URL), most).
			WithHint("The settings max_http_get_redirects and s3_max_redirects allow more.")
	}
	if next.Header.Del("Referer"); next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme {
		if next.Header = (http.Header{}); first.Header.Get("Range") != "" {
			next.Header.Set("Range", first.Header.Get("Range"))
		}
	}
	return nil
}

// shown is a URL without the parts that may be secret.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.Path }

// transient marks a failure that another attempt may not meet.
type transient struct{ error }

func (t transient) Unwrap() error { return t.error }

// retry calls attempt until it succeeds or fails for good.
func (n *network) retry(ctx context.Context, attempt func() error) error {
	for tried := 1; ; tried++ {
		err := attempt()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		again, ok := err.(transient)
		if !ok {
			return err
		}
		if tried == maxAttempts {
			return again.error
		}
		select {
		case <-time.After(n.pause << (tried - 1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// send makes one attempt, and returns a reply of any status.
func (n *network) send(req *http.Request) (*http.Response, error) {
	reply, err := n.client.Do(req)
	if err == nil {
		return reply, nil
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return nil, refusal
	}
	// The outermost error quotes the whole URL.
	failure := sqlerr.New(sqlerr.IOError, "could not reach %s: %v", shown(req.URL), cmp.Or(errors.Unwrap(err), err))
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if lookup, ok := errors.AsType[*net.DNSError](err); untrusted || ok && lookup.IsNotFound {
		return nil, failure
	}
	return nil, transient{failure}
}

// statusError is the failure of a request about a named file.
func statusError(name string, status int, reason string) error {
	code := sqlerr.IOError
	switch status {
	case http.StatusNotFound, http.StatusGone:
		code = sqlerr.UndefinedFile
	case http.StatusUnauthorized, http.StatusForbidden:
		code = sqlerr.InsufficientPrivilege
	}
	err := sqlerr.New(code, "the request for %q failed: %d %s", name, status, cmp.Or(reason, http.StatusText(status)))
	if status >= 500 && status != http.StatusNotImplemented || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return transient{err}
	}
	return err
}

// succeeded counts a range past the end too, which is how a server answers for an empty file.
func succeeded(reply *http.Response) bool {
	return reply.StatusCode/100 == 2 || reply.StatusCode == http.StatusRequestedRangeNotSatisfiable
}
