package engine

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/formats/source"
)

func TestPowerLossDuringARestore(t *testing.T) {
	const restore = "RESTORE ALL FROM File('all')"
	original, folder := newShop(t)
	original.run("BACKUP ALL TO File('all')")
	want, files := original.shop("shop"), source.Options{Folder: folder}

	var mu sync.Mutex
	var cuts []*vfs.MemFS
	var restoring bool
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(*faultSeed, 0))
	c := connect(t, openEngine(t, Options{Files: files, FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if restoring && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && (*allFaults || random.IntN(6) == 0) {
			cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random}))
		}
		return nil
	}))}))
	watch := func(on bool) {
		mu.Lock()
		defer mu.Unlock()
		restoring = on
	}
	watch(true)
	c.run(restore)
	watch(false)
	acknowledged := disk.CrashClone(vfs.CrashCloneCfg{})
	c.shutDown()

	t.Logf("%d power cuts", len(cuts))
	for _, left := range append(cuts, acknowledged) {
		c := connect(t, openEngine(t, Options{Files: files, FS: left}))
		if left != acknowledged && c.run("SELECT count(*) FROM system.databases WHERE name = 'shop'") == "0" {
			if stray, _ := left.List("data/parts"); len(stray) > 0 {
				t.Errorf("a restore that did not commit left %v", stray)
			}
			c.run(restore)
		}
		sameShop(t, "a restore that lost power", c.shop("shop"), want)
		c.shutDown()
	}
}
