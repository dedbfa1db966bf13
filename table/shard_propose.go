package table

import (
	"cmp"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pgch/pgch/sqlerr"
)

// maxEntryBytes bounds the rows that share an entry, though one commit may have more.
const maxEntryBytes = 4 << 20

// proposal is a commit on its way to the log.
type proposal struct {
	// encode checks the commit against the state after the last entry, and says what it does. It
	// is called under the sequencer's lock, once for each try. The local half may be nil.
	encode func(*layout) (*change, *localHalf, error)
	// apply carries out what encode last returned.
	apply func(*draft, *change, *localHalf)
	// inserts is set if the commit only adds rows to replicated tables. It can then share an entry with others that do.
	inserts bool
	tokens  []token
	bytes   int
	quorum  Quorum

	change *change
	err    error
	done   chan struct{}
}

// proposals is the commits that wait while an entry is appended. They make the next one.
type proposals struct {
	mu      sync.Mutex
	waiting []*proposal
	served  bool
}

// propose returns once a commit has been applied here, or has failed. Until its turn comes, ctx can withdraw it.
func (h *Shard) propose(ctx context.Context, p *proposal) error {
	q := &h.queue
	p.done = make(chan struct{})
	q.mu.Lock()
	if q.waiting = append(q.waiting, p); !q.served {
		q.served = true
		go h.serveProposals()
	}
	q.mu.Unlock()
	select {
	case <-p.done:
	case <-ctx.Done():
		if q.withdraw(p) {
			return ctx.Err()
		}
		<-p.done
	}
	return p.err
}

func (q *proposals) withdraw(p *proposal) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.waiting, p)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	return at >= 0
}

// nextGroup takes the first proposal, and those that no check of theirs could tell from coming with it.
func (q *proposals) nextGroup() (group []*proposal) {
	q.mu.Lock()
	defer q.mu.Unlock()
	bytes, tokens := 0, map[string]bool{}
	q.waiting = slices.DeleteFunc(q.waiting, func(p *proposal) bool {
		if len(group) > 0 && (!group[0].inserts || !p.inserts || p.quorum != group[0].quorum || bytes+p.bytes > maxEntryBytes ||
			slices.ContainsFunc(p.tokens, func(k token) bool { return tokens[string(k.Hash)] })) {
			return false
		}
		for _, k := range p.tokens {
			tokens[string(k.Hash)] = true
		}
		group, bytes = append(group, p), bytes+p.bytes
		return true
	})
	q.served = len(group) > 0
	return group
}

func (h *Shard) serveProposals() {
	for group := h.queue.nextGroup(); group != nil; group = h.queue.nextGroup() {
		own := &ownEntry{id: rand.Uint64(), members: slices.Clone(group)}
		err := h.commitEntry(own)
		for _, p := range own.members {
			p.err = err
		}
		for _, p := range group {
			close(p.done)
		}
	}
}

// ownEntry is the entry that this node is trying to append. It is applied from memory.
type ownEntry struct {
	id uint64
	// members is the proposals that have passed their checks.
	members []*proposal
	index   uint64
	half    *localHalf
	payload *Payload
}

func (o *ownEntry) apply(d *draft) error {
	for _, p := range o.members {
		p.apply(d, p.change, o.half)
	}
	return nil
}

// commitEntry tries each next place in the log until one is its own. The Log bounds the time of a try.
func (h *Shard) commitEntry(own *ownEntry) (err error) {
	defer sqlerr.Recover(&err)
	defer func() {
		h.applying.Lock()
		defer h.applying.Unlock()
		h.own = nil
	}()
	ctx := context.Background()
	for won := false; !won; {
		if err := h.settle(ctx); err != nil {
			return err
		}
		if err := h.draftEntry(own); err != nil || own.payload == nil {
			return err
		}
		if err = h.storePrepared(own.half); err == nil {
			won, err = h.log.Append(ctx, own.index, own.payload, own.members[0].quorum)
		}
		if err != nil {
			if own.half != nil && sqlerr.From(err).Code != sqlerr.CompletionUnknown {
				h.abandon(own.half)
			}
			return err
		}
	}
	return nil
}

// draftEntry checks the proposals against the last entry applied. It leaves no payload if there is nothing to append.
func (h *Shard) draftEntry(own *ownEntry) error {
	h.applying.Lock()
	defer h.applying.Unlock()
	h.own, own.payload, own.half, own.index = nil, nil, nil, h.Position()+1
	e, err := own.check(h.store)
	if err != nil || len(e.Changes) == 0 {
		return err
	}
	var all arrivals
	for _, c := range e.Changes {
		for path, a := range c.arrivals {
			all.add(path, a)
		}
	}
	data, err := json.Marshal(e)
	if err == nil {
		h.own, own.payload = own, &Payload{data, filesOf(e.Changes...), all}
	}
	return err
}

func (o *ownEntry) check(s *Store) (*entry, error) {
	q, e := &s.sequencer, &entry{ID: o.id}
	q.applying.Lock()
	defer q.applying.Unlock()
	if err := cmp.Or(q.refusal, s.db.Repair()); err != nil {
		return nil, err
	}
	l := s.current.Load()
	o.members = slices.DeleteFunc(o.members, func(p *proposal) bool {
		var half *localHalf
		if p.change, half, p.err = p.encode(l); p.err != nil || half == nil && p.change.Shard == nil && len(p.change.Tables) == 0 {
			return true
		}
		if e.Changes = append(e.Changes, p.change); half != nil {
			facts := l.shard.facts()
			p.change.Shard = cmp.Or(p.change.Shard, &facts)
			p.change.Shard.Settled = with(facts.Settled, s.link.shard.Load().replica, o.id)
			o.half, half.Index, half.Entry = half, o.index, o.id
			q.raiseFence(half)
		}
		return false
	})
	return e, nil
}

// name gives new parts their names in the shard, and has the files of those that
// it is to hold stored. The others' are only spooled, to outlast a crash.
func (h *Shard) name(ctx context.Context, list []*part, shared func(*part) bool, quorum Quorum) (naming, error) {
	names, contents := naming{}, map[*file]Blob{}
	var offered []Blob
	for _, p := range list {
		if contents[p.file] == "" {
			content, err := p.file.content(ctx)
			if err == nil {
				err = h.Spool.keep(p.file, content)
			}
			if err != nil {
				return nil, err
			}
			if contents[p.file] = content; shared(p) {
				offered = append(offered, content)
			}
		}
		meta := p.partMeta
		meta.Shared, meta.Content = rand.Uint64()|1, contents[p.file]
		names[p] = meta
	}
	if len(names) == 0 {
		return nil, nil
	}
	if err := h.Spool.Sync(); err != nil || len(offered) == 0 {
		return names, err
	}
	return names, h.log.Offer(ctx, offered, quorum)
}

// commitJob commits the record of a flush or a merge.
func (s *Store) commitJob(ctx context.Context, j *job, r *request) error {
	if s.current.Load().shard.of(j.def.Table) == nil {
		return s.commit(r)
	}
	h := s.link.shard.Load()
	if h == nil {
		return errNoLog
	}
	names, err := h.name(ctx, r.add, func(*part) bool { return true }, TwoIfLive)
	if err != nil {
		return err
	}
	for _, p := range r.add {
		p.partMeta = names[p]
	}
	return h.propose(ctx, &proposal{
		encode: func(l *layout) (*change, *localHalf, error) {
			if err := r.check(l, &r.record); err != nil {
				return nil, nil, err
			}
			if l.shard.of(j.def.Table) == nil {
				return nil, nil, errNotShared(j.def.Table)
			}
			return &change{Tables: []*tableChange{encodeJob(j.merges, &r.record, l.tables[j.def.ID], names)}}, nil, nil
		},
		apply: func(d *draft, _ *change, _ *localHalf) { d.apply(&r.record) },
	})
}

// amend commits a change of the shard's facts alone.
func (h *Shard) amend(ctx context.Context, encode func(*shardState) ([]*tableChange, error)) error {
	return h.propose(ctx, &proposal{
		encode: func(l *layout) (*change, *localHalf, error) {
			tables, err := encode(l.shard)
			return &change{Tables: tables}, nil, err
		},
		apply: func(d *draft, c *change, _ *localHalf) { d.applyDefinitions(c, new(localHalf)) },
	})
}

// Tidy settles a commit whose outcome this node does not know, corrects the lists of the replicas that have each
// table, since one may have been dropped or have lost its folder, and adopts newcomers. With nothing to do it is cheap.
func (h *Shard) Tidy(ctx context.Context, registered []string) error {
	corrections := func(state *shardState) (tables []*tableChange, _ error) {
		for path, shared := range state.all() {
			replicas := slices.DeleteFunc(slices.Clone(shared.Replicas), func(name string) bool {
				return name == h.replica || !slices.Contains(registered, name)
			})
			if !shared.Hidden {
				replicas = withName(replicas, h.replica)
			}
			if facts := *shared.tableFacts; !slices.Equal(replicas, facts.Replicas) {
				facts.Replicas = replicas
				tables = append(tables, &tableChange{Path: path, Facts: &facts})
			}
		}
		return tables, nil
	}
	if needed, _ := corrections(h.store.current.Load().shard); needed == nil && h.store.sequencer.prepared() == nil {
		return h.adoptNewcomers(ctx)
	}
	return h.amend(ctx, corrections)
}

func withName(names []string, name string) []string {
	at, found := slices.BinarySearch(names, name)
	if found {
		return names
	}
	return slices.Insert(slices.Clone(names), at, name)
}
