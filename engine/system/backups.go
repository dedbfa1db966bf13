package system

import (
	"slices"
	"sync"
	"time"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
)

func init() { register("backups", backups) }

// maxBackups is how many runs system.backups remembers.
const maxBackups = 1000

// Backups is the latest runs of BACKUP and RESTORE. It is safe for concurrent use.
type Backups struct {
	mu   sync.Mutex
	runs []Backup
}

// Backup is one run.
type Backup struct {
	Restore bool
	// Name is the place, without its keys.
	Name, Base, User, QueryID string
	Progress                  *backup.Progress

	id         string
	start, end time.Time
	err        error
}

// Begin lists a run, until end gives it the id of its backup and its outcome.
func (b *Backups) Begin(run Backup) (end func(id string, err error)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	run.start = time.Now()
	b.runs = append(b.runs[max(len(b.runs)+1-maxBackups, 0):], run)
	return func(id string, err error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if i := slices.IndexFunc(b.runs, func(other Backup) bool { return other.Progress == run.Progress }); i >= 0 {
			b.runs[i].id, b.runs[i].end, b.runs[i].err = id, time.Now(), err
		}
	}
}

// Succeeded returns the status of a run that has ended well.
func (b Backup) Succeeded() string { return b.either("BACKUP_CREATED", "RESTORED") }

func (b Backup) either(ofBackup, ofRestore string) string {
	if b.Restore {
		return ofRestore
	}
	return ofBackup
}

func (b Backup) status() string {
	switch {
	case b.end.IsZero():
		return b.either("CREATING_BACKUP", "RESTORING")
	case b.err == nil:
		return b.Succeeded()
	case sqlerr.From(b.err).Code == sqlerr.QueryCanceled:
		return b.either("BACKUP_CANCELLED", "RESTORE_CANCELLED")
	}
	return b.either("BACKUP_FAILED", "RESTORE_FAILED")
}

func backups(s *Source) (*planner.Relation, error) {
	s.Backups.mu.Lock()
	runs := slices.Clone(s.Backups.runs)
	s.Backups.mu.Unlock()
	runs = slices.DeleteFunc(runs, func(b Backup) bool { return !s.ShowsUser(b.User) })
	return relation(runs,
		text("id", func(b Backup) string { return b.id }),
		text("name", func(b Backup) string { return b.Name }),
		text("base_backup_name", func(b Backup) string { return b.Base }),
		text("query_id", func(b Backup) string { return b.QueryID }),
		text("user", func(b Backup) string { return b.User }),
		text("status", Backup.status),
		text("error", func(b Backup) string { return messageOf(b.err) }),
		moment("start_time", func(b Backup) time.Time { return b.start }),
		moment("end_time", func(b Backup) time.Time { return b.end }),
		count("num_files", func(b Backup) int64 { return b.Progress.Files.Load() }),
		count("total_size", func(b Backup) int64 { return b.Progress.Bytes.Load() }),
		count("files_copied", func(b Backup) int64 { return b.Progress.FilesCopied.Load() }),
		count("bytes_copied", func(b Backup) int64 { return b.Progress.BytesCopied.Load() }),
	), nil
}
