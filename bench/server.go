//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const password = "bench"

var errNoPostgres = errors.New("PostgreSQL is left out: its initdb is neither on the PATH nor under /usr/lib/postgresql")

func (b *bench) launchPgch(e *engine) error {
	return b.launchServer(e, func(port string) *exec.Cmd {
		server := exec.Command(b.binary, "serve", "--data", e.dir, "--listen", "127.0.0.1:"+port, "--log-level", "warn")
		server.Env, server.Stderr = append(os.Environ(), "PGCH_PASSWORD="+password), os.Stderr
		if e.name == "pgch-1" {
			server.Env = append(server.Env, "GOMAXPROCS=1")
		} else if b.profile != "" {
			server.Args = append(server.Args, "--cpu-profile", filepath.Join(b.profile, fmt.Sprint(time.Now().UnixMilli(), ".pprof")))
		}
		return server
	})
}

func (b *bench) launchPostgres(e *engine) error {
	initdb, err := exec.LookPath("initdb")
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && found == nil {
		return errNoPostgres
	} else if err != nil {
		initdb = found[len(found)-1]
	}
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(filepath.Dir(initdb), name), args...)
		if c.Dir = e.dir; os.Getuid() == 0 { // PostgreSQL refuses to run as root
			const nobody = 65534
			os.Chown(e.dir, nobody, nobody)
			c.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return c
	}
	if output, err := command("initdb", "-D", e.dir, "-U", "postgres", "-A", "trust", "--no-sync", "--locale=C.UTF-8").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return b.launchServer(e, func(port string) *exec.Cmd {
		return command("postgres", "-D", e.dir, "-p", port, "-h", "127.0.0.1", "-k", "", "-c", "timezone=UTC", "-c", "shared_buffers=1GB", "-c", "max_wal_size=8GB")
	})
}

func (b *bench) launchServer(e *engine, command func(port string) *exec.Cmd) error {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := probe.Addr().String()
	probe.Close()
	_, port, _ := net.SplitHostPort(address)
	e.url, e.process = "postgres://postgres:"+password+"@"+address+"/postgres?sslmode=disable", command(port)
	e.connect = func() (connection, error) {
		c, err := pgconn.Connect(b.ctx, e.url)
		if err != nil {
			return nil, err
		}
		return wire{b.ctx, c}, nil
	}
	return e.process.Start()
}

// wire is a connection by the PostgreSQL protocol.
type wire struct {
	ctx  context.Context
	conn *pgconn.PgConn
}

func (w wire) close() { w.conn.Close(context.Background()) }

func (w wire) query(sql string) (a answer, err error) {
	a.elapsed, err = w.read(sql, func(values [][]byte) {
		row := make([]string, len(values))
		for i, value := range values {
			if row[i] = strings.TrimSuffix(string(value), "+00"); value == nil {
				row[i] = null
			}
		}
		a.rows = append(a.rows, row)
	})
	return a, err
}

func (w wire) drain(sql string) (a answer, err error) {
	a.elapsed, err = w.read(sql, func([][]byte) {})
	return a, err
}

func (w wire) read(sql string, row func([][]byte)) (time.Duration, error) {
	began := time.Now()
	results := w.conn.Exec(w.ctx, sql)
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			row(rows.Values())
		}
	}
	err := results.Close()
	return time.Since(began), err
}

func (w wire) copyFrom(name, sql string) (answer, error) {
	file, err := os.Open(name)
	if err != nil {
		return answer{}, err
	}
	defer file.Close()
	began := time.Now()
	_, err = w.conn.CopyFrom(w.ctx, file, sql)
	return answer{elapsed: time.Since(began)}, err
}

func (w wire) copyTo(name, sql string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = w.conn.CopyTo(w.ctx, file, sql)
	return errors.Join(err, file.Close())
}
