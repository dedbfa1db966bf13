package engine

import (
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/sqlerr"
)

// smallDisk is a file system that runs out of room, and that another program can fill.
type smallDisk struct {
	vfs.FS
	total int64

	mu      sync.Mutex
	sizes   map[string]int64
	foreign int64
}

func newSmallDisk(total int64) *smallDisk {
	return &smallDisk{FS: vfs.NewMem(), total: total, sizes: map[string]int64{}}
}

func (d *smallDisk) free() int64 {
	free := d.total - d.foreign
	for _, size := range d.sizes {
		free -= size
	}
	return free
}

// fill takes every free byte, and empty gives them back.
func (d *smallDisk) fill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreign += d.free()
}

func (d *smallDisk) empty() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.foreign = 0
}

func (d *smallDisk) grow(name string, size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if size-d.sizes[name] > d.free() {
		return syscall.ENOSPC
	}
	d.sizes[name] = max(size, d.sizes[name])
	return nil
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return vfs.DiskUsage{AvailBytes: uint64(d.free()), TotalBytes: uint64(d.total)}, nil
}

func (d *smallDisk) Remove(name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.sizes, name)
	return d.FS.Remove(name)
}

func (d *smallDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	return &smallFile{File: file, disk: d, name: name}, err
}

func (d *smallDisk) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(name, category, options...)
	return &smallFile{File: file, disk: d, name: name}, err
}

type smallFile struct {
	vfs.File
	disk    *smallDisk
	name    string
	written int64
}

func (f *smallFile) Write(p []byte) (int, error) {
	if err := f.disk.grow(f.name, f.written+int64(len(p))); err != nil {
		return 0, err
	}
	f.written += int64(len(p))
	return f.File.Write(p)
}

func (f *smallFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.disk.grow(f.name, offset+int64(len(p))); err != nil {
		return 0, err
	}
	return f.File.WriteAt(p, offset)
}

func (f *smallFile) Preallocate(offset, length int64) error {
	return f.disk.grow(f.name, offset+length)
}

func TestADiskThatAnotherProgramFills(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		disk := newSmallDisk(256 << 20)
		c := connect(t, openEngine(t, Options{FS: disk}))
		c.run(`CREATE TABLE t (id Int64, at timestamptz NOT NULL DEFAULT now()) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id TTL at + INTERVAL 1 DAY;
			CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS SELECT id % 2 AS k, count(*) AS n FROM t GROUP BY k;
			CREATE TABLE a AS SELECT * FROM numbers(50000); CREATE TABLE b AS SELECT * FROM numbers(50000)`)
		c.run("INSERT INTO t (id) SELECT * FROM numbers(50000)")
		c.run("INSERT INTO t VALUES (0, now()), (1, now()), (1, '2000-01-01')")
		if disk.fill(); restarts {
			c.shutDown()
			disk.fill()
			c = connect(t, openEngine(t, Options{FS: disk}))
		}
		eventually(t, "the disk is seen to be full", func() bool { return c.engine.store.Writable() != nil })
		c.fails("INSERT INTO t (id) VALUES (1)", sqlerr.DiskFull)
		c.fails("INSERT INTO t (id) SELECT * FROM numbers(50000)", sqlerr.DiskFull)
		c.fails("OPTIMIZE TABLE t FINAL", sqlerr.DiskFull)
		for _, text := range []string{"DROP TABLE a", "TRUNCATE b", "ALTER TABLE t DROP PARTITION 0", "DELETE FROM t WHERE id = 3"} {
			disk.fill()
			c.run(text)
		}
		c.want("SELECT count(*), (SELECT sum(n) FROM v), (SELECT count(*) FROM b) FROM t", "25000,50003,0")

		disk.empty()
		c.run("INSERT INTO t (id) VALUES (1)")
		c.run("OPTIMIZE TABLE t FINAL")
		c.shutDown()
		c = connect(t, openEngine(t, Options{FS: disk}))
		c.want("SELECT count(*), (SELECT sum(n) FROM v), (SELECT count(*) FROM b) FROM t", "25001,50004,0")
		c.shutDown()
	}
}

func TestAFullDiskWithNoBallastStillServesReads(t *testing.T) {
	disk := newSmallDisk(256 << 20)
	c := connect(t, openEngine(t, Options{FS: disk}))
	c.run("CREATE TABLE t (at timestamptz NOT NULL) ENGINE = MergeTree ORDER BY at TTL at + INTERVAL 1 DAY; INSERT INTO t VALUES (now()), ('2000-01-01')")
	c.run("CREATE TEMPORARY TABLE left_behind (n int)")
	if err := c.engine.Close(); err != nil {
		t.Fatal(err)
	}
	names, _ := disk.List("data/meta")
	for _, name := range names {
		if name[0] == 'B' {
			_ = disk.Remove("data/meta/" + name)
		}
	}
	disk.fill()
	c = connect(t, openEngine(t, Options{FS: disk}))
	c.want("SELECT count(*) FROM t", "1")
	c.fails("INSERT INTO t VALUES (now())", sqlerr.DiskFull)
	c.fails("TRUNCATE t", sqlerr.DiskFull)
	disk.empty()
	c.run("INSERT INTO t VALUES (now())")
	c.want("SELECT count(*) FROM t", "2")
	c.shutDown()
}

func TestOwnInsertsLeaveASmallDiskItsReserve(t *testing.T) {
	c := connect(t, openEngine(t, Options{FS: newSmallDisk(16 << 20)}))
	defer c.shutDown()
	const insert = "INSERT INTO t SELECT cityHash64(number) FROM numbers(100000)"
	c.run("CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY tuple()")
	c.run("SYSTEM STOP MERGES t")
	inserts := 0
	for inserts < 100 && c.try(insert) == nil {
		inserts++
	}
	if inserts < 8 || inserts > 20 {
		t.Fatalf("%d inserts of 800 kB fitted in 16 MiB", inserts)
	}
	c.want("SELECT count(*) / 100000 FROM t", strconv.Itoa(inserts))
	c.run("TRUNCATE t")
	eventually(t, "there is room again", func() bool { return c.try(insert) == nil })
}
