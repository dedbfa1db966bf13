// Package formats turns bytes into batches of columns and back. It has COPY's
// text, CSV and binary formats, and the contract of the file formats below it.
//
// COPY is as strict as PostgreSQL's. Reader.Next only finds where records end,
// and returns them by the chunk; Chunk.Parse does the real work, on any
// goroutine. A Writer encodes a row at a time.
//
// A FileFormat reads an Input, which may be anywhere, by the same two steps:
// Pieces.Next cuts, and opening a piece decodes. What all formats must do alike
// is here: OpenText turns bytes into text, and Request.Resolve says what to do
// with the values that do not fit their structure.
package formats
