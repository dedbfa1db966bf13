package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func execute(ctx context.Context, out io.Writer, args ...string) error {
	command, err := newParser(ctx, console{out, io.Discard}).Parse(args)
	if err != nil {
		return err
	}
	return command.Run()
}

// start runs a command until it prints its URL, and returns that, all output so far, and a way to stop it.
func start(t *testing.T, args ...string) (url, output string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- execute(ctx, writer, args...)
		writer.Close()
	}()
	for lines := bufio.NewScanner(reader); url == "" && lines.Scan(); output += lines.Text() + "\n" {
		url = regexp.MustCompile(`postgres://[^']+`).FindString(lines.Text())
	}
	go io.Copy(io.Discard, reader)
	stop = func() {
		cancel()
		if err := <-ended; err != nil {
			t.Fatal(err)
		}
	}
	if url == "" {
		stop()
	}
	return url, output, stop
}

func ask(t *testing.T, url, query string) (answer string) {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), query).Scan(&answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestServeShowsThePasswordOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	t.Setenv(passwordVariable, "")
	t.Setenv("PGCH_DATA", dir)
	t.Setenv("PGCH_TIMEZONE", "Asia/Tokyo")

	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	if err := execute(t.Context(), io.Discard, "serve", "--listen", busy.Addr().String()); err == nil {
		t.Fatal("the server started on a port that is taken")
	}

	first, _, stop := start(t, "serve", "--listen", "127.0.0.1:0")
	if zone := ask(t, first, "SHOW TimeZone"); zone != "Asia/Tokyo" {
		t.Errorf("the zone is %s", zone)
	}
	stop()
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the data folder is %v, %v", info, err)
	}

	second, _, stop := start(t, "serve", "--listen", "127.0.0.1:0")
	defer stop()
	login, _, _ := strings.Cut(first, "@")
	user, address, _ := strings.Cut(second, "@")
	if user != "postgres://postgres" || ask(t, login+"@"+address, "SELECT current_user") != "postgres" {
		t.Errorf("the second start printed %s", second)
	}
}

func TestDemo(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv(passwordVariable, "it's a secret")
	url, output, stop := start(t, "demo", "--listen", "127.0.0.1:0", "--rows", "20000")
	if total := ask(t, url, "SELECT (sum(events) >= 20000 AND sum(events) = (SELECT count() FROM events))::text FROM daily"); total != "true" {
		t.Error("the views do not count the events")
	}
	stop()
	answers := regexp.MustCompile(`(?m)^ +country +users.*\n(.+\n){5}`).FindAllString(output, -1)
	if len(answers) != 2 || answers[0] != answers[1] {
		t.Errorf("want one answer twice in:\n%s", output)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}

func TestVersion(t *testing.T) {
	var out strings.Builder
	if err := execute(t.Context(), &out, "version"); err != nil || !strings.HasPrefix(out.String(), "pgch ") {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestHelpCommand(t *testing.T) {
	for args, want := range map[string]string{"": "--help", "help": "--help", "help load": "load --help", "load help": "load help"} {
		if got := strings.Join(withHelpFlag(strings.Fields(args)), " "); got != want {
			t.Errorf("pgch %s is read as %q, not %q", args, got, want)
		}
	}
}

func TestEmptyVariablesAreRefused(t *testing.T) {
	for variable, flag := range map[string]string{"PGCH_LISTEN": "--listen", "PGCH_DATA": "--data"} {
		t.Setenv("PGCH_LISTEN", "127.0.0.1:0")
		t.Setenv("PGCH_DATA", t.TempDir())
		t.Setenv(variable, "")
		if err := execute(t.Context(), io.Discard, "serve"); err == nil || !strings.HasPrefix(err.Error(), flag+":") {
			t.Errorf("%s: got %v", variable, err)
		}
	}
}
