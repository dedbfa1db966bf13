package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

var (
	nullableText = column.TypeString.WithNullable(true)
	idAndName    = []column.Field{{Name: "id", Type: column.TypeInt32}, {Name: "name", Type: nullableText}}
)

// smallLimits cut the input into buffers of about the given size.
func smallLimits(size int) limits {
	return limits{firstPiece: size, piece: size, record: MaxRecordBytes, chunkLines: 3, chunkBytes: 1 << 20, bulkRows: 3}
}

func readAll(r *Reader) (*column.Batch, error) {
	all := new(column.Batch)
	for _, field := range r.fields {
		all.Cols = append(all.Cols, column.NewVector(field.Type, 0))
	}
	for {
		chunk, err := r.Next()
		if err == io.EOF {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		b, err := chunk.Parse()
		if err != nil {
			return nil, err
		}
		all.Append(b)
		chunk.Release()
	}
}

// outcome shows the rows of idAndName that input holds, or its SQLSTATE and where that arose.
func outcome(input string, opts Options, sizes limits) string {
	r := NewReader(strings.NewReader(input), idAndName, opts)
	r.limits = sizes
	b, err := readAll(r)
	if err != nil {
		return fmt.Sprint(sqlerr.From(err).Code, " ", sqlerr.From(err).Where)
	}
	var out strings.Builder
	for row := range b.Len {
		if b.Cols[1].IsNull(row) {
			fmt.Fprintf(&out, "%d NULL;", b.Cols[0].Int(row))
		} else {
			fmt.Fprintf(&out, "%d[%s]", b.Cols[0].Int(row), b.Cols[1].Str(row))
		}
	}
	return out.String()
}

// checkOutcomes reads each input in one buffer, and in buffers of every small size.
func checkOutcomes(t *testing.T, opts Options, cases map[string]string) {
	t.Helper()
	if err := opts.Validate(); err != nil {
		t.Fatal(err)
	}
	for input, want := range cases {
		for size := range 40 {
			sizes := smallLimits(size)
			if size == 0 {
				sizes = defaultLimits()
			}
			if got := outcome(input, opts, sizes); got != want {
				t.Errorf("%q in buffers of %d gives %q, want %q", input, sizes.piece, got, want)
				break
			}
		}
	}
}

func TestEarliestFaultIsReported(t *testing.T) {
	good := strings.Repeat("1,\"two\nlines\"\n", 1500)
	checkOutcomes(t, DefaultOptions(CSV), map[string]string{
		good + "x,a\n2\n":    `22P02 line 3001, column id: "x"`,
		"1,a\n2\nx,a\n":      "22P04 line 2",
		"1,a\n,b\nx,a\n":     "23502 line 2, column id",
		"x,a\n1,\xff\n":      `22P02 line 1, column id: "x"`,
		"1,\"a\n\xff\"\nx,a": "22021 line 2",
		"1;a\n":              `22P02 line 1, column id: "1;a"`,
		"x,a,b\n":            "22P04 line 1",
	})
}

func TestWrongSeparatorPointsToTheLenientReader(t *testing.T) {
	for _, input := range []string{"1;a\n", "1\n", "1,a,b\n"} {
		_, err := readAll(NewReader(strings.NewReader(input), idAndName, DefaultOptions(CSV)))
		if err == nil || sqlerr.From(err).Hint != strictHint {
			t.Errorf("%q: got %v", input, err)
		}
	}
}

func TestUnclosedQuoteStopsAtTheRecordLimit(t *testing.T) {
	src := strings.NewReader("1,a\n2,\"" + strings.Repeat("3,c\n", 1000))
	r := NewReader(src, idAndName, DefaultOptions(CSV))
	r.limits = smallLimits(16)
	r.limits.record = 100
	if _, err := readAll(r); err == nil || sqlerr.From(err).Code != sqlerr.ProgramLimitExceeded || sqlerr.From(err).Where != "line 2" || src.Len() < 3800 {
		t.Errorf("got %v with %d bytes unread", err, src.Len())
	}
}

func TestSourceErrorIsNotTheEndOfTheData(t *testing.T) {
	for _, input := range []string{"1\ta\n", "1\ta\n\\.\n" + strings.Repeat("ignored", 1000)} {
		src := io.MultiReader(strings.NewReader(input), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := readAll(NewReader(src, idAndName, DefaultOptions(Text))); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %v, want the source's error", err)
		}
	}
}

// FuzzReader checks that no input is an internal error, and that how it is cut up makes no difference.
func FuzzReader(f *testing.F) {
	escaping := DefaultOptions(CSV)
	escaping.Escape, escaping.Header = '\\', HeaderSkip
	options := []Options{DefaultOptions(Text), DefaultOptions(CSV), escaping, DefaultOptions(Binary)}
	for i, seed := range []string{"1\ta\\\n\\x41\n2\t\\N\n\\.\n", "1,\"a\"\"\r\n\"\r\n2,\r\n", "h\n1,\"\\\"\"\n", binaryHeader + binaryRow + "\xff\xff"} {
		f.Add(seed, uint8(i), uint8(3))
	}
	f.Fuzz(func(t *testing.T, input string, choice, size uint8) {
		opts := options[int(choice)%len(options)]
		whole, cut := outcome(input, opts, defaultLimits()), outcome(input, opts, smallLimits(1+int(size)))
		if whole != cut || strings.HasPrefix(whole, string(sqlerr.InternalError)) {
			t.Errorf("%q gives %q whole and %q cut up", input, whole, cut)
		}
	})
}

func BenchmarkReadCSV(b *testing.B) {
	fields := []column.Field{
		{Type: column.TypeDateTime}, {Type: column.TypeUInt64}, {Type: column.TypeString}, {Type: column.TypeFloat32}, {Type: column.DecimalType(12, 2)},
	}
	var data []byte
	for i := range uint64(defaultLimits().chunkLines) {
		x := i * 0x9E3779B97F4A7C15
		data = fmt.Appendf(data, "\"2024-01-01 00:%02d:%02d\",%d,\"https://example.com/%x\",%d.%d,%d.%02d\n", i/60%60, i%60, x, x>>(x%61), x%997, x%991, x%89, x%100)
	}
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		chunk, err := NewReader(bytes.NewReader(data), fields, DefaultOptions(CSV)).Next()
		if err == nil {
			_, err = chunk.Parse()
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
