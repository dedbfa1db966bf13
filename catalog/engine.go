package catalog

import (
	"strings"

	"github.com/pgch/pgch/column"
)

// Engine says what a merge does with rows that share a sorting key.
type Engine string

const (
	MergeTree                    Engine = "MergeTree"
	SummingMergeTree             Engine = "SummingMergeTree"
	AggregatingMergeTree         Engine = "AggregatingMergeTree"
	ReplacingMergeTree           Engine = "ReplacingMergeTree"
	CollapsingMergeTree          Engine = "CollapsingMergeTree"
	VersionedCollapsingMergeTree Engine = "VersionedCollapsingMergeTree"
	Memory                       Engine = "Memory"
	Log                          Engine = "Log"
	TinyLog                      Engine = "TinyLog"
	StripeLog                    Engine = "StripeLog"
	Null                         Engine = "Null"
	Distributed                  Engine = "Distributed"
)

// ReplicatedPrefix stands before the name of the engine of a table that has a Replication.
const ReplicatedPrefix = "Replicated"

// Replication says that the replicas of a shard hold a table's rows together.
type Replication struct {
	// Path is what the shard knows the table by: Declared, with its macros expanded.
	Path string
	// Declared and Replica are the engine's first two arguments, as SHOW CREATE gives them.
	Declared, Replica string
}

// Distribution makes a table stand for another on every shard.
type Distribution struct {
	Cluster       string
	Schema, Table string
	// Key is SQL for the number that chooses a row's shard, or empty.
	Key string `json:",omitempty"`
}

// EngineName returns the table's engine as SQL names it.
func (t *Table) EngineName() string {
	if t.Replication != nil {
		return ReplicatedPrefix + string(t.Engine)
	}
	return string(t.Engine)
}

// EngineNames lists the engines, and then their Replicated variants.
func EngineNames() []string {
	var plain, replicated []string
	for _, e := range Engines {
		if plain = append(plain, string(e)); e.HasKeys() {
			replicated = append(replicated, ReplicatedPrefix+string(e))
		}
	}
	return append(plain, replicated...)
}

// Rule says how a column's values combine when rows with one sorting key merge.
// A State column always merges by its own function.
type Rule string

const (
	// NoRule is the engine's default. SummingMergeTree sums a number that is in
	// no key. In AggregatingMergeTree a number keeps rows apart even when equal.
	// Any other column acts as RuleKey.
	NoRule  Rule = ""
	RuleKey Rule = "key" // rows that differ in this column stay apart
	RuleSum Rule = "sum"
	RuleMin Rule = "min"
	RuleMax Rule = "max"
	// RuleState is never stored: it is what RuleFor says of a State column.
	RuleState Rule = "state"
)

// HasKeys reports whether a table can have keys and a TTL. Those that cannot are stored alike, but for Null and Distributed.
func (e Engine) HasKeys() bool { return strings.HasSuffix(string(e), string(MergeTree)) }

// MergesRows reports whether rows that share a sorting key may combine.
func (e Engine) MergesRows() bool { return e == SummingMergeTree || e == AggregatingMergeTree }

// RuleFor returns the rule in force for a column that is in no key, under an
// engine that merges rows. NoRule then means that the column keeps all rows apart.
func (e Engine) RuleFor(c Column) Rule {
	switch {
	case c.Type.Kind == column.State:
		return RuleState
	case c.Rule != NoRule:
		return c.Rule
	case !c.Type.IsNumber():
		return RuleKey
	case e == SummingMergeTree:
		return RuleSum
	}
	return NoRule
}

// PicksRows reports whether some of the rows that share a sorting key displace others.
func (e Engine) PicksRows() bool {
	return e == ReplacingMergeTree || e == CollapsingMergeTree || e == VersionedCollapsingMergeTree
}

// HasFinal reports whether merges change which rows there are, so that FINAL means something.
func (e Engine) HasFinal() bool { return e.MergesRows() || e.PicksRows() }

// IsFunction reports whether the rule is an aggregate's name, with any parameters,
// as only a SimpleAggregateFunction column can have.
func (r Rule) IsFunction() bool {
	switch r {
	case NoRule, RuleKey, RuleSum, RuleMin, RuleMax, RuleState:
		return false
	}
	return true
}
