package vexec

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/column/kernel"
	"github.com/pgch/pgch/column/order"
)

// samplesPerPiece keeps the pieces of a sort within about twice their mean size.
const samplesPerPiece = 16

// sortRows is order.Top on all cores. It may move the rows of all, which it must own.
//
// A sample gives the bounds of pieces such that no row comes after one of a later piece. Each is then sorted by itself.
func sortRows(r *run, keys []SortKey, all *column.Batch, lo, hi int) ([]uint32, error) {
	if all.Len < minDealtRows || hi-lo < all.Len/2 {
		return order.Top(orderKeys(keys, all), all.Len, lo, hi), nil
	}
	picks := make([]uint32, partitionCount*samplesPerPiece)
	for i := range picks {
		picks[i] = uint32(int64(i) * int64(all.Len) / int64(len(picks)))
	}
	sample := new(column.Batch)
	sample.Gather(all, picks)
	newChooser := choosersByOrdinal
	if v := all.Cols[keys[0].Column]; v.Type.Class() == column.Strings && !v.HasOrderedCodes() {
		newChooser = choosersByText
	}
	dealt, err := deal(r, all, newChooser(keys, sample))
	if err != nil {
		return nil, err
	}

	type pieceSorter struct {
		rows []uint32
		keys []order.Key
	}
	sorters := perWorker[pieceSorter]{create: func() *pieceSorter {
		return &pieceSorter{keys: orderKeys(keys, column.NewBatch(typesOfBatch(all)))}
	}}
	sorters.reserve(r)
	sorted := make([]uint32, all.Len)
	return sorted[lo:hi], r.forEach(r.workers, partitionCount, func(worker, piece int) error {
		s := sorters.of(worker)
		s.rows = dealt.rows(s.rows, piece)
		for i, key := range keys {
			s.keys[i].Vector.Gather(all.Cols[key.Column], s.rows)
		}
		kernel.Gather(sorted[dealt.before(piece):][:len(s.rows)], s.rows, order.Sort(s.keys, len(s.rows)))
		return nil
	})
}

// pieceBounds returns the values of a sample that part the pieces. The last is not one.
func pieceBounds[T uint64 | string](sample []T) *[partitionCount]T {
	slices.Sort(sample)
	bounds := new([partitionCount]T)
	for i := range partitionCount - 1 {
		bounds[i] = sample[(i+1)*samplesPerPiece]
	}
	return bounds
}

func choosersByText(keys []SortKey, sample *column.Batch) func() pieceChooser {
	const last = partitionCount - 1
	key := keys[0]
	bounds := pieceBounds(slices.Clone(sample.Cols[key.Column].Flatten(new(column.Vector)).Strings))
	return func() pieceChooser {
		var flat column.Vector
		return func(pieces []uint32, rows *column.Batch) error {
			v := rows.Cols[key.Column].Flatten(&flat)
			clear(pieces)
			for lo := 0; lo < v.Len; lo += probeStep {
				texts, pieces := v.Strings[lo:min(v.Len, lo+probeStep)], pieces[lo:]
				for step := uint32(partitionCount / 2); step > 0; step /= 2 {
					for row, text := range texts {
						pieces[row] += step * flag(bounds[(pieces[row]+step-1)%partitionCount] < text)
					}
				}
			}
			kernel.Affine(pieces, pieces, 1-2*flag(key.Descending), last*flag(key.Descending))
			for row, null := range v.Nulls {
				if null {
					pieces[row] = last * flag(!key.NullsFirst)
				}
			}
			return nil
		}
	}
}

func choosersByOrdinal(keys []SortKey, sample *column.Batch) func() pieceChooser {
	bounds := pieceBounds(new(rowOrdinals).of(keys, sample))
	return func() pieceChooser {
		var ordinals rowOrdinals
		return func(pieces []uint32, rows *column.Batch) error {
			searchBounds(pieces, ordinals.of(keys, rows), bounds)
			return nil
		}
	}
}

// searchBounds counts the bounds below each value. With no branch, the searches of several rows overlap.
//
//go:noinline
func searchBounds(pieces []uint32, values []uint64, bounds *[partitionCount]uint64) {
	for row, x := range values[:len(pieces)] {
		at := quarter(bounds, 0, 64, x)
		at = quarter(bounds, at, 16, x)
		at = quarter(bounds, at, 4, x)
		pieces[row] = uint32(quarter(bounds, at, 1, x))
	}
}

// quarter returns the start of that one of the four stretches from at on in which x falls.
// It subtracts, since the compiler would branch on a comparison that an address depends on.
func quarter(bounds *[partitionCount]uint64, at, size uint8, x uint64) uint8 {
	_, a := bits.Sub64(bounds[at+size-1], x, 0)
	_, b := bits.Sub64(bounds[at+2*size-1], x, 0)
	_, c := bits.Sub64(bounds[at+3*size-1], x, 0)
	return at + uint8(a+b+c)*size
}

// rowOrdinals is one worker's memory for the ordinals of several keys.
type rowOrdinals struct {
	all         []uint64
	last        []int64
	codes, flat column.Vector
}

// maxPrefixBits leaves the key that follows enough bits to tell its values apart.
const maxPrefixBits = 24

// of returns ordinals for the rows of any stretch of one batch. The codes of leading keys
// with few values make the top bits, so that ties on those are parted by the next key.
func (o *rowOrdinals) of(keys []SortKey, b *column.Batch) []uint64 {
	o.all = column.Resize(o.all, b.Len)
	all, used := o.all, 0
	clear(all)
	for _, key := range keys {
		v := b.Cols[key.Column]
		width := 64 - used
		if v.HasOrderedCodes() {
			o.codes.Borrow(v, 0, v.Len)
			v, width = &o.codes, bits.Len64(uint64(v.MaxCode)+2)
			v.Type, v.Shape, v.Base, v.Step = column.TypeInt64, column.Packed, 1, 1
		}
		o.last = key.ordinals(o.last, v, &o.flat)
		if v != &o.codes {
			for row, x := range o.last[:len(all)] {
				all[row] |= uint64(x^math.MinInt64) >> (used & 63)
			}
			break
		}
		// NULLs take the least or the greatest value of that width, which no code has.
		greatest, shift := int64(1)<<width-1, 64-used-width
		offset := int64(flag(key.Descending)) << width
		for row, x := range o.last[:len(all)] {
			all[row] |= uint64(min(max(x, -offset), greatest-offset)+offset) << (shift & 63)
		}
		if used += width; used > maxPrefixBits {
			break
		}
	}
	return all
}
