package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// spoolGrace covers the time from an offer to its entry, for a file that an earlier entry has too.
	spoolGrace = 10 * time.Second
	// spoolPatience is how long something is kept that no entry is known to name.
	spoolPatience = 15 * time.Minute
)

// Spool keeps, by their content, the payloads and files of entries that this replica or another
// may have yet to apply. Its files are in DATA/spool, and are hard links to parts where those
// are here. Payloads are in kv. It is safe for concurrent use.
type Spool struct {
	store *Store
	fs    vfs.FS
	path  string
	// temporaries numbers the files that are being received.
	temporaries atomic.Uint64

	mu    sync.Mutex
	items map[Blob]*spooled
}

type spooled struct {
	isFile  bool
	touched time.Time
	// entry is the last that is known to name the item since it was touched, or 0.
	entry uint64
}

func openSpool(s *Store) (*Spool, error) {
	fs := s.dir.fs
	sp := &Spool{store: s, fs: fs, path: fs.PathJoin(fs.PathDir(s.dir.path), "spool"), items: map[Blob]*spooled{}}
	if err := kv.MakeDir(fs, sp.path); err != nil {
		return nil, err
	}
	names, err := fs.List(sp.path)
	for _, name := range names {
		if blob := Blob(name); blob.Size() >= 0 {
			sp.note(blob, true)
		} else {
			err = cmp.Or(err, fs.Remove(fs.PathJoin(sp.path, name)))
		}
	}
	return sp, cmp.Or(err, s.db.Scan(kv.Payloads, func(key kv.Key, _ []byte) error {
		sp.note(Blob(key[1:]), false)
		return nil
	}))
}

func (sp *Spool) pathOf(blob Blob) string { return sp.fs.PathJoin(sp.path, string(blob)) }

func (sp *Spool) note(blob Blob, isFile bool) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.items[blob] = &spooled{isFile: isFile, touched: time.Now()}
}

// Touch reports whether a payload or file is here, and keeps it for an entry that is to come.
func (sp *Spool) Touch(blob Blob) bool {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	item := sp.items[blob]
	if item != nil {
		item.touched, item.entry = time.Now(), 0
	}
	return item != nil
}

// Named says that an entry which has been applied names a payload and its files.
func (sp *Spool) Named(index uint64, payload Blob, files []Blob) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	for _, blob := range append(slices.Clip(files), payload) {
		if item := sp.items[blob]; item != nil {
			item.entry = max(item.entry, index)
		}
	}
}

// Trim removes what only the entries up to an index need. If the replica has applied all that
// the log has, it also removes what has long waited for an entry. It returns the size of what is left.
func (sp *Spool) Trim(index uint64, current bool) (left int64, err error) {
	batch := sp.store.db.NewBatch()
	sp.mu.Lock()
	for blob, item := range sp.items {
		age := time.Since(item.touched)
		if item.entry == 0 && !(current && age > spoolPatience) || item.entry > index || item.isFile && age < spoolGrace {
			left += blob.Size()
		} else if delete(sp.items, blob); item.isFile {
			err = cmp.Or(err, sp.fs.Remove(sp.pathOf(blob)))
		} else {
			batch.Delete(kv.Payloads.NamedKey(string(blob)))
		}
	}
	sp.mu.Unlock()
	return left, cmp.Or(batch.Commit(), err)
}

// Encode returns a line that lists the files, and then the data.
func (p *Payload) Encode() []byte {
	var encoded []byte
	for _, blob := range p.Files {
		encoded = append(append(encoded, blob...), ' ')
	}
	return append(append(encoded, '\n'), p.Data...)
}

// DecodePayload undoes Encode.
func DecodePayload(encoded []byte) (*Payload, error) {
	files, data, ok := bytes.Cut(encoded, []byte{'\n'})
	p := &Payload{Data: data}
	for name := range strings.FieldsSeq(string(files)) {
		p.Files, ok = append(p.Files, Blob(name)), ok && Blob(name).Size() >= 0
	}
	if !ok {
		return nil, errBadPayload
	}
	return p, nil
}

// PutPayloads stores encoded payloads durably.
func (sp *Spool) PutPayloads(list ...[]byte) error {
	batch, names := sp.store.db.NewBatch(), []Blob(nil)
	for _, encoded := range list {
		if name := BlobOf(encoded); !sp.Touch(name) {
			batch.Set(kv.Payloads.NamedKey(string(name)), encoded)
			names = append(names, name)
		}
	}
	if err := batch.Commit(); err != nil {
		return certain(err)
	}
	for _, name := range names {
		sp.note(name, false)
	}
	return nil
}

// Payload returns an encoded payload, or nil if it is not here.
func (sp *Spool) Payload(name Blob) ([]byte, error) {
	return sp.store.db.Get(kv.Payloads.NamedKey(string(name)))
}

// keep links a part's file, unless its content is here. The link is durable after Sync.
func (sp *Spool) keep(f *file, content Blob) error {
	if sp.Touch(content) {
		return nil
	}
	temporary := sp.temporary()
	err := vfs.LinkOrCopy(sp.fs, f.dir.pathOf(f.id), temporary)
	if errors.Is(err, os.ErrNotExist) { // whoever needs it will find that out, and ask another replica
		return nil
	}
	return sp.finish(temporary, content, err)
}

func (sp *Spool) temporary() string {
	return sp.fs.PathJoin(sp.path, fmt.Sprintf("%d.tmp", sp.temporaries.Add(1)))
}

// finish names a temporary file by its content, unless making it has failed.
func (sp *Spool) finish(temporary string, content Blob, err error) error {
	defer sp.fs.Remove(temporary) // a rename onto another link to the same file leaves it too
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if err == nil {
		err = sp.fs.Rename(temporary, sp.pathOf(content))
	}
	if err == nil {
		sp.items[content] = &spooled{isFile: true, touched: time.Now()}
	}
	return diskError(err)
}

// Receive stores a file, if r gives exactly its content. It is durable after Sync.
func (sp *Spool) Receive(content Blob, r io.Reader) error {
	if err := sp.store.checkDisk(content.Size()); err != nil {
		return err
	}
	temporary := sp.temporary()
	return sp.finish(temporary, content, content.write(sp.fs, temporary, r))
}

// Sync makes the names of the files durable.
func (sp *Spool) Sync() error { return diskError(kv.SyncDir(sp.fs, sp.path)) }

// Open reads a file that is in the spool, or that a replicated table has.
func (sp *Spool) Open(content Blob) (io.ReadCloser, error) {
	if content.Size() < 0 {
		return nil, errBadPayload
	}
	if f, err := sp.fs.Open(sp.pathOf(content)); err == nil {
		return f, nil
	}
	snapshot := sp.store.Snapshot()
	defer snapshot.Release()
	for _, p := range snapshot.layout.sharedParts() {
		if p.Content == content {
			return p.file.openBytes()
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedFile, "this replica does not have the file %s", content)
}

// take returns a new file of the store with some content, for the caller to release.
func (sp *Spool) take(content Blob) (*file, error) {
	dir, id := sp.store.dir, sp.store.lastID.Add(1)
	if err := vfs.LinkOrCopy(sp.fs, sp.pathOf(content), dir.pathOf(id)); err != nil {
		dir.remove(id)
		return nil, diskError(err)
	}
	f := dir.open(id)
	f.refs.Add(1)
	return f, nil
}

func (l *layout) sharedParts() (list []*part) {
	for _, shared := range l.shard.all() {
		list = append(list, l.tables[shared.ID].storedParts()...)
	}
	return list
}

// Mend replaces the files of replicated tables that reads have found damaged, and returns how
// many it has. fetch must bring a file into the Spool, whether or not that seems to have it.
func (h *Shard) Mend(fetch func(Blob) error) (mended int, err error) {
	snapshot := h.store.Snapshot()
	defer snapshot.Release()
	for _, p := range snapshot.layout.sharedParts() {
		if !p.damaged() {
			continue
		}
		failure := fetch(p.Content)
		if failure == nil {
			failure = h.Spool.replace(p.file, p.Content)
		}
		if err = cmp.Or(err, failure); failure == nil {
			mended++
		}
	}
	return mended, err
}

func (sp *Spool) replace(f *file, content Blob) error {
	temporary := sp.temporary()
	defer sp.fs.Remove(temporary)
	err := vfs.LinkOrCopy(sp.fs, sp.pathOf(content), temporary)
	if err == nil {
		err = sp.fs.Rename(temporary, f.dir.pathOf(f.id))
	}
	if err != nil {
		return diskError(err)
	}
	f.damage.clear(0, math.MaxInt)
	return f.dir.sync()
}
