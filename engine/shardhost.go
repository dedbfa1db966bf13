package engine

import (
	"context"
	"maps"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/cluster/shards"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/mv"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// shardHost does this shard's part of the statements that other nodes run on Distributed tables.
type shardHost struct{ *Engine }

func (e *Engine) serveShards() { shards.Serve(e.node, shardHost{e}) }

// shardSession has the rights of the Distributed table's owner, as the query of a view has.
type shardSession struct {
	*Session
	target shards.Target
}

func (h shardHost) open(to shards.Target) (shardSession, error) {
	if h.store.Catalog().Role(to.Owner) == nil {
		return shardSession{}, sqlerr.New(sqlerr.UndefinedObject, "role %q, which owns the Distributed table, does not exist", to.Owner).
			WithHint("Create roles with ON CLUSTER.")
	}
	s, err := h.serverSession(to.Owner, "pgch shard")
	return shardSession{s, to}, err
}

func (s shardSession) table() sql.TableName {
	return sql.TableName{Schema: s.target.Schema, Name: s.target.Table}
}

// run does some work as a statement, which system.processes shows and KILL QUERY ends.
func (s shardSession) run(ctx context.Context, st *Statement, changed map[string]string, work func(*execution) (tag string, err error)) (err error) {
	options, err := s.initial.WithAll(changed)
	if err != nil {
		return err
	}
	s.settings = options
	var tag string
	ctx, p := s.beginProcess(ctx, st)
	defer func() { err = p.end(ctx, tag, err) }()
	defer sqlerr.Recover(&err)
	s.begin()
	x := s.newExecution(ctx, st, p)
	defer x.close()
	x.env.User = s.target.User
	tag, err = work(x)
	return err
}

// Query implements shards.Host.
func (h shardHost) Query(ctx context.Context, q *shards.Query, reply *shards.Reply) error {
	s, err := h.open(q.Target)
	if err != nil {
		return err
	}
	defer s.Close()
	if s.mayLag() {
		if ready, err := h.catchUpFor(ctx, q); err != nil {
			return err
		} else if !ready {
			return reply.Decide(shards.Lagging)
		}
	}
	return s.run(ctx, &Statement{text: q.Text, tree: new(sql.Query)}, q.Settings, func(x *execution) (string, error) {
		rows, err := s.answer(x, q, reply)
		reply.Count(&x.process.Meter)
		return countTag("SELECT ", rows), err
	})
}

// mayLag reports whether other replicas can commit to the local table.
func (s shardSession) mayLag() bool {
	cat := s.engine.store.Catalog()
	found, err := s.resolve(cat, s.table())
	return err != nil || cat.Storage(found.ID) == nil || cat.Storage(found.ID).Replication != nil
}

func (s shardSession) answer(x *execution, q *shards.Query, reply *shards.Reply) (rows int64, err error) {
	var locals []*planner.Relation
	for _, to := range append([]shards.Target{q.Target}, q.Beside...) {
		local, err := x.localRelation(to)
		if err != nil {
			return 0, err
		}
		locals = append(locals, local)
	}
	piece, err := planner.PlanFragment(&x.planning, q.Fragment, locals...)
	if err != nil {
		return 0, err
	}
	inputs, err := reply.Inputs(piece.Inputs)
	if err != nil {
		return 0, err
	}
	verdict, err := x.engine.placements.Judge(x.ctx, x.runEnv(), x.snapshot(), q, piece)
	if err == nil {
		err = reply.Decide(verdict)
	}
	if err != nil || verdict != shards.Accepted {
		return 0, err
	}
	err = x.run(piece.Plan(x.engine.site(q), inputs), func(b *column.Batch) error {
		rows += int64(b.Len)
		return reply.Rows(b)
	})
	return rows, err
}

func (x *execution) localRelation(to shards.Target) (*planner.Relation, error) {
	found, err := x.resolve(x.snapshot().Catalog(), sql.TableName{Schema: to.Schema, Name: to.Table})
	if err == nil {
		err = x.rights().Check(catalog.Select, found.ID)
	}
	if err != nil {
		return nil, err
	}
	x.noteRelations([]uint64{uint64(found.ID)})
	return x.relations().Local(found.ID)
}

// BeginInsert implements shards.Host.
func (h shardHost) BeginInsert(ctx context.Context, to shards.Target) (shards.Insertion, error) {
	if err := h.awaitMissed(ctx, to); err != nil {
		return nil, err
	}
	s, err := h.open(to)
	if err != nil {
		return nil, err
	}
	if _, err = s.resolve(h.store.Catalog(), s.table()); err == nil && s.mayLag() {
		_, err = h.node.Lease()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Insert implements shards.Insertion.
func (s shardSession) Insert(ctx context.Context, st *shards.Statement, feed func(add func(*column.Batch) error) error) (rows int64, err error) {
	changed := map[string]string{"insert_deduplication_token": st.Token}
	maps.Copy(changed, st.Settings)
	text := "INSERT INTO " + sql.QuoteName(s.target.Schema) + "." + sql.QuoteName(s.target.Table)
	err = s.run(ctx, &Statement{text: text, tree: &sql.Insert{Table: s.table()}}, changed, func(x *execution) (string, error) {
		rows, err = x.deduplicated(s.table(), false, func() (int64, error) { return s.load(x, st, feed) })
		return countTag("INSERT 0 ", rows), err
	})
	return rows, err
}

func (s shardSession) load(x *execution, st *shards.Statement, feed func(add func(*column.Batch) error) error) (int64, error) {
	x.openTxn()
	to, err := x.findDestination(x.snapshot().Catalog(), s.table(), nil)
	if err == nil {
		err = refuseDistributed(to.def)
	}
	if err == nil {
		to.given, err = mv.LocalInputs(st.Columns, to.def)
	}
	if err != nil {
		return 0, err
	}
	before := x.txn.Blocks(to.def.ID)
	rows, err := x.load(to, nil, func(load *mv.Load) error { return feed(load.Add) })
	x.txn.Routed(to.def.ID, st.Rule.Routing(to.def, st.Shard), x.txn.Blocks(to.def.ID)-before)
	return rows, mv.Unnumbered(err)
}

// Run implements shards.Insertion. The statement's expressions are its user's, and so run with that role's rights.
func (s shardSession) Run(ctx context.Context, c *shards.Command) (int64, error) {
	params, err := c.Params()
	if err != nil {
		return 0, err
	}
	users, st, err := s.engine.sessionFor(&c.Entry)
	if err != nil {
		return 0, err
	}
	defer users.Close()
	tag, err := users.Execute(ctx, st, params, noClient{}, true)
	return countIn(tag), err
}

// Commit implements shards.Insertion.
func (s shardSession) Commit(ctx context.Context) error { return s.Sync(ctx) }
