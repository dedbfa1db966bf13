package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// clientFlags name the server of a command that is its client.
type clientFlags struct {
	URL string `default:"postgres://postgres@127.0.0.1:5433/postgres" placeholder:"URL" help:"The server (default ${default}). A password can also be in PGPASSWORD or PGCH_PASSWORD."`
}

// dial logs in. Its errors leave out pgconn's list of attempts, which begins with a harmless one at TLS.
func (f clientFlags) dial(ctx context.Context, notice func(*pgconn.Notice)) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(f.URL)
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	config.Password = cmp.Or(config.Password, os.Getenv(passwordVariable))
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notice(n) }
	conn, err := pgconn.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if refusal.Code == string(sqlerr.InvalidPassword) {
			refusal.Hint = "Give the password in --url, PGPASSWORD or PGCH_PASSWORD."
		}
		return nil, explain(refusal, "cannot log in")
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil, fmt.Errorf("%w (pgch serve starts a server, and --url names another)", failure)
	}
	return conn, err
}

func quoteNames(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sql.QuoteName(name)
	}
	return strings.Join(quoted, separator)
}

// quoteString uses the one kind of literal that both dialects read alike.
func quoteString(s string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(s) + "'"
}

// explain words an error about a file or a table, with all that the server or a format said of it.
func explain(err error, subject string) error {
	e, ok := errors.AsType[*sqlerr.Error](err)
	remote, isRemote := errors.AsType[*pgconn.PgError](err)
	if isRemote {
		e, ok = &sqlerr.Error{Message: remote.Message, Detail: remote.Detail, Hint: remote.Hint, Where: remote.Where}, true
	}
	if !ok {
		return fmt.Errorf("%s: %w", subject, err)
	}
	if e.Where != "" {
		subject += ", " + e.Where
	}
	message := subject + ": " + e.Message
	if isRemote && e.Where != "" { // the server names the place in its message
		message = e.Message
	}
	return errors.New(strings.TrimSpace(message + "\n" + strings.TrimSpace(e.Detail+" "+e.Hint)))
}
