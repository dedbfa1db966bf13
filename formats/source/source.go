// Package source finds, reads and writes files: in one folder of the server, at a
// URL, or in an S3 bucket. It knows patterns and compression, and no format.
//
// No name or error that it returns holds a key, a password or the query of a URL.
package source

import (
	"context"
	"io"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pgch/pgch/sqlerr"
)

// Kind is a way to reach files.
type Kind uint8

const (
	Local Kind = iota
	URL
	S3
)

// Credentials sign requests to S3. Requests go unsigned if they are empty.
type Credentials struct{ AccessKey, Secret, SessionToken string }

// Location names one file or, by a pattern, any number.
type Location struct {
	Kind Kind
	Path string
	// Compression is a method's name. If it is "" or "auto", each file's extension tells.
	Compression string
	// Credentials, if nil, are those of Options.
	Credentials *Credentials
	Headers     http.Header
	// Redirects is how many a read may follow, or nil for DefaultRedirects.
	Redirects *int
	// Private keeps other users from a local file that is written, and from the folders made for it.
	Private bool
}

// Options say what a Store may use.
type Options struct {
	// Folder holds all local files. There are none if it is empty.
	Folder string
	// Credentials serve the locations that have none.
	Credentials Credentials
}

// Store reaches files. It is safe for concurrent use.
type Store struct {
	Options
	root *os.Root
	// publishing makes one step of checking a local file and replacing it.
	publishing sync.Mutex
	network    *network
}

// Open returns a Store, which holds its folder open until Close.
func Open(options Options) (_ *Store, err error) {
	s := &Store{Options: options, network: newNetwork()}
	if s.Folder == "" {
		return s, nil
	}
	if s.Folder, err = filepath.Abs(s.Folder); err != nil {
		return nil, err
	}
	s.root, err = os.OpenRoot(s.Folder)
	return s, err
}

// Close releases the folder and idle connections.
func (s *Store) Close() error {
	if s.network.client.CloseIdleConnections(); s.root == nil {
		return nil
	}
	return s.root.Close()
}

// List yields the files of a location in order, finding them as it goes. An error ends it.
// A pattern may match none, but a plain name that is missing fails here or when it is read.
func (s *Store) List(ctx context.Context, at Location) iter.Seq2[*File, error] {
	return func(yield func(*File, error) bool) {
		list := [...]func(context.Context, Location, func(*File) bool) error{Local: s.listLocal, URL: s.listURLs, S3: s.listBucket}[at.Kind]
		if err := list(ctx, at, func(f *File) bool {
			err := f.choose(at.Compression)
			return yield(f, err) && err == nil
		}); err != nil {
			yield(nil, err)
		}
	}
}

// File is a formats.Input.
type File struct {
	// Path is what the column _path shows.
	Path string
	// Size is the number of stored bytes, or -1, and Modified may be zero, if the listing did not tell.
	Size     int64
	Modified time.Time

	content content
	method  *method
}

// Existing says what writing does to a file that is already there.
type Existing uint8

const (
	Refuse Existing = iota
	Replace
	// Extend replaces a local file, provided that it is still the one in Output.Previous.
	Extend
)

// Output is a file being written. Nothing of it shows before Commit.
type Output struct {
	io.Writer
	// Previous is the file that is being extended, or nil. The caller copies from it.
	Previous *File

	compressor io.Closer
	target     target
}

// target takes the stored bytes of an Output.
type target interface {
	io.Writer
	commit() error
	// discard cleans up, whether or not commit has been called.
	discard()
}

// Create starts to write the one file that a location names. The caller must Close it.
func (s *Store) Create(ctx context.Context, at Location, existing Existing) (*Output, error) {
	name, _ := cutQuery(at.Path)
	if hasPattern(name) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot write to a name with a pattern in it")
	}
	m, err := methodFor(name, at.Compression)
	if err != nil {
		return nil, err
	}
	if m != nil && m.writer == nil {
		return nil, sqlerr.Unsupported("writing with %s", m.names[0])
	}
	out := new(Output)
	switch at.Kind {
	case Local:
		if out.target, out.Previous, err = s.createLocal(at, existing); out.Previous != nil {
			out.Previous.method = m
		}
	case URL:
		out.target, err = s.createPost(ctx, at)
	case S3:
		out.target, err = s.createObject(ctx, at, existing)
	}
	if err != nil {
		return nil, err
	}
	if out.Writer = out.target; m != nil {
		compressor := m.writer(out.target)
		out.Writer, out.compressor = compressor, compressor
	}
	return out, nil
}

// Commit makes the whole file appear.
func (o *Output) Commit() error {
	if err := o.endCompression(); err != nil {
		return err
	}
	return o.target.commit()
}

// Close drops what has not been committed.
func (o *Output) Close() {
	o.endCompression() // which waits for the compressor's goroutines
	o.target.discard()
}

func (o *Output) endCompression() error {
	compressor := o.compressor
	if o.compressor = nil; compressor == nil {
		return nil
	}
	return compressor.Close()
}

func errExists(name, setting string) error {
	return sqlerr.New(sqlerr.DuplicateFile, "file %q already exists", name).WithHint("SETTINGS %s = 1 replaces it.", setting)
}
