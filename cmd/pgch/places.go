package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/pgch/pgch/backup"
	"github.com/pgch/pgch/formats/source"
)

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
	options := source.Options{Credentials: awsKeys()}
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

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func awsKeys() source.Credentials {
	return source.Credentials{AccessKey: os.Getenv("AWS_ACCESS_KEY_ID"), Secret: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN")}
}
