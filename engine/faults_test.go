package engine

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pgch/pgch/sqlerr"
)

var (
	allFaults = flag.Bool("faults.all", false, "cut the power at, and fail, every file operation and not a sample")
	faultSeed = flag.Uint64("faults.seed", 1, "picks the sample, and the unsynced data that survives")
)

// nextDay is the step that lets a day pass.
const nextDay = "SELECT 'tomorrow'"

// faultSteps is a database's life. Each step is one transaction.
var faultSteps = []string{
	`CREATE TABLE events (id Int64, kind Int64, note String, INDEX notes note TYPE bloom_filter) ENGINE = MergeTree PARTITION BY kind % 2 ORDER BY id;
	 CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY kind AS SELECT kind, count(*) AS n, sum(id) AS total FROM events GROUP BY kind;
	 CREATE MATERIALIZED VIEW grand ENGINE = AggregatingMergeTree ORDER BY tuple() AS SELECT sumState(n) AS n FROM sums`,
	`INSERT INTO events VALUES (1, 1, 'a'), (2, 2, 'b')`,
	`INSERT INTO events SELECT number + 10, number % 3, 'direct' FROM numbers(33000)`,
	`CREATE MATERIALIZED VIEW exact AS SELECT kind, count(*) AS n, sum(id) AS total FROM events GROUP BY kind`,
	`INSERT INTO events SELECT number + 50000, number % 3, repeat('long enough to start a new log', 10) FROM numbers(1500)`,
	`CREATE MATERIALIZED VIEW late ENGINE = MergeTree ORDER BY id POPULATE AS SELECT id FROM events WHERE id % 100 = 1`,
	`INSERT INTO events SETTINGS insert_deduplication_token = 'once' VALUES (101, 4, 'c')`,
	`OPTIMIZE TABLE events FINAL`,
	`INSERT INTO events SETTINGS insert_deduplication_token = 'once' VALUES (101, 4, 'c')`,
	`CREATE MATERIALIZED VIEW latest REFRESH MANUAL ENGINE = MergeTree ORDER BY kind EMPTY AS SELECT kind, max(id) AS id FROM events GROUP BY kind;
	 CREATE MATERIALIZED VIEW history REFRESH MANUAL APPEND ENGINE = MergeTree ORDER BY n EMPTY AS SELECT count(*) AS n FROM events`,
	`REFRESH MATERIALIZED VIEW latest`,
	`REFRESH MATERIALIZED VIEW history`,
	`CREATE TABLE visits (id Int64, at timestamptz NOT NULL) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id TTL at + INTERVAL 1 DAY;
	 INSERT INTO visits SELECT number, timestamptz '2030-01-01 00:00+00' + (number % 4) * interval '1 hour' * 12 FROM numbers(200)`,
	`OPTIMIZE TABLE visits FINAL`,
	nextDay,
	`DELETE FROM visits WHERE id % 7 = 0`,
	`OPTIMIZE TABLE visits FINAL`,
	`UPDATE visits SET at = at + interval '9 days' WHERE id < 50`,
	`ALTER TABLE visits ADD COLUMN twice Int64 DEFAULT id * 2`,
	`ALTER TABLE visits DETACH PARTITION 1`,
	`ALTER TABLE visits MODIFY COLUMN twice String`,
	`ALTER TABLE visits ATTACH PARTITION 1`,
	`ALTER TABLE visits MODIFY TTL at + INTERVAL 2 DAY`,
	`CREATE TABLE copy CLONE AS visits`,
	`ALTER TABLE visits DROP PARTITION 0`,
	`EXCHANGE TABLES visits AND copy`,
	`REFRESH MATERIALIZED VIEW late`,
	`CREATE TABLE counted (id bigint GENERATED ALWAYS AS IDENTITY, v int); INSERT INTO counted (v) VALUES (1)`,
	`INSERT INTO counted (v) VALUES (2); INSERT INTO events VALUES (201, 5, 'two tables')`,
	`CREATE USER reader; GRANT SELECT ON events TO reader`,
	`TRUNCATE copy`,
	`DROP TABLE visits`,
}

// faultViews has, for each view, the query that it must equal at all times.
var faultViews = map[string][2]string{
	"sums":  {"SELECT kind, sum(n), sum(total) FROM sums GROUP BY 1 ORDER BY 1", eventsByKind},
	"exact": {"SELECT * FROM exact ORDER BY 1", eventsByKind},
	"grand": {"SELECT coalesce(sumMerge(n), 0) FROM grand", "SELECT count(*) FROM events"},
	"late":  {"SELECT count(*), sum(id) FROM late", "SELECT count(*), sum(id) FROM events WHERE id % 100 = 1"},
}

const eventsByKind = "SELECT kind, count(*), sum(id) FROM events GROUP BY 1 ORDER BY 1 SETTINGS use_summaries = 0"

// faultContents has what to ask the other relations.
var faultContents = map[string]string{
	"events":  "SELECT count(*), sum(id), sum(length(note)), countIf(note = 'c') FROM events",
	"latest":  "SELECT * FROM latest ORDER BY 1",
	"history": "SELECT * FROM history ORDER BY 1",
	"visits":  "SELECT * FROM visits ORDER BY 1",
	"copy":    "SELECT * FROM copy ORDER BY 1",
	"counted": "SELECT v, count(DISTINCT id) FROM counted GROUP BY 1 ORDER BY 1",
}

// state describes all that the steps change, and checks the views against their sources.
func (c *tester) state() string {
	c.Helper()
	state := c.run("SELECT rolname FROM pg_roles ORDER BY 1") + c.run("SELECT table, count(*) > 0 FROM system.detached_parts GROUP BY 1")
	for name := range strings.SplitSeq(c.run("SELECT name FROM system.tables WHERE database = 'public' ORDER BY 1"), "|") {
		if queries, ok := faultViews[name]; ok {
			c.want(queries[0], c.run(queries[1]))
		}
		if state += "\n" + name; faultContents[name] != "" {
			state += c.run("SHOW CREATE TABLE "+name) + c.run(faultContents[name])
		}
	}
	return state
}

// clockAfter returns the time once some steps are done.
func clockAfter(steps int) time.Time {
	now := time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC)
	for _, step := range faultSteps[:min(steps, len(faultSteps))] {
		if step == nextDay {
			now = now.AddDate(0, 0, 1)
		}
	}
	return now
}

// life is the database with no faults: its state and its disk after each number of steps.
type life struct {
	states []string
	disks  []*vfs.MemFS
}

// live runs the steps on a new disk. watch sees each file operation before it happens, and how many steps are done.
func live(t *testing.T, watch func(disk *vfs.MemFS, op errorfs.Op, done *atomic.Int64)) (l life) {
	disk, done := vfs.NewCrashableMem(), new(atomic.Int64)
	fs := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error { watch(disk, op, done); return nil }))
	e := openEngine(t, Options{FS: fs, Clock: func() time.Time { return clockAfter(int(done.Load())) }})
	c := connect(t, e)
	for i := 0; ; i++ {
		l.states, l.disks = append(l.states, c.state()), append(l.disks, disk.CrashClone(vfs.CrashCloneCfg{}))
		if i == len(faultSteps) {
			break
		}
		c.run(faultSteps[i])
		done.Add(1)
	}
	c.shutDown()
	return l
}

func (c *tester) shutDown() {
	c.Helper()
	c.Close()
	if err := c.engine.Close(); err != nil {
		c.Error(err)
	}
}

// recovers opens what a fault has left, which must be whole and as after one of some numbers of steps.
func (l life) recovers(t *testing.T, disk vfs.FS, least, most int) {
	t.Helper()
	c := connect(t, openEngine(t, Options{FS: disk, Clock: func() time.Time { return clockAfter(least) }}))
	state, found := c.state(), false
	for _, allowed := range l.states[least:min(most+1, len(l.states))] {
		found = found || state == allowed
	}
	if !found {
		t.Errorf("after %d to %d steps the database is\n%s\nand should be like\n%s", least, most, state, l.states[least])
	}
	c.want("CHECK ALL TABLES SETTINGS check_query_single_value_result = 1", "1")
	c.run("DROP TABLE IF EXISTS events, visits, copy, counted CASCADE")
	c.shutDown()
	// Background work may have held a file until the end, and the next start removes that.
	connect(t, openEngine(t, Options{FS: disk})).shutDown()
	if stray, err := disk.List("data/parts"); err != nil || len(stray) > 0 {
		t.Errorf("with no tables left there are files %v (%v)", stray, err)
	}
}

func TestPowerLossAtEveryFileOperation(t *testing.T) {
	type cut struct {
		disk        *vfs.MemFS
		op          errorfs.Op
		least, most int
	}
	var mu sync.Mutex
	var cuts []cut
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	l := live(t, func(disk *vfs.MemFS, op errorfs.Op, done *atomic.Int64) {
		mu.Lock()
		defer mu.Unlock()
		// The zeros ahead of the log would be most of the operations.
		if op.Kind.ReadOrWrite() == errorfs.OpIsRead || op.Kind == errorfs.OpFileWriteAt && random.IntN(16) > 0 {
			return
		}
		for _, survives := range []int{0, 50, 100} {
			if *allFaults || random.IntN(12) == 0 {
				least := int(done.Load())
				left := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: survives, RNG: random})
				cuts = append(cuts, cut{left, op, least, int(done.Load()) + 1})
			}
		}
	})
	t.Logf("%d power cuts", len(cuts))
	for i, cut := range cuts {
		if !t.Run("", func(t *testing.T) { l.recovers(t, cut.disk, cut.least, cut.most) }) {
			t.Fatalf("the power was cut before operation %v on %s", cut.op.Kind, cut.op.Path)
		}
		cuts[i].disk = nil
	}
}

// fault fails one file operation and, if it lasts, every write after that.
type fault struct {
	cause   error
	lasting bool
	// before counts down the operations that succeed.
	before atomic.Int64
	armed  atomic.Bool
	hit    atomic.Pointer[errorfs.Op]
}

func (f *fault) String() string {
	return fmt.Sprintf("%v (lasting: %v) at %+v", f.cause, f.lasting, f.hit.Load())
}

func (f *fault) MaybeError(op errorfs.Op) error {
	// Most zeros ahead of the log are passed over.
	if !f.armed.Load() || op.Kind == errorfs.OpFileWriteAt && op.Offset%(64<<10) != 0 {
		return nil
	}
	switch left := f.before.Add(-1); {
	case left == -1:
		f.hit.Store(&op)
		return f.cause
	case left < 0 && f.lasting && op.Kind.ReadOrWrite() == errorfs.OpIsWrite:
		return f.cause
	}
	return nil
}

// eachFault calls try with a fault at each operation in turn, or at a few, until one is not reached.
func eachFault(t *testing.T, random *rand.Rand, try func(*testing.T, *fault)) (tried int) {
	for _, lasting := range []bool{false, true} {
		for n := int64(0); ; n++ {
			if !*allFaults {
				n += random.Int64N(8 + 8*n)
			}
			f := &fault{cause: []error{syscall.EIO, syscall.ENOSPC}[random.IntN(2)], lasting: lasting}
			f.before.Store(n)
			// A test keeps its sessions, and so their disks, until it ends.
			if !t.Run("", func(t *testing.T) { try(t, f) }) {
				t.Fatalf("the fault was %v", f)
			}
			if f.hit.Load() == nil {
				break
			}
			if tried++; !*allFaults && random.IntN(2) == 0 {
				break
			}
		}
	}
	return tried
}

// eventually waits for background work.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestAnErrorFromEveryFileOperation(t *testing.T) {
	l := live(t, func(*vfs.MemFS, errorfs.Op, *atomic.Int64) {})
	random, tried := rand.New(rand.NewPCG(*faultSeed, 1)), 0
	for i, step := range faultSteps {
		if step != nextDay && (*allFaults || random.IntN(2) == 0) {
			tried += eachFault(t, random, func(t *testing.T, f *fault) { l.survives(t, i, f) })
		}
	}
	t.Logf("%d faults", tried)
}

// survives runs a step into a fault. The server must say what became of it, and go on.
func (l life) survives(t *testing.T, step int, f *fault) {
	disk := l.disks[step].CrashClone(vfs.CrashCloneCfg{})
	c := connect(t, openEngine(t, Options{FS: errorfs.Wrap(disk, f), Clock: func() time.Time { return clockAfter(step) }}))
	f.armed.Store(true)
	err := c.try(faultSteps[step])
	if f.hit.Load() == nil {
		f.armed.Store(false)
	}
	least, most := step+1, step+1
	if err != nil {
		switch e := sqlerr.From(err); e.Code {
		case sqlerr.CompletionUnknown:
			least = step
		case sqlerr.IOError, sqlerr.DiskFull:
			least, most = step, step
		default:
			t.Errorf("step %d: %s %v\n%s", step, e.Code, e, e.Stack)
		}
	}
	if state := c.state(); state != l.states[most] {
		t.Errorf("step %d gave %v, and the database is\n%s\nnot\n%s", step, err, state, l.states[most])
	}
	l.recovers(t, disk.CrashClone(vfs.CrashCloneCfg{}), least, most)

	f.armed.Store(false)
	eventually(t, "writes resume", func() bool { return c.engine.store.Writable() == nil })
	if most == step {
		c.run(faultSteps[step])
	}
	l.recovers(t, disk.CrashClone(vfs.CrashCloneCfg{}), step+1, step+1)
	c.shutDown()
}

func TestAnErrorFromEveryFileOperationOfAStart(t *testing.T) {
	l := live(t, func(*vfs.MemFS, errorfs.Op, *atomic.Int64) {})
	random, tried := rand.New(rand.NewPCG(*faultSeed, 2)), 0
	for _, steps := range []int{-1, 7, len(faultSteps)} {
		tried += eachFault(t, random, func(t *testing.T, f *fault) {
			disk, done := vfs.NewCrashableMem(), max(steps, 0)
			if steps >= 0 {
				disk = l.disks[steps].CrashClone(vfs.CrashCloneCfg{})
			}
			f.armed.Store(true)
			e, err := Open(Options{Dir: "data", FS: errorfs.Wrap(disk, f), Clock: func() time.Time { return clockAfter(done) }})
			if f.armed.Store(false); err == nil {
				c := connect(t, e)
				if state := c.state(); state != l.states[done] {
					t.Errorf("the database is\n%s\nnot\n%s", state, l.states[done])
				}
				c.shutDown()
			}
			l.recovers(t, disk.CrashClone(vfs.CrashCloneCfg{}), done, done)
			l.recovers(t, disk, done, done)
		})
	}
	t.Logf("%d faults", tried)
}

// Each insert has a token, and is sent until it is acknowledged or, if its id is odd, until it fails cleanly.
func TestConcurrentInsertsOnADiskThatComesAndGoes(t *testing.T) {
	disk := vfs.NewCrashableMem()
	var writes atomic.Int64
	var flaky atomic.Bool
	e := openEngine(t, Options{FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if flaky.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileWriteAt && writes.Add(1)%100 < 6 {
			return syscall.EIO
		}
		return nil
	}))})
	c := connect(t, e)
	c.run(faultSteps[0])
	flaky.Store(true)
	var stored, total, doubts atomic.Int64
	var clients sync.WaitGroup
	for client := range 4 {
		c := connect(t, e)
		clients.Go(func() {
			defer c.Close()
			for id := client * 100; id < (client+1)*100; id++ {
				insert := fmt.Sprintf("INSERT INTO events SETTINGS insert_deduplication_token = '%d' VALUES (%[1]d, %[1]d %% 3, '')", id)
				err, doubted := c.try(insert), false
				for tries := 0; err != nil && tries < 10000; tries++ {
					if sqlerr.From(err).Code == sqlerr.CompletionUnknown {
						doubted = true
						doubts.Add(1)
					} else if !doubted && id%2 == 1 {
						break
					}
					time.Sleep(time.Millisecond)
					err = c.try(insert)
				}
				if err == nil {
					stored.Add(1)
					total.Add(int64(id))
				}
			}
		})
	}
	clients.Wait()
	after := connect(t, openEngine(t, Options{FS: disk.CrashClone(vfs.CrashCloneCfg{})}))
	flaky.Store(false)
	for _, c := range []*tester{c, after} {
		c.state()
		c.want("SELECT count(*), sum(id) FROM events", fmt.Sprint(stored.Load(), ",", total.Load()))
		c.shutDown()
	}
	if doubts.Load() == 0 {
		t.Error("no commit was in doubt")
	}
}
