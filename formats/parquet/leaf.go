package parquet

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// maxBlockEntries bounds what a leaf holds for one block, since a few bytes of levels can claim any number.
const maxBlockEntries = 1 << 25

// leafReader reads a leaf's levels and values, some rows at a time.
type leafReader struct {
	pageReader
	// repsAhead are levels of the page that were decoded to find where a row ends, and belong to later ones.
	repsAhead, repsBuffer []uint32

	// What the last call to read found. If dense is set, every row has a value and the levels are left out.
	rowReps, rowDefs []uint32
	dense            bool
	// The values are raw, and then the dictionary entries of rowCodes.
	raw      column.Vector
	rowCodes []uint32

	convert converter
	// converted is the dictionary after convert, unless some entry failed, which matters only if a row has it.
	converted     *column.Vector
	strings       *column.StringList
	inconvertible bool
	scratch       column.Vector
}

func (r *leafReader) reset() {
	r.rowReps, r.rowDefs, r.rowCodes, r.dense = r.rowReps[:0], r.rowDefs[:0], r.rowCodes[:0], r.leaf.repeat == 0
	r.raw.MakeZeros(rawType(*r.leaf.element.Physical), 0)
}

func (r *leafReader) nextPage() error {
	for r.entries == 0 {
		h, entries, err := r.nextHeader()
		if err == nil {
			err = r.open(h, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipRows passes over rows. Outside a list an entry is a row, so whole pages need not be read.
func (r *leafReader) skipRows(rows, step int) error {
	for rows > 0 {
		n := min(rows, step)
		if r.leaf.repeat == 0 {
			if r.entries == 0 {
				h, entries, err := r.nextHeader()
				if err != nil {
					return err
				}
				if r.entries = entries; entries <= rows {
					r.skip(int(h.StoredSize))
				} else if err := r.open(h, entries); err != nil {
					return err
				}
			}
			if r.entries <= rows {
				rows, r.entries = rows-r.entries, 0
				continue
			}
		}
		if err := r.read(n); err != nil {
			return err
		}
		rows -= n
	}
	return nil
}

// read decodes the next rows.
func (r *leafReader) read(rows int) error {
	if r.reset(); r.leaf.repeat > 0 {
		return r.readRepeated(rows)
	}
	for done := 0; done < rows; {
		if err := r.nextPage(); err != nil {
			return err
		}
		n := min(rows-done, r.entries)
		var err error
		if r.dense && (r.leaf.present == 0 || r.defs.skipRepeats(r.leaf.present, n)) {
			r.entries -= n
			err = r.readValues(n)
		} else {
			r.spellOutLevels(done)
			err = r.readEntries(n)
		}
		if err != nil {
			return err
		}
		done += n
	}
	return nil
}

// spellOutLevels gives definition levels to rows that were dense.
func (r *leafReader) spellOutLevels(rows int) {
	if r.dense {
		r.rowDefs, r.dense = column.Resize(r.rowDefs, rows), false
		fill(r.rowDefs, r.leaf.present)
	}
}

// readRepeated reads entries until the row after the last starts, which may be pages later.
func (r *leafReader) readRepeated(rows int) (err error) {
	for started := 0; ; {
		if len(r.repsAhead) == 0 {
			if started == rows && r.entries == 0 && r.unopened == 0 {
				return nil
			}
			if err := r.nextPage(); err != nil {
				return err
			}
			if r.repsBuffer, err = r.reps.read(r.repsBuffer[:0], min(r.entries, column.BlockRows)); err != nil {
				return err
			}
			if r.repsAhead = r.repsBuffer; highest(r.repsAhead) > r.leaf.repeat || started == 0 && r.repsAhead[0] != 0 {
				return errLevels()
			}
		}
		n := 0
		for ; n < len(r.repsAhead); n++ {
			if r.repsAhead[n] == 0 {
				if started == rows {
					break
				}
				started++
			}
		}
		if len(r.rowReps)+n > maxBlockEntries {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "%d rows of a Parquet column hold more than %d elements", rows, maxBlockEntries)
		}
		r.rowReps, r.repsAhead = append(r.rowReps, r.repsAhead[:n]...), r.repsAhead[n:]
		if err := r.readEntries(n); err != nil || len(r.repsAhead) > 0 {
			return err
		}
	}
}

func errLevels() error { return damaged("the levels of a column contradict its schema or each other") }

// readEntries reads the definition levels and the values of the page's next n entries.
func (r *leafReader) readEntries(n int) (err error) {
	if r.rowDefs, err = r.defs.read(r.rowDefs, n); err != nil {
		return err
	}
	defs, present, values := r.rowDefs[len(r.rowDefs)-n:], r.leaf.present, 0
	if highest(defs) > present {
		return errLevels()
	}
	for _, def := range defs {
		if def == present {
			values++
		}
	}
	r.entries -= n
	return r.readValues(values)
}

func (r *leafReader) readValues(n int) (err error) {
	if n == 0 {
		return nil
	}
	if r.values != nil {
		r.resolveCodes()
		return r.values(&r.raw, n)
	}
	if r.rowCodes, err = r.codes.read(r.rowCodes, n); err != nil {
		return err
	}
	if r.dictionary == nil || int(highest(r.rowCodes[len(r.rowCodes)-n:])) >= r.dictionary.Len {
		return damaged("a code is not in the dictionary")
	}
	return nil
}

// resolveCodes turns the codes into raw values.
func (r *leafReader) resolveCodes() {
	if len(r.rowCodes) > 0 {
		r.scratch.Gather(r.dictionary, r.rowCodes)
		r.raw.Append(&r.scratch)
		r.rowCodes = r.rowCodes[:0]
	}
}

// finish makes dst the values that were read, converted. On an error it returns the row, among those read, at fault.
func (r *leafReader) finish(dst *column.Vector) (row int, err error) {
	if r.raw.Len == 0 && len(r.rowCodes) > 0 && r.convertDictionary() {
		if r.strings != nil {
			copy(dst.MakeDict(r.converted.Type, len(r.rowCodes), r.strings), r.rowCodes)
		} else {
			dst.Gather(r.converted, r.rowCodes)
		}
		return 0, nil
	}
	r.resolveCodes()
	if err = r.convert(dst, &r.raw); err == nil {
		return 0, nil
	}
	for i := range r.raw.Len {
		if err := r.convert(dst, r.raw.Slice(i, i+1)); err != nil {
			return r.rowOfValue(i), err
		}
	}
	return 0, err
}

func (r *leafReader) convertDictionary() bool {
	if r.converted == nil {
		r.converted = new(column.Vector)
		r.inconvertible = r.convert(r.converted, r.dictionary) != nil
		if !r.inconvertible && r.converted.Type.Class() == column.Strings {
			r.strings = &column.StringList{Entries: r.converted.Strings[:r.converted.Len]}
		}
	}
	return !r.inconvertible
}

// rep returns the repetition level of an entry that was read.
func (r *leafReader) rep(entry int) uint32 {
	if r.leaf.repeat == 0 {
		return 0
	}
	return r.rowReps[entry]
}

func (r *leafReader) rowOfValue(value int) int {
	for entry, def := range r.rowDefs {
		if def == r.leaf.present {
			if value == 0 {
				return r.rowOfEntry(entry)
			}
			value--
		}
	}
	return value
}

func (r *leafReader) rowOfEntry(entry int) (row int) {
	for ; entry > 0; entry-- {
		if r.rep(entry) == 0 {
			row++
		}
	}
	return row
}
