package kv

import (
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var quiet = slog.New(slog.DiscardHandler)

func mustOpen(t *testing.T, fs vfs.FS) *DB {
	t.Helper()
	db, err := Open(fs, "data/meta", quiet)
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func commit(t *testing.T, b *Batch) {
	t.Helper()
	if err := b.Commit(); err != nil {
		t.Fatal(err)
	}
}

func TestCommittedBatchesSurviveAPowerCut(t *testing.T) {
	fs := vfs.NewCrashableMem()
	db := mustOpen(t, fs)
	defer db.Close()
	b := db.NewBatch()
	for _, sequence := range []uint64{1, 2, 255, 256, 1 << 40} {
		b.AppendLog(sequence, []byte("rows"))
	}
	b.Set(Parts.Key(7, 1, 0), []byte("not in the log"))
	commit(t, b)
	b = db.NewBatch()
	b.TrimLog(0, 255)
	commit(t, b)
	b = db.NewBatch()
	b.AppendLog(300, []byte("never committed"))
	b.Discard()

	after := mustOpen(t, fs.CrashClone(vfs.CrashCloneCfg{}))
	defer after.Close()
	var got []uint64
	err := after.Scan(Log, func(key Key, _ []byte) error {
		got = append(got, key.Number())
		return nil
	})
	if want := []uint64{255, 256, 1 << 40}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("the log holds %v (%v), want %v", got, err, want)
	}
}

func TestSecondServerIsRefused(t *testing.T) {
	fs := vfs.NewMem()
	defer mustOpen(t, fs).Close()
	if _, err := Open(fs, "data/meta", quiet); !errors.Is(err, ErrLocked) {
		t.Fatalf("got %v, want ErrLocked", err)
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	for format, refusal := range map[int]string{FormatVersion + 1: "run a newer pgch", oldestFormat - 1: "reads formats from"} {
		fs := vfs.NewMem()
		db := mustOpen(t, fs)
		b := db.NewBatch()
		b.Set(version.Key(), []byte(strconv.Itoa(format)))
		commit(t, b)
		db.Close()
		for range 2 { // a refusal leaves the directory unlocked
			if _, err := Open(fs, "data/meta", quiet); err == nil || !strings.Contains(err.Error(), refusal) {
				t.Fatalf("format %d: got %v, want a refusal", format, err)
			}
		}
	}
}
