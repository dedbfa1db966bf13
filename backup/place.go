package backup

import (
	"context"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

const (
	manifestsFolder = "backups"
	blobsFolder     = "parts"
	manifestSuffix  = ".json"
)

func manifestName(id string) string   { return manifestsFolder + "/" + id + manifestSuffix }
func blobName(blob table.Blob) string { return blobsFolder + "/" + string(blob) }

// Place is a folder, or a prefix in a bucket, that holds backups.
type Place struct {
	files *source.Store
	at    source.Location
}

// NewPlace returns the place at a location, which need not exist yet.
func NewPlace(files *source.Store, at source.Location) (Place, error) {
	at.Path, at.Compression, at.Private = strings.TrimRight(at.Path, "/"), "none", true
	if at.Path == "" || strings.ContainsAny(at.Path, "*?{}") || at.Kind == source.S3 && strings.Contains(at.Path, "@") {
		return Place{}, sqlerr.New(sqlerr.InvalidParameterValue, "the place of a backup must be one folder, with no pattern, query or user name")
	}
	if extension := path.Ext(at.Path); slices.Contains([]string{".zip", ".zipx", ".tar", ".tgz", ".gz", ".zst", ".tzst"}, extension) {
		return Place{}, sqlerr.Unsupported("a backup in a %s archive", extension).
			WithHint("Name a folder. For a tar archive, give pgch backup the destination - and redirect its output.")
	}
	return Place{files, at}, nil
}

// String spells the place as a statement does, without its keys.
func (p Place) String() string {
	if p.at.Kind == source.S3 {
		return "S3('" + p.at.Path + "')"
	}
	return "File('" + p.at.Path + "')"
}

// KindOf tells a folder from a bucket by how it is written.
func KindOf(written string) source.Kind {
	if strings.Contains(written, "://") {
		return source.S3
	}
	return source.Local
}

// split returns the scheme and the host, which a folder lacks, and the rest.
func (p Place) split() (server, folder string) {
	if p.at.Kind == source.Local {
		if filepath.IsAbs(p.at.Path) {
			return "", p.at.Path
		}
		return "", filepath.Join(p.files.Folder, p.at.Path)
	}
	scheme, rest, _ := strings.Cut(p.at.Path, "://")
	host, folder, _ := strings.Cut(rest, "/")
	return scheme + "://" + host, "/" + folder
}

// wayTo returns the relative path to another place, if there is one. Only such a
// path is recorded, so that no manifest can send keys to another server.
func (p Place) wayTo(other Place) (string, bool) {
	server, from := p.split()
	otherServer, to := other.split()
	way, err := filepath.Rel(from, to)
	return filepath.ToSlash(way), err == nil && server == otherServer
}

func (p Place) follow(way string) (Place, error) {
	server, folder := p.split()
	p.at.Path = server + path.Join(folder, way)
	return NewPlace(p.files, p.at)
}

func (p Place) file(name string) source.Location {
	at := p.at
	at.Path += "/" + name
	return at
}

// list returns the files of one of the place's folders, by their names in it.
func (p Place) list(ctx context.Context, folder string) (map[string]*source.File, error) {
	files := map[string]*source.File{}
	for file, err := range p.files.List(ctx, p.file(folder+"/*")) {
		if err != nil {
			return nil, err
		}
		files[path.Base(file.Path)] = file
	}
	return files, nil
}

func (p Place) manifests(ctx context.Context) (map[string]*source.File, error) {
	files, err := p.list(ctx, manifestsFolder)
	byID := map[string]*source.File{}
	for name, file := range files {
		if id, ok := strings.CutSuffix(name, manifestSuffix); ok && isID(id) {
			byID[id] = file
		}
	}
	return byID, err
}

// Backups returns the ids of the complete backups, oldest first.
func (p Place) Backups(ctx context.Context) ([]string, error) {
	manifests, err := p.manifests(ctx)
	return slices.Sorted(maps.Keys(manifests)), err
}

// Manifest reads that of a backup or, if id is empty, of the latest.
func (p Place) Manifest(ctx context.Context, id string) (*Manifest, error) {
	manifests, err := p.manifests(ctx)
	if err != nil {
		return nil, err
	}
	if len(manifests) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no complete backup in %v", p)
	}
	ids := slices.Sorted(maps.Keys(manifests))
	if id == "" {
		id = ids[len(ids)-1]
	}
	if manifests[id] == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no backup %q", id).WithHint("The latest are %s.", strings.Join(ids[max(len(ids)-5, 0):], ", "))
	}
	r, err := manifests[id].Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return readManifest(r)
}

// withBases returns the place, and those where a backup in it has more of its blobs.
func (p Place) withBases(m *Manifest) ([]Place, error) {
	places := []Place{p}
	for _, way := range m.Bases {
		base, err := p.follow(way)
		if err != nil {
			return nil, err
		}
		places = append(places, base)
	}
	return places, nil
}

// asBase is withBases for the latest backup in a place, which may be nil.
func (p *Place) asBase(ctx context.Context) ([]Place, error) {
	if p == nil {
		return nil, nil
	}
	m, err := p.Manifest(ctx, "")
	if err != nil {
		return nil, sqlerr.From(err).WithWhere("the base backup")
	}
	return p.withBases(m)
}

// inventory is the blobs of some places.
type inventory map[table.Blob]*source.File

// add passes over a file of the wrong size, so that a backup replaces it.
func (found inventory) add(ctx context.Context, p Place) error {
	files, err := p.list(ctx, blobsFolder)
	for name, file := range files {
		if blob := table.Blob(name); found[blob] == nil && blob.Size() == file.Size {
			found[blob] = file
		}
	}
	return err
}

// Open returns the source of a backup in the place. base, unless nil, says where its base is now.
func (p Place) Open(ctx context.Context, m *Manifest, base *Place) (Source, error) {
	places, err := p.withBases(m)
	if base != nil {
		places, err = base.asBase(ctx)
		places = append([]Place{p}, places...)
	}
	return storedBackup(places), err
}

type storedBackup []Place

// Fetch implements Source. It copies nothing unless all is there.
func (places storedBackup) Fetch(ctx context.Context, blobs Blobs, put Put) error {
	found, missing := inventory{}, blobs
	for i := 0; i < len(places) && len(missing) > 0; i++ {
		if err := found.add(ctx, places[i]); err != nil {
			return err
		}
		missing = missing.without(func(blob table.Blob) bool { return found[blob] != nil })
	}
	if len(missing) > 0 {
		return sqlerr.New(sqlerr.DataCorrupted, "the backup is incomplete: file %q is missing or has the wrong size", blobName(missing[0])).
			WithHint("If the backup was made on top of another, give that as its base.")
	}
	return Files(func(ctx context.Context, blob table.Blob) (io.ReadCloser, error) { return found[blob].Stream(ctx) }).Fetch(ctx, blobs, put)
}

// Addition is a Target that adds a backup to a place.
type Addition struct {
	place   Place
	bases   []string
	earlier []string
	stored  inventory
	// unchecked are those of stored that are in folders and have not been read.
	unchecked map[table.Blob]bool
	manifest  Manifest
}

// Add looks at what the place has. The backup need not copy that, nor what is in base, which may be nil.
func (p Place) Add(ctx context.Context, base *Place) (*Addition, error) {
	a := &Addition{place: p, stored: inventory{}, unchecked: map[table.Blob]bool{}}
	bases, err := base.asBase(ctx)
	if err != nil {
		return nil, err
	}
	if len(bases) > maxBases {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a backup can build on at most %d others", maxBases)
	}
	if a.earlier, err = p.Backups(ctx); err != nil {
		return nil, err
	}
	for _, place := range append([]Place{p}, bases...) { // in the order that a restore looks
		found := inventory{}
		if err := found.add(ctx, place); err != nil {
			return nil, err
		}
		for blob, file := range found {
			if a.stored[blob] == nil {
				a.stored[blob], a.unchecked[blob] = file, place.at.Kind == source.Local
			}
		}
		if way, ok := p.wayTo(place); ok && way != "." {
			a.bases = append(a.bases, way)
		}
	}
	return a, nil
}

// Stored returns the blobs that need no copying.
func (a *Addition) Stored() Blobs { return slices.Sorted(maps.Keys(a.stored)) }

// Begin implements Target.
func (a *Addition) Begin(ctx context.Context, m *Manifest) error {
	if n := len(a.earlier); n > 0 && a.earlier[n-1] >= m.ID { // or a restore would take that one for the latest
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the place has backup %s, which is later than the server's clock", a.earlier[n-1])
	}
	a.manifest = *m
	a.manifest.Bases = a.bases
	return a.forgetDamaged(ctx, m.Blobs())
}

// forgetDamaged reads those of some blobs that are stored in folders, so that the backup replaces any that has
// rotted. A bucket checks its own objects, and to fetch them all each time would cost as much as a full backup.
func (a *Addition) forgetDamaged(ctx context.Context, blobs Blobs) error {
	for _, blob := range blobs {
		if !a.unchecked[blob] {
			continue
		}
		r, err := a.stored[blob].Stream(ctx)
		if err == nil {
			err = copyBlob(io.Discard, blob, countedReader{ctx, r, new(atomic.Int64)})
			r.Close()
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if delete(a.unchecked, blob); err != nil {
			delete(a.stored, blob)
		}
	}
	return nil
}

// Has implements Target.
func (a *Addition) Has(blob table.Blob) bool { return a.stored[blob] != nil }

// Put implements Target.
func (a *Addition) Put(ctx context.Context, blob table.Blob, r io.Reader) error {
	return a.place.write(ctx, blobName(blob), func(w io.Writer) error { return copyBlob(w, blob, r) })
}

// Finish implements Target.
func (a *Addition) Finish(ctx context.Context) error {
	return a.place.write(ctx, manifestName(a.manifest.ID), func(w io.Writer) error {
		encoded, err := a.manifest.encode()
		if err == nil {
			_, err = w.Write(encoded)
		}
		return err
	})
}

func (p Place) write(ctx context.Context, name string, fill func(io.Writer) error) error {
	out, err := p.files.Create(ctx, p.file(name), source.Replace)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := fill(out); err != nil {
		return err
	}
	return out.Commit()
}
