package jsonrows

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/sqlerr"
)

type pieces struct {
	io.Closer
	cutter
	parsers sync.Pool
}

func read(ctx context.Context, in formats.Input, r formats.Request) (formats.Pieces, error) {
	// Whoever reads a tuple that was inferred wants all of it, whatever other columns are read.
	nested, err := formats.Request{Settings: r.Settings, Inferred: r.Inferred}.Resolve()
	if err != nil {
		return nil, err
	}
	if r.Settings, err = r.Resolve(); err != nil {
		return nil, err
	}
	src, err := formats.OpenText(ctx, in, r.Settings)
	if err != nil {
		return nil, err
	}
	values := 1
	for _, col := range r.Columns {
		values += countValues(r.Fields[col].Type)
	}
	p := &pieces{Closer: src, cutter: cutter{src: src, maxObjects: maxPieceValues/values + 1}}
	p.parsers.New = func() any { return newParser(r, nested.Leniency) }
	return p, nil
}

func countValues(t *column.Type) int {
	n := 1
	for _, member := range t.Members() {
		n += countValues(member)
	}
	return n
}

func (p *pieces) Next() (column.SegmentOpener, error) {
	piece, err := p.next()
	if err != nil {
		return column.SegmentOpener{}, err
	}
	return column.SegmentOpener{Rows: strings.Count(piece.text, "{"), Open: func() (column.Segment, error) {
		parser := p.parsers.Get().(*parser)
		batch, err := parser.parse(piece)
		if err != nil {
			return nil, err // and the parser, which may hold half a row, is dropped
		}
		gaps := parser.takeGaps()
		p.parsers.Put(parser)
		segment, err := batch.Opener().Open()
		return formats.Sparse{Segment: segment, Gaps: gaps}, err
	}}, nil
}

// parser turns pieces into batches. It is for one goroutine.
type parser struct {
	scanner
	// nested is for the keys of tuples.
	lenient, nested formats.Leniency
	row             *object
	columns         []*values // in the request's order
	starts          []int     // of the rows
	// failedIn names the column that the scanner's failure lies in, if any.
	failedIn string
}

func newParser(r formats.Request, nested formats.Leniency) *parser {
	p := &parser{lenient: r.Leniency, nested: nested}
	members := make([]*values, len(r.Fields))
	for _, col := range r.Columns {
		if members[col] == nil {
			members[col] = newValues(r.Fields[col], r.Settings)
			members[col].defaulted = slices.Contains(r.Defaulted, r.Fields[col].Name)
		}
		p.columns = append(p.columns, members[col])
	}
	p.row = newObject(r.Fields, members)
	return p
}

func (p *parser) parse(piece piece) (*column.Batch, error) {
	p.starts = p.starts[:0]
	piece.scan(&p.scanner, func() {
		p.starts = append(p.starts, p.at)
		p.object(p.row, len(p.starts)-1)
	})
	if p.err != nil {
		return nil, locate(p.err, piece.lineAt(p.errAt), p.failedIn)
	}
	batch := &column.Batch{Len: len(p.starts)}
	vectors := make(map[*values]*column.Vector, len(p.columns))
	var failure error
	for firstBad, i := batch.Len, 0; i < len(p.columns); i++ {
		c := p.columns[i]
		if vectors[c] == nil {
			vectors[c] = column.NewVector(c.Type, batch.Len)
			if bad, err := c.finish(vectors[c]); err != nil && bad < firstBad {
				firstBad, failure = bad, locate(err, piece.lineAt(p.starts[bad]), c.Name)
			}
		}
		batch.Cols = append(batch.Cols, vectors[c])
	}
	return batch, failure
}

// takeGaps returns those of the piece that was last parsed.
func (p *parser) takeGaps() []formats.Gap {
	gaps := make([]formats.Gap, len(p.columns))
	for i, c := range p.columns {
		gaps[i].Rows = c.gaps
	}
	for _, c := range p.columns {
		c.gaps = nil
	}
	return gaps
}

func locate(err error, line int, name string) error {
	if name == "" {
		return sqlerr.From(err).WithWhere("line %d", line)
	}
	return sqlerr.From(err).WithWhere("line %d, column %s", line, name)
}

// maxKnownKeys bounds what an object remembers of the keys that it has met.
const maxKnownKeys = 4096

// object matches keys with the fields of a row or a tuple.
type object struct {
	fields  []column.Field
	members []*values // for each field, or nil if it is not wanted
	wanted  int
	known   map[string]*key
	start   key
}

// key is one that has been met. Rows mostly list their keys in one order, so the
// next is guessed, and checked by comparing its spelling with the text.
type key struct {
	spelling string  // with its quotes and colon
	values   *values // nil to pass over the value
	next     *key
}

func newObject(fields []column.Field, members []*values) *object {
	o := &object{fields: fields, members: members, known: map[string]*key{}}
	for _, member := range members {
		if member != nil {
			o.wanted++
		}
	}
	return o
}

// object reads the object that the scanner is at into members that have the given number of rows.
func (p *parser) object(o *object, rows int) {
	found, last := 0, &o.start
	for more := p.enter('}'); more; more = p.more('}') {
		p.peek()
		k := last.next
		if k != nil && strings.HasPrefix(p.text[p.at:], k.spelling) {
			p.at += len(k.spelling)
		} else if k = p.lookUp(o); k == nil {
			return
		} else {
			last.next = k
		}
		switch last = k; {
		case k.values == nil:
			p.skip(0)
			continue
		case k.values.rows > rows:
			p.fail(sqlerr.New(sqlerr.BadCopyFileFormat, "an object has the key %q twice", k.values.Name))
		default:
			p.value(k.values)
			found++
		}
		if p.err != nil {
			p.failedIn = k.values.Name
		}
	}
	if found < o.wanted {
		for _, member := range o.members {
			if member != nil && member.rows == rows {
				if member.addAbsent(); member.defaulted {
					member.gaps = append(member.gaps, rows)
				}
			}
		}
	}
}

// lookUp reads a key and its colon. It returns nil if it fails.
func (p *parser) lookUp(o *object) *key {
	start := p.at
	name := p.key()
	if p.err != nil {
		return nil
	}
	k := o.known[p.text[start:p.at]]
	if k != nil {
		return k
	}
	k = &key{spelling: strings.Clone(p.text[start:p.at])}
	lenient := p.nested
	if o == p.row {
		lenient = p.lenient
	}
	if field := formats.FieldNamed(o.fields, name); field >= 0 {
		k.values = o.members[field]
	} else if p.fail(lenient.CheckUnknown(name)); p.err != nil {
		return nil
	}
	if len(o.known) == maxKnownKeys {
		clear(o.known)
		o.start.next = nil
	}
	o.known[k.spelling] = k
	return k
}
