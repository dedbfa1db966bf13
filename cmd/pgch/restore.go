package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/engine"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/table"
)

type restoreCommand struct {
	Place string `arg:"" help:"A folder, an S3 URL (keys are in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY), or - for a tar archive on standard input."`
	backupFlags
	As                  string `placeholder:"NAME" help:"Another name for the one table or database."`
	ID                  string `placeholder:"ID" help:"Which of the place's backups, as --list names them (default: the latest)."`
	List                bool   `help:"List the place's backups, and restore nothing."`
	AllowNonEmptyTables bool   `help:"Add the rows to tables that have some already."`
}

func (cmd *restoreCommand) Run(ctx context.Context, c console) error {
	if cmd.Place == standardStream && (cmd.List || cmd.ID != "" || cmd.Base != "") {
		return errors.New("an archive holds one whole backup, and takes no --list, --id or --base")
	}
	var opened places
	defer opened.close()
	if cmd.List {
		if err := listBackups(ctx, c, &opened, cmd.Place); err != nil {
			return explain(err, "listing the backups")
		}
		return nil
	}
	st, err := cmd.restoreStatement()
	if err != nil {
		return err
	}
	m, from, err := cmd.open(ctx, &opened)
	if err == nil {
		err = cmd.restore(ctx, c, st, m, from)
	}
	if err != nil {
		return explain(err, "restore failed")
	}
	return nil
}

func (cmd *restoreCommand) restoreStatement() (*sql.Backup, error) {
	st := cmd.statement()
	if st.Restore = true; cmd.AllowNonEmptyTables {
		addSetting(st, "allow_non_empty_tables", "1")
	}
	switch {
	case cmd.As == "":
	case len(cmd.Table)+len(cmd.Database) != 1:
		return nil, errors.New("--as needs one --table or one --database")
	case len(cmd.Table) == 1:
		st.Items[0].As = qualified(cmd.As)
	default:
		st.Items[0].As.Name = cmd.As
	}
	return st, nil
}

func (cmd *restoreCommand) open(ctx context.Context, opened *places) (*backup.Manifest, backup.Source, error) {
	if cmd.Place == standardStream {
		from, m, err := backup.NewReader(os.Stdin)
		return m, from, err
	}
	place, base, err := opened.openWithBase(cmd.Place, cmd.Base)
	if err != nil {
		return nil, nil, err
	}
	m, err := place.Manifest(ctx, cmd.ID)
	if err != nil {
		return nil, nil, err
	}
	from, err := place.Open(ctx, m, base)
	return m, from, err
}

func (cmd *restoreCommand) restore(ctx context.Context, c console, st *sql.Backup, m *backup.Manifest, from backup.Source) error {
	// Only the rows of what is chosen need travel.
	choice, err := backup.Choose(catalog.Resolver{Catalog: m.Catalog()}, "", st.Items, func() catalog.ID { return 0 })
	if err != nil {
		return err
	}
	wanted := map[table.Blob]bool{}
	for _, t := range choice.Tables {
		if image := m.Rows[t.ID]; image != nil && !cmd.StructureOnly {
			for _, blob := range image.Blobs() {
				wanted[blob] = true
			}
		}
	}
	db, err := cmd.connect(ctx, c, true)
	if err != nil {
		return err
	}
	defer db.close()
	var progress backup.Progress
	if err := pipe(c, func(w io.Writer) error {
		return backup.Copy(ctx, m, from, backup.NewWriter(w, func(blob table.Blob) bool { return !wanted[blob] }), &progress)
	}, func(r io.Reader) error { return db.run(ctx, sql.Format(st), r, nil) }); err != nil {
		return err
	}
	fmt.Fprintf(c.out, "Restored backup %s: copied %d files, %d bytes.\n", m.ID, progress.FilesCopied.Load(), progress.BytesCopied.Load())
	if folder, ok := db.(*dataFolder); ok {
		return keepRestored(ctx, c, folder, choice.Roles)
	}
	return nil
}

// keepRestored gives the administrator of a new folder the password in the backup, unless one was chosen.
func keepRestored(ctx context.Context, c console, folder *dataFolder, roles []*catalog.Role) error {
	folder.provisional = false
	password := folder.engine.GeneratedPassword()
	if password == "" {
		return nil
	}
	i := slices.IndexFunc(roles, func(r *catalog.Role) bool { return r.ID == catalog.Administrator && r.Verifier != "" })
	if i >= 0 && folder.run(ctx, "ALTER ROLE "+engine.Administrator+" PASSWORD "+quoteString(roles[i].Verifier), nil, nil) == nil {
		_, err := fmt.Fprintf(c.out, "The user %s has the password that it had in the backup.\n", engine.Administrator)
		return err
	}
	_, err := fmt.Fprintf(c.out, "Created the user %s with the password %s, which will not be shown again.\n", engine.Administrator, password)
	return err
}

func listBackups(ctx context.Context, c console, opened *places, written string) error {
	place, err := opened.open(written)
	if err != nil {
		return err
	}
	ids, err := place.Backups(ctx)
	for _, id := range ids {
		if m, err := place.Manifest(ctx, id); err != nil {
			fmt.Fprintf(c.out, "%s  %v\n", id, err)
		} else {
			blobs := m.Blobs()
			fmt.Fprintf(c.out, "%s  tables: %d, views: %d, files: %d, bytes: %d\n", id, len(m.Definitions.Tables), len(m.Definitions.Views), len(blobs), blobs.Bytes())
		}
	}
	return err
}
