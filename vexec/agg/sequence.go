package agg

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/fn"
)

func init() {
	for _, f := range []struct {
		name, description, answer string
		result                    func(time *column.Type) *column.Type
		finish                    func(m *matcher, dst *column.Vector)
	}{
		{"sequenceMatch", "Whether the rows that meet a condition, in order of time, match a pattern of (?N), ., .* and (?t<=seconds).", "t",
			func(*column.Type) *column.Type { return column.TypeBool }, (*matcher).pushMatched},
		{"sequenceCount", "How many times the pattern of sequenceMatch matches without overlap.", "1",
			func(*column.Type) *column.Type { return column.TypeUInt64 }, (*matcher).pushCount},
		{"sequenceMatchEvents", "The times of the longest chain of events that starts the pattern of sequenceMatch.", "{1,7}",
			column.ListOf, (*matcher).pushLongest},
	} {
		register(Function{
			Name: f.name, maxParams: 1, textParams: true, Signature: f.name + "('pattern')(time, condition, ...)", Description: f.description,
			Example: f.name + "('(?1)(?t>5)(?2)')(x, x = 1, x > 1)", Answer: f.answer,
			bind: func(r *request) (*binding, error) {
				texts := paramsOf[string](r.params)
				if !takesEvents(r.args) || len(texts) != 1 {
					return nil, nil
				}
				pattern, err := parsePattern(texts[0], r.args[0], len(r.args)-1)
				spec := &eventSpec{newFinisher: func() func(*column.Vector, []event) error {
					m := &matcher{pattern: pattern, deadFrom: make([]int, len(pattern))}
					return func(dst *column.Vector, events []event) error { return m.run(dst, events, f.finish) }
				}}
				return spec.bind(r.args, f.result(r.args[0].WithNullable(false))), err
			},
		})
	}
}

// action is an item of a pattern.
type action struct {
	kind actionKind
	// conditions has the bit of an event.
	conditions uint32
	// A gap lets events pass, and wants the time since the last one matched to have a relation to span.
	relation fn.Relation
	span     uint64
}

type actionKind uint8

const (
	someEvent actionKind = iota
	anyEvents
	timeGap
)

const maxActions = 256

var patternItem = regexp.MustCompile(`^(?:\.\*?|\(\?(?:t(<=|<|>=|>|==))?(\d+)\))`)

func parsePattern(text string, time *column.Type, conditions int) ([]action, error) {
	relations := map[string]fn.Relation{"<": fn.Less, "<=": fn.Less | fn.Equal, "==": fn.Equal, ">=": fn.Greater | fn.Equal, ">": fn.Greater}
	pattern := []action{{kind: anyEvents}}
	for rest := text; rest != ""; {
		item := patternItem.FindStringSubmatch(rest)
		if item == nil {
			return nil, sqlerr.New(sqlerr.SyntaxError, "cannot read the pattern at %q", column.Excerpt(rest)).
				WithHint("A pattern is made of (?N), ., .* and (?t<=seconds).")
		}
		var next action
		switch n, err := strconv.ParseUint(item[2], 10, 64); {
		case item[0] == ".":
			next.conditions = 1<<maxConditions - 1
		case item[0] == ".*":
			next.kind = anyEvents
		case item[1] != "" && (err != nil || pattern[len(pattern)-1].kind == timeGap):
			return nil, badParam("%s must follow an event, and its span fit 64 bits", column.Excerpt(item[0]))
		case item[1] != "":
			next = action{kind: timeGap, relation: relations[item[1]], span: ticks(n, time)}
		case n < 1 || n > uint64(conditions):
			return nil, badParam("the pattern's %s is not among the %d conditions", column.Excerpt(item[0]), conditions)
		default:
			next.conditions = 1 << (n - 1)
		}
		if pattern, rest = append(pattern, next), rest[len(item[0]):]; len(pattern) > maxActions {
			return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a pattern cannot have more than %d items", maxActions-1)
		}
	}
	return pattern, nil
}

// matcher looks for the earliest match by backtracking.
type matcher struct {
	pattern []action
	events  []event
	// deadFrom has, for each .*, the first event from which the rest is known to fail.
	// It keeps a pattern without times linear; budget bounds the others.
	deadFrom         []int
	budget           int
	matched, longest []uint64
}

func (m *matcher) run(dst *column.Vector, events []event, finish func(*matcher, *column.Vector)) error {
	m.events, m.longest, m.budget = events, m.longest[:0], 1<<24+len(events)*len(m.pattern)*len(m.pattern)*16
	for i := range m.deadFrom {
		m.deadFrom[i] = len(events)
	}
	if finish(m, dst); m.budget < 0 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the pattern takes too many steps over %d events", len(events))
	}
	return nil
}

// find returns the event after the first match that starts at or after the given one.
func (m *matcher) find(from int) (end int, ok bool) {
	m.matched = m.matched[:0]
	return m.match(0, from, 0)
}

// match matches the pattern from item at on the events from next on. A gap is measured from base.
func (m *matcher) match(at, next int, base uint64) (end int, ok bool) {
	for ; at < len(m.pattern); at++ {
		switch a := m.pattern[at]; {
		case next == len(m.events):
			if a.kind == someEvent || a.kind == timeGap && a.relation&fn.Less == 0 && (a.span > 0 || a.relation != fn.Greater|fn.Equal) {
				return 0, false
			}
		case a.kind != someEvent:
			return m.skip(at, next, base)
		case m.events[next].conditions&a.conditions == 0:
			return 0, false
		default:
			if base, next = m.events[next].time, next+1; a.conditions&(a.conditions-1) == 0 {
				if m.matched = append(m.matched, base); len(m.matched) > len(m.longest) {
					m.longest = append(m.longest[:0], m.matched...)
				}
			}
		}
	}
	return next, true
}

// skip lets as few events pass as make the items after at match.
func (m *matcher) skip(at, from int, base uint64) (end int, ok bool) {
	a, depth := m.pattern[at], len(m.matched)
	for next := from; next < m.deadFrom[at]; next++ {
		if m.budget--; m.budget < 0 {
			break
		}
		time := m.events[next].time
		if found := fn.Less << (1 + cmp.Compare(time-base, a.span)); a.kind == timeGap && a.relation&found == 0 {
			if found > a.relation {
				break // as times only grow
			}
			continue
		}
		if end, ok = m.match(at+1, next, time); ok {
			return end, true
		}
		m.matched = m.matched[:depth]
	}
	if a.kind == anyEvents {
		m.deadFrom[at] = min(m.deadFrom[at], from)
	}
	return 0, false
}

func (m *matcher) pushMatched(dst *column.Vector) {
	_, ok := m.find(0)
	dst.PushInt(int64(flag(ok)))
}

func (m *matcher) pushCount(dst *column.Vector) {
	var count int64
	for from := 0; from < len(m.events); count++ {
		end, ok := m.find(from)
		if !ok {
			break
		}
		from = max(end, from+1)
	}
	dst.PushInt(count)
}

func (m *matcher) pushLongest(dst *column.Vector) {
	m.find(0)
	times := &column.Vector{Type: dst.Type.Elem}
	for _, time := range m.longest {
		times.PushInt(int64(time ^ timeOffset(times.Type)))
	}
	pushVector(dst, times)
}
