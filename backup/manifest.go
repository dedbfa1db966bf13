// Package backup describes a snapshot of a database, and moves it between a
// store, a folder or bucket, and a stream.
//
// A place holds any number of backups, which share their blobs:
//
//	backups/ID.json   a manifest: definitions, and the list of each table's parts
//	parts/HASH-SIZE   a blob, named by its content: a part's file, a mask, or rows that were in memory
//
// Every file appears whole or not at all, none is ever changed, and the manifest
// comes last. So a backup that is cut short leaves only blobs, which the next one
// need not copy. A stream is a tar archive of the same files, with the manifest first.
package backup

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

const (
	// formatVersion changes whenever an older release would restore a backup wrongly.
	formatVersion = 1
	// maxManifestBytes allows for about a million parts.
	maxManifestBytes = 256 << 20
	// idLayout makes the ids of backups sort as their times do.
	idLayout = "20060102T150405.000000Z"
)

// Manifest says what a backup holds. It is stored as JSON.
type Manifest struct {
	// ID is when the snapshot was taken.
	ID string
	// Bases are other places that have some of the blobs, relative to the manifest's own.
	Bases       []string `json:",omitempty"`
	Definitions catalog.Change
	// Needed defines what the others refer to, where that is not in the backup itself.
	Needed    catalog.Change               `json:",omitzero"`
	Rows      map[catalog.ID]*table.Image  `json:",omitempty"`
	Refreshes map[catalog.ID]table.Refresh `json:",omitempty"`
}

// envelope is a manifest's file.
type envelope struct {
	Version  int
	Checksum table.Blob
	Manifest json.RawMessage
}

// NewID returns the id of a backup that is taken at some time.
func NewID(at time.Time) string { return at.UTC().Format(idLayout) }

func isID(text string) bool {
	at, err := time.Parse(idLayout, text)
	return err == nil && NewID(at) == text
}

// Catalog returns the definitions that can be restored.
func (m *Manifest) Catalog() *catalog.Snapshot { return new(catalog.Snapshot).Apply(m.Definitions) }

// Blobs returns all that the backup needs.
func (m *Manifest) Blobs() Blobs {
	var all Blobs
	for _, image := range m.Rows {
		all = append(all, image.Blobs()...)
	}
	return all.Distinct()
}

func (m *Manifest) encode() ([]byte, error) {
	inner, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(envelope{formatVersion, table.BlobOf(inner), inner})
	if len(encoded) > maxManifestBytes {
		return nil, errTooLarge
	}
	return encoded, err
}

var errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the manifest of a backup can have at most %d MiB", maxManifestBytes>>20)

func damaged(format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the backup's manifest is damaged").WithDetail(format, args...)
}

// readManifest takes nothing on trust.
func readManifest(r io.Reader) (*Manifest, error) {
	encoded, err := io.ReadAll(io.LimitReader(r, maxManifestBytes+1))
	if err != nil {
		return nil, err
	}
	if len(encoded) > maxManifestBytes {
		return nil, errTooLarge
	}
	var file envelope
	switch err := json.Unmarshal(encoded, &file); {
	case file.Version > formatVersion:
		return nil, sqlerr.Unsupported("format version %d of a backup", file.Version).
			WithHint("This pgch reads version %d. Use the release that made the backup, or a later one.", formatVersion)
	case err != nil:
		return nil, damaged("It is not what pgch writes: %v.", err)
	case table.BlobOf(file.Manifest) != file.Checksum:
		return nil, damaged("Its contents do not match its checksum.")
	}
	return parseManifest(file.Manifest)
}

func parseManifest(encoded []byte) (*Manifest, error) {
	m := new(Manifest)
	if err := json.Unmarshal(encoded, m); err != nil {
		return nil, damaged("It is not what pgch writes: %v.", err)
	}
	return m, m.validate()
}

// Blobs is a list of blobs.
type Blobs []table.Blob

// Distinct sorts the list in place, and drops repeats.
func (list Blobs) Distinct() Blobs {
	slices.Sort(list)
	return slices.Compact(list)
}

// without returns the blobs that are not yet stored.
func (list Blobs) without(stored func(table.Blob) bool) Blobs {
	return slices.DeleteFunc(slices.Clone(list), stored)
}

// Bytes returns the size of all the blobs.
func (list Blobs) Bytes() (total int64) {
	for _, blob := range list {
		total += blob.Size()
	}
	return total
}
