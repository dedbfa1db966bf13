package formats

import (
	"bufio"
	"context"
	"io"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

const encodingSetting = "input_format_encoding"

// TextSettings describes the settings that OpenText and Request.Resolve look up.
func TextSettings() map[string]string {
	settings := CommonSettings()
	settings[encodingSetting] = "The character set of CSV, TSV and JSON files that have no byte-order mark."
	return settings
}

// OpenText returns a file as UTF-8, with no byte-order mark. The mark tells the character set
// or, failing one, the settings do. What is UTF-8 already passes unchecked: see CheckText.
func OpenText(ctx context.Context, in Input, s Settings) (io.ReadCloser, error) {
	charset := encoding.Nop
	if name, _ := s.Value(encodingSetting); name != "" {
		named, err := htmlindex.Get(name)
		if err != nil {
			return nil, ErrSetting(encodingSetting, name, "the name of a character set, such as windows-1252")
		}
		if named != unicode.UTF8 { // whose decoder would hide bad bytes
			charset = named
		}
	}
	stream, err := in.Stream(ctx)
	if err != nil {
		return nil, err
	}
	const bufferBytes = 64 << 10 // the decoder asks for 4 KiB at a time
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(bufio.NewReaderSize(stream, bufferBytes), unicode.BOMOverride(charset.NewDecoder())), stream}, nil
}

// CheckText is column.CheckText for what OpenText has read. Its hint names the setting.
func CheckText(s string) *sqlerr.Error {
	at := column.BadTextIndex(s)
	if at < 0 {
		return nil
	}
	err, remedy := sqlerr.From(column.CheckText(s[at:])), Remedy(encodingSetting, "--encoding")
	if s[at] == 0 {
		return err.WithHint("Text cannot hold a zero byte. If the file is UTF-16, say so with %s.", remedy)
	}
	return err.WithHint("Name the file's character set, such as windows-1252, with %s.", remedy)
}

// Fill reads into buf after the bytes of start, until it is full or src ends. io.ReadFull
// would not tell that end from the io.ErrUnexpectedEOF of a stream that was cut short.
// The text shares the memory of buf.
func Fill(buf []byte, start string, src io.Reader) (text string, atEOF bool, err error) {
	size := copy(buf, start)
	for size < len(buf) && err == nil {
		var n int
		n, err = src.Read(buf[size:])
		size += n
	}
	if atEOF = err == io.EOF; atEOF {
		err = nil
	}
	return unsafe.String(unsafe.SliceData(buf), size), atEOF, err
}
