package planner

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

// fragment is the part of a plan that each shard runs, as JSON: a scan of its local table and a chain
// of steps above. Columns keep the sender's ids. The table's are found by name, since each node has
// a catalog of its own.
type fragment struct {
	Now     time.Time
	Columns map[int]column.Field
	Outputs []int
	sentChain
}

type sentChain struct {
	// Table is a place among the local tables that the fragment reads.
	Table int `json:",omitempty"`
	Scan  sentScan
	Steps []sentStep
	// Key is the sharding key, if the sender relies on it.
	Key *catalog.Formula `json:",omitempty"`
}

type sentScan struct {
	Final, ByPartition bool `json:",omitempty"`
	Columns            []int
	// Hidden has the positions of the columns that are not the table's own.
	Hidden  map[int]int       `json:",omitempty"`
	Filters []catalog.Formula `json:",omitempty"`
}

// sentStep has one of its fields set.
type sentStep struct {
	Filter    []catalog.Formula `json:",omitempty"`
	Compute   []sentDefinition  `json:",omitempty"`
	Aggregate *sentGrouping     `json:",omitempty"`
	Expand    *sentExpand       `json:",omitempty"`
	Join      *sentJoin         `json:",omitempty"`
	// Top is a limit, with the keys to sort by first if there are any.
	Top *sentTop `json:",omitempty"`
}

type sentDefinition struct {
	ID    int
	Value catalog.Formula
}

type sentGrouping struct {
	Keys      []sentDefinition
	Calls     []sentAggregate
	SkipEmpty bool
}

type sentExpand struct {
	Calls      []sentSet
	Ordinality *catalog.Formula
	KeepEmpty  bool
}

// sentJoin has Right as its right side, or else builds on the next of the inputs that come with the fragment, whose columns are Input.
type sentJoin struct {
	Right                           *sentChain `json:",omitempty"`
	Kind                            joinKind
	Input                           []int
	LeftKeys, RightKeys, Conditions []catalog.Formula
	NullsMatch                      []bool
	First, BuildLeft                bool
	Nearest                         *vexec.Nearest
	Mark                            int
}

type sentTop struct {
	Keys  []sortKey
	Count int64
}

func (d *distributor) encode(r *remote) (_ []byte, err error) {
	defer sqlerr.Recover(&err)
	f := fragment{Now: d.now, Columns: map[int]column.Field{}, Outputs: r.outputs}
	f.sentChain = d.sendChain(&f, r, r.placed || r.ruledOut != nil)
	return json.Marshal(f)
}

// sendChain adds the chain's columns to f.
func (d *distributor) sendChain(f *fragment, r *remote, withKey bool) (c sentChain) {
	if withKey {
		c.Key = new(d.write(r.key))
	}
	for n := r.input; n != nil; {
		for _, id := range outputsOf(n).ids() {
			f.Columns[id] = d.binder.columns[id]
		}
		switch current := n.(type) {
		case *scan:
			c.Scan, n = d.sendScan(f, current), nil
		case *join:
			s := d.sendJoin(current)
			if at := slices.IndexFunc(r.beside, func(other *remote) bool { return other.input == current.right }); at >= 0 {
				s.Right, n = new(d.sendChain(f, r.beside[at], true)), current.left
				s.Right.Table = 1 + at
			} else if current.buildLeft {
				s.Input, n = current.left.(*scan).columns, current.right
			} else {
				s.Input, n = current.right.(*scan).columns, current.left
			}
			for _, id := range s.Input {
				f.Columns[id] = d.binder.columns[id]
			}
			c.Steps = append(c.Steps, sentStep{Join: s})
		default:
			c.Steps, n = append(c.Steps, d.sendStep(n)), *n.inputs()[0]
		}
	}
	slices.Reverse(c.Steps)
	return c
}

// sendJoin leaves out its sides.
func (d *distributor) sendJoin(n *join) *sentJoin {
	return &sentJoin{
		Kind: n.kind, LeftKeys: d.writeAll(n.leftKeys), RightKeys: d.writeAll(n.rightKeys), Conditions: d.writeAll(n.conditions),
		NullsMatch: n.nullsMatch, First: n.first, BuildLeft: n.buildLeft, Nearest: n.nearest, Mark: n.mark,
	}
}

func (d *distributor) sendScan(f *fragment, n *scan) sentScan {
	from := n.from.(*Sharded)
	s := sentScan{Final: from.final, ByPartition: from.byPartition, Columns: n.columns, Hidden: map[int]int{}, Filters: d.writeAll(n.filters)}
	for i, id := range n.columns {
		if position := n.positions[i]; position < 0 {
			s.Hidden[id] = position
		} else {
			f.Columns[id] = from.Fields[position]
		}
	}
	return s
}

func (d *distributor) sendDefinitions(definitions []definition) (sent []sentDefinition) {
	for _, defined := range definitions {
		sent = append(sent, sentDefinition{defined.id, d.write(defined.value)})
	}
	return sent
}

func (d *distributor) sendStep(n node) (s sentStep) {
	switch n := n.(type) {
	case *filter:
		s.Filter = d.writeAll(n.conditions)
	case *compute:
		s.Compute = d.sendDefinitions(n.definitions)
	case *aggregate:
		s.Aggregate = &sentGrouping{Keys: d.sendDefinitions(n.keys), SkipEmpty: n.skipEmpty}
		for _, call := range n.calls {
			s.Aggregate.Calls = append(s.Aggregate.Calls, d.sendAggregate(call))
		}
	case *expand:
		if s.Expand = (&sentExpand{KeepEmpty: n.keepEmpty}); n.ordinality != nil {
			s.Expand.Ordinality = new(d.write(n.ordinality))
		}
		for _, call := range n.calls {
			s.Expand.Calls = append(s.Expand.Calls, d.sendSet(call))
		}
	case *sort:
		s.Top = &sentTop{n.keys, n.count}
	case *limit:
		s.Top = &sentTop{Count: n.count}
	}
	return s
}
