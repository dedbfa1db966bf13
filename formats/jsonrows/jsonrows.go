// Package jsonrows reads and writes files that hold a JSON object for each row.
//
// Objects may take any number of lines, have commas between them, and stand in
// one array. Cutting finds only a place between two objects. Opening a piece
// then checks its syntax in one pass, which hands the text of each value to
// its column, and each column is decoded in bulk as COPY's are. Strings point
// into the buffers that they were read into, which are therefore never reused.
package jsonrows

import "github.com/pgch/pgch/formats"

const arrayOfRows = "output_format_json_array_of_rows"

// Formats lists the package's formats.
func Formats() []*formats.FileFormat {
	settings := formats.TextSettings()
	settings[inferDates] = "Infer Date for JSON strings that are all dates."
	settings[inferTimes] = "Infer DateTime or DateTime64 for JSON strings that are all dates with times."
	settings[inferTuples] = "Infer a named Tuple for JSON objects, instead of String."
	settings[sampleRows] = "The most rows of JSON from which to infer types."
	settings[arrayOfRows] = "Write the rows of JSONEachRow as one array."
	return []*formats.FileFormat{{
		Name: "JSONEachRow", Aliases: []string{"JSONLines", "NDJSON", "JSONL"}, Extensions: []string{".json", ".jsonl", ".ndjson"},
		Text: true, Settings: settings, Infer: infer, Read: read, Write: write,
	}}
}
