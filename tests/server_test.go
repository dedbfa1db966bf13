// Package tests drives a real pgch process over the wire, as its users do.
package tests

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const password = "throwaway"

// binary is the pgch that TestMain built.
var binary string

func TestMain(m *testing.M) {
	// Many cases wait for a schedule or a disk. A -parallel flag is parsed later, and overrides this.
	flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "pgch-tests-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "pgch")
	args := append([]string{"build", "-ldflags=-w", "-o", binary}, buildFlags...)
	if output, err := exec.Command("go", append(args, "../cmd/pgch")...).CombinedOutput(); err != nil {
		return fmt.Errorf("building pgch: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

// server is a pgch process that can be restarted on the same folder and port.
type server struct {
	t       *testing.T
	address string
	args    []string
	env     []string
	process *exec.Cmd
	exited  chan error
	log     lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func startServer(t *testing.T) *server {
	t.Helper()
	s := launch(t, "serve", "--data", t.TempDir())
	s.await()
	return s
}

// launch runs a pgch command until the test ends.
func launch(t *testing.T, args ...string) *server {
	t.Helper()
	return launchWith(t, nil, args...)
}

// launchWith adds to the environment, as a parallel test cannot with Setenv.
func launchWith(t *testing.T, env []string, args ...string) *server {
	t.Helper()
	s := &server{t: t, args: args, env: env}
	t.Cleanup(func() {
		s.stop(syscall.SIGTERM)
		if t.Failed() {
			t.Logf("the server's log:\n%s", s.log.String())
		}
	})
	s.spawn()
	return s
}

func (s *server) start() {
	s.t.Helper()
	s.spawn()
	s.await()
}

// spawn takes a new port each time, as the last may have gone to another test.
func (s *server) spawn() {
	s.t.Helper()
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	s.address = probe.Addr().String()
	probe.Close()

	process := exec.Command(binary, append(s.args, "--listen", s.address)...)
	process.Env = slices.Concat(os.Environ(), s.env, []string{"PGCH_PASSWORD=" + password})
	process.Stdout, process.Stderr = &s.log, &s.log
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	exited := make(chan error, 1)
	s.process, s.exited = process, exited
	go func() { exited <- process.Wait() }()
}

func (s *server) await() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.url())
		if err == nil {
			conn.Close(ctx)
			return
		}
		if len(s.exited) > 0 || ctx.Err() != nil {
			s.t.Fatalf("the server did not start: %v", err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *server) stop(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	process := s.process.Process
	impatience := time.AfterFunc(time.Minute, func() { process.Signal(syscall.SIGQUIT) }) // which logs where it hangs
	defer impatience.Stop()
	process.Signal(signal)
	if err := <-s.exited; err != nil && signal != syscall.SIGKILL {
		s.t.Errorf("the server did not stop cleanly: %v", err)
	}
	s.process = nil
}

func (s *server) url() string {
	return fmt.Sprintf("postgres://postgres:%s@%s/postgres?sslmode=disable", password, s.address)
}

func (s *server) connect() *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.url())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, conn *pgx.Conn, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := conn.Exec(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}
