// Command pgch is an analytical database that speaks the PostgreSQL protocol.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/pgch/pgch/engine"
)

const description = `An analytical database that speaks the PostgreSQL protocol.

Try "pgch demo" first. SQL is sent by psql or any other PostgreSQL client.`

type commandLine struct {
	VersionFlag kong.VersionFlag `name:"version" env:"-" help:"Print the version."`

	Serve         serveCommand         `cmd:"" set:"default_http=none" help:"Run the server. The first start creates the user postgres, with the password in PGCH_PASSWORD or else a random one."`
	Demo          demoCommand          `cmd:"" set:"default_http=a free port on loopback" help:"Serve a temporary database of generated events and views over them, with its status page."`
	Load          loadCommand          `cmd:"" help:"Load local files into a table, all or nothing."`
	Backup        backupCommand        `cmd:"" help:"Copy a consistent snapshot to a folder or S3. A later backup to the same place copies only what is new."`
	Restore       restoreCommand       `cmd:"" help:"Restore a backup into a running server or a data folder, all or nothing."`
	ResetPassword resetPasswordCommand `cmd:"" help:"Give a user the password in PGCH_PASSWORD, or else a random one, while the server is stopped."`
	Version       versionCommand       `cmd:"" help:"Print the version."`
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
	command, err := parser.Parse(withHelpFlag(os.Args[1:]))
	parser.FatalIfErrorf(err)
	tuneMemory(command)
	scheduleAsBatch()
	parser.FatalIfErrorf(command.Run())
}

// withHelpFlag turns "pgch" and "pgch help COMMAND" into requests for help.
func withHelpFlag(args []string) []string {
	if len(args) > 0 && args[0] != "help" {
		return args
	}
	return append(args[min(1, len(args)):], "--help")
}

func newParser(ctx context.Context, c console) *kong.Kong {
	return kong.Must(new(commandLine),
		kong.Name("pgch"),
		kong.Description(description),
		kong.Vars{"version": version()},
		kong.PostBuild(withholdVariables),
		kong.DefaultEnvars("PGCH"),
		kong.ShortUsageOnError(),
		kong.Writers(c.out, c.err),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(c))
}

// withholdVariables leaves only PGCH_URL to the commands that move data. A variable that
// was set for another command, as PGCH_DATA is, would change what they do unseen.
func withholdVariables(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			if slices.Contains([]string{"load", "backup", "restore"}, command.Name) && flag.Name != "url" {
				flag.Envs = []string{"-"}
			}
		}
	}
	return nil
}

type versionCommand struct{}

func (versionCommand) Run(c console) error {
	_, err := fmt.Fprintln(c.out, version())
	return err
}

func version() string {
	return fmt.Sprintf("pgch %s %s %s/%s", engine.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
