package table

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/tests/effort"
)

var shardSeeds = flag.Int("shard-seeds", effort.Choose(2, 6), "how many random histories of a shard to run")

// memoryLog is a shard's log with no network. A replica applies it only when it must, so it is often behind.
type memoryLog struct {
	mu      sync.Mutex
	entries []*Payload
	files   map[Blob][]byte
}

// mishap is what becomes of an append.
type mishap int

const (
	noMishap mishap = iota
	replyLost
	requestLost
)

// replica is a store on a memoryLog.
type replica struct {
	*harness
	*Shard
	name string
	log  *memoryLog
	// merges says that the replica does background work. next is what befalls its next append.
	merges bool
	next   mishap
}

func newShard(t *testing.T, merges bool, names ...string) (replicas []*replica) {
	log := &memoryLog{files: map[Blob][]byte{}}
	for _, name := range names {
		r := &replica{harness: start(t, vfs.NewCrashableMem(), tinyLimits), name: name, log: log, merges: merges}
		r.join()
		replicas = append(replicas, r)
	}
	return replicas
}

// replicaLog is the Log of one run of a replica.
type replicaLog struct {
	*replica
	shard *Shard
	ready chan struct{}
}

func (r *replica) join() {
	l := &replicaLog{replica: r, ready: make(chan struct{})}
	var err error
	l.shard, err = r.Replicate(r.name, l)
	r.must(err)
	r.Shard = l.shard
	close(l.ready)
}

func (r *replica) reboot() {
	r.restart()
	r.join()
}

// losePower goes on from what is synced, and some of what is not.
func (r *replica) losePower(random *rand.Rand) {
	left := r.fs.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: rand.New(rand.NewPCG(random.Uint64(), 0))})
	r.must(r.Close())
	again := start(r.t, left, r.limits)
	r.Store, r.fs = again.Store, left
	r.join()
}

func (r *replica) catchUp() { r.t.Helper(); r.must(r.Shard.log.Sync(r.t.Context())) }

func (l *replicaLog) Leads([]string) bool       { return l.merges }
func (l *replicaLog) Held(string) chan struct{} { return nil }

func (l *replicaLog) Hold(context.Context, []string) (func(), error) { return func() {}, nil }

func (l *replicaLog) Offer(_ context.Context, files []Blob, _ Quorum) error {
	<-l.ready
	for _, blob := range files {
		data, err := readBlob(l.shard, blob)
		if err != nil {
			return err
		}
		l.log.mu.Lock()
		l.log.files[blob] = data
		l.log.mu.Unlock()
	}
	return nil
}

func readBlob(from *Shard, blob Blob) ([]byte, error) {
	f, err := from.Spool.Open(blob)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

func (l *replicaLog) Append(ctx context.Context, index uint64, payload *Payload, _ Quorum) (bool, error) {
	l.log.mu.Lock()
	won, befalls := uint64(len(l.log.entries)) == index-1, noMishap
	if won {
		if befalls, l.next = l.next, noMishap; befalls != requestLost {
			l.log.entries = append(l.log.entries, payload)
		}
	}
	l.log.mu.Unlock()
	if befalls != noMishap {
		return false, sqlerr.New(sqlerr.CompletionUnknown, "no answer")
	}
	return won, l.Sync(ctx)
}

func (l *replicaLog) Sync(context.Context) error {
	<-l.ready
	position := l.shard.Position()
	l.log.mu.Lock()
	entries, files := l.log.entries[position:], maps.Clone(l.log.files)
	l.log.mu.Unlock()
	for _, payload := range entries {
		for i := 0; payload != nil && i < len(payload.Files); i++ {
			if blob := payload.Files[i]; !l.shard.Spool.Touch(blob) {
				if err := l.shard.Spool.Receive(blob, bytes.NewReader(files[blob])); err != nil {
					return err
				}
			}
		}
	}
	return l.shard.Apply(position+1, entries)
}

func (r *replica) befall(m mishap) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	r.next = m
}

func (r *replica) copyFrom(other *replica) {
	r.t.Helper()
	position, image, err := other.Image()
	r.must(err)
	r.must(r.Install(position, image, func(files []Blob) error {
		for _, blob := range files {
			data, err := readBlob(other.Shard, blob)
			r.must(err)
			r.must(r.Spool.Receive(blob, bytes.NewReader(data)))
		}
		return nil
	}))
}

// declare returns a table of a key and a value, in three partitions.
func (r *replica) declare(path string, engine catalog.Engine) *catalog.Table {
	def := r.newTable(engine, "k", "k % 3", col("k", column.TypeInt64), col("v", column.TypeInt64))
	def.Replication = &catalog.Replication{Path: path}
	return def
}

func (r *replica) createAt(path string, engine catalog.Engine) *catalog.Table {
	r.t.Helper()
	def := r.declare(path, engine)
	r.alter(catalog.Change{Tables: []*catalog.Table{def}})
	return def
}

// at returns the replica's newest table with a path, or nil.
func (r *replica) at(path string) (found *catalog.Table) {
	for _, def := range r.Catalog().Tables() {
		if def.Replication != nil && def.Replication.Path == path && (found == nil || def.ID > found.ID) {
			found = def
		}
	}
	return found
}

// transact runs a transaction again for as long as it loses races.
func (r *replica) transact(body func(*Txn) error) error {
	for {
		txn := r.Begin()
		err := body(txn)
		if err == nil {
			err = txn.Commit(r.t.Context())
		}
		if txn.Rollback(); err == nil || sqlerr.From(err).Code != sqlerr.SerializationFailure {
			return err
		}
	}
}

// shardModel is what a shard's two tables should hold. Both get the same rows, with values that never repeat.
type shardModel struct {
	rows, detached [][2]int
}

func (m *shardModel) all() (rows []string) {
	for _, row := range m.rows {
		rows = append(rows, fmt.Sprint(row[0], " ", row[1]))
	}
	return slices.Sorted(slices.Values(rows))
}

func (m *shardModel) latest() (rows []string) {
	last := map[int]int{}
	for _, row := range m.rows {
		last[row[0]] = row[1]
	}
	for k, v := range last {
		rows = append(rows, fmt.Sprint(k, " ", v))
	}
	return slices.Sorted(slices.Values(rows))
}

func (r *replica) matches(m *shardModel) {
	r.t.Helper()
	r.catchUp()
	r.same(slices.Sorted(slices.Values(r.read(r.Snapshot(), r.at("all"), false, 0, 1))), m.all()...)
	r.same(slices.Sorted(slices.Values(r.read(r.Snapshot(), r.at("latest"), true, 0, 1))), m.latest()...)
}

func partition(k int) Selection {
	which, _ := PartitionOf([]*column.Vector{column.ConstInt(column.TypeInt64, int64(k%3))})
	return which
}

func TestRandomHistoriesOfAShard(t *testing.T) {
	for seed := range *shardSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, replicas := rand.New(rand.NewPCG(uint64(seed), 7)), newShard(t, seed%2 == 1, "a", "b", "c")
			for _, r := range replicas {
				r.createAt("all", catalog.MergeTree)
				r.createAt("latest", catalog.ReplacingMergeTree)
			}
			m, values := new(shardModel), 0
			for range 200 {
				r := replicas[random.IntN(len(replicas))]
				r.step(random, m, &values, replicas)
				if random.IntN(6) == 0 {
					replicas[random.IntN(len(replicas))].matches(m)
				}
			}
			for _, r := range replicas {
				r.matches(m)
				r.reboot()
				r.matches(m)
			}
		})
	}
}

func (r *replica) step(random *rand.Rand, m *shardModel, values *int, replicas []*replica) {
	onBoth := func(change func(*Txn, *catalog.Table) error) {
		r.must(r.transact(func(txn *Txn) error { return errors.Join(change(txn, r.at("all")), change(txn, r.at("latest"))) }))
	}
	without := func(doomed func(k int) bool) (gone [][2]int) {
		m.rows = slices.DeleteFunc(m.rows, func(row [2]int) bool {
			if doomed(row[0]) {
				gone = append(gone, row)
			}
			return doomed(row[0])
		})
		return gone
	}
	switch k, choice := random.IntN(60), random.IntN(40); {
	case choice < 20:
		var rows []string
		var added [][2]int
		for range []int{1, 4, 12, 70}[random.IntN(4)] {
			*values++
			added = append(added, [2]int{random.IntN(60), *values})
			rows = append(rows, fmt.Sprint(added[len(added)-1][0], " ", *values))
		}
		onBoth(func(txn *Txn, def *catalog.Table) error { r.write(txn, def, rows...); return nil })
		m.rows = append(m.rows, added...)
	case choice < 25:
		onBoth(func(txn *Txn, def *catalog.Table) error { return edit(txn, def.ID, deleting(fmt.Sprint(k))) })
		without(func(key int) bool { return key == k })
	case choice < 26:
		onBoth(func(txn *Txn, def *catalog.Table) error { return txn.DropParts(def.ID, partition(k)) })
		without(func(key int) bool { return key%3 == k%3 })
	case choice < 27 && m.detached == nil:
		onBoth(func(txn *Txn, def *catalog.Table) error { return txn.DetachParts(def.ID, partition(k)) })
		m.detached = without(func(key int) bool { return key%3 == k%3 })
	case choice < 28:
		r.catchUp()
		onBoth(func(txn *Txn, def *catalog.Table) error { return txn.AttachParts(def.ID, Detached{}, nil) })
		m.rows, m.detached = append(m.rows, m.detached...), nil
	case choice < 32: // a flush that starts while the replica is behind leaves the others' newer rows in memory
		_, err := r.flush(r.t.Context(), r.at([]string{"all", "latest"}[k%2]).ID)
		r.must(err)
	case choice < 33:
		r.optimize(r.at([]string{"all", "latest"}[k%2]))
	case choice < 34:
		r.reboot()
	case choice < 36:
		r.losePower(random)
	case choice < 38:
		r.copyFrom(replicas[k%len(replicas)])
	default:
		def := r.at([]string{"all", "latest"}[k%2])
		r.alter(catalog.Change{Drop: []catalog.ID{def.ID}})
		if k%4 < 2 {
			r.reboot()
		}
		r.createAt(def.Replication.Path, def.Engine)
	}
}

func TestACommitInDoubtIsWholeOrAbsent(t *testing.T) {
	for _, m := range []mishap{replyLost, requestLost} {
		for _, recovery := range []string{"log", "restart", "image"} {
			replicas := newShard(t, false, "a", "b")
			a, b := replicas[0], replicas[1]
			shared, other, local := a.createAt("t", catalog.MergeTree), b.createAt("t", catalog.MergeTree), a.numbers()
			a.catchUp()
			created := a.newTable(catalog.MergeTree, "n", "", col("n", column.TypeInt64))
			txn := a.Begin()
			a.must(txn.Alter(catalog.Change{Tables: []*catalog.Table{created}}))
			a.write(txn, shared, "1 1")
			a.write(txn, local, count(0, 50)...)
			a.write(txn, created, "7")
			a.befall(m)
			a.refused(txn.Commit(t.Context()), sqlerr.CompletionUnknown)

			waiting, cancel := context.WithCancel(t.Context())
			cancel()
			txn = a.Begin()
			a.must(txn.Alter(catalog.Change{Drop: []catalog.ID{local.ID}}))
			if err := txn.Commit(waiting); err != context.Canceled {
				t.Fatalf("a table of the commit in doubt could be dropped: %v", err)
			}
			if recovery != "log" {
				a.reboot()
			}
			if recovery == "image" {
				b.insert(other, "2 2")
				a.copyFrom(b)
				b.must(b.transact(func(txn *Txn) error { return edit(txn, other.ID, deleting("2")) }))
			}
			a.must(a.Tidy(t.Context(), []string{"a", "b"}))
			a.catchUp()
			b.catchUp()
			if m == replyLost {
				a.same(a.rows(local), count(0, 50)...)
				a.same(a.rows(created), "7")
				a.same(a.rows(shared), "1 1")
				b.same(b.rows(other), "1 1")
			} else if a.same(slices.Concat(a.rows(local), a.rows(shared), b.rows(other))); a.Catalog().Table(created.ID) != nil {
				t.Fatal("a commit that never reached the log created its table")
			}
			a.alter(catalog.Change{Drop: []catalog.ID{local.ID}})
		}
	}
}

func (r *replica) runs(statement uint64, change catalog.Change) {
	r.t.Helper()
	r.must(r.transact(func(txn *Txn) error {
		txn.Applies(statement)
		return txn.Alter(change)
	}))
}

func TestReplayedStatementsLeaveANewerTableAlone(t *testing.T) {
	replicas := newShard(t, false, "a", "b")
	statements := []func(*replica) catalog.Change{
		func(r *replica) catalog.Change {
			return catalog.Change{Tables: []*catalog.Table{r.declare("t", catalog.MergeTree)}}
		},
		func(r *replica) catalog.Change { return catalog.Change{Drop: []catalog.ID{r.at("t").ID}} },
	}
	a, b := replicas[0], replicas[1]
	for n := range 3 {
		if a.runs(uint64(n+1), statements[n%2](a)); n%2 == 0 {
			a.insert(a.at("t"), fmt.Sprint("1 ", n))
		}
	}
	b.runs(1, statements[0](b))
	txn := b.Begin()
	b.write(txn, b.at("t"), "9 9")
	b.refused(txn.Commit(t.Context()), sqlerr.ReadOnlyTransaction)
	b.runs(2, statements[1](b))
	b.runs(3, statements[0](b))
	for _, r := range replicas {
		r.reboot()
		r.catchUp()
		if r.same(r.rows(r.at("t")), "1 2"); r.Applied() != 3 {
			t.Fatalf("%s has applied %d statements", r.name, r.Applied())
		}
	}
}

func TestOnlyOneReplicaDoesAStatement(t *testing.T) {
	var errs []error
	for _, r := range newShard(t, false, "a", "b") {
		def := r.createAt("t", catalog.MergeTree)
		errs = append(errs, r.transact(func(txn *Txn) error {
			txn.Once(5)
			r.write(txn, def, "1 1")
			return nil
		}))
		r.same(r.rows(def), "1 1")
	}
	if errs[0] != nil || errs[1] != ErrDone {
		t.Fatalf("the commits ended in %v", errs)
	}
}

func TestTheLastReplicaToDropATableEndsIt(t *testing.T) {
	replicas := newShard(t, false, "a", "b")
	for _, r := range replicas {
		r.insert(r.createAt("t", catalog.MergeTree), slices.Repeat([]string{"1 1"}, 50)...)
	}
	for _, r := range replicas {
		r.alter(catalog.Change{Drop: []catalog.ID{r.at("t").ID}})
	}
	for _, r := range replicas {
		r.catchUp()
		r.expectFiles(0)
	}
	replicas[0].same(replicas[0].rows(replicas[0].createAt("t", catalog.MergeTree)))
}

func TestAReplicaOutsideItsClusterOnlyReads(t *testing.T) {
	r := newShard(t, false, "a")[0]
	def := r.createAt("t", catalog.MergeTree)
	r.insert(def, "1 1")
	r.restart()
	r.same(r.rows(def), "1 1")
	txn := r.Begin()
	r.write(txn, r.at("t"), "2 2")
	r.refused(txn.Commit(t.Context()), sqlerr.ReadOnlyTransaction)
	r.insert(r.numbers(), "1")
}

func FuzzApply(f *testing.F) {
	f.Add([]byte("\n" + `{"ID":1,"Changes":[{"Tables":[{"Path":"t","Delete":[{"Rows":1,"Mask":"AAkAAQAAAAAAAAA="}]}]}]}`))
	f.Add([]byte("\n" + `{"ID":1,"Changes":[{"Tables":[{"Path":"t","Remove":[3],"Flush":[{"Rows":9}]}]}]}`))
	f.Add([]byte("0123456789abcdef0123456789abcdef-5 \n{}"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		payload, err := DecodePayload(encoded)
		if err != nil {
			return
		}
		if again, err := DecodePayload(payload.Encode()); err != nil || !slices.Equal(again.Files, payload.Files) || !bytes.Equal(again.Data, payload.Data) {
			t.Fatalf("%+v came back as %+v, %v", payload, again, err)
		}
		r := newShard(t, false, "a")[0]
		r.insert(r.createAt("t", catalog.MergeTree), "1 1")
		before := r.Position()
		if err := r.Apply(before+1, []*Payload{payload}); (err == nil) != (r.Position() == before+1) {
			t.Fatalf("the position went from %d to %d after %v", before, r.Position(), err)
		}
	})
}

func TestTablesFromBeforeTheClusterJoinTheirShard(t *testing.T) {
	b := newShard(t, false, "b")[0]
	a := &replica{harness: start(t, vfs.NewMem(), tinyLimits), name: "a", log: b.log}
	brought, empty, clashing := a.createAt("brought", catalog.MergeTree), a.createAt("empty", catalog.MergeTree), a.createAt("clashing", catalog.MergeTree)
	a.insert(brought, slices.Repeat([]string{"1 1", "4 4"}, 25)...)
	a.insert(brought, "2 2")
	a.delete(brought, "1")
	a.insert(clashing, "3 3")
	b.insert(b.createAt("empty", catalog.MergeTree), "5 5")
	b.createAt("clashing", catalog.MergeTree)
	a.join()
	a.catchUp()
	a.reboot()
	a.refused(a.Tidy(t.Context(), []string{"a", "b"}), sqlerr.ObjectNotInPrerequisiteState)
	a.same(a.rows(empty), "5 5")
	a.same(a.rows(clashing), "3 3")
	a.delete(a.at("brought"), "2")
	b.same(b.rows(b.createAt("brought", catalog.MergeTree)), slices.Repeat([]string{"4 4"}, 25)...)
}
