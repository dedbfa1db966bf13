package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sqlerr"
)

// database is what a backup is taken from or restored to.
type database interface {
	// run runs a statement that reads in or writes to out. Either may be nil.
	run(ctx context.Context, statement string, in io.Reader, out io.Writer) error
	close()
}

// connect opens the server or the data folder. Only with create may the folder be new.
func (f *backupFlags) connect(ctx context.Context, c console, create bool) (database, error) {
	notice := func(severity, message string) { fmt.Fprintf(c.err, "%s: %s\n", severity, message) }
	if f.Data != "" {
		return openDataFolder(f.Data, create, slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelWarn})), notice)
	}
	conn, err := f.dial(ctx, func(n *pgconn.Notice) { notice(n.Severity, n.Message) })
	return remoteServer{conn}, err
}

type remoteServer struct{ conn *pgconn.PgConn }

func (s remoteServer) run(ctx context.Context, statement string, in io.Reader, out io.Writer) (err error) {
	if in != nil {
		_, err = s.conn.CopyFrom(ctx, in, statement)
	} else {
		_, err = s.conn.CopyTo(ctx, out, statement)
	}
	return err
}

func (s remoteServer) close() { s.conn.Close(context.Background()) }

// dataFolder is a database that this process has opened.
type dataFolder struct {
	dir     string
	engine  *engine.Engine
	session *engine.Session
	// provisional has close remove a new database, whose unknown password would be in the way, and leave what was there before.
	provisional bool
	before      []os.DirEntry
}

func openDataFolder(dir string, create bool, logger *slog.Logger, notice func(severity, message string)) (_ *dataFolder, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("--data: %w", err)
	}
	f := &dataFolder{dir: dir, provisional: !hasEntry(entries, "meta"), before: entries}
	if f.provisional && !create {
		return nil, fmt.Errorf("--data: %q holds no database", dir)
	}
	if node, err := cluster.Remembered(dir); err != nil {
		return nil, fmt.Errorf("--data: %w", err)
	} else if node.Number != 0 {
		return nil, fmt.Errorf("--data: %q is a cluster's node, whose replicated tables would diverge: start it, and use --url", dir)
	}
	if f.engine, err = engine.Open(engine.Options{Dir: dir, Password: os.Getenv(passwordVariable), Logger: logger}); err != nil {
		return nil, fmt.Errorf("opening %s (for a server that is running, use --url): %w", dir, err)
	}
	f.session, err = f.engine.NewSession(engine.Administrator, "postgres", nil, func(severity string, n *sqlerr.Error) { notice(severity, n.Message) })
	if err != nil {
		return nil, errors.Join(err, f.engine.Close())
	}
	return f, nil
}

func (f *dataFolder) run(ctx context.Context, statement string, in io.Reader, out io.Writer) error {
	parsed, err := f.session.Parse(statement)
	if err == nil {
		_, err = f.session.Execute(ctx, parsed[0], nil, streamClient{in, out}, true)
	}
	return err
}

func (f *dataFolder) close() {
	f.session.Close()
	if f.engine.Close(); f.provisional {
		entries, _ := os.ReadDir(f.dir)
		for _, entry := range entries {
			if !hasEntry(f.before, entry.Name()) {
				os.RemoveAll(filepath.Join(f.dir, entry.Name()))
			}
		}
	}
}

func hasEntry(entries []os.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
}

// streamClient is the engine.Client of a statement that returns no rows.
type streamClient struct {
	in  io.Reader
	out io.Writer
}

func (streamClient) Columns(engine.Columns) error { return nil }
func (streamClient) Rows(*column.Batch) error     { return nil }

func (c streamClient) CopyIn(context.Context, bool, int) (io.Reader, error) { return c.in, nil }

func (c streamClient) CopyOut(bool, int) (func([]byte) error, error) {
	return func(data []byte) error {
		_, err := c.out.Write(data)
		return err
	}, nil
}
