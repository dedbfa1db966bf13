// Package parquet reads and writes Apache Parquet files.
//
//	PAR1 | row groups | footer | size of the footer (4) | PAR1
//
// A row group has a chunk for each leaf of the schema, and a chunk is a run of pages, of which the first may be
// a dictionary. A row group is read as one column.Segment or several, whose bounds are the chunks' statistics.
// Pages are decoded straight into vectors, and no size that a file claims is allocated before it is checked.
package parquet

import (
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

const (
	allowMissingSetting = "input_format_parquet_allow_missing_columns"
	codecSetting        = "output_format_parquet_compression_method"
	groupRowsSetting    = "output_format_parquet_row_group_size"
)

// Formats returns the format Parquet.
func Formats() []*formats.FileFormat {
	settings := formats.CommonSettings()
	settings[allowMissingSetting] = "Read a column that a Parquet file lacks as its type's default, instead of failing."
	settings[codecSetting] = "How Parquet pages are compressed: snappy, zstd, lz4, gzip, brotli or none."
	settings[groupRowsSetting] = "The most rows in a row group of a Parquet file."
	return []*formats.FileFormat{{
		Name: "Parquet", Extensions: []string{".parquet", ".parq", ".pq"}, Settings: settings,
		Infer: infer, Read: read, Write: newWriter,
	}}
}

func damaged(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, "damaged Parquet file: "+format, args...)
}
