package source

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// draftPrefix begins the name of a file that is still being written. Patterns pass over those.
const draftPrefix = ".pgch-draft-"

// fileError names what failed, and leaves out where the server keeps it. err may be nil.
func fileError(verb, what string, err error) error {
	if err == nil {
		return nil
	}
	code := sqlerr.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = sqlerr.UndefinedFile
	case errors.Is(err, fs.ErrPermission):
		code = sqlerr.InsufficientPrivilege
	case errors.Is(err, syscall.ENOSPC):
		code = sqlerr.DiskFull
	}
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return sqlerr.New(code, "could not %s %s: %v", verb, what, err)
}

// inFolder returns a name relative to the folder. It is os.Root that keeps links from leading out.
func (s *Store) inFolder(name string) (string, error) {
	if s.root == nil {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "this server has no folder for files").
			WithHint("Start it with --files DIR, or send the file with pgch load.")
	}
	relative := filepath.Clean(name)
	if filepath.IsAbs(name) {
		relative, _ = filepath.Rel(s.Folder, name)
	}
	if !filepath.IsLocal(relative) {
		return "", sqlerr.New(sqlerr.InsufficientPrivilege, "%q is outside the server's folder for files", name)
	}
	return filepath.ToSlash(relative), nil
}

func (s *Store) listLocal(ctx context.Context, at Location, yield func(*File) bool) error {
	name, err := s.inFolder(at.Path)
	if err != nil {
		return err
	}
	info, err := s.root.Stat(name)
	switch {
	case err == nil && info.Mode().IsRegular():
		yield(s.localFile(name, info))
		return nil
	case err == nil:
		return errNotRegular(name)
	case !hasPattern(name):
		return fileError("open", "file "+strconv.Quote(name), err)
	}
	pattern, err := compile(name)
	if err != nil {
		return err
	}
	top := path.Dir(pattern.prefix + "x")
	return fs.WalkDir(s.root.FS(), top, func(found string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return fileError("list", "folder "+strconv.Quote(found), err)
		case entry.IsDir() && found != top:
			tooDeep := !strings.Contains(name, "**") && strings.Count(found, "/") >= strings.Count(name, "/")
			if tooDeep || !strings.HasPrefix(found, pattern.prefix) {
				return fs.SkipDir
			}
		case pattern.MatchString(found) && !strings.HasPrefix(entry.Name(), draftPrefix):
			info, err := s.root.Stat(found)
			if err != nil {
				return fileError("open", "file "+strconv.Quote(found), err)
			}
			if info.Mode().IsRegular() && !yield(s.localFile(found, info)) {
				return fs.SkipAll
			}
		}
		return ctx.Err()
	})
}

func errNotRegular(name string) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", name).WithHint("The files of a folder are folder/*.")
}

func (s *Store) localFile(name string, info fs.FileInfo) *File {
	return &File{Path: name, Size: info.Size(), Modified: info.ModTime(), content: localContent{s.root, name}}
}

type localContent struct {
	root *os.Root
	name string
}

func (c localContent) open() (section, error) {
	file, err := c.root.Open(c.name)
	if err != nil {
		return section{}, fileError("open", "file "+strconv.Quote(c.name), err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return section{}, fileError("open", "file "+strconv.Quote(c.name), err)
	}
	return section{io.NewSectionReader(sizedFile{file}, 0, info.Size()), file}, nil
}

func (c localContent) stream(context.Context) (io.ReadCloser, error)        { return c.open() }
func (c localContent) random(context.Context) (formats.RandomReader, error) { return c.open() }

// sizedFile is read only within the size that it had when it was opened.
type sizedFile struct{ file *os.File }

func (f sizedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if err == io.EOF {
		err = errors.New("it has shrunk")
	}
	return n, fileError("read", "the file", err)
}

// draft is written beside a local file, and then takes its name.
type draft struct {
	store           *Store
	name, temporary string
	file            *os.File
	existing        Existing
	// previous is the file that had the name at the start, or nil.
	previous fs.FileInfo
	// unsynced counts the bytes since the last sync began. syncing, unless nil, gives that sync's outcome.
	unsynced int
	syncing  chan error
}

// syncBytes is how often the disk is set to work while a file is written, so that little is left for the end.
const syncBytes = 8 << 20

func (s *Store) createLocal(at Location, existing Existing) (_ target, previous *File, err error) {
	name, err := s.inFolder(at.Path)
	if err != nil {
		return nil, nil, err
	}
	d := &draft{store: s, name: name, temporary: path.Join(path.Dir(name), draftPrefix+rand.Text()), existing: existing}
	mode, folderMode := fs.FileMode(0o666), fs.FileMode(0o777)
	if at.Private {
		mode, folderMode = 0o600, 0o700
	}
	switch d.previous, err = s.root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		err = s.makeFolder(path.Dir(name), folderMode)
	case err != nil:
	case !d.previous.Mode().IsRegular():
		return nil, nil, errNotRegular(name)
	case existing == Refuse:
		return nil, nil, errExists(name, "engine_file_truncate_on_insert")
	default:
		if mode = d.previous.Mode().Perm(); existing == Extend {
			previous = s.localFile(name, d.previous)
		}
	}
	if err == nil {
		d.file, err = s.root.OpenFile(d.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	return d, previous, d.explain(err)
}

// makeFolder creates a folder, and any above it, so that they survive a power cut.
func (s *Store) makeFolder(name string, mode fs.FileMode) error {
	if _, err := s.root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := s.makeFolder(path.Dir(name), mode); err != nil {
		return err
	}
	if err := s.root.MkdirAll(name, mode); err != nil {
		return err
	}
	return s.syncFolder(path.Dir(name))
}

func (s *Store) syncFolder(name string) error {
	folder, err := s.root.Open(name)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func (d *draft) explain(err error) error {
	if err == nil {
		return nil
	}
	return fileError("write", "file "+strconv.Quote(d.name), err)
}

func (d *draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	if d.unsynced += n; err == nil && d.unsynced >= syncBytes && (d.syncing == nil || len(d.syncing) > 0) {
		err = d.awaitSync()
		done := make(chan error, 1)
		d.unsynced, d.syncing = 0, done
		go func() { done <- d.file.Sync() }()
	}
	return n, d.explain(err)
}

func (d *draft) awaitSync() (err error) {
	if d.syncing != nil {
		err, d.syncing = <-d.syncing, nil
	}
	return err
}

func (d *draft) commit() error {
	if err := errors.Join(d.awaitSync(), d.file.Sync()); err != nil {
		return d.explain(err)
	}
	root := d.store.root
	d.store.publishing.Lock()
	defer d.store.publishing.Unlock()
	if now, _ := root.Lstat(d.name); d.existing != Replace && !unchanged(d.previous, now) {
		return sqlerr.New(sqlerr.SerializationFailure, "file %q was written by someone else meanwhile", d.name)
	}
	if err := root.Rename(d.temporary, d.name); err != nil {
		return d.explain(err)
	}
	return d.explain(d.store.syncFolder(path.Dir(d.name)))
}

func unchanged(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

func (d *draft) discard() {
	d.file.Close()
	d.store.root.Remove(d.temporary)
}
