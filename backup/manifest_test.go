package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/table"
)

// sample returns the manifest of a table with a part for each text, and views over it, and the source of its blobs.
func sample(t testing.TB, texts ...string) (*Manifest, Source) {
	columns := []catalog.Column{{ID: 1, Name: "n", Type: column.TypeInt64}}
	m := &Manifest{ID: NewID(time.Now()), Rows: map[catalog.ID]*table.Image{2: {}}, Definitions: catalog.Change{
		Schemas: []*catalog.Schema{{ID: 1, Name: "public"}},
		Tables: []*catalog.Table{
			{ID: 2, Schema: "public", Name: "t", Columns: columns, Engine: catalog.MergeTree},
			{ID: 4, Schema: "public", Name: "copy", Columns: columns, Engine: catalog.MergeTree, Owner: 3},
		},
		Views: []*catalog.View{
			{ID: 3, Schema: "public", Name: "copy", Query: "SELECT n FROM t", Reads: []catalog.ID{2}, Sources: []catalog.ID{2}, Target: 4, Columns: []uint32{1}},
			{ID: 5, Schema: "public", Name: "v", Kind: catalog.Plain, Query: "SELECT n FROM t", Reads: []catalog.ID{2}, Outputs: columns},
		},
		Roles:  []*catalog.Role{{ID: 20000, Name: "reader"}},
		Access: []*catalog.Access{{Object: 2, Owner: 20000}},
	}}
	contents := map[table.Blob]string{}
	var parts []map[string]table.Blob
	for _, text := range texts {
		blob := table.BlobOf([]byte(text))
		contents[blob], parts = text, append(parts, map[string]table.Blob{"Data": blob})
	}
	if err := json.Unmarshal(must(json.Marshal(map[string]any{"Parts": parts})), m.Rows[2]); err != nil {
		t.Fatal(err)
	}
	return m, Files(func(_ context.Context, blob table.Blob) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(contents[blob])), nil
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantCode(t *testing.T, what string, err error, code sqlerr.Code) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		t.Errorf("%s: got %v, want %s", what, err, code)
	}
}

func checkBlob(_ context.Context, blob table.Blob, r io.Reader) error {
	return copyBlob(io.Discard, blob, r)
}

func TestBadManifestsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Manifest){
		"an id that is a path": func(m *Manifest) { m.ID = "../x" },
		"a blob that is a path": func(m *Manifest) {
			json.Unmarshal([]byte(`{"Parts": [{"Data": "../../meta/LOCK-1"}]}`), m.Rows[2])
		},
		"a missing table":          func(m *Manifest) { m.Definitions.Tables = m.Definitions.Tables[1:] },
		"a missing schema":         func(m *Manifest) { m.Definitions.Schemas = nil },
		"an id used twice":         func(m *Manifest) { m.Definitions.Views[1].ID = 2 },
		"a view that reads itself": func(m *Manifest) { m.Definitions.Views[1].Reads = []catalog.ID{5} },
		"no schedule":              func(m *Manifest) { m.Definitions.Views[0].Kind = catalog.Refreshable },
		"a column with no type":    func(m *Manifest) { m.Definitions.Tables[0].Columns[0].Type = nil },
		"a drop":                   func(m *Manifest) { m.Definitions.Drop = []catalog.ID{7} },
		"a built-in role":          func(m *Manifest) { m.Definitions.Roles[0].ID = catalog.ReadAllData },
		"rows of a view":           func(m *Manifest) { m.Rows[5] = new(table.Image) },
	} {
		m, _ := sample(t, "a")
		if _, err := readManifest(bytes.NewReader(must(m.encode()))); err != nil {
			t.Fatal(err)
		}
		spoil(m)
		_, err := readManifest(bytes.NewReader(must(m.encode())))
		wantCode(t, name, err, sqlerr.DataCorrupted)
	}
	m, _ := sample(t)
	encoded := string(must(m.encode()))
	_, err := readManifest(strings.NewReader(strings.Replace(encoded, `"copy"`, `"cOpy"`, 1)))
	wantCode(t, "a changed byte", err, sqlerr.DataCorrupted)
	_, err = readManifest(strings.NewReader(strings.Replace(encoded, `"Version":1`, `"Version":99`, 1)))
	wantCode(t, "a later version", err, sqlerr.FeatureNotSupported)
}

func TestStreamThatIsCutShortFails(t *testing.T) {
	m, from := sample(t, "first", "second")
	var stream bytes.Buffer
	if err := Copy(t.Context(), m, from, NewWriter(&stream, func(table.Blob) bool { return false }), new(Progress)); err != nil {
		t.Fatal(err)
	}
	needed := len(bytes.TrimRight(stream.Bytes(), "\x00"))
	for size := needed; size >= 0; size -= 7 {
		r, read, err := NewReader(bytes.NewReader(stream.Bytes()[:size]))
		if err == nil {
			err = r.Fetch(t.Context(), read.Blobs(), checkBlob)
		}
		if size < needed {
			wantCode(t, "a short stream", err, sqlerr.DataCorrupted)
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func TestInterruptedBackupIsNotABackup(t *testing.T) {
	dir := t.TempDir()
	files := must(source.Open(source.Options{Folder: dir}))
	defer files.Close()
	place := must(NewPlace(files, source.Location{Path: "nightly"}))
	add := func(m *Manifest, from Source) (copied int64, err error) {
		var progress Progress
		err = Copy(t.Context(), m, from, must(place.Add(t.Context(), nil)), &progress)
		return progress.FilesCopied.Load(), err
	}
	first, from := sample(t, "a")
	must(add(first, from))

	second, from := sample(t, "a", "b", "c")
	_, wrongBytes := sample(t, "b")
	_, err := add(second, wrongBytes)
	wantCode(t, "a blob with other bytes", err, sqlerr.DataCorrupted)
	if latest := must(place.Manifest(t.Context(), "")); latest.ID != first.ID {
		t.Errorf("the latest backup is %s, want %s", latest.ID, first.ID)
	}
	must(add(second, from))

	blob := filepath.Join(dir, "nightly", blobName(table.BlobOf([]byte("c"))))
	if mode := must(os.Stat(blob)).Mode().Perm(); mode != 0o600 {
		t.Errorf("a blob has mode %v", mode)
	}
	if err := os.Truncate(blob, 0); err != nil {
		t.Fatal(err)
	}
	fetch := func() error {
		return must(place.Open(t.Context(), second, nil)).Fetch(t.Context(), second.Blobs(), checkBlob)
	}
	wantCode(t, "a truncated blob", fetch(), sqlerr.DataCorrupted)
	third, from := sample(t, "a", "b", "c")
	if copied := must(add(third, from)); copied != 1 || fetch() != nil {
		t.Errorf("mending copied %d files, and then a restore gave %v", copied, fetch())
	}
	_, err = add(first, from)
	wantCode(t, "a clock that has gone back", err, sqlerr.ObjectNotInPrerequisiteState)
}

func TestBasesStayOnTheirServer(t *testing.T) {
	place := must(NewPlace(nil, source.Location{Kind: source.S3, Path: "https://store.example/bucket/new"}))
	for _, way := range []string{"../old", "../../../..//other.example/x", "https://other.example/x"} {
		if base := must(place.follow(way)); !strings.HasPrefix(base.at.Path, "https://store.example/") {
			t.Errorf("%q leads to %v", way, base)
		}
	}
}

// FuzzManifest wants whatever is accepted to be planned without a panic, and to refer only to what it creates.
func FuzzManifest(f *testing.F) {
	m, _ := sample(f, "a")
	f.Add(must(json.Marshal(m)))
	m.Needed.Tables, m.Definitions.Tables, m.Rows = m.Definitions.Tables[:1], m.Definitions.Tables[1:], nil
	f.Add(must(json.Marshal(m)))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		m, err := parseManifest(encoded)
		if err != nil {
			return
		}
		var last catalog.ID
		newID := func() catalog.ID { last++; return last }
		db := new(catalog.Snapshot)
		for range 2 { // the second time, all exists
			m.Renumber(newID)
			choice, err := Choose(catalog.Resolver{Catalog: m.Catalog()}, "public", []sql.BackupItem{{Scope: sql.BackupAll}}, newID)
			if err != nil {
				return
			}
			plan, err := m.Plan(choice, db, catalog.Administrator)
			if err != nil {
				return
			}
			db = db.Apply(plan.Create, plan.Grant)
			for _, v := range db.Views() {
				if !isLinked(db, v) {
					t.Fatalf("view %q refers to something that is missing", v.Name)
				}
			}
			m = must(parseManifest(encoded))
		}
	})
}
