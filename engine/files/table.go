package files

import (
	"cmp"
	"context"
	"io"
	"iter"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

// Table is files read as one relation. Its columns are Fields, the gaps of Defaulted, and then extra.
type Table struct {
	Spec
	// Defaulted has the positions of the fields whose gaps a table fills.
	Defaulted []int

	inferred, examined bool
	extra              []fileColumn
	settings           formats.Settings
	list               func(context.Context) iter.Seq2[*source.File, error]
	// rows is an estimate.
	rows int
}

const (
	// unknownFileRows is large, so that a join would rather keep a table of known size in memory.
	unknownFileRows = 1 << 20
	typicalRowBytes = 32
)

// In returns the files of a store that match a spec.
func In(store *source.Store, spec Spec, settings formats.Settings) *Table {
	list := func(ctx context.Context) iter.Seq2[*source.File, error] { return store.List(ctx, spec.Location) }
	return &Table{Spec: spec, settings: settings, list: list, rows: unknownFileRows}
}

// FromReader returns one file, which can be scanned once. The spec has its format and fields.
func FromReader(r io.Reader, spec Spec, settings formats.Settings) *Table {
	list := func(context.Context) iter.Seq2[*source.File, error] {
		return func(yield func(*source.File, error) bool) { yield(source.FromReader(spec.Path, r, spec.Compression)) }
	}
	return &Table{Spec: spec, settings: settings, list: list, rows: unknownFileRows}
}

// OfText returns the one file that a call of format() holds.
func OfText(call *planner.FileCall, settings formats.Settings) (*Table, error) {
	spec, err := SpecOf(call)
	text := spec.Path
	spec.Path = call.Function
	list := func(context.Context) iter.Seq2[*source.File, error] {
		return func(yield func(*source.File, error) bool) { yield(source.FromText(spec.Path, text), nil) }
	}
	return &Table{Spec: spec, settings: settings, list: list, rows: unknownFileRows}, err
}

// Examine settles the format and the columns by the first file that is not empty. target is nil, or the
// columns of a table that the files fill; missing then names those which the start of that file lacks.
func (t *Table) Examine(ctx context.Context, target []column.Field) (missing []string, err error) {
	if t.Format = cmp.Or(t.Format, registry.ForFile(t.Path)); t.Format != nil && t.Fields != nil && t.Kind != source.Local {
		return nil, nil
	}
	var first *source.File
	for file, err := range t.list(ctx) {
		if err != nil {
			return nil, err
		}
		if first = file; file.Size != 0 {
			break
		}
	}
	switch {
	case first == nil && t.Fields != nil:
		return nil, nil
	case first == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "no file matches the pattern")
	case first.Size >= 0:
		t.rows = int(first.Size/typicalRowBytes) + 1
	}
	if t.Format == nil {
		if t.Format, err = registry.Detect(ctx, first); err != nil {
			return nil, inFile(first, err)
		}
	}
	if t.Fields != nil {
		return nil, nil
	}
	t.examined, t.settings.NamesOnly = true, target != nil
	t.Fields, err = t.Format.Infer(ctx, first, t.settings)
	if t.inferred = target == nil; !t.inferred { // the table's types may settle what inference could not
		t.Fields, missing = matchTarget(t.Fields, target)
		return missing, nil
	}
	return nil, inFile(first, err)
}

// matchTarget returns the structure with which a file fills a table. Columns go by their names,
// unless the two share none: then, rather than be all defaults, they go by position.
func matchTarget(inferred, target []column.Field) (fields []column.Field, missing []string) {
	if inferred == nil {
		return target, nil
	}
	for _, f := range target {
		if !hasField(inferred, f.Name) {
			missing = append(missing, f.Name)
		}
	}
	if len(missing) < len(target) {
		return target, missing
	}
	for i := range min(len(inferred), len(target)) {
		inferred[i].Type = target[i].Type
	}
	return inferred, nil
}

func hasField(fields []column.Field, name string) bool {
	return slices.ContainsFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

// Relation returns the table under a name, once Fields and Defaulted are settled.
func (t *Table) Relation(name string) *planner.Relation {
	relation := &planner.Relation{
		Name: name, Fields: slices.Concat(t.Fields, GapFields(t.Defaulted)), From: &vexec.Streamed{Rows: t.rows, Open: t.open}, Rows: int64(t.rows),
	}
	for i := range relation.Fields {
		relation.Star = append(relation.Star, i)
	}
	t.extra = slices.DeleteFunc(slices.Clone(fileColumns), func(c fileColumn) bool { return hasField(t.Fields, c.Name) })
	for _, c := range t.extra {
		relation.Fields = append(relation.Fields, c.Field)
	}
	return relation
}

// fileColumn is a column that "*" leaves out, and that has one value for a whole file.
type fileColumn struct {
	column.Field
	of func(*source.File, *column.Type) *column.Vector
}

var fileColumns = []fileColumn{
	{column.Field{Name: "_path", Type: column.TypeString}, func(f *source.File, t *column.Type) *column.Vector {
		return column.ConstString(t, f.Path)
	}},
	{column.Field{Name: "_file", Type: column.TypeString}, func(f *source.File, t *column.Type) *column.Vector {
		return column.ConstString(t, path.Base(f.Path))
	}},
	{column.Field{Name: "_size", Type: column.TypeUInt64.WithNullable(true)}, func(f *source.File, t *column.Type) *column.Vector {
		return intBetween(t, f.Size, math.MaxInt64)
	}},
	{column.Field{Name: "_time", Type: column.TypeDateTime.WithNullable(true)}, func(f *source.File, t *column.Type) *column.Vector {
		return intBetween(t, f.Modified.Unix(), math.MaxUint32)
	}},
}

// intBetween is NULL unless n lies between 0 and most.
func intBetween(t *column.Type, n, most int64) *column.Vector {
	if n < 0 || n > most {
		return column.ConstNull(t)
	}
	return column.ConstInt(t, n)
}

// inFile says where an error, which may be nil, was met.
func inFile(file *source.File, err error) error {
	if err == nil {
		return nil
	}
	fault := *sqlerr.From(err)
	if name := strconv.Quote(file.Name()); !strings.HasPrefix(fault.Where, "file ") && !strings.Contains(fault.Message, name) {
		fault.Where = strings.TrimSuffix("file "+name+", "+fault.Where, ", ")
	}
	return &fault
}
