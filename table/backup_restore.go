package table

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// Intake holds the blobs of some images on their way into a store. No commit names
// its files, so a crash leaves nothing. Receive is safe for concurrent use.
type Intake struct {
	store *Store

	mu    sync.Mutex
	files map[Blob]*file
}

// NewIntake returns an Intake, which the caller must Release.
func (s *Store) NewIntake() *Intake { return &Intake{store: s, files: map[Blob]*file{}} }

// Release deletes the blobs. A transaction keeps those that it has restored.
func (in *Intake) Release() {
	for _, f := range in.files {
		f.release()
	}
	clear(in.files)
}

// Receive stores a blob that it does not have yet, unless it is damaged.
func (in *Intake) Receive(blob Blob, r io.Reader) error {
	if err := in.store.checkDisk(blob.Size()); err != nil {
		return err
	}
	dir, id := in.store.dir, in.store.lastID.Add(1)
	f := dir.open(id)
	f.refs.Add(1)
	if err := blob.write(dir.fs, dir.pathOf(id), r); err != nil {
		f.release()
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.files[blob] = f
	return nil
}

// maxEncodedBytes bounds a mask or a log record, which is read whole. The write buffers are far smaller.
const maxEncodedBytes = 1 << 30

func (in *Intake) read(blob Blob) ([]byte, error) {
	if in.files[blob] == nil || blob.Size() > maxEncodedBytes {
		return nil, errBadImage
	}
	r, err := in.files[blob].openBytes()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, blob.Size())
	_, err = io.ReadFull(r, data)
	return data, err
}

var errBadImage = sqlerr.New(sqlerr.DataCorrupted, "the list of a table's parts does not match their files")

// Restore adds the rows of an image to a table, as its newest, and fires no view. They were
// stored under the definition from, which has the table's keys, and its columns' names and types.
// The image need not be trustworthy.
func (t *Txn) Restore(ctx context.Context, to catalog.ID, from *catalog.Table, im *Image, blobs *Intake) (err error) {
	defer t.failOn(&err)
	defer sqlerr.Recover(&err)
	snapshot := t.Snapshot()
	defer snapshot.Release()
	w, err := t.writeByID(to)
	if err != nil {
		return err
	}
	if w.forgetsTokens() { // which it would not, once rows are placed
		w.dropped = append(slices.Clip(w.dropped), Selection{})
	}
	bare := from.Clone() // the builder derives what the table itself needs
	bare.Indexes, bare.SkipIndexes, bare.Summaries = nil, nil, nil
	u := unpacker{
		txn: t, blobs: blobs, records: map[Blob][]chunk{},
		view: &tableView{definition: t.store.define(bare), deleted: masks{}, sequence: snapshot.sequence, now: snapshot.now},
	}
	defer func() { releaseFiles(u.view.parts) }()
	if err := u.unpack(ctx, im.Parts); err != nil {
		return err
	}
	if err := t.copyView(ctx, snapshot, u.view, to, Selection{}); err != nil {
		return err
	}
	t.restoreTokens(w, im.Tokens)
	return t.store.drawUpTo(t.catalog.Table(to), im.Drawn)
}

// unpacker makes a view of the parts of an image. The view has a reference to each one's file.
type unpacker struct {
	txn     *Txn
	blobs   *Intake
	view    *tableView
	records map[Blob][]chunk
}

func (u *unpacker) unpack(ctx context.Context, list []partImage) error {
	for len(list) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		n, add := 1, u.addStored
		if list[0].Logged { // neighbours are written together, so that small ones share a file
			for add = u.addLogged; n < len(list) && list[n].Logged; {
				n++
			}
		}
		if err := add(list[:n]); err != nil {
			return err
		}
		list = list[n:]
	}
	return nil
}

func (u *unpacker) addStored(one []partImage) error {
	image := one[0]
	p := &part{partMeta: image.portable(), file: u.blobs.files[image.Data]}
	if p.file == nil || p.Group < 0 || p.Groups <= 0 || max(p.Group, p.Groups) > math.MaxInt32 || p.Level < 0 {
		return errBadImage
	}
	p.File, p.Bytes = p.file.id, min(max(p.Bytes, 1), image.Data.Size())
	groups, err := u.view.storedGroups(p, positionsUpTo(len(u.view.Columns)), 0)
	if err != nil {
		return err
	}
	var rows int64
	for _, group := range groups {
		rows += int64(group.Rows)
	}
	if _, err := u.view.partitionValues(p.Partition); err != nil || rows != p.Rows || rows == 0 {
		return errBadImage
	}
	if image.Mask != "" {
		encoded, err := u.blobs.read(image.Mask)
		if err != nil {
			return err
		}
		if u.view.deleted[p], err = parseMask(string(encoded), 0, int(rows)); err != nil {
			return err
		}
	}
	p.file.refs.Add(1)
	u.view.parts = append(u.view.parts, p)
	return nil
}

func (u *unpacker) addLogged(list []partImage) error {
	schema, err := u.view.schema()
	if err != nil {
		return err
	}
	var decoder chunkDecoder
	rows := column.NewBatch(schema.types)
	for _, image := range list {
		if u.records[image.Data] == nil {
			record, err := u.blobs.read(image.Data)
			if err != nil {
				return err
			}
			if u.records[image.Data], err = parseLogRecord(record); err != nil {
				return err
			}
		}
		chunks := u.records[image.Data]
		if image.Group < 0 || image.Group >= len(chunks) || chunks[image.Group].signature != schema.signature {
			return errBadImage
		}
		if err := decoder.appendRows(rows, chunks[image.Group]); err != nil {
			return err
		}
		chunks[image.Group] = chunk{} // so that a short list cannot ask for endless copies
	}
	written, err := u.txn.store.writeParts(schema.apart(), rows)
	u.view.parts = append(u.view.parts, written...)
	return err
}

// restoreTokens keeps an insert that was retried after the backup from being doubled.
func (t *Txn) restoreTokens(w *write, tokens []token) {
	q := &t.store.sequencer
	q.applying.Lock()
	defer q.applying.Unlock()
	own := w.tokens
	w.tokens = slices.Clip(own)
	for _, k := range tokens {
		if !q.knows(w, k.Hash) && !slices.ContainsFunc(own, func(other token) bool { return bytes.Equal(other.Hash, k.Hash) }) {
			w.tokens = append(w.tokens, token{table: w.def.ID, Hash: k.Hash, Partitions: slices.Clone(k.Partitions)})
		}
	}
}

// drawUpTo moves a table's identities past the values that its restored rows may have.
func (s *Store) drawUpTo(table *catalog.Table, drawn map[string]uint64) error {
	for _, c := range table.Columns {
		if c.Identity == nil {
			continue
		}
		if drawn[c.Name] > math.MaxInt64 {
			return errBadImage
		}
		before, err := s.Draw(c.Identity.Sequence, 0)
		if err == nil && before < drawn[c.Name] {
			_, err = s.Draw(c.Identity.Sequence, int(drawn[c.Name]-before))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
