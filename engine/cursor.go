package engine

import (
	"context"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

func (x *execution) declareCursor(st *sql.Declare) error {
	if !st.Hold && x.standsAlone() {
		return errNoBlock("DECLARE CURSOR")
	}
	plan, err := x.plan(st.Query)
	fields, err := fieldsOf(plan, err)
	if err != nil {
		return err
	}
	p := &Portal{
		name: st.Name, statement: x.statement, hold: st.Hold, forwardOnly: st.NoScroll, started: true,
		columns: Columns{Fields: fields, Origins: plan.Origins, Binary: st.Binary}, rows: x.newResult(),
	}
	switch {
	case st.Scroll:
		p.rows.keeps = keepAll
	case !st.NoScroll || st.Hold:
		p.rows.keeps = keepRecent
	}
	if err := x.addPortal(p); err != nil {
		return err
	}
	p.rows.source = x.stream(plan.Root)
	return nil
}

func (x *execution) fetch(st *sql.Fetch) (string, error) {
	p, err := x.Portal(st.Cursor)
	if err != nil {
		return "", err
	}
	x.spoke = true
	rows, err := x.read(x.ctx, p, st, x.client, false)
	if st.Move {
		return countTag("MOVE ", rows), unplaced(err)
	}
	return countTag("FETCH ", rows), unplaced(err)
}

func (s *Session) closeCursor(name string) (string, error) {
	if name == "" {
		s.closePortals(func(p *Portal) bool { return !p.active })
		return "CLOSE CURSOR ALL", nil
	}
	_, err := s.Portal(name)
	s.ClosePortal(name)
	return "CLOSE CURSOR", err
}

// move carries out a FETCH, and returns the number of rows that it has passed to emit.
func (p *Portal) move(ctx context.Context, how *sql.Fetch, emit func(*column.Batch) error) (int64, error) {
	switch n := how.Count; {
	case n == 0 && how.Direction != sql.Absolute && how.Move:
		if p.position == 0 || p.position > p.rows.count {
			return 0, nil
		}
		return 1, nil
	case how.Direction == sql.Absolute && n < 0:
		if _, err := p.forward(ctx, sql.FetchAll, func(*column.Batch) error { return nil }); err != nil {
			return 0, err
		}
		return p.seek(ctx, p.position+n, emit)
	case how.Direction == sql.Absolute:
		return p.seek(ctx, n, emit)
	case how.Direction == sql.Relative || n == 0:
		return p.seek(ctx, p.position+min(n, sql.FetchAll-p.position), emit)
	case n > 0:
		return p.forward(ctx, n, emit)
	}
	if p.forwardOnly {
		return 0, errForwardOnly
	}
	var rows int64
	for ; rows < -how.Count && p.position > 0; rows++ {
		if found, err := p.seek(ctx, p.position-1, emit); found == 0 || err != nil {
			return rows, err
		}
	}
	return rows, nil
}

var errForwardOnly = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
	WithHint("Declare it with SCROLL option to enable backward scan.")

// forward sends up to n of the rows after the position.
func (p *Portal) forward(ctx context.Context, n int64, emit func(*column.Batch) error) (rows int64, err error) {
	for rows < n {
		b, err := p.rows.from(ctx, p.position+1, n-rows)
		if err != nil {
			return rows, err
		}
		if b == nil {
			p.position = p.rows.count + 1
			break
		}
		rows, p.position = rows+int64(b.Len), p.position+int64(b.Len)
		if err := emit(b); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

// seek goes to a row and sends it, if there is such a row.
func (p *Portal) seek(ctx context.Context, row int64, emit func(*column.Batch) error) (int64, error) {
	if p.forwardOnly && max(row, 1) <= min(p.position, p.rows.count) {
		return 0, errForwardOnly
	}
	if p.position = max(row-1, 0); row <= 0 {
		return 0, nil
	}
	return p.forward(ctx, 1, emit)
}
