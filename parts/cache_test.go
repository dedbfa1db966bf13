package parts

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/column"
)

// countingFS counts the files that are open for reading, and the bytes read.
type countingFS struct {
	vfs.FS
	open, read atomic.Int64
}

type countedFile struct {
	vfs.File
	fs *countingFS
}

func (fs *countingFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	f, err := fs.FS.Open(name, options...)
	if err != nil {
		return nil, err
	}
	fs.open.Add(1)
	return countedFile{f, fs}, nil
}

func (f countedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.read.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

func (f countedFile) Close() error {
	f.fs.open.Add(-1)
	return f.File.Close()
}

func TestCacheBoundsPagesAndFilesUnderConcurrentReads(t *testing.T) {
	fs, cache := &countingFS{FS: vfs.NewMem()}, NewCache(200<<10)
	cache.files.limit = 3
	cols, groups := randomPart(rand.New(rand.NewPCG(1, 4)), 2, 3000)
	var readers []*Reader
	for i := range 8 {
		must(writePart(fs, fmt.Sprint(i), cols, -1, groups...))
		readers = append(readers, Open(fs, fmt.Sprint(i), cache))
	}
	if fs.open.Load() != 0 {
		t.Error("Open touched a file")
	}
	var wg sync.WaitGroup
	for worker := range uint64(4) {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(worker, 5))
			for _, i := range r.Perm(len(readers)) {
				if err := verifyPart(r, readers[i], cols, groups); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if fs.open.Load() != 3 || cache.pages.queue.Len() > 1 && cache.pages.cost > cache.pages.limit {
		t.Errorf("%d files are open and %d bytes cached", fs.open.Load(), cache.pages.cost)
	}
	for _, r := range readers {
		r.Close()
	}
	if fs.open.Load() != 0 || cache.pages.cost != 0 || cache.files.cost != 0 {
		t.Errorf("after Close, %d files are open and %d bytes cached", fs.open.Load(), cache.pages.cost)
	}
}

func TestCacheBorrowsOnlyWhileItWouldThrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := NewCache(10)
		var residents [30]resident
		var cached [len(residents)]atomic.Bool
		read := func(rounds int, pause time.Duration) (loads int) {
			for range rounds {
				loads = 0
				for i := range residents {
					if time.Sleep(pause); !cached[i].Swap(true) {
						cache.pages.admit(&residents[i], 1, func() { cached[i].Store(false) })
						loads++
					}
				}
			}
			return loads
		}
		expect := func(when string, loads, wantLoads int, wantCost int64) {
			t.Helper()
			synctest.Wait()
			cache.pages.mu.Lock()
			defer cache.pages.mu.Unlock()
			if loads != wantLoads || cache.pages.cost != wantCost {
				t.Errorf("%s: %d loads and %d cached, want %d and %d", when, loads, cache.pages.cost, wantLoads, wantCost)
			}
		}
		expect("with no loan", read(3, 0), 30, 10)
		time.Sleep(thrashTime)
		cache.Lend(100)
		expect("read slowly", read(3, thrashTime), 30, 10)
		expect("read quickly", read(4, 0), 0, 30)
		cache.Lend(5)
		expect("called back", 0, 0, 15)
		time.Sleep(stretchTime)
		expect("left alone", 0, 0, 10)
	})
}

func TestClockSparesWhatIsInUse(t *testing.T) {
	c, residents, evicted := clock{limit: 3}, make([]resident, 20), map[int]bool{}
	for i := range residents {
		residents[0].touch()
		c.admit(&residents[i], 1, func() { evicted[i] = true })
	}
	if evicted[0] || evicted[19] || len(evicted) != 17 {
		t.Errorf("evicted %v", evicted)
	}
}

func TestOnlyWhatIsAskedForIsRead(t *testing.T) {
	r, fs := rand.New(rand.NewPCG(1, 6)), &countingFS{FS: vfs.NewMem()}
	const rows = 20 * column.BlockRows
	cols := []Column{{ID: 1, Type: column.TypeInt64}, {ID: 2, Type: column.TypeString, Key: true}}
	numbers := intRows(column.TypeInt64, rows, func(int64) int64 { return r.Int64N(256) })
	must(writePart(fs, testPath, cols, -1, &column.Batch{Cols: []*column.Vector{numbers, textRows(numbered("", rows)...)}, Len: rows}))
	reader := Open(fs, testPath, NewCache(1<<20))
	defer reader.Close()
	s := must(must(reader.allSegments(cols))[0].Open())
	readBlock(s, 0, 7)
	dict := readBlock(s, 1, 7).Dict
	dict.Entry(50000)
	if n := fs.read.Swap(0); n > 20<<10 {
		t.Errorf("two blocks and a page took %d bytes", n)
	}
	dict.Entry(50001)
	if again := must(must(reader.allSegments(cols))[0].Open()); must(again.Bounds(1)) != must(s.Bounds(1)) || fs.read.Load() > 0 {
		t.Error("a page, an index or bounds were not kept")
	}
}
