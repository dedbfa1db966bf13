package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/web"
	"github.com/pgch/pgch/wire"
)

// portFlags say how clients reach a server.
type portFlags struct {
	Listen  string `default:"127.0.0.1:5433" placeholder:"HOST:PORT" help:"Address to accept connections on (default ${default})."`
	HTTP    string `name:"http" placeholder:"HOST:PORT" help:"Address for the status page, /health and /metrics (default: ${default_http})."`
	TLS     string `name:"tls" enum:"auto,require,optional,off" default:"auto" placeholder:"MODE" help:"auto (the default) requires TLS unless the address is loopback. The others are require, optional and off."`
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"The TLS certificate and its chain, in PEM. Without it, one is generated in the data folder if needed."`
	TLSKey  string `name:"tls-key" placeholder:"FILE" help:"The certificate's private key, in PEM."`
}

// ports are a server's open listeners.
type ports struct {
	// http is nil without --http.
	wire, http net.Listener
	mode       string
	// certificate is nil without TLS.
	certificate func() *tls.Certificate
	logger      *slog.Logger
}

// open takes the ports. dir is the data folder, which must exist.
func (f *portFlags) open(dir string, logger *slog.Logger) (_ *ports, err error) {
	p := &ports{mode: f.TLS, logger: logger}
	if p.wire, err = listen("--listen", f.Listen); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if f.HTTP != "" {
		if p.http, err = listen("--http", f.HTTP); err != nil {
			return nil, err
		}
	}
	var files *certificateFiles
	switch {
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return nil, errors.New("--tls-cert and --tls-key: give both or neither")
	case f.TLSCert != "" && f.TLS == "off":
		return nil, errors.New("--tls-cert: there is no use for it with --tls off")
	case f.TLSCert != "":
		files = &certificateFiles{certFile: f.TLSCert, keyFile: f.TLSKey, logger: logger}
		if err := files.reload(); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	case f.TLS == "optional" || p.requiresTLS(p.wire) || p.requiresTLS(p.http):
		if files, err = generatedCertificate(dir, logger); err != nil {
			return nil, fmt.Errorf("generating a TLS certificate: %w", err)
		}
	default:
		return p, nil
	}
	p.certificate = files.current
	return p, nil
}

func listen(flag, address string) (net.Listener, error) {
	// To net.Listen, an empty PGCH_LISTEN would mean any port of every interface.
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return nil, fmt.Errorf("%s: %q is not HOST:PORT, such as 127.0.0.1:5433", flag, address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w (%s chooses another address)", err, flag)
	}
	return listener, nil
}

func (p *ports) requiresTLS(listener net.Listener) bool {
	return listener != nil && (p.mode == "require" || p.mode == "auto" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback())
}

func (p *ports) close() {
	if p.wire.Close(); p.http != nil {
		p.http.Close()
	}
}

// serve answers clients until ctx ends and they have drained. HTTP goes on meanwhile, to say so.
func (p *ports) serve(ctx context.Context, db *engine.Engine, drain time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	undrained, drained := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer drained()
		return wire.Serve(ctx, p.wire, db, wire.Options{Logger: p.logger, Certificate: p.certificate, RequireTLS: p.requiresTLS(p.wire), Drain: drain})
	})
	if p.http != nil {
		group.Go(func() error {
			return web.Serve(undrained, p.http, db, web.Options{Logger: p.logger, Certificate: p.certificate, RequireTLS: p.requiresTLS(p.http), Draining: ctx.Done()})
		})
	}
	return group.Wait()
}

// connectionURL returns what psql takes to log in as the administrator. password may be empty.
func (p *ports) connectionURL(password string) string {
	u := url.URL{Scheme: "postgres", User: url.User(engine.Administrator), Host: reachable(p.wire), Path: "postgres"}
	if password != "" {
		u.User = url.UserPassword(engine.Administrator, password)
	}
	if p.requiresTLS(p.wire) {
		u.RawQuery = "sslmode=require"
	}
	return u.String()
}

// statusURL returns the status page's address, with a login if there is a password.
func (p *ports) statusURL(password string) string {
	u := url.URL{Scheme: "http", Host: reachable(p.http), Path: "/"}
	if password != "" {
		u.User = url.UserPassword(engine.Administrator, password)
	}
	if p.requiresTLS(p.http) {
		u.Scheme = "https"
	}
	return u.String()
}

// reachable returns an address at which this machine reaches a listener.
func reachable(listener net.Listener) string {
	if address := listener.Addr().(*net.TCPAddr); address.IP.IsUnspecified() {
		return fmt.Sprint("localhost:", address.Port)
	}
	return listener.Addr().String()
}
