package source

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/pgch/pgch/formats"
)

// content is the stored bytes of a file.
type content interface {
	stream(ctx context.Context) (io.ReadCloser, error)
	random(ctx context.Context) (formats.RandomReader, error)
}

// FromReader returns a file that can be read once. compression is as in a Location.
func FromReader(name string, r io.Reader, compression string) (*File, error) {
	f := &File{Path: name, Size: -1, content: borrowed{r}}
	return f, f.choose(compression)
}

// FromText returns a file that holds a text, and is not compressed.
func FromText(name, text string) *File {
	return &File{Path: name, Size: int64(len(text)), content: literal(text)}
}

func (f *File) choose(compression string) (err error) {
	f.method, err = methodFor(f.Path, compression)
	return err
}

// Name implements formats.Input.
func (f *File) Name() string { return f.Path }

// Stream implements formats.Input.
func (f *File) Stream(ctx context.Context) (io.ReadCloser, error) {
	stored, err := f.content.stream(ctx)
	if err != nil || f.method == nil {
		return stored, err
	}
	return f.method.decompress(stored)
}

// Random implements formats.Input. A file that is compressed or cannot seek is first copied to a temporary one.
func (f *File) Random(ctx context.Context) (formats.RandomReader, error) {
	if f.method == nil {
		return f.content.random(ctx)
	}
	r, err := f.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return spool(ctx, r)
}

// borrowed is a reader that its owner closes.
type borrowed struct{ io.Reader }

func (b borrowed) Close() error                                  { return nil }
func (b borrowed) stream(context.Context) (io.ReadCloser, error) { return b, nil }

func (b borrowed) random(ctx context.Context) (formats.RandomReader, error) {
	if file, ok := b.Reader.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return section{io.NewSectionReader(file, 0, info.Size()), b}, nil
		}
	}
	return spool(ctx, b)
}

// literal is a file's content itself.
type literal string

func (l literal) open() section {
	return section{io.NewSectionReader(strings.NewReader(string(l)), 0, int64(len(l))), borrowed{}}
}

func (l literal) stream(context.Context) (io.ReadCloser, error)        { return l.open(), nil }
func (l literal) random(context.Context) (formats.RandomReader, error) { return l.open(), nil }

type section struct {
	*io.SectionReader
	io.Closer
}

// scratch is a temporary file with no name, which therefore outlives no crash.
type scratch struct {
	file *os.File
	size int64
}

func newScratch() (*scratch, error) {
	file, err := os.CreateTemp("", "pgch-")
	if err != nil {
		return nil, fileError("create", "a temporary file", err)
	}
	os.Remove(file.Name())
	return &scratch{file: file}, nil
}

func (s *scratch) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, fileError("write", "a temporary file", err)
}

func (s *scratch) written() section { return section{io.NewSectionReader(s.file, 0, s.size), s.file} }

func spool(ctx context.Context, r io.Reader) (formats.RandomReader, error) {
	s, err := newScratch()
	if err != nil {
		return nil, err
	}
	for err == nil {
		const step = 4 << 20
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(s, r, step)
		}
	}
	if err != io.EOF {
		s.file.Close()
		return nil, err
	}
	return s.written(), nil
}
