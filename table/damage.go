package table

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/parts"
	"github.com/pgch/pgch/sqlerr"
)

// maxNamedParts bounds a message about a file that many parts share.
const maxNamedParts = 5

// damage is the row groups of a file that reads have found damaged since the
// server started. Background work passes them by. Queries try them every time.
type damage struct {
	mu     sync.Mutex
	groups map[int]bool // may hold parts.AllGroups
}

// add reports whether the damage is news.
func (d *damage) add(group int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.groups == nil {
		d.groups = map[int]bool{}
	}
	known := d.groups[group]
	d.groups[group] = true
	return !known
}

func touches(group, first, count int) bool {
	return group == parts.AllGroups || first <= group && group < first+count
}

// in reports whether any of count row groups from first on is damaged.
func (d *damage) in(first, count int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for group := range d.groups {
		if touches(group, first, count) {
			return true
		}
	}
	return false
}

// clear is for row groups that have been found whole.
func (d *damage) clear(first, count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.groups, func(group int, _ bool) bool { return touches(group, first, count) })
}

func (p *part) damaged() bool { return p.file != nil && p.file.damage.in(p.Group, p.Groups) }

func (s *side) damaged() bool { return s.file != nil && s.file.damage.in(s.Group, s.Groups) }

func isDamage(err error) bool { return err != nil && sqlerr.From(err).Code == sqlerr.DataCorrupted }

// explain notes a failure to read a row group, and says whose it is.
func (f *file) explain(group int, cause *sqlerr.Error) error {
	err := cause
	if subject, derived := f.describe(group); subject != "" {
		if err = sqlerr.New(cause.Code, "could not read %s: %w", subject, cause); derived && isDamage(err) {
			err = err.WithHint("It is being rebuilt, and meanwhile queries do without it. Run the statement again.")
		} else if isDamage(err) {
			err = err.WithHint("CHECK TABLE lists the damaged parts, and ALTER TABLE ... DETACH PART takes one out of its table.")
		}
	}
	if isDamage(err) && f.damage.add(group) {
		f.dir.logger.Error("found damage on the disk", "error", err)
	}
	return err
}

// describe names the parts that a row group belongs to or is derived from, or returns "" if no table has them.
func (f *file) describe(group int) (subject string, derived bool) {
	current := f.dir.store.current.Load()
	if current == nil {
		return "", false
	}
	for _, state := range current.tables {
		var names []string
		ids := state.derivedIDs()
		for _, p := range state.parts {
			holds := p.file == f && touches(group, p.Group, p.Groups)
			for i := 0; p.file != nil && i < len(ids) && !holds; i++ {
				if s := p.file.sides.peek(sideSlot{p.Group, ids[i]}); s != nil && s.file == f && touches(group, s.Group, s.Groups) {
					holds, derived = true, true
				}
			}
			if holds {
				names = append(names, fmt.Sprintf("%q", state.partName(&p.partMeta)))
			}
		}
		if len(names) == 0 {
			continue
		}
		if subject = "part "; len(names) > 1 {
			subject = "parts "
		}
		if len(names) > maxNamedParts {
			names = append(names[:maxNamedParts], fmt.Sprintf("and %d more", len(names)-maxNamedParts))
		}
		if derived {
			subject = "an index or summary of " + subject
		}
		return fmt.Sprintf("%s%s of table %q", subject, strings.Join(names, ", "), state.Name), derived
	}
	return "", false
}

// rowGroups returns some columns of a part in a file.
func (p *part) rowGroups(columns []parts.Column) ([]column.SegmentOpener, error) {
	groups, err := p.file.reader.Segments(columns, p.Group, p.Groups)
	if err == nil {
		var rows int64
		for _, group := range groups {
			rows += int64(group.Rows)
		}
		err = p.file.checkRows(rows, p.Rows)
	}
	if isDamage(err) {
		return p.unreadable(err), nil
	}
	return groups, err
}

// checkRows tells a file from another that has been put in its place.
func (f *file) checkRows(found, recorded int64) error {
	if found == recorded {
		return nil
	}
	return f.explain(parts.AllGroups, sqlerr.New(sqlerr.DataCorrupted, "part file %q has %d rows where %d were written", f.dir.pathOf(f.id), found, recorded))
}

// unreadable stands for a part's rows. It fails only when opened, so a query that skips the partition succeeds.
func (p *part) unreadable(cause error) []column.SegmentOpener {
	return []column.SegmentOpener{{Rows: int(p.Rows), Open: func() (column.Segment, error) { return nil, cause }}}
}

// opens reports whether the directory of a side's file can be read.
func (s *side) opens(d *derivation) bool {
	_, err := s.segments(d, nil)
	return err == nil
}
