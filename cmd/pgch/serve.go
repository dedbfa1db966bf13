package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/kv"
)

// passwordVariable has no flag, because other users can read a command line.
const passwordVariable = "PGCH_PASSWORD"

type serveCommand struct {
	Data string `default:"./pgch-data" placeholder:"DIR" help:"Folder that holds the database (default ${default})."`
	portFlags
	logFlags
	clusterFlags
	CPUProfile     string        `name:"cpu-profile" placeholder:"FILE" help:"Write a CPU profile of the whole run there, for go tool pprof."`
	Drain          time.Duration `default:"8s" placeholder:"TIME" help:"How long statements and transactions may go on after SIGTERM (default ${default})."`
	Memory         memorySize    `placeholder:"SIZE" help:"The most memory for the whole server, such as 512MiB, 8G or 50% (default 90% of the cgroup's or the machine's)."`
	Timezone       string        `default:"UTC" placeholder:"ZONE" help:"The server's time zone, such as Europe/Oslo (default ${default})."`
	MaxConnections uint16        `default:"1000" placeholder:"N" help:"The most clients to serve at once (default ${default})."`
	Files          string        `placeholder:"DIR" help:"The only folder that file() reads and writes. Without it, file() is refused."`
	AWSKeys        bool          `name:"aws-keys" help:"Let s3() sign with the keys in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN when a call gives none."`
}

func (cmd *serveCommand) Run(ctx context.Context, c console) error {
	logger := cmd.logger(c)
	zone, err := column.LoadZone(cmd.Timezone)
	if err != nil {
		return fmt.Errorf("--timezone: %w", err)
	}
	if cmd.MaxConnections == 0 {
		return errors.New("--max-connections: must be at least 1")
	}
	if cmd.CPUProfile != "" {
		file, err := os.Create(cmd.CPUProfile)
		if err != nil {
			return fmt.Errorf("--cpu-profile: %w", err)
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if err := kv.MakeDir(kv.OS(), cmd.Data); err != nil {
		return fmt.Errorf("--data: cannot use %q as a folder: %w", cmd.Data, err)
	}
	// The ports come first: failing after the first Open would lose the random password.
	ports, err := cmd.open(cmd.Data, logger)
	if err != nil {
		return err
	}
	defer ports.close()
	files, err := cmd.fileOptions()
	if err != nil {
		return err
	}
	member, err := cmd.join(ctx, cmd.Data, ports.wire, logger)
	if err != nil {
		return err
	}
	defer member.close()
	db, err := engine.Open(engine.Options{
		Node: member.node, Name: member.name, Address: reachable(ports.wire),
		Dir: cmd.Data, Password: os.Getenv(passwordVariable), Zone: zone, Memory: int64(cmd.Memory), Logger: logger, MaxConnections: int(cmd.MaxConnections), Files: files,
	})
	if err != nil {
		return fmt.Errorf("opening %s: %w", cmd.Data, err)
	}

	password := db.GeneratedPassword()
	if password != "" {
		fmt.Fprintf(c.out, "Created the user %s. Its password is in this URL, and will not be shown again.\n", engine.Administrator)
	}
	member.announce(c.out)
	fmt.Fprintf(c.out, "pgch is ready: psql '%s'\n", ports.connectionURL(password))
	if ports.http != nil {
		fmt.Fprintf(c.out, "The status page is at %s\n", ports.statusURL(""))
	}
	started := []any{"version", engine.Version(), "data", cmd.Data, "listen", ports.wire.Addr().String(), "tls_required", ports.requiresTLS(ports.wire)}
	if ports.http != nil {
		started = append(started, "http", ports.http.Addr().String())
	}
	logger.Info("started", started...)
	defer logger.Info("stopped")
	defer context.AfterFunc(ctx, func() { logger.Info("draining", "limit", cmd.Drain.String()) })()
	return errors.Join(ports.serve(ctx, db, cmd.Drain), db.Close())
}

func (cmd *serveCommand) fileOptions() (source.Options, error) {
	options := source.Options{Folder: cmd.Files}
	if cmd.AWSKeys {
		keys := awsKeys()
		if options.Credentials = keys; keys.AccessKey == "" || keys.Secret == "" {
			return options, errors.New("--aws-keys: AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set")
		}
	}
	if cmd.Files == "" {
		return options, nil
	}
	files, err := realPath(cmd.Files)
	if err != nil {
		return options, fmt.Errorf("--files: %w", err)
	}
	data, err := realPath(cmd.Data)
	if err != nil {
		return options, fmt.Errorf("--data: %w", err)
	}
	if relative, err := filepath.Rel(files, data); err == nil && filepath.IsLocal(relative) {
		return options, fmt.Errorf("--files: %q holds the data folder, which file() could then read and overwrite", cmd.Files)
	}
	return options, nil
}
