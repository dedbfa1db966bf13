package table

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/parts"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/expr"
)

// definition is a table's catalog entry with what storage derives from it.
type definition struct {
	*catalog.Table
	store  *Store
	types  []*column.Type
	stored []parts.Column
	ids    []uint32
	// signature names the columns in a chunk.
	signature string
	distinct  []atomic.Pointer[distinctEstimate] // by position
	// The rest is bound on first use, so that startup and plain reads need no keys.
	schema func() (*schema, error)
	// deferred has the defaults of the columns that are.
	deferred func() (formulas, error)
	// derivations returns the indexes and then the summaries.
	indexes, derivations func() []*derivation
}

// define returns the definition for a catalog entry, which need not be committed.
func (s *Store) define(table *catalog.Table) *definition {
	if current := s.current.Load(); current != nil {
		if state := current.tables[table.ID]; state != nil && state.Table == table {
			return state.definition
		}
	}
	def := &definition{Table: table, store: s, types: table.Types(), signature: signatureOf(table.Columns)}
	def.distinct = make([]atomic.Pointer[distinctEstimate], len(table.Columns))
	for _, c := range table.Columns {
		def.stored = append(def.stored, parts.Column{ID: c.ID, Type: c.Type, Method: c.Codec.Method, Level: c.Codec.Level, Absent: c.AddedValue()})
		def.ids = append(def.ids, c.ID)
	}
	def.deferred = sync.OnceValues(def.bindDeferred)
	def.indexes, def.derivations = sync.OnceValue(def.bindIndexes), sync.OnceValue(def.bindDerivations)
	def.schema = sync.OnceValues(func() (*schema, error) {
		orderBy, partitionBy, err := s.options.Keys(table)
		if err != nil {
			return nil, err
		}
		schema, err := newSchema(def, orderBy, partitionBy)
		if err != nil || !table.HasTTL() {
			return schema, err
		}
		ttl, err := s.options.TTL(table)
		if err == nil {
			schema.ttl, err = schema.newLifetime(ttl)
		}
		return schema, err
	})
	return def
}

// role is what becomes of a column when rows with one sorting key collapse.
// Parts store these letters.
type role = byte

const (
	roleKey      role = 'k' // rows that differ in it stay apart
	roleSum      role = 's'
	roleMin      role = '<'
	roleMax      role = '>'
	roleState    role = 'a'
	roleFunction role = 'f' // an aggregate of plain values merges it
	roleMap      role = 'm' // it is an array of a summedMap
	rolePicked   role = 'p' // it goes with whichever rows the engine keeps
	roleApart    role = '!' // rows stay apart even if they agree in it
)

// schema says how a table's rows are partitioned, sorted and collapsed.
type schema struct {
	*definition
	partitionKey key
	orderKey     key
	// sortKey is orderKey and then, if rows collapse, the other columns that keep
	// rows apart. So rows that collapse together are always adjacent.
	sortKey key
	// leading is the column that rows are sorted by first, or -1.
	leading int
	// all lists every column's position.
	all []int

	// rules holds each column's role, or is empty if rows never collapse.
	rules string
	// rulesByID is rules with the columns' ids, for parts to store.
	rulesByID string
	summed    []int
	maps      []summedMap
	// calls has the aggregates of the columns with roleState and roleFunction.
	calls map[int]*agg.Call
	// dropsZeros means that a row vanishes when all its summed columns are zero.
	dropsZeros bool
	// version, sign and isDeleted are the columns that the engine names, or -1.
	version, sign, isDeleted int
	// ordered means that the order of a key's rows decides what they collapse to.
	ordered bool
	// spansPartitions means that FINAL collapses rows of different partitions.
	spansPartitions bool

	ttl *lifetime // nil without one
	// together, if not nil, is a prefix of orderKey, and rows that agree in it are merged in one range.
	together *key

	// apart returns the schema that sorts the same rows and collapses none.
	apart    func() *schema
	encoders *sync.Pool // of *chunkEncoder
	gathered *sync.Pool // of *column.Batch, for split
}

func newSchema(def *definition, orderBy, partitionBy []expr.Expr) (*schema, error) {
	s := &schema{definition: def, orderKey: newKey(orderBy), partitionKey: newKey(partitionBy), leading: -1, encoders: new(sync.Pool), gathered: new(sync.Pool)}
	s.sortKey = s.orderKey
	if len(orderBy) > 0 {
		if c, ok := s.orderKey.exprs[0].(*expr.Column); ok {
			s.leading = c.Index
		}
	}
	s.all = positionsUpTo(len(def.Columns))
	position := func(id uint32) int { return slices.Index(def.ids, id) }
	s.version, s.sign, s.isDeleted = position(def.Version), position(def.Sign), position(def.IsDeleted)
	s.apart = sync.OnceValue(func() *schema {
		apart := *s
		apart.sortKey, apart.rules, apart.rulesByID, apart.encoders = s.orderKey, "", "", new(sync.Pool)
		return &apart
	})
	switch {
	case def.Engine.PicksRows():
		s.definePicking(orderBy, partitionBy)
	case def.Engine.MergesRows():
		return s, s.defineMerging()
	}
	return s, nil
}

func (s *schema) definePicking(orderBy, partitionBy []expr.Expr) {
	if s.Engine == catalog.VersionedCollapsingMergeTree {
		s.sortKey, orderBy = s.orderKeyWith([]int{s.version}), append(slices.Clip(orderBy), &expr.Column{Index: s.version, Of: s.types[s.version]})
	}
	roles := bytes.Repeat([]byte{rolePicked}, len(s.all))
	for _, e := range orderBy {
		if c, ok := e.(*expr.Column); ok {
			roles[c.Index] = roleKey
		}
	}
	s.rules, s.rulesByID, s.ordered = string(roles), string(s.Engine), true
	s.spansPartitions = slices.ContainsFunc(partitionBy, func(e expr.Expr) bool {
		return !slices.ContainsFunc(orderBy, func(o expr.Expr) bool { return expr.Equal(e, o) }) &&
			slices.ContainsFunc(expr.Columns(e), func(col int) bool { return roles[col] != roleKey })
	})
}

func (s *schema) defineMerging() (err error) {
	roles := make([]role, len(s.all))
	for col, c := range s.Columns {
		roles[col] = roleOf(s.Engine, c)
	}
	for _, col := range slices.Concat(s.orderKey.columns, s.partitionKey.columns) {
		roles[col] = roleKey
	}
	if slices.Contains(roles, roleApart) {
		return nil
	}
	if err := s.findMaps(roles); err != nil {
		return err
	}
	s.rules, s.calls = string(roles), map[int]*agg.Call{}
	s.rulesByID = fmt.Sprint(s.rules, s.ids)
	var keys []int
	for col, role := range roles {
		switch role {
		case roleKey:
			keys = append(keys, col)
		case roleSum:
			s.summed = append(s.summed, col)
		case roleState:
			s.calls[col], err = agg.OfState(s.types[col])
		case roleFunction:
			s.calls[col], err = MergeFunction(&s.Columns[col])
			s.ordered = true
		}
		if err != nil {
			return err
		}
	}
	s.dropsZeros = s.Engine == catalog.SummingMergeTree && len(s.summed) > 0 && len(s.summed)+len(keys) == len(roles)
	s.sortKey = s.orderKeyWith(keys)
	return nil
}

// orderKeyWith returns orderKey followed by those of some columns that are not in it.
func (s *schema) orderKeyWith(columns []int) key {
	k := key{slices.Clone(s.orderKey.exprs), including(s.orderKey.columns, columns...)}
	for _, col := range columns {
		e := newKey([]expr.Expr{&expr.Column{Index: col, Of: s.types[col]}}).exprs[0]
		if !slices.ContainsFunc(k.exprs, func(other expr.Expr) bool { return expr.Equal(e, other) }) {
			k.exprs = append(k.exprs, e)
		}
	}
	return k
}

// roleOf returns the role of a column that is in no key.
func roleOf(engine catalog.Engine, c catalog.Column) role {
	switch engine.RuleFor(c) {
	case catalog.RuleKey:
		return roleKey
	case catalog.RuleSum:
		return roleSum
	case catalog.RuleMin:
		return roleMin
	case catalog.RuleMax:
		return roleMax
	case catalog.RuleState:
		return roleState
	case catalog.NoRule:
		return roleApart
	}
	return roleFunction
}

func (s *schema) collapses() bool { return s.rules != "" }

// keeping returns the schema whose merges never part rows that agree in a prefix of orderKey.
func (s *schema) keeping(prefix key) *schema {
	keeping := *s
	keeping.together = &prefix
	return &keeping
}

// reshapes reports whether a merge may make its rows of several.
func (s *schema) reshapes() bool { return s.collapses() || s.together != nil }

// settled reports whether a part's rows are as a merge of it alone would leave them.
func (s *schema) settled(p *part) bool {
	return p.memory == nil && (!s.collapses() || p.Rules == s.rulesByID)
}
