package table

import (
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Expired rows are hidden as deleted ones are, by a mask. That mask is computed
// when a part is read, and kept in memory until its next row expires.

// expiredRows is what is known of a part's first rows under one TTL. It is immutable.
type expiredRows struct {
	rows   int64
	expiry *expiry
	// mask holds from one time until another.
	mask        *mask
	from, until instant
}

// expiryOf reads the part only if it is in memory, or was written under another TTL.
func (s *schema) expiryOf(p *part, sequence uint64) (*expiredRows, error) {
	rows := p.at(sequence).Rows
	if known := p.expired.Load(); known != nil && known.rows == rows && known.expiry.Version == s.ttl.Version {
		return known, nil
	}
	known := &expiredRows{rows: rows, expiry: p.Expiry}
	if p.Expiry == nil || p.Expiry.Version != s.ttl.Version {
		survey := s.ttl.survey(nothingApplied)
		if err := s.eachBlock(p, sequence, s.ttl.reads, survey.add); err != nil {
			return nil, err
		}
		known.expiry = new(survey.result())
	}
	known.from, known.until = always, known.expiry.First
	p.expired.Store(known)
	return known, nil
}

// mayBeDue reports, without reading a part, whether a rewrite could find expired rows or values in it.
func (s *schema) mayBeDue(p *part, now instant) bool {
	return s.ttl != nil && (p.Expiry == nil || p.Expiry.Version != s.ttl.Version || p.Expiry.Due <= now)
}

// expiredAt returns a part's expiry, with the mask for a time.
func (s *schema) expiredAt(p *part, sequence uint64, now instant) (*expiredRows, error) {
	known, err := s.expiryOf(p, sequence)
	if err != nil || known.from <= now && now < known.until {
		return known, err
	}
	next := &expiredRows{rows: known.rows, expiry: known.expiry, mask: new(mask), from: always, until: never}
	if known.expiry.Last <= now {
		next.mask, next.from = fullMask(int(known.rows)), known.expiry.Last
	} else if err := s.findExpired(next, p, sequence, now); err != nil {
		return nil, err
	}
	p.expired.CompareAndSwap(known, next)
	return next, nil
}

func (s *schema) findExpired(into *expiredRows, p *part, sequence uint64, now instant) error {
	t := s.ttl.timer()
	defer s.ttl.timers.Put(t)
	first := 0
	return s.eachBlock(p, sequence, s.ttl.reads, func(b *column.Batch) error {
		times, err := t.first(t.deletes, b, always)
		for row, at := range times {
			if at > now {
				into.until = min(into.until, at)
			} else {
				into.from = max(into.from, at)
				into.mask.add(first + row)
			}
		}
		first += b.Len
		return err
	})
}

// expire makes the view show its parts as they are at its time.
func (v *tableView) expire() error {
	if err := v.expireReadable(); err != nil {
		return err
	}
	for _, p := range v.parts {
		if err := v.unreadable[p]; err != nil {
			return err
		}
	}
	return nil
}

// expireReadable is expire for a scan. A part that is too damaged to tell which of its rows
// have expired fails only when it is read.
func (v *tableView) expireReadable() error {
	if v.masked = v.deleted; !v.HasTTL() {
		return nil
	}
	s, err := v.schema()
	if err != nil {
		return err
	}
	v.deleted, v.expiries = v.deleted.clone(), make(map[*part]*expiry, len(v.parts))
	for _, p := range v.parts {
		known, err := s.expiredAt(p, v.sequence, v.now)
		if isDamage(err) {
			if v.unreadable == nil {
				v.unreadable = map[*part]error{}
			}
			v.unreadable[p] = err
			continue
		} else if err != nil {
			return err
		}
		if v.expiries[p] = known.expiry; known.mask.len() > 0 {
			v.deleted[p] = v.deleted[p].union(known.mask)
		}
	}
	if v.resets, err = s.ttl.resetsAt(v.now, v.types); err != nil || !slices.ContainsFunc(v.parts, v.expiring) {
		return err
	}
	v.store.clock.keep(v.store.db, v.now)
	return nil
}

// expiring reports whether a TTL may make a part read differently from what is stored.
func (v *tableView) expiring(p *part) bool {
	e := v.expiries[p]
	return e != nil && min(e.First, e.Reset) <= v.now || v.unreadable[p] != nil
}

// resetsIn reports whether some of a part's stored values have expired.
func (v *tableView) resetsIn(p *part) bool {
	e := v.expiries[p]
	return e != nil && e.Reset <= v.now
}

// resetsAt returns, by column, what those with a TTL show at a time.
func (l *lifetime) resetsAt(now instant, types []*column.Type) (map[int]expr.Expr, error) {
	shown := make(map[int]expr.Expr, len(l.Resets))
	for _, reset := range l.Resets {
		over, err := expr.Apply(new(fn.Env), "<=", reset.At, &expr.Const{Value: column.ConstInt(column.TypeTimestampTZ, now)})
		if err != nil {
			return nil, err
		}
		t := types[reset.Column]
		shown[reset.Column] = &expr.Case{When: []expr.Expr{over}, Then: []expr.Expr{reset.Value}, Else: &expr.Column{Index: reset.Column, Of: t}, Of: t}
	}
	return shown, nil
}
