package shards

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster"
	"github.com/pgch/pgch/cluster/replication"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/spill"
)

// maxHeldBytes is how much of a result is held back, in equal shares for the shards. Until more has come from one,
// nothing has been used, so another replica can start again if this one fails.
const maxHeldBytes = 8 << 20

// lookTime bounds a question to etcd, without whose answer a query can go on.
const lookTime = 2 * time.Second

// Target is the local table that a call is about, and who uses it.
type Target struct {
	Schema, Table string
	// Owner is that of the Distributed table, whose rights apply. User is who ran the statement.
	Owner, User string
	// OnCluster says that the statement is one of the cluster's log, and so cannot wait for the callee to get past that.
	OnCluster bool
}

// Query asks a shard to run a fragment.
type Query struct {
	Target
	// Beside is the further tables that the fragment reads. They have the same Owner.
	Beside []Target
	// Text is that of the whole statement, and Settings are those that it has changed.
	Text     string
	Settings map[string]string
	Fragment []byte
	// Shard is the one that is asked, of so many Shards.
	Shard, Shards int
	// RuledOut and NeedsPlacement are as in planner.Job.
	RuledOut, NeedsPlacement bool
	// MayLag lets a replica answer that cannot ask etcd whether it has all of its shard's commits.
	// It must still have those that it knows of, and those Through an index.
	MayLag  bool
	Through uint64
}

// Verdict is what a replica says before it sends any rows.
type Verdict uint8

const (
	Accepted Verdict = iota
	// Lagging says that the replica may lack some commits.
	Lagging
	// Misplaced says that the fragment needs rows to be where their key puts them, and they may not be.
	Misplaced
	// Empty says that the shard is ruled out, and holds no rows but its own.
	Empty
)

var errLagging = errors.New("the replica may be behind its shard")

// totals ends the result of a query, or answers a part of an insert.
type totals struct{ Rows, Bytes int64 }

// Reader runs jobs on the shards, for one statement.
type Reader struct {
	*Layout
	// Query is what each shard is asked, but for what depends on the job or the shard.
	Query Query
	// Table is the Distributed one, and Local what it stands for on this node, or nil for a view.
	Table, Local *catalog.Table
	// TrustsKey leaves a shard that is ruled out unasked, whatever it may hold.
	TrustsKey bool
	// StaysLocal keeps other replicas from standing in for this node.
	StaysLocal bool
	// OpenOwn is this node's part. The source is nil unless the verdict is Accepted.
	OpenOwn func(ctx context.Context, env *vexec.Env, q *Query, piece *planner.Piece, inputs []*column.Batch) (vexec.Source, Verdict, error)
	// Received counts the bytes that other nodes send.
	Received *atomic.Int64
}

// Pairs implements planner.Shards. A replica reads both tables from one snapshot, with one role's rights.
func (r *Reader) Pairs(shards planner.Shards) bool {
	other := shards.(*Reader)
	return r.Count() == other.Count() && r.Query.Owner == other.Query.Owner && r.StaysLocal == other.StaysLocal &&
		r.Local != nil && other.Local != nil && (r.Local.Replication == nil) == (other.Local.Replication == nil)
}

// Open implements planner.Shards. It returns once every shard has fixed the rows that it will read.
func (r *Reader) Open(ctx context.Context, env *vexec.Env, job *planner.Job, inputs []*column.Batch) (sources []vexec.Source, err error) {
	packed, err := r.pack(job, inputs)
	if err != nil {
		return nil, err
	}
	var all []*source
	skipped := r.skipped(ctx, job.RuledOut)
	for shard := range r.Count() {
		s := &source{Reader: r, ctx: ctx, env: env, job: job, inputs: inputs, packed: packed, query: r.Query}
		q := &s.query
		for _, other := range job.Beside {
			q.Beside = append(q.Beside, other.(*Reader).Query.Target)
		}
		q.Fragment, q.Shard, q.Shards, q.NeedsPlacement = job.Fragment, shard, r.Count(), job.NeedsPlacement
		if q.RuledOut = job.RuledOut != nil && job.RuledOut[shard]; !slices.Contains(skipped, shard) {
			all = append(all, s)
		}
	}
	errs := make([]error, len(all))
	var group sync.WaitGroup
	for i, s := range all {
		group.Go(func() { errs[i] = s.open() })
		sources = append(sources, s)
	}
	group.Wait()
	for _, failure := range errs {
		if failure != nil && (err == nil || err == vexec.ErrDeclined) {
			err = failure
		}
	}
	if err != nil {
		for _, s := range all {
			s.Close()
		}
		return nil, err
	}
	return sources, nil
}

// skipped returns those of the shards that are ruled out which are known to hold only their own rows.
func (r *Reader) skipped(ctx context.Context, ruledOut []bool) (skipped []int) {
	var candidates []int
	for shard, out := range ruledOut {
		if out && (r.TrustsKey || shard != r.Own || !r.StaysLocal) {
			candidates = append(candidates, shard)
		}
	}
	if r.TrustsKey || candidates == nil {
		return candidates
	}
	rule := RuleOf(r.Table, r.Count())
	if rule.Routing(r.Local, r.Own) == "" {
		return nil
	}
	for i, published := range r.look(ctx, candidates...) {
		if slices.Contains(published.Routings, rule.Routing(r.Local, candidates[i])) {
			skipped = append(skipped, candidates[i])
		}
	}
	return skipped
}

// look returns what etcd knows of some shards, or nil if it does not say.
func (r *Reader) look(ctx context.Context, shards ...int) []replication.Published {
	ctx, cancel := context.WithTimeout(ctx, lookTime)
	defer cancel()
	var names []string
	for _, shard := range shards {
		names = append(names, r.name(shard))
	}
	published, _ := replication.Look(ctx, r.node, names...)
	return published
}

// pack returns the frames of a job's inputs.
func (r *Reader) pack(job *planner.Job, inputs []*column.Batch) (packed []byte, err error) {
	var packer spill.Packer
	for i := 0; i < len(inputs) && r.node != nil; i++ {
		rows := inputs[i]
		if rows == nil {
			rows = column.NewBatch(job.Own.Inputs[i])
		}
		f, err := packRows(nil, &packer, rows)
		if err != nil {
			return nil, err
		}
		packed = append(packed, f...)
	}
	return packed, nil
}

// source is one shard's result, from whichever replica can give it.
type source struct {
	*Reader
	ctx    context.Context
	env    *vexec.Env
	job    *planner.Job
	inputs []*column.Batch
	packed []byte
	query  Query

	current opened[answer]
	failed  []uint32
}

// answer has rows if its verdict is Accepted.
type answer struct {
	verdict Verdict
	rows    vexec.Source
}

func (a answer) close() {
	if a.rows != nil {
		a.rows.Close()
	}
}

// open prefers a replica that is current to one that may not be.
func (s *source) open() error {
	replicas := s.preferred(s.query.Shard, s.failed)
	if s.StaysLocal && s.query.Shard == s.Own {
		replicas = replicas[:1]
	}
	var errs []error
	if s.current, errs = firstToOpen(s.ctx, replicas, s.ask, answer.close); slices.Contains(errs, errLagging) {
		s.query.MayLag = true
		if published := s.look(s.ctx, s.query.Shard); published != nil {
			s.query.Through = published[0].Head
		}
		s.current, errs = firstToOpen(s.ctx, replicas, s.ask, answer.close)
	}
	switch {
	case errs != nil:
		err := s.unavailable(s.ctx, s.query.Shard, errs)
		if s.query.RuledOut && errors.Is(err, errNoReplica) {
			return sqlerr.From(err).WithHint("The sharding key rules it out, but it may hold rows that did not come by that key. " +
				"SET optimize_skip_unused_shards = 1 to vouch that it does not.")
		}
		return err
	case s.current.value.verdict == Misplaced:
		return vexec.ErrDeclined
	}
	return nil
}

func (s *source) ask(ctx context.Context, m cluster.Member) (a answer, err error) {
	if s.isSelf(m) {
		a.rows, a.verdict, err = s.OpenOwn(ctx, s.env, &s.query, s.job.Own, s.inputs)
	} else {
		a, err = s.askPeer(ctx, m)
	}
	if err == nil && a.verdict == Lagging {
		return answer{}, errLagging
	}
	return a, err
}

func (s *source) askPeer(ctx context.Context, m cluster.Member) (a answer, err error) {
	reply, err := s.node.Call(ctx, m, queryCall, io.MultiReader(bytes.NewReader(valueFrame(headerFrame, &s.query)), bytes.NewReader(s.packed)))
	if err != nil {
		return a, err
	}
	if err = readValue(reply, verdictFrame, &a.verdict); err != nil || a.verdict != Accepted {
		reply.Close()
		return a, err
	}
	a.rows = &peerRows{reply: reply, types: s.job.Own.Outputs, meter: s.env.Meter, received: s.Received, holds: maxHeldBytes / s.Count()}
	return a, nil
}

// Read implements vexec.Source.
func (s *source) Read(emit func(*column.Batch) error) error {
	for s.current.value.rows != nil {
		var used bool
		var refusal error
		err := s.current.value.rows.Read(func(b *column.Batch) error {
			used, refusal = true, emit(b)
			return refusal
		})
		switch {
		case err == nil || refusal != nil:
			return refusal
		case s.ctx.Err() != nil:
			return s.ctx.Err()
		case used || !replicasFault(err) || len(s.failed) == len(s.Replicas[s.query.Shard])-1:
			return s.blame(s.query.Shard, err)
		}
		s.failed = append(s.failed, s.current.replica)
		s.Close()
		if again := s.open(); again == vexec.ErrDeclined {
			return s.blame(s.query.Shard, err)
		} else if again != nil {
			return again
		}
	}
	return nil
}

// Close implements vexec.Source.
func (s *source) Close() {
	if s.current.stop != nil {
		s.current.stop()
		s.current.value.close()
	}
	s.current = opened[answer]{}
}

// peerRows is the result that another node sends.
type peerRows struct {
	reply    io.ReadCloser
	types    []*column.Type
	meter    *vexec.Meter
	received *atomic.Int64
	holds    int
}

func (p *peerRows) Close() { p.reply.Close() }

func (p *peerRows) Read(emit func(*column.Batch) error) error {
	var packer spill.Packer
	var held []frame
	var spare frame
	rows := column.NewBatch(p.types)
	for bytes := 0; ; {
		f, err := readFrame(spare, p.reply)
		if err != nil {
			return err
		}
		p.received.Add(int64(len(f)))
		if bytes += len(f); f.kind() == rowsFrame {
			if held = append(held, f); bytes < p.holds {
				continue
			}
		}
		for _, earlier := range held {
			if err := packer.Unpack(rows, earlier.payload()); err != nil {
				return err
			}
			if err := emit(rows); err != nil {
				return err
			}
		}
		if held, spare = nil, f; f.kind() != rowsFrame {
			return p.finish(f)
		}
	}
}

func (p *peerRows) finish(last frame) error {
	var read totals
	err := last.decode(endFrame, &read)
	if p.meter != nil {
		p.meter.Rows.Add(read.Rows)
		p.meter.ExpectedRows.Add(read.Rows)
		p.meter.Bytes.Add(read.Bytes)
	}
	return err
}
