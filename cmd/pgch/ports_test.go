package main

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func refusal(t *testing.T, url string) string {
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		conn.Close(t.Context())
		return ""
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return "no connection"
}

func TestTLSModes(t *testing.T) {
	t.Setenv(passwordVariable, "secret")
	t.Setenv("PGPASSWORD", "secret")
	dir := t.TempDir()
	verified := "?sslmode=verify-full&channel_binding=require&sslrootcert=" + filepath.Join(dir, "server.crt")
	for _, c := range []struct{ listen, mode, plain, encrypted string }{
		{"0.0.0.0:0", "auto", "28000", ""},
		{"0.0.0.0:0", "optional", "", ""},
		{"0.0.0.0:0", "off", "", "no connection"},
		{"127.0.0.1:0", "auto", "", "no connection"},
		{"127.0.0.1:0", "require", "28000", ""},
	} {
		url, _, stop := start(t, "serve", "--data", dir, "--listen", c.listen, "--tls", c.mode)
		if got := refusal(t, url); got != "" {
			t.Errorf("%+v: the printed URL gives %s", c, got)
		}
		url, _, _ = strings.Cut(url, "?")
		for options, want := range map[string]string{"?sslmode=disable": c.plain, verified: c.encrypted, verified + "&sslnegotiation=direct": c.encrypted} {
			if got := refusal(t, url+options); got != want {
				t.Errorf("%+v with %s: got %q", c, options, got)
			}
		}
		stop()
	}
}

func TestCertificateIsRenewedInPlace(t *testing.T) {
	dir := t.TempDir()
	files, err := generatedCertificate(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	first := files.current()
	certificate, key, _ := selfSign()
	replace := func(name string, content []byte) {
		if err := errors.Join(os.WriteFile(name, content, 0o600), os.Chtimes(name, time.Time{}, time.Now().Add(time.Hour))); err != nil {
			t.Fatal(err)
		}
	}
	if replace(files.certFile, certificate); files.current() != first {
		t.Error("a certificate was taken before its key")
	}
	if replace(files.keyFile, key); files.current().Leaf.Equal(first.Leaf) {
		t.Error("the old certificate stayed")
	}
	if err := execute(t.Context(), io.Discard, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--tls-cert", files.keyFile, "--tls-key", files.keyFile); err == nil {
		t.Error("a key served as a certificate")
	}
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestHealthAndMetrics(t *testing.T) {
	address := freeAddress(t)
	url, _, stop := start(t, "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", address, "--tls", "optional")
	defer stop()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "CREATE TABLE salaries (n Int32); INSERT INTO salaries VALUES (1), (2); SELECT 1 / 0"); err == nil {
		t.Fatal("no error")
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	for path, wants := range map[string][]string{
		"/health":  {"ok\n"},
		"/metrics": {"\npgch_connections 1\n", "\npgch_statements_failed_total 1\n", "\npgch_inserted_rows_total 2\n", "\npgch_statement_seconds_count 3\n", "\ngo_goroutines "},
	} {
		for _, scheme := range []string{"http://", "https://"} {
			response, err := client.Get(scheme + address + path)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			for _, want := range wants {
				if response.StatusCode != http.StatusOK || !strings.Contains(string(body), want) || strings.Contains(string(body), "salaries") {
					t.Fatalf("%s%s: want %q in\n%s", scheme, path, want, body)
				}
			}
		}
	}
}
