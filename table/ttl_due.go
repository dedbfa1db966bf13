package table

import (
	"math"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/kv"
)

// Each part in a file is filed in kv.Due under the time from which its table's
// TTL gives the cleaner work, so the cleaner reads only the front of that space.

// inTimeOrder makes a key's number, which is unsigned, sort as the instant does.
func inTimeOrder(at instant) uint64 { return uint64(at) ^ 1<<63 }

func (m *partMeta) dueKey(at instant) kv.Key {
	return kv.Due.Key(inTimeOrder(at), uint64(m.Table), m.File, uint64(m.Group))
}

func dueIn(key kv.Key) (catalog.ID, partID) {
	return catalog.ID(key.NumberAt(1)), partID{key.NumberAt(2), int(key.NumberAt(3))}
}

// fileDue files a part of the draft. One whose expiry is not of the table's TTL is
// due at once, for the cleaner to survey.
func (d *draft) fileDue(p *part, known *expiry) {
	if d.batch == nil || p.file == nil {
		return
	}
	d.unfileDue(p)
	def := d.layout.tables[p.Table].definition
	if !def.HasTTL() {
		return
	}
	at := always
	if schema, err := def.schema(); err == nil && known != nil && known.Version == schema.ttl.Version {
		at = known.Due
	}
	if at != never {
		p.filed = p.dueKey(at)
		d.batch.Set(p.filed, nil)
	}
}

func (d *draft) unfileDue(p *part) {
	if p.filed != nil {
		d.batch.Delete(p.filed)
		p.filed = nil
	}
}

// refileDue follows a change of a table's definition.
func (d *draft) refileDue(state *tableState, before *definition) {
	if before == nil || !before.HasTTL() && !state.HasTTL() {
		return
	}
	for _, p := range state.parts {
		d.fileDue(p, p.lastExpiry())
	}
}

// storeSurveys keeps what has been found out about parts that were written under another TTL.
func (d *draft) storeSurveys(table catalog.ID, surveyed map[*part]*expiry) {
	state := d.layout.tables[table]
	if state == nil {
		return
	}
	for _, p := range state.parts {
		if found := surveyed[p]; found != nil {
			meta := p.partMeta
			meta.Expiry = found
			d.put(p.key(), &meta)
			d.fileDue(p, found)
		}
	}
}

// lastExpiry returns the part's expiry under the TTL that it was last read with, or nil.
func (p *part) lastExpiry() *expiry {
	if known := p.expired.Load(); known != nil {
		return known.expiry
	}
	return p.Expiry
}

// dueParts lists, by table, the parts that are filed under a time up to now, and whether each awaits a survey.
func (s *Store) dueParts(now instant) (map[catalog.ID]map[partID]bool, error) {
	due := map[catalog.ID]map[partID]bool{}
	end := kv.Due.Key(inTimeOrder(now), math.MaxUint64)
	return due, s.db.ScanRange(kv.Due.Key(), end, func(key kv.Key, _ []byte) error {
		table, id := dueIn(key)
		if due[table] == nil {
			due[table] = map[partID]bool{}
		}
		due[table][id] = key.Number() == inTimeOrder(always)
		return nil
	})
}

func (s *Store) loadDue(list []*part) error {
	byID := indexByID(list)
	return s.db.Scan(kv.Due, func(key kv.Key, _ []byte) error {
		if _, id := dueIn(key); byID[id] != nil {
			byID[id].filed = append(kv.Key(nil), key...)
		}
		return nil
	})
}
