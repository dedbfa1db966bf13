package table

import (
	"hash/maphash"
	"math"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

const (
	// An estimate reads the first sampleRows of up to sampleBlocks blocks.
	sampleBlocks = 16
	sampleRows   = 1024
	// An estimate is kept until the table has grown or shrunk by this factor.
	resampleFactor = 1.25
)

// distinctEstimate is how many values a column had when its table had some rows.
type distinctEstimate struct{ rows, values int64 }

// Distinct estimates how many values other than NULL a column has, or returns 0
// if it cannot. It samples when first asked, so inserts and merges pay nothing.
func (s *Snapshot) Distinct(id catalog.ID, position int) int64 {
	entry, rows := s.catalog.Table(id), s.Rows(id)
	if entry == nil || position < 0 || rows == 0 {
		return rows
	}
	cached := &s.store.define(entry).distinct[position]
	e := cached.Load()
	if e == nil || float64(max(rows, e.rows)) > resampleFactor*float64(min(rows, e.rows)) {
		values, err := s.sampleDistinct(id, position, rows)
		if err != nil {
			return 0 // the scan will report it
		}
		e = &distinctEstimate{rows, values}
		cached.Store(e)
	}
	return min(e.values, rows)
}

func (s *Snapshot) sampleDistinct(id catalog.ID, position int, rows int64) (_ int64, err error) {
	defer sqlerr.Recover(&err)
	openers, err := s.Segments(uint64(id), false, []int{position})
	if err != nil {
		return 0, err
	}
	sample := distinctSample{seed: maphash.MakeSeed(), pieces: map[uint64]pieceCount{}}
	stride, next := max(int(rows)/sampleBlocks, sampleRows), 0
	for _, opener := range openers {
		if next >= opener.Rows && rows > sampleBlocks*sampleRows {
			next -= opener.Rows
			continue
		}
		segment, err := opener.Open()
		if err != nil {
			return 0, err
		}
		for block := range segment.Blocks() {
			size := segment.Rows(block)
			var v *column.Vector
			if next < size || rows <= sampleBlocks*sampleRows {
				if v, err = readBlock(segment, block); err != nil {
					return 0, err
				}
			}
			if rows <= sampleBlocks*sampleRows {
				sample.add(v)
				continue
			}
			for ; next < size; next += stride {
				sample.add(v.Slice(next, min(next+sampleRows, size)))
			}
			next -= size
		}
	}
	return sample.estimate(rows), nil
}

func readBlock(segment column.Segment, block int) (*column.Vector, error) {
	reader, err := segment.Column(0)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	v := new(column.Vector)
	return v, reader.Read(v, block)
}

// distinctSample counts in how many pieces each value occurs. Counting pieces and
// not rows keeps a sorted column's runs from looking like common values.
type distinctSample struct {
	seed   maphash.Seed
	pieces map[uint64]pieceCount // by the value's hash
	added  int32
	rows   int64
}

type pieceCount struct{ count, last int32 }

func (s *distinctSample) add(piece *column.Vector) {
	v := piece.Flatten(new(column.Vector))
	s.added, s.rows = s.added+1, s.rows+int64(v.Len)
	for row := range v.Len {
		if v.IsNull(row) {
			continue
		}
		var hash uint64
		switch v.Type.Class() {
		case column.Ints:
			hash = uint64(v.Ints[row])
		case column.Floats:
			hash = math.Float64bits(v.Floats[row])
		case column.Wides:
			hash = maphash.Comparable(s.seed, v.Wides[row])
		case column.Strings:
			hash = maphash.String(s.seed, v.Strings[row])
		}
		if c := s.pieces[hash]; c.last != s.added {
			s.pieces[hash] = pieceCount{c.count + 1, s.added}
		}
	}
}

// estimate scales the values seen by how many of them were seen only once, as
// Haas and Stokes's first-order jackknife does.
func (s *distinctSample) estimate(rows int64) int64 {
	var sightings, once float64
	for _, c := range s.pieces {
		if sightings += float64(c.count); c.count == 1 {
			once++
		}
	}
	if sightings == 0 {
		return 1
	}
	unseen := 1 - float64(s.rows)/float64(rows)
	return int64(math.Round(float64(len(s.pieces)) / (1 - unseen*once/sightings)))
}
