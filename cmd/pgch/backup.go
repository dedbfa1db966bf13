package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
)

// standardStream stands for a tar archive on standard output or input.
const standardStream = "-"

// backupFlags are those of both commands. What chooses the data has no variable, since
// one that is set for pgch serve or pgch load would change that unseen.
type backupFlags struct {
	URL           string   `default:"postgres://postgres@127.0.0.1:5433/postgres" placeholder:"URL" help:"The server (default ${default}). A password can be in PGCH_PASSWORD."`
	Data          string   `env:"-" placeholder:"DIR" help:"A data folder that no server has open, in place of --url."`
	Database      []string `env:"-" placeholder:"NAME" help:"Only these databases (default: everything, with the roles)."`
	Table         []string `env:"-" placeholder:"NAME" help:"Only these tables, views and dictionaries."`
	Base          string   `env:"-" placeholder:"PLACE" help:"Another place, whose files this backup shares."`
	StructureOnly bool     `env:"-" help:"Definitions, and no rows."`
}

type backupCommand struct {
	Place string `arg:"" optional:"" help:"A folder, an S3 URL (keys are in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY), or - for a tar archive on standard output."`
	To    string `env:"-" placeholder:"PLACE" help:"The same as the argument."`
	backupFlags
}

func onePlace(argument, flag string) (string, error) {
	if (argument == "") == (flag == "") {
		return "", errors.New("name one place: a folder, an S3 URL, or -")
	}
	return argument + flag, nil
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
	written, err := onePlace(cmd.Place, cmd.To)
	if err != nil {
		return err
	}
	var opened places
	defer opened.close()
	report, stored := c.out, func() backup.Blobs { return nil }
	var to backup.Target
	if written == standardStream {
		if isTerminal(c.out) || cmd.Base != "" {
			return errors.New("an archive needs a file or a pipe on standard output, and takes no --base")
		}
		to, report = backup.NewWriter(c.out, func(table.Blob) bool { return false }), c.err
	} else if addition, err := cmd.addTo(ctx, &opened, written); err != nil {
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

func (cmd *backupCommand) addTo(ctx context.Context, opened *places, written string) (*backup.Addition, error) {
	place, base, err := opened.openWithBase(written, cmd.Base)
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
	bar := progressbar.NewOptions64(-1, progressbar.OptionSetWriter(c.err), progressbar.OptionSetVisibility(isTerminal(c.err)),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(redrawInterval), progressbar.OptionClearOnFinish())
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

// places are the stores through which a command reaches its backups.
type places []*source.Store

func (opened *places) close() {
	for _, files := range *opened {
		files.Close()
	}
}

// openWithBase returns no base if that is not written.
func (opened *places) openWithBase(written, writtenBase string) (place backup.Place, base *backup.Place, err error) {
	if place, err = opened.open(written); err == nil && writtenBase != "" {
		base = new(backup.Place)
		*base, err = opened.open(writtenBase)
	}
	return place, base, err
}

func (opened *places) open(written string) (_ backup.Place, err error) {
	at := source.Location{Kind: backup.KindOf(written), Path: written}
	options := source.Options{Credentials: source.Credentials{
		AccessKey: os.Getenv("AWS_ACCESS_KEY_ID"), Secret: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
	}}
	if at.Kind == source.Local {
		if options.Folder, at.Path, err = rootOf(written); err != nil {
			return backup.Place{}, err
		}
	} else if rest, ok := strings.CutPrefix(written, "s3://"); ok && os.Getenv("AWS_ENDPOINT_URL") != "" {
		at.Path = strings.TrimRight(os.Getenv("AWS_ENDPOINT_URL"), "/") + "/" + rest
	}
	files, err := source.Open(options)
	if err != nil {
		return backup.Place{}, err
	}
	*opened = append(*opened, files)
	return backup.NewPlace(files, at)
}

// rootOf returns the path without links of a folder that need not exist, and the
// highest folder from which it can be reached, so that its bases can be too.
func rootOf(folder string) (root, path string, err error) {
	if path, err = filepath.Abs(folder); err != nil {
		return "", "", err
	}
	var missing string
	for root, err = realPath(path); errors.Is(err, os.ErrNotExist); root, err = realPath(path) {
		path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
	}
	path = filepath.Join(root, missing)
	for err == nil && root != filepath.Dir(root) {
		above, refusal := os.Open(filepath.Dir(root))
		if refusal != nil {
			break
		}
		root, err = filepath.Dir(root), above.Close()
	}
	return root, path, err
}
