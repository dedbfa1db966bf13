package table

import (
	"slices"
	"sync"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/kv"
)

// A side is the rows that one derivation made of one part. Whether it is right
// depends only on the part and its mask, so sides are not versioned by layouts:
// they hang on the part's file, and every snapshot uses those that fit.

// sideMeta is what is stored about a side, as JSON.
type sideMeta struct {
	Signature string
	// Masked is how many of the part's rows were left out. A committed mask only grows.
	Masked int `json:",omitempty"`
	// The side is Groups row groups of a file, from Group on. One with no rows has no file.
	File          uint64
	Group, Groups int
	Rows, Bytes   int64
}

// side is immutable once it is attached.
type side struct {
	sideMeta
	id   catalog.ID
	of   *part
	mask *mask
	file *file
}

func (p *part) sideKey(id catalog.ID) kv.Key {
	return kv.Sides.Key(uint64(p.Table), p.File, uint64(p.Group), uint64(id))
}

func (s *side) segments(d *derivation, columns []int) ([]column.SegmentOpener, error) {
	if s.file == nil {
		return nil, nil
	}
	return s.file.reader.Segments(pick(d.stored, columns), s.Group, s.Groups)
}

func releaseSides(list ...*side) {
	for _, s := range list {
		if s != nil && s.file != nil {
			s.file.release()
		}
	}
}

// sideSet is the sides of the parts in a file. It has a reference to the file of each.
type sideSet struct {
	mu    sync.Mutex
	slots map[sideSlot]*side
	// rests says until when the builder leaves a slot alone.
	rests map[sideSlot]time.Time
}

// sideSlot is a part, by its first row group, and a derivation.
type sideSlot struct {
	group int
	id    catalog.ID
}

// side returns the part's side if it describes the rows that deleted leaves, or
// nil. The caller holds the part's file, and must release the side.
func (p *part) side(d *derivation, deleted *mask) *side {
	if p.file == nil {
		return nil
	}
	set := &p.file.sides
	set.mu.Lock()
	defer set.mu.Unlock()
	s := set.slots[sideSlot{p.Group, d.id}]
	if s == nil || s.Signature != d.signature || !d.index && s.mask != deleted || s.damaged() {
		return nil
	}
	if s.file != nil {
		s.file.refs.Add(1)
	}
	return s
}

// attach gives a side to its part, and returns the one that it replaces for the caller to release.
func (s *side) attach() (old *side) {
	set, slot := &s.of.file.sides, sideSlot{s.of.Group, s.id}
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.slots == nil {
		set.slots = map[sideSlot]*side{}
	}
	if s.file != nil {
		s.file.refs.Add(1)
	}
	old, set.slots[slot] = set.slots[slot], s
	return old
}

// peek returns a side whose rows may not be read, or nil.
func (set *sideSet) peek(slot sideSlot) *side {
	set.mu.Lock()
	defer set.mu.Unlock()
	return set.slots[slot]
}

// take empties a slot, and returns its side for the caller to release.
func (set *sideSet) take(slot sideSlot) *side {
	set.mu.Lock()
	defer set.mu.Unlock()
	s := set.slots[slot]
	delete(set.slots, slot)
	return s
}

func (set *sideSet) rest(slot sideSlot, d time.Duration) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.rests == nil {
		set.rests = map[sideSlot]time.Time{}
	}
	set.rests[slot] = time.Now().Add(d)
}

func (set *sideSet) resting(slot sideSlot) bool {
	set.mu.Lock()
	defer set.mu.Unlock()
	return time.Now().Before(set.rests[slot])
}

// release is for when nothing refers to the set's file any more.
func (set *sideSet) release() {
	for _, s := range set.slots {
		releaseSides(s)
	}
}

// storeSides records the sides that a new part was written with.
func (d *draft) storeSides(p *part) {
	for _, id := range d.layout.tables[p.Table].derivedIDs() {
		if s := p.file.sides.peek(sideSlot{p.Group, id}); s != nil {
			d.put(p.sideKey(id), &s.sideMeta)
		}
	}
}

// forgetSides deletes the records of a part that goes. Older snapshots can still use its sides.
func (d *draft) forgetSides(p *part) {
	for _, id := range d.layout.tables[p.Table].derivedIDs() {
		d.batch.Delete(p.sideKey(id))
	}
}

// addSides attaches those sides, all of one table, whose parts and derivations are still there.
func (d *draft) addSides(list []*side) {
	state := d.layout.tables[list[0].of.Table]
	if state == nil {
		return
	}
	present, ids := setOf(state.parts), state.derivedIDs()
	for _, s := range list {
		if present[s.of] && slices.Contains(ids, s.id) {
			d.retired = append(d.retired, s.attach())
			d.put(s.of.sideKey(s.id), &s.sideMeta)
		}
	}
}

// dropSides removes the sides that a table's next definition has no use for.
func (d *draft) dropSides(state *tableState, next *definition) {
	if len(state.parts) == 0 {
		return
	}
	kept := next.derivedIDs()
	for _, id := range state.derivedIDs() {
		if slices.Contains(kept, id) {
			continue
		}
		for _, p := range state.parts {
			if p.file != nil {
				d.retired = append(d.retired, p.file.sides.take(sideSlot{p.Group, id}))
				d.batch.Delete(p.sideKey(id))
			}
		}
	}
}

// loadSides attaches the stored sides to the parts of a recovered layout. One
// whose mask is outdated or whose file is missing is left to be made again.
func (s *Store) loadSides(l *layout, st *stored, present []uint64) error {
	byID := indexByID(st.parts)
	slices.Sort(present)
	return scanJSON(s.db, kv.Sides, func(key kv.Key, meta *sideMeta) {
		p, id := byID[partID{key.NumberAt(1), int(key.NumberAt(2))}], catalog.ID(key.NumberAt(3))
		if _, exists := slices.BinarySearch(present, meta.File); p == nil || meta.Rows > 0 && !exists {
			return
		}
		loaded := &side{sideMeta: *meta, id: id, of: p, mask: l.tables[p.Table].deleted[p]}
		if loaded.mask.len() != meta.Masked {
			loaded.mask = new(mask) // equal to no other
		}
		if meta.Rows > 0 {
			loaded.file = st.file(s.dir, meta.File)
		}
		loaded.attach()
	})
}
