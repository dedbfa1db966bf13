package engine

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/engine/settings"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// backupJob is what a BACKUP or RESTORE says, and how far it has got.
type backupJob struct {
	*sql.Backup
	place, base                  backupPlace
	structureOnly, allowNonEmpty bool
	// skipped is the blobs that the client of a stream has already.
	skipped map[table.Blob]bool

	// id is the backup's. RESTORE may begin with none, for the latest.
	id       string
	progress backup.Progress
}

// backupPlace has no Place if it is the connection, or was not given.
type backupPlace struct {
	*backup.Place
	shown string
}

func (x *execution) readBackup(st *sql.Backup) (job *backupJob, err error) {
	job = &backupJob{Backup: st, skipped: map[table.Blob]bool{}}
	for i, option := range st.Settings {
		if known, err := job.set(option); err != nil {
			return nil, at(option, err)
		} else if !known {
			if err := x.applySettings(st.Settings[i : i+1]); err != nil {
				return nil, err
			}
		}
	}
	for _, item := range st.Items {
		if slices.ContainsFunc(item.Partitions, func(p sql.Partition) bool { return p.Kind == sql.SinglePart }) {
			return nil, at(item, sqlerr.Unsupported("a backup of a single part"))
		}
	}
	if st.Place == nil && st.Base != nil {
		return nil, at(st.Base, sqlerr.Unsupported("base_backup with STDOUT or STDIN"))
	}
	if job.place.shown = "client"; st.Place != nil {
		job.place, err = x.backupPlace(st.Place)
	}
	if err == nil && st.Base != nil {
		job.base, err = x.backupPlace(st.Base)
	}
	return job, err
}

// set reports whether a setting is one of this statement's own.
func (job *backupJob) set(option sql.Option) (known bool, err error) {
	flag := func(to *bool) (bool, error) {
		var ok bool
		if *to, ok = settings.ParseBool(option.Value); !ok {
			return true, sqlerr.New(sqlerr.InvalidParameterValue, "%s requires a Boolean value", option.Name)
		}
		return true, nil
	}
	switch name := strings.ToLower(option.Name); {
	case name == "structure_only":
		return flag(&job.structureOnly)
	case name == "allow_non_empty_tables" && job.Restore:
		return flag(&job.allowNonEmpty)
	case name == "backup_id" && job.Restore && job.Place != nil:
		job.id = option.Value
	case name == "skip_files" && !job.Restore && job.Place == nil:
		for blob := range strings.FieldsSeq(option.Value) {
			job.skipped[table.Blob(blob)] = true
		}
	case slices.Contains([]string{"id", "password", "compression_method", "compression_level", "async", "allow_different_table_def"}, name):
		return true, sqlerr.Unsupported("the setting %s of BACKUP and RESTORE", name)
	default:
		return false, nil
	}
	return true, nil
}

var errBackupPlace = sqlerr.New(sqlerr.InvalidParameterValue, "invalid place for a backup").
	WithHint("Write File('folder') or S3('url' [, 'access_key_id', 'secret_access_key' [, 'session_token']]).")

// backupPlace reads its arguments as file() and s3() do, and like them quotes none in an error.
func (x *execution) backupPlace(written sql.Expr) (backupPlace, error) {
	call, kind := sql.Call{Pos: sql.Pos(written.Position()), Name: "file", Args: []sql.Expr{written}}, ""
	if named, ok := written.(*sql.Call); ok && slices.Contains([]string{"file", "disk", "s3"}, strings.ToLower(named.Name)) {
		call.Args, kind = named.Args, strings.ToLower(named.Name)
	}
	bound, err := planner.File(&x.planning, &call)
	if err != nil || x.planning.Describe {
		return backupPlace{}, err
	}
	var args []string
	for _, arg := range bound.Args {
		args = append(args, arg.Value)
	}
	var location source.Location
	switch n := len(args); {
	case bound.Headers != nil || slices.ContainsFunc(bound.Args, func(arg planner.FileArgument) bool { return arg.Name != "" }):
		return backupPlace{}, at(written, errBackupPlace)
	case kind == "" && n == 1:
		location = source.Location{Kind: backup.KindOf(args[0]), Path: args[0]}
	case kind == "file" && n == 1, kind == "disk" && n == 2: // a disk is a folder among the server's files
		location = source.Location{Kind: source.Local, Path: strings.Join(args, "/")}
	case kind == "s3" && n == 1:
		location = source.Location{Kind: source.S3, Path: args[0]}
	case kind == "s3" && n == 2 && strings.EqualFold(args[1], "nosign"):
		location = source.Location{Kind: source.S3, Path: args[0], Credentials: new(source.Credentials)}
	case kind == "s3" && (n == 3 || n == 4):
		keys := &source.Credentials{AccessKey: args[1], Secret: args[2], SessionToken: strings.Join(args[3:], "")}
		location = source.Location{Kind: source.S3, Path: args[0], Credentials: keys}
	default:
		return backupPlace{}, at(written, errBackupPlace)
	}
	if location.Kind == source.Local && x.engine.files.Folder == "" {
		return backupPlace{}, at(written, sqlerr.New(sqlerr.InsufficientPrivilege, "this server has no folder for files").
			WithHint("Start it with --files DIR, or use pgch backup and pgch restore, which need none."))
	}
	place, err := backup.NewPlace(x.engine.files, x.limitingRedirects(location))
	if err != nil {
		return backupPlace{}, at(written, err)
	}
	return backupPlace{&place, place.String()}, nil
}
