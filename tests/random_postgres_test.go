package tests

import (
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// startPostgres runs a PostgreSQL with the C collation until the test ends, and returns its URL.
func startPostgres(t *testing.T) string {
	t.Helper()
	programs := postgresPrograms(t)
	// Not t.TempDir, whose parent another user cannot enter.
	dir, err := os.MkdirTemp("", "pgch-postgres-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	data, passwordFile := filepath.Join(dir, "data"), filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o644); err != nil {
		t.Fatal(err)
	}
	owner := unprivilegedOwner(t, dir)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	initdb := command("initdb", "--pgdata", data, "--username", "postgres", "--auth", "password", "--pwfile", passwordFile,
		"--locale", "C", "--encoding", "UTF8", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := probe.Addr().(*net.TCPAddr)
	probe.Close()
	var log lockedBuffer
	postgres := command("postgres", "-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(address.Port), "-k", "",
		"-c", "fsync=off", "-c", "jit=off", "-c", "timezone=UTC", "-c", "statement_timeout=10s")
	postgres.Stdout, postgres.Stderr = &log, &log
	if err := postgres.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		postgres.Process.Signal(syscall.SIGINT)
		postgres.Wait()
	})

	url := "postgres://postgres:" + password + "@" + address.String() + "/postgres?sslmode=disable"
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := pgconn.Connect(t.Context(), url)
		if err == nil {
			conn.Close(t.Context())
			return url
		}
		if time.Now().After(deadline) {
			t.Fatalf("PostgreSQL did not start: %v\n%s", err, log.String())
		}
	}
}

// postgresPrograms returns the folder of initdb and postgres, or skips the test.
func postgresPrograms(t *testing.T) string {
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
		if len(installed) == 0 {
			t.Skip("PostgreSQL is not installed: there is no initdb in PATH or /usr/lib/postgresql/*/bin")
		}
		initdb = installed[len(installed)-1]
	}
	if initdb, err = filepath.EvalSymlinks(initdb); err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(initdb)
}

// unprivilegedOwner gives dir to the user nobody if the test runs as root, which
// PostgreSQL refuses to do. Otherwise it returns nil.
func unprivilegedOwner(t *testing.T, dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	if err := os.Chown(dir, uid, gid); err != nil {
		t.Fatal(err)
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
