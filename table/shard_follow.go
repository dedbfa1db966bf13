package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/pgch/pgch/kv"
	"github.com/pgch/pgch/sqlerr"
)

var errBadPayload = sqlerr.New(sqlerr.DataCorrupted, "a payload of the replication log is damaged")

// Apply carries out, under one sync, the entries from an index on. It passes over those that
// it has applied before. A nil payload is an entry that does nothing.
func (h *Shard) Apply(index uint64, payloads []*Payload) (err error) {
	defer sqlerr.Recover(&err)
	h.applying.Lock()
	defer h.applying.Unlock()
	next := h.Position() + 1
	if index > next {
		return ErrDiverged
	}
	if payloads = payloads[min(next-index, uint64(len(payloads))):]; len(payloads) == 0 {
		return nil
	}
	steps := make([]func(*draft) error, len(payloads))
	var all []*entryFiles
	defer func() {
		for _, files := range all {
			files.release()
		}
	}()
	for i, payload := range payloads {
		all = append(all, h.newFiles())
		if steps[i], err = h.prepare(payload, all[i]); err != nil {
			return err
		}
	}
	if at := slices.IndexFunc(all, func(f *entryFiles) bool { return len(f.linked) > 0 }); at >= 0 {
		if err := all[at].sync(); err != nil {
			return err
		}
	}
	before := h.store.current.Load().shard
	err = h.store.commit(&request{run: func(d *draft) error {
		for i, step := range steps {
			if err := step(d); err != nil {
				return err
			}
			d.advance(next + uint64(i))
		}
		return nil
	}})
	if h.store.current.Load().shard != before {
		h.redefined.raise()
	}
	if errors.Is(err, kv.ErrInDoubt) { // the log has the entries, whatever becomes of them on this disk
		return nil
	}
	return err
}

// prepare links an entry's files, and returns what applies it. That changes nothing if it fails.
func (h *Shard) prepare(payload *Payload, files *entryFiles) (func(*draft) error, error) {
	if own := h.own; own != nil && payload != nil && string(own.payload.Data) == string(payload.Data) {
		return own.apply, nil
	}
	var e entry
	if payload != nil && json.Unmarshal(payload.Data, &e) != nil {
		return nil, errBadPayload
	}
	half := h.store.sequencer.prepared()
	if half != nil && half.Entry != e.ID {
		half = nil
	}
	for _, c := range e.Changes {
		if err := files.link(c.Tables, half); err != nil {
			return nil, err
		}
	}
	return func(d *draft) error {
		for _, c := range e.Changes {
			if err := d.checkChange(c, files.of); err != nil {
				return err
			}
		}
		for _, c := range e.Changes {
			d.applyChange(c, half, files.of, nil)
		}
		return nil
	}, nil
}

// advance notes that an entry has been applied. That settles a local half which was to go with it.
func (d *draft) advance(index uint64) {
	d.setPosition(index)
	if half := d.store.sequencer.prepared(); half != nil && half.Index <= index {
		d.forgetPrepared()
	}
}

// entryFiles gives the parts of one entry or image their local files.
type entryFiles struct {
	shard *Shard
	// known is files that are here already, by the names of their parts.
	known  map[uint64]*file
	linked map[remoteFile]*file
}

// remoteFile is a file of the node that made a change. Two may have the same content.
type remoteFile struct {
	id      uint64
	content Blob
}

func (h *Shard) newFiles() *entryFiles {
	return &entryFiles{h, map[uint64]*file{}, map[remoteFile]*file{}}
}

func (f *entryFiles) of(p *partMeta) *file {
	return cmp.Or(f.known[p.Shared], f.linked[remoteFile{p.File, p.Content}])
}

func (f *entryFiles) lacking(c *change) (files []Blob) {
	for _, table := range c.Tables {
		table.eachPart(func(p *partMeta) {
			if f.of(p) == nil {
				files = append(files, p.Content)
			}
		})
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// link takes from the Spool the files of some changes, and of a local half, which may be nil.
func (f *entryFiles) link(changes []*tableChange, half *localHalf) (err error) {
	if half != nil {
		changes = slices.Concat(changes, half.Tables)
	}
	for _, table := range changes {
		table.eachPart(func(p *partMeta) {
			if err != nil || f.of(p) != nil {
				return
			}
			var linked *file
			if linked, err = f.shard.Spool.take(p.Content); err == nil {
				f.linked[remoteFile{p.File, p.Content}] = linked
			}
		})
	}
	return err
}

func (f *entryFiles) sync() error { return f.shard.store.dir.sync() }

func (f *entryFiles) release() {
	for _, linked := range f.linked {
		linked.release()
	}
}

// Skip moves to a position as if the entries up to it did nothing.
func (h *Shard) Skip(index uint64) error {
	h.applying.Lock()
	defer h.applying.Unlock()
	return h.store.commit(&request{run: func(d *draft) error {
		d.advance(max(index, h.Position()))
		return nil
	}})
}
