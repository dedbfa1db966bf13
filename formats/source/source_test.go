package source

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgch/pgch/sqlerr"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code sqlerr.Code) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		t.Errorf("got the error %v, want %s", err, code)
	}
}

type testStore struct {
	*Store
	t *testing.T
}

func newStore(t *testing.T) testStore {
	s, err := Open(Options{Folder: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	s.network.pause = 0
	return testStore{s, t}
}

func (s testStore) write(at Location, existing Existing, data []byte) error {
	out, err := s.Create(s.t.Context(), at, existing)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := out.Write(data); err != nil {
		return err
	}
	return out.Commit()
}

func (s testStore) files(at Location) (files []*File, err error) {
	for f, err := range s.List(s.t.Context(), at) {
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// read returns the bytes of all the files of a location.
func (s testStore) read(at Location) (data []byte, err error) {
	files, err := s.files(at)
	for _, f := range files {
		more, err := readAll(s.t, f)
		if data = append(data, more...); err != nil {
			return nil, err
		}
	}
	return data, err
}

func readAll(t *testing.T, f *File) ([]byte, error) {
	r, err := f.Stream(t.Context())
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (s testStore) want(at Location, want []byte) {
	s.t.Helper()
	if got, err := s.read(at); err != nil || !bytes.Equal(got, want) {
		s.t.Errorf("%s: got %d bytes %.40q and %v, want %d bytes %.40q", at.Path, len(got), got, err, len(want), want)
	}
}

// wantRandom reads a location's one file in its middle and across its end.
func (s testStore) wantRandom(at Location, want []byte) {
	s.t.Helper()
	files, err := s.files(at)
	check(s.t, err)
	r, err := files[0].Random(s.t.Context())
	check(s.t, err)
	defer r.Close()
	got, third := make([]byte, len(want)/2), len(want)/3
	if _, err := r.ReadAt(got, int64(third)); err != nil || r.Size() != int64(len(want)) || !bytes.Equal(got, want[third:][:len(got)]) {
		s.t.Errorf("%s: the middle differs: %v", at.Path, err)
	}
	if n, err := r.ReadAt(got, r.Size()-3); n != 3 || err != io.EOF {
		s.t.Errorf("%s: read %d bytes and %v at the end", at.Path, n, err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestCompressedFilesComeBackAndTruncatedOnesFail(t *testing.T) {
	s, data := newStore(t), bytes.Repeat(noise(100), 20)
	for _, name := range []string{"a.gz", "a.zst", "a.LZ4", "a.deflate"} {
		at := Location{Path: name}
		check(t, s.write(at, Refuse, data))
		s.want(at, data)
		s.wantRandom(at, data)
		stored, err := s.read(Location{Path: name, Compression: "none"})
		check(t, err)
		read := func(stored []byte) ([]byte, error) {
			f, err := FromReader(name, bytes.NewReader(stored), "")
			check(t, err)
			return readAll(t, f)
		}
		if twice, err := read(bytes.Repeat(stored, 2)); name != "a.deflate" && (err != nil || len(twice) != 2*len(data)) {
			t.Errorf("%s twice over: %d bytes, %v", name, len(twice), err)
		}
		for size := range len(stored) {
			if _, err := read(stored[:size]); err == nil || sqlerr.From(err).Code != sqlerr.BadCopyFileFormat {
				t.Errorf("%s cut to %d of %d bytes: %v", name, size, len(stored), err)
			}
		}
		check(t, s.write(at, Replace, nil))
		s.want(at, nil)
	}
	_, err := s.read(Location{Path: "a.gz", Compression: "rar"})
	wantCode(t, err, sqlerr.InvalidParameterValue)
	wantCode(t, s.write(Location{Path: "a.xz"}, Refuse, data), sqlerr.FeatureNotSupported)
}

func TestLocalPatternsListInOrder(t *testing.T) {
	s := newStore(t)
	for _, name := range strings.Fields("b.csv a.csv d/c.csv d/e/f.csv dd/g.csv") {
		check(t, s.write(Location{Path: name}, Refuse, []byte(filepath.Base(name)[:1])))
	}
	unfinished, err := s.Create(t.Context(), Location{Path: "z.csv"}, Refuse)
	check(t, err)
	defer unfinished.Close()
	io.WriteString(unfinished, "z")
	for pattern, want := range map[string]string{
		"*": "ab", "**": "abcfg", "d*/*.csv": "cg", "d/**/*.csv": "cf", "none/*": "", "./d/../a.csv": "a", filepath.Join(s.Folder, "d/*"): "c",
	} {
		s.want(Location{Path: pattern}, []byte(want))
	}
	_, err = s.read(Location{Path: "missing.csv"})
	wantCode(t, err, sqlerr.UndefinedFile)
	_, err = s.read(Location{Path: "d"})
	wantCode(t, err, sqlerr.WrongObjectType)
}

func TestNothingOutsideTheFolderIsReached(t *testing.T) {
	s, outside := newStore(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(outside, "x"), []byte("kept"), 0o600))
	check(t, os.Symlink(outside, filepath.Join(s.Folder, "folder")))
	check(t, os.Symlink(filepath.Join(outside, "x"), filepath.Join(s.Folder, "link")))
	for _, name := range []string{"../" + filepath.Base(outside) + "/x", filepath.Join(outside, "x"), "folder/x", "folder/*", "link", "l*"} {
		if data, err := s.read(Location{Path: name}); err == nil {
			t.Errorf("%s was read: %q", name, data)
		}
		if s.write(Location{Path: name}, Replace, nil) == nil {
			t.Errorf("%s was written", name)
		}
	}
	bare, err := Open(Options{})
	check(t, err)
	_, err = testStore{bare, t}.read(Location{Path: "x"})
	wantCode(t, err, sqlerr.InsufficientPrivilege)
}

func TestALocalFileAppearsWholeOrNotAtAll(t *testing.T) {
	s, at := newStore(t), Location{Path: "a"}
	check(t, s.write(at, Refuse, []byte("old")))
	wantCode(t, s.write(at, Refuse, nil), sqlerr.DuplicateFile)
	slow, err := s.Create(t.Context(), at, Extend)
	check(t, err)
	io.WriteString(slow, "lost")
	s.want(at, []byte("old"))
	check(t, s.write(at, Replace, []byte("newer")))
	wantCode(t, slow.Commit(), sqlerr.SerializationFailure)
	slow.Close()
	s.want(at, []byte("newer"))
	if entries, _ := os.ReadDir(s.Folder); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
