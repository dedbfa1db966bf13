package shards

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/spill"
)

// Statement is what a shard is told of one that inserts.
type Statement struct {
	// Columns are those of the Distributed table.
	Columns []catalog.Column
	// Token is for deduplication, and may be empty.
	Token    string
	Settings map[string]string
	// Rule, unless it is nil, has given the rows to Shard.
	Rule  *Rule
	Shard int
}

func (st *Statement) types() []*column.Type { return column.FieldTypes(catalog.Fields(st.Columns)) }

// Outbox takes the rows that a transaction inserts for other shards. They stream into a transaction
// on each, which checks them and runs its views by the end of the statement. So bad rows or a
// missing shard fail before anything commits, and only a failure in Commit can divide an insert.
type Outbox struct {
	*Layout

	mu      sync.Mutex
	streams []*stream
	tables  []catalog.ID // of each stream
	// early are parcels that wait for the blocks before theirs.
	early []parcel
}

// Block is whole rows of a Distributed table.
type Block struct {
	Table     catalog.ID
	Target    Target
	Statement Statement
	Rows      *column.Batch
	// Key has the sharding key of each row, and Random says that a retry would draw other values.
	Key    *column.Vector
	Random bool
	// Position orders the blocks. Earliest returns the first position that may still get one.
	Position uint64
	Earliest func() uint64
}

// parcel is a block's rows for one shard.
type parcel struct {
	block  *Block // without its rows
	shard  int
	rows   int
	frames []frame
}

// Add sends a block's rows to their shards, and returns those for this node's. It is safe for concurrent use.
func (o *Outbox) Add(ctx context.Context, b Block) (own *column.Batch, err error) {
	rows, lists := b.Rows, o.divide(&b)
	b.Rows, b.Key = nil, nil
	var parcels []parcel
	var packer spill.Packer
	var piece column.Batch
	for shard, list := range lists {
		if shard == o.Own || len(list) == 0 {
			continue
		}
		p := parcel{block: &b, shard: shard, rows: len(list)}
		for some := range slices.Chunk(list, column.BlockRows) {
			piece.Gather(rows, some)
			f, err := packRows(nil, &packer, &piece)
			if err != nil {
				return nil, err
			}
			p.frames = append(p.frames, f)
		}
		parcels = append(parcels, p)
	}
	own = new(column.Batch)
	if len(lists[o.Own]) > 0 {
		own.Gather(rows, lists[o.Own])
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.early = append(o.early, parcels...)
	return own, o.sendThrough(ctx, b.Earliest())
}

// divide lists each shard's rows. Under a random key, an insert with a token goes whole to the shard
// that the token picks: a retry may bring its rows in another order, or with other defaults.
func (o *Outbox) divide(b *Block) [][]uint32 {
	lists, chosen := make([][]uint32, o.Count()), -1
	if b.Random && b.Statement.Token != "" {
		hash := fnv.New64a()
		hash.Write([]byte(b.Statement.Token))
		chosen = int(hash.Sum64() >> 16 % uint64(len(lists)))
	}
	for row := range b.Rows.Len {
		shard := chosen
		if chosen < 0 {
			shard = planner.ShardOf(b.Key, row, len(lists))
		}
		lists[shard] = append(lists[shard], uint32(row))
	}
	return lists
}

// sendThrough sends the parcels up to a position in their order, which decides the outcome under a Replacing engine.
func (o *Outbox) sendThrough(ctx context.Context, position uint64) error {
	slices.SortStableFunc(o.early, func(a, b parcel) int { return cmp.Compare(a.block.Position, b.block.Position) })
	for len(o.early) > 0 && o.early[0].block.Position <= position {
		p := o.early[0]
		s := o.streamFor(p)
		if !s.open {
			st := p.block.Statement
			st.Shard = p.shard
			p.frames = slices.Insert(p.frames, 0, valueFrame(headerFrame, &st))
			s.open, s.anonymous = true, s.anonymous || p.block.Statement.Token == ""
		}
		o.early, s.rows = slices.Delete(o.early, 0, 1), s.rows+int64(p.rows)
		for _, f := range p.frames {
			if err := s.send(ctx, f); err != nil {
				return nothingStored(err)
			}
		}
	}
	return nil
}

func (o *Outbox) streamFor(p parcel) *stream {
	for i, s := range o.streams {
		if s.shard == p.shard && o.tables[i] == p.block.Table && s.target == p.block.Target {
			return s
		}
	}
	s := &stream{Layout: o.Layout, shard: p.shard, target: p.block.Target}
	o.streams, o.tables = append(o.streams, s), append(o.tables, p.block.Table)
	return s
}

const atomicPerShard = "An insert into a Distributed table is atomic per shard."

func nothingStored(err error) error {
	failure := sqlerr.From(err)
	return failure.WithDetail("%s", strings.TrimSpace(failure.Detail+" "+atomicPerShard+" This one failed before any had stored its rows."))
}

// Holds reports whether there are rows that only Commit will show.
func (o *Outbox) Holds() bool { return o != nil && len(o.streams) > 0 }

// Settle ends a statement, once no more blocks can come. It counts the rows of one table that
// were sent, and those that were new to their shards.
func (o *Outbox) Settle(ctx context.Context, table catalog.ID) (sent, added int64, err error) {
	if o == nil {
		return 0, 0, nil
	}
	if err := o.sendThrough(ctx, ^uint64(0)); err != nil {
		return 0, 0, err
	}
	counts, errs := make([]int64, len(o.streams)), make([]error, len(o.streams))
	o.eachStream(func(i int, s *stream) {
		if s.open {
			counts[i], errs[i] = s.settle(ctx)
		}
	})
	for i, s := range o.streams {
		if errs[i] != nil {
			return 0, 0, nothingStored(errs[i])
		}
		if o.tables[i] == table {
			sent, added = sent+s.rows, added+counts[i]
		}
		s.open, s.rows = false, 0
	}
	return sent, added, nil
}

func (o *Outbox) eachStream(do func(i int, s *stream)) {
	var group sync.WaitGroup
	for i, s := range o.streams {
		group.Go(func() { do(i, s) })
	}
	group.Wait()
}

// Commit follows Settle and this node's own commit, so it cannot be cancelled.
func (o *Outbox) Commit(ctx context.Context) error {
	if !o.Holds() {
		return nil
	}
	outcomes, errs := make([]string, len(o.streams)), make([]error, len(o.streams))
	o.eachStream(func(i int, s *stream) {
		outcome := "has stored its rows"
		uncertain, err := s.commit(context.WithoutCancel(ctx))
		if errs[i] = err; err != nil && uncertain {
			outcome = "may or may not have stored its rows"
		} else if err != nil {
			outcome = "has stored none"
		}
		outcomes[i] = fmt.Sprintf("Shard %q %s.", o.name(s.shard), outcome)
	})
	i := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if i < 0 {
		return nil
	}
	return sqlerr.New(sqlerr.CompletionUnknown, "the insert is atomic per shard, and failed on shard %q: %w", o.name(o.streams[i].shard), errs[i]).
		WithDetail("Shard %q has stored any rows that were for it. %s", o.name(o.Own), strings.Join(outcomes, " ")).
		WithHint("If the insert had an insert_deduplication_token, a retry with the same one completes it exactly once.")
}

// Close makes the shards roll back what has not been committed.
func (o *Outbox) Close() {
	if o != nil {
		for _, s := range o.streams {
			s.close()
		}
	}
}
