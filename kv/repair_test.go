package kv

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func logged(t *testing.T, db *DB) (sequences []uint64) {
	t.Helper()
	if err := db.Scan(Log, func(key Key, _ []byte) error { sequences = append(sequences, key.Number()); return nil }); err != nil {
		t.Fatal(err)
	}
	return sequences
}

// The disk is small, so that memtables are too, and the faults strike flushes, compactions and reused logs.
func TestCommitsOutliveADiskThatComesAndGoes(t *testing.T) {
	for seed := range uint64(3) {
		disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(seed, 0))
		disk.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 20})
		// Writes fail from when untilFault reaches 0, for as many as faults says.
		var untilFault, faults atomic.Int64
		db := mustOpen(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileWriteAt && untilFault.Add(-1) < 0 && faults.Add(-1) >= 0 {
				return syscall.EIO
			}
			return nil
		})))
		var taken []uint64
		durable, doubts := 0, 0
		for sequence := range uint64(200) {
			if faults.Load() <= 0 {
				untilFault.Store(random.Int64N(150))
				faults.Store(1 + random.Int64N(8))
			}
			if db.nextReopen = (time.Time{}); db.Repair() != nil {
				continue
			}
			b := db.NewBatch()
			b.AppendLog(sequence, make([]byte, []int{100, 100 << 10, 600 << 10}[random.IntN(3)]))
			switch err := b.CommitOrKeep(); {
			case err == nil:
				durable = len(taken) + 1
			case errors.Is(err, ErrInDoubt):
				doubts++
			default:
				t.Fatal(err)
			}
			if taken = append(taken, sequence); random.IntN(20) == 0 {
				after := mustOpen(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}))
				if got := logged(t, after); len(got) < durable || !slices.Equal(got, taken[:len(got)]) {
					t.Fatalf("seed %d: after a power cut the log has %v, of %v", seed, got, taken)
				}
				after.Close()
			}
		}
		faults.Store(0)
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
		db = mustOpen(t, disk)
		if got := logged(t, db); !slices.Equal(got, taken) || doubts == 0 {
			t.Fatalf("seed %d: after %d commits in doubt the log has %v, want %v", seed, doubts, got, taken)
		}
		db.Close()
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "meta")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	db, err := Open(OS(), dir, quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestMakeDirLeavesTheModeOfAParent(t *testing.T) {
	shared := t.TempDir()
	if err := errors.Join(os.Chmod(shared, 0o755), MakeDir(OS(), filepath.Join(shared, "new", "data"))); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]os.FileMode{".": 0o755, "new": 0o700, "new/data": 0o700} {
		if info, err := os.Stat(filepath.Join(shared, name)); err != nil {
			t.Error(err)
		} else if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, not %v", name, got, want)
		}
	}
}
