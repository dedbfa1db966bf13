package engine

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// backups is what an Engine keeps from one backup to the next.
type backups struct {
	runs      system.Backups
	checksums table.Checksums
}

var backupResult = []column.Field{
	{Name: "id", Type: column.TypeString}, {Name: "status", Type: column.TypeString},
	{Name: "num_files", Type: column.TypeInt64}, {Name: "total_size", Type: column.TypeInt64},
	{Name: "files_copied", Type: column.TypeInt64}, {Name: "bytes_copied", Type: column.TypeInt64},
}

// describeBackup returns no columns for a stream, since drivers expect no rows after a COPY.
func (x *execution) describeBackup(st *sql.Backup) ([]column.Field, error) {
	if _, err := x.readBackup(st); err != nil || st.Place == nil {
		return nil, err
	}
	return backupResult, nil
}

// runBackup runs BACKUP or RESTORE.
func (x *execution) runBackup(st *sql.Backup) (tag string, err error) {
	job, err := x.readBackup(st)
	if err != nil {
		return "", err
	}
	tag, work := "BACKUP", x.backUp
	if st.Restore {
		tag, work = "RESTORE", x.restore
	}
	run := system.Backup{
		Restore: st.Restore, Name: job.place.shown, Base: job.base.shown,
		User: x.user, QueryID: x.engine.queries.ID(&x.process.Process), Progress: &job.progress,
	}
	end := x.engine.backups.runs.Begin(run)
	err = func() (err error) {
		defer sqlerr.Recover(&err)
		return work(job)
	}()
	if end(job.id, err); err != nil {
		return "", err
	}
	p := &job.progress
	x.engine.logger.Info(strings.ToLower(tag)+" done", "id", job.id, "place", job.place.shown, "files_copied", p.FilesCopied.Load(), "bytes_copied", p.BytesCopied.Load())
	if st.Place == nil {
		return tag, nil
	}
	row := &column.Batch{Len: 1, Cols: []*column.Vector{column.ConstString(column.TypeString, job.id), column.ConstString(column.TypeString, run.Succeeded())}}
	for _, n := range []int64{p.Files.Load(), p.Bytes.Load(), p.FilesCopied.Load(), p.BytesCopied.Load()} {
		row.Cols = append(row.Cols, column.ConstInt(column.TypeInt64, n))
	}
	if err := x.sendFields(backupResult); err != nil {
		return "", err
	}
	return tag, x.client.Rows(row)
}

func (x *execution) backUp(job *backupJob) (err error) {
	if x.status == inBlock || x.txn != nil && !x.alone {
		return sqlerr.New(sqlerr.ActiveTransaction, "BACKUP cannot run inside a transaction block").
			WithHint("A backup holds what has been committed. Send it as a statement of its own.")
	}
	var to backup.Target
	if job.Place != nil {
		if to, err = job.place.Add(x.ctx, job.base.Place); err != nil {
			return err
		}
	}
	capture, err := x.engine.store.Capture(&x.engine.backups.checksums)
	if err != nil {
		return err
	}
	x.close()
	x.held, x.storage = capture.Snapshot, x.serial.storage(capture.Snapshot)
	job.id = backup.NewID(time.Now())
	m, err := x.manifestOf(job, capture)
	if err != nil {
		return err
	}
	from := backup.Files(func(_ context.Context, blob table.Blob) (io.ReadCloser, error) { return capture.Open(blob) })
	if to != nil {
		return backup.Copy(x.ctx, m, from, to, &job.progress)
	}
	x.spoke = true
	send, err := x.client.CopyOut(true, 0)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(&copyWriter{send: send}, copyMessageBytes)
	if err := backup.Copy(x.ctx, m, from, backup.NewWriter(out, func(blob table.Blob) bool { return job.skipped[blob] }), &job.progress); err != nil {
		return err
	}
	return out.Flush()
}

// checkSecrets keeps the keys in definitions, which SHOW CREATE hides, from all but superusers.
func (x *execution) checkSecrets(views []*catalog.View) error {
	for _, v := range views {
		if !x.rights().Superuser() && sql.HideSecrets(v.Query, sql.Postgres) != v.Query {
			return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: only a superuser may back up %q, whose definition holds keys", v.Name)
		}
	}
	return nil
}

func (x *execution) manifestOf(job *backupJob, capture *table.Capture) (*backup.Manifest, error) {
	names := x.resolverOf(capture.Catalog())
	choice, err := backup.Choose(names, names.Current(), job.Items, x.engine.store.NewID)
	if err != nil {
		return nil, err
	}
	m := &backup.Manifest{
		ID: job.id, Definitions: choice.Change, Needed: choice.Needed(),
		Rows: map[catalog.ID]*table.Image{}, Refreshes: map[catalog.ID]table.Refresh{},
	}
	if err := x.checkSecrets(slices.Concat(m.Definitions.Views, m.Needed.Views)); err != nil || job.structureOnly {
		return m, err
	}
	for _, t := range choice.Tables {
		var which []table.Selection
		for _, partition := range choice.Partitions[t.ID] {
			found, err := x.findPartition(t, &partition)
			if err != nil {
				return nil, err
			}
			which = append(which, found)
		}
		if m.Rows[t.ID], err = capture.Image(x.ctx, t.ID, which); err != nil {
			return nil, err
		}
	}
	for _, v := range choice.Views {
		if last, ok := capture.Refreshes[v.ID]; ok {
			m.Refreshes[v.ID] = last
		}
	}
	return m, nil
}
