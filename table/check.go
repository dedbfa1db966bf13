package table

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/parts"
	"github.com/pgch/pgch/sqlerr"
)

// Verdict is what Check found in a part.
type Verdict struct {
	Part string
	// Err is why the part's rows cannot be read, or nil.
	Err error
	// DerivedErr is the same for one of its indexes or summaries, which is then rebuilt.
	DerivedErr error
}

// Check reads every stored byte of some of a table's parts, and of what is derived
// from them, past all caches of its own. Parts in memory have none, and pass.
func (s *Snapshot) Check(ctx context.Context, id catalog.ID, which Selection) ([]Verdict, error) {
	view, err := s.storedTable(id)
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	byFile := map[*file][]int{}
	var chosen []*part
	for _, p := range view.parts {
		if !which.has(p) {
			continue
		}
		if p.file != nil {
			byFile[p.file] = append(byFile[p.file], len(chosen))
		}
		chosen, verdicts = append(chosen, p), append(verdicts, Verdict{Part: view.partName(new(p.at(s.sequence)))})
	}
	derivations := view.derivations()
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, numbers := range byFile {
		workers.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			c := checker{}
			defer c.close()
			for _, i := range numbers {
				p, verdict := chosen[i], &verdicts[i]
				verdict.Err = c.verify(ctx, p.file, p.Group, p.Groups, p.Rows)
				for _, d := range derivations {
					if err := c.verifySide(ctx, p.side(d, view.deleted[p])); err != nil {
						verdict.DerivedErr = err
					}
				}
			}
			return ctx.Err()
		})
	}
	return verdicts, workers.Wait()
}

// checker has a new reader for each file, which parts may share.
type checker map[*file]*parts.Reader

func (c checker) verify(ctx context.Context, f *file, first, count int, rows int64) error {
	if c[f] == nil {
		c[f] = parts.Open(f.dir.fs, f.dir.pathOf(f.id), f.dir.cache)
		c[f].OnFailure(f.explain)
	}
	found, err := c[f].Verify(ctx, first, count)
	if err == nil {
		err = f.checkRows(found, rows)
	}
	if err == nil {
		f.damage.clear(first, count)
	}
	return err
}

// verifySide releases the side, which may be nil.
func (c checker) verifySide(ctx context.Context, s *side) error {
	defer releaseSides(s)
	if s == nil || s.file == nil {
		return nil
	}
	return c.verify(ctx, s.file, s.Group, s.Groups, s.Rows)
}

func (c checker) close() {
	for _, reader := range c {
		reader.Close()
	}
}
