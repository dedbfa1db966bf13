package formats

import (
	"context"
	"io"

	"github.com/pgch/pgch/column"
)

// Input is a file to read, wherever it is. It may be a client's stream, so a
// format's Read calls one of Stream and Random, once.
type Input interface {
	// Name is for messages. It holds no secret.
	Name() string
	// Stream reads from the start, decompressed. An input that ends early gives an error, never io.EOF.
	Stream(ctx context.Context) (io.ReadCloser, error)
	// Random reads at any offset, from any goroutine. Few and large reads are best.
	Random(ctx context.Context) (RandomReader, error)
}

// RandomReader is the bytes of an Input.
type RandomReader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Request says what to read from a file.
type Request struct {
	Settings
	// Fields is the structure, given or inferred. A file that has names is matched by them.
	Fields []column.Field
	// Inferred says that Fields came from Infer, which may have seen only the start of one file.
	Inferred bool
	// Examined says that Infer chose how Fields meet the file, so a header must be found as it found one.
	Examined bool
	// Columns are the positions in Fields to read, in that order. There may be none.
	Columns []int
	// Defaulted names the fields that the caller fills in where a file lacks them.
	Defaulted []string
}

// Sparse is an opened piece that tells where the file has no value, for each of the requested columns.
// Its vectors hold the type's default there.
type Sparse struct {
	column.Segment
	Gaps []Gap
}

// Gap is the rows of a piece that lack a column. Rows ascend, and are listed only for Request.Defaulted.
type Gap struct {
	All  bool
	Rows []int
}

// Pieces cuts a file up, in order, for one goroutine. Cutting is cheap, and opening a
// piece does the work, on any goroutine. The vectors have the types of the Request.
type Pieces interface {
	// Next returns io.EOF after the last piece, once the file is known to be whole.
	Next() (column.SegmentOpener, error)
	// Close comes after the last use of any piece.
	Close() error
}

// FileWriter writes one file, in memory that does not grow with it.
type FileWriter interface {
	// Write borrows a batch of any shapes.
	Write(*column.Batch) error
	// Close ends the file, and does not close what it was written to.
	Close() error
}

// FileFormat is a format of whole files, which may describe their own columns.
type FileFormat struct {
	// Name is ClickHouse's. It and Aliases match without regard to case.
	Name    string
	Aliases []string
	// Extensions, such as ".csv", make this the format of a file that is given none.
	Extensions []string
	// Text says that a file is any header, and then lines, to which more can be added.
	Text bool
	// Settings describes, by name, each setting that the format looks up.
	Settings map[string]string

	Infer func(ctx context.Context, in Input, s Settings) ([]column.Field, error)
	Read  func(ctx context.Context, in Input, r Request) (Pieces, error)
	Write func(w io.Writer, fields []column.Field, s Settings) (FileWriter, error)
}
