package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
)

// standardStream stands for a tar archive on standard output or input.
const standardStream = "-"

// backupFlags are those of both commands.
type backupFlags struct {
	clientFlags
	Data          string   `placeholder:"DIR" help:"A data folder that no server has open, in place of --url."`
	Database      []string `placeholder:"NAME" help:"Only these databases (default: everything, with the roles)."`
	Table         []string `placeholder:"NAME" help:"Only these tables, views and dictionaries."`
	Base          string   `placeholder:"PLACE" help:"Another place, whose files this backup shares."`
	StructureOnly bool     `help:"Definitions, and no rows."`
}

type backupCommand struct {
	Place string `arg:"" help:"A folder, an S3 URL (keys are in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY), or - for a tar archive on standard output."`
	backupFlags
}

func (f *backupFlags) statement() *sql.Backup {
	st := new(sql.Backup)
	for _, name := range f.Database {
		st.Items = append(st.Items, sql.BackupItem{Scope: sql.BackupDatabase, Name: sql.TableName{Name: name}})
	}
	for _, name := range f.Table {
		st.Items = append(st.Items, sql.BackupItem{Scope: sql.BackupRelation, Name: qualified(name)})
	}
	if st.Items == nil {
		st.Items = []sql.BackupItem{{Scope: sql.BackupAll}}
	}
	if f.StructureOnly {
		addSetting(st, "structure_only", "1")
	}
	return st
}

func qualified(name string) sql.TableName {
	if schema, relation, ok := strings.Cut(name, "."); ok {
		return sql.TableName{Schema: schema, Name: relation}
	}
	return sql.TableName{Schema: catalog.DefaultSchema, Name: name}
}

func addSetting(st *sql.Backup, name, value string) {
	st.Settings = append(st.Settings, sql.Option{Name: name, Value: value, HasValue: true})
}

func (cmd *backupCommand) Run(ctx context.Context, c console) error {
	var opened places
	defer opened.close()
	report, stored := c.out, func() backup.Blobs { return nil }
	var to backup.Target
	if cmd.Place == standardStream {
		if isTerminal(c.out) || cmd.Base != "" {
			return errors.New("an archive needs a file or a pipe on standard output, and takes no --base")
		}
		to, report = backup.NewWriter(c.out, func(table.Blob) bool { return false }), c.err
	} else if addition, err := cmd.addTo(ctx, &opened); err != nil {
		return explain(err, "no backup was made")
	} else {
		to, stored = addition, addition.Stored
	}
	db, err := cmd.connect(ctx, c, false)
	if err != nil {
		return err
	}
	defer db.close()

	var m *backup.Manifest
	var progress backup.Progress
	for again := true; again; {
		skipped := stored()
		err = pipe(c, func(w io.Writer) error { return db.run(ctx, cmd.skipping(skipped), nil, w) }, func(r io.Reader) (err error) {
			var from *backup.Reader
			if from, m, err = backup.NewReader(r); err != nil {
				return err
			}
			return backup.Copy(ctx, m, from, to, &progress)
		})
		again = err != nil && len(stored()) < len(skipped) // the server has left out a file that is damaged here
	}
	if err != nil {
		return explain(err, "no backup was made")
	}
	_, err = fmt.Fprintf(report, "Backup %s is complete: copied %d of %d files, %d of %d bytes.\n",
		m.ID, progress.FilesCopied.Load(), progress.Files.Load(), progress.BytesCopied.Load(), progress.Bytes.Load())
	return err
}

func (cmd *backupCommand) addTo(ctx context.Context, opened *places) (*backup.Addition, error) {
	place, base, err := opened.openWithBase(cmd.Place, cmd.Base)
	if err != nil {
		return nil, err
	}
	return place.Add(ctx, base)
}

// skipping returns the statement for a backup of which the server need not send some blobs.
func (cmd *backupCommand) skipping(blobs backup.Blobs) string {
	st := cmd.statement()
	var names strings.Builder
	for _, blob := range blobs {
		names.WriteString(string(blob) + " ")
	}
	if names.Len() > 0 {
		addSetting(st, "skip_files", names.String())
	}
	return sql.Format(st)
}

// pipe runs a writer beside its reader, and returns the error of the one that failed first.
func pipe(c console, write func(io.Writer) error, read func(io.Reader) error) error {
	bar := c.progressBar(-1, progressbar.OptionShowBytes(true))
	defer bar.Finish()
	r, w := io.Pipe()
	outcomes := make(chan error, 2)
	go func() {
		err := write(w)
		outcomes <- err
		w.CloseWithError(err)
	}()
	go func() {
		err := read(io.TeeReader(r, bar))
		outcomes <- err
		r.CloseWithError(err)
	}()
	return cmp.Or(<-outcomes, <-outcomes)
}
