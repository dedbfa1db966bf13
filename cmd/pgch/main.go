// Command pgch is an analytical database that speaks the PostgreSQL protocol.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/pgch/pgch/engine"
)

type commandLine struct {
	Serve         serveCommand         `cmd:"" help:"Run the server. The first start creates the user postgres, with the password in PGCH_PASSWORD or else a random one."`
	Demo          demoCommand          `cmd:"" help:"Serve a temporary database of generated events and views over them."`
	Load          loadCommand          `cmd:"" help:"Load local files into a table, all or nothing."`
	Backup        backupCommand        `cmd:"" help:"Copy a consistent snapshot to a folder or S3. A later backup to the same place copies only what is new."`
	Restore       restoreCommand       `cmd:"" help:"Restore a backup into a running server or a data folder, all or nothing."`
	ResetPassword resetPasswordCommand `cmd:"" help:"Give a user the password in PGCH_PASSWORD, or else a random one, while the server is stopped."`
	Version       versionCommand       `cmd:"" help:"Print the version."`
}

// console is where a command writes: results to out, the log and progress to err.
type console struct{ out, err io.Writer }

type logFlags struct {
	LogFormat string     `enum:"text,json" default:"text" placeholder:"FORMAT" help:"How the log on standard error is written: text (the default) or json."`
	LogLevel  slog.Level `default:"info" placeholder:"LEVEL" help:"The least that is logged: debug, info (the default), warn or error."`
}

func (f logFlags) logger(c console) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.err, options))
	}
	return slog.New(slog.NewTextHandler(c.err, options))
}

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // a reader of the log that goes away must not end the server
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	parser := newParser(ctx, console{os.Stdout, os.Stderr})
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	tuneMemory(command)
	parser.FatalIfErrorf(command.Run())
}

func newParser(ctx context.Context, c console) *kong.Kong {
	return kong.Must(new(commandLine),
		kong.Name("pgch"),
		kong.Description("An analytical database that speaks the PostgreSQL protocol."),
		kong.DefaultEnvars("PGCH"),
		kong.ShortUsageOnError(),
		kong.Writers(c.out, c.err),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(c))
}

type versionCommand struct{}

func (versionCommand) Run(c console) error {
	_, err := fmt.Fprintf(c.out, "pgch %s %s %s/%s\n", engine.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
