package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/source"
)

// input is a file to load. Its start is read to learn its format and columns, and
// then it is sent whole, so what has been read of a pipe is kept in a temporary file.
type input struct {
	name, compression string
	file              *os.File
	kept              *os.File // nil for a regular file
}

func openInput(name, compression string) (in *input, err error) {
	in = &input{name: name, compression: compression, file: os.Stdin}
	if name == "-" {
		in.name = "standard input"
	} else if in.file, err = os.Open(name); err != nil {
		return nil, err
	}
	info, err := in.file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a folder: name the files in it", name)
	case !info.Mode().IsRegular():
		if in.kept, err = os.CreateTemp("", "pgch-load-"); err == nil {
			err = os.Remove(in.kept.Name())
		}
	}
	if err != nil {
		return nil, errors.Join(err, in.close())
	}
	return in, nil
}

// rewind returns all of the input's bytes. It can be called again only if keep is set.
func (in *input) rewind(keep bool) (io.Reader, error) {
	if in.kept == nil {
		_, err := in.file.Seek(0, io.SeekStart)
		return in.file, err
	}
	rest := io.Reader(in.file)
	if keep {
		rest = io.TeeReader(rest, in.kept)
	}
	size, err := in.kept.Seek(0, io.SeekEnd)
	return io.MultiReader(io.NewSectionReader(in.kept, 0, size), rest), err
}

// preview returns the input for a format to look at.
func (in *input) preview() (formats.Input, error) {
	r, err := in.rewind(true)
	if err != nil {
		return nil, err
	}
	return source.FromReader(in.name, r, in.compression)
}

func (in *input) close() error {
	if in.kept != nil {
		in.kept.Close()
	}
	return in.file.Close()
}

// totalSize returns the bytes in some files, or -1 if that is not known.
func totalSize(names []string) (total int64) {
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return -1
		}
		total += info.Size()
	}
	return max(total, 1)
}
