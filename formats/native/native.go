// Package native reads and writes ClickHouse's Native format.
//
// A file is a run of blocks, with no index and no end mark. Numbers are little-endian,
// and a string is its length as a varint and then its bytes.
//
//	block              columns (varint) | rows (varint) | column...
//	column             name | name of type | a version (8) for each LowCardinality in the type | values
//
//	Nullable(T)        a byte for each row, 1 if NULL | T
//	Array(T)           where each row's elements end (8) | T
//	Tuple(A, B)        A | B
//	Map(K, V)          as Array(Tuple(K, V))
//	LowCardinality(T)  flags (8) | keys (8) | T | rows (8) | each row's key (1, 2, 4 or 8)
//
// Cutting a block off the stream only finds where its parts lie. They are decoded
// when a scan asks for them, and strings point into the buffers that they were read into.
package native

import (
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

// Formats lists the package's formats.
func Formats() []*formats.FileFormat {
	return []*formats.FileFormat{{
		Name: "Native", Extensions: []string{".native"}, Settings: formats.CommonSettings(),
		Infer: infer, Read: read, Write: write,
	}}
}

func damaged(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, "invalid Native data: "+format, args...)
}
