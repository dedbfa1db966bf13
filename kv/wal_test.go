package kv

import (
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func openCounting(t *testing.T, fs vfs.FS) (db *DB, records int) {
	t.Helper()
	db, err := Open(fs, "meta", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if err := db.Scan(Log, func(Key, []byte) error { records++; return nil }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db, records
}

func TestLogsThatEndInZerosSurvivePowerCutsDuringRecoveryToo(t *testing.T) {
	const records = 400 // enough for Pebble to move on to new logs
	r := rand.New(rand.NewPCG(1, 2))
	disk := vfs.NewCrashableMem()
	db, _ := openCounting(t, disk)
	for sequence := range uint64(records) {
		b := db.NewBatch()
		b.AppendLog(sequence, make([]byte, r.IntN(6000)))
		if err := b.Commit(); err != nil {
			t.Fatal(err)
		}
	}

	crashed := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: r})
	var mu sync.Mutex
	var cuts []vfs.FS
	openCounting(t, errorfs.Wrap(crashed, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileWrite && op.Kind != errorfs.OpFileWriteAt {
			cuts = append(cuts, crashed.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100 * (len(cuts) % 2), RNG: r}))
		}
		return nil
	})))
	mu.Lock()
	taken := cuts
	mu.Unlock()
	for i, cut := range taken {
		if _, found := openCounting(t, cut); found != records {
			t.Errorf("cut %d of %d: %d records of %d", i, len(taken), found, records)
		}
	}
	if len(taken) < 5 {
		t.Errorf("recovery was cut only %d times", len(taken))
	}
}
