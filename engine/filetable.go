package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// unsetFormatSetting is the value of a format's setting that has not been given. The empty text is a value.
const unsetFormatSetting = "default"

// fileParameters lists the settings of files and their formats.
func fileParameters() []parameter {
	all := []parameter{
		{name: "engine_file_truncate_on_insert", initial: "off", accept: boolean, description: "Whether INSERT INTO FUNCTION file() replaces a file."},
		{name: "s3_truncate_on_insert", initial: "off", accept: boolean, description: "Whether INSERT INTO FUNCTION s3() replaces an object."},
		{name: "use_structure_from_insertion_table_in_table_functions", initial: "2", accept: anyCount,
			description: "Unless 0, INSERT ... SELECT * reads a file with the table's columns."},
	}
	for name := range strings.FieldsSeq("max_download_threads max_http_get_redirects max_parsing_threads s3_max_connections s3_max_redirects") {
		all = append(all, parameter{name: name, initial: "0", accept: anyCount, description: noEffect})
	}
	for name, description := range registry.Settings() {
		all = append(all, parameter{name: name, initial: unsetFormatSetting, accept: anyText, description: description})
	}
	for i := range all {
		all[i].perStatement = true
	}
	return all
}

// formatSettings returns the statement's settings as formats see them.
func (x *execution) formatSettings() formats.Settings {
	values, env := x.options.values, x.env
	x.blankRows = cmp.Or(x.blankRows, new(atomic.Int64))
	return formats.Settings{
		Text: x.TextOptions(), ParseType: planner.TypeNamed, Blank: x.blankRows,
		Lookup: func(name string) (string, bool) {
			if value, ok := values[name]; ok && value != unsetFormatSetting {
				return value, true
			}
			return "", false
		},
		Cast: func(v *column.Vector, to *column.Type) (*column.Vector, error) {
			given := &expr.Column{Of: v.Type}
			cast, err := expr.Cast(&env, given, to, fn.Assignment)
			if err != nil { // a file's text stands for a value of any type, as a literal does
				cast, err = expr.Cast(&env, given, to, fn.Explicit)
			}
			if err != nil {
				return nil, err
			}
			return expr.NewEvaluator(cast).Eval(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len})
		},
	}
}

func (x *execution) noteBlankRows() {
	if x.blankRows != nil && x.blankRows.Load() > 0 {
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "rows passed over for having only separators: %d", x.blankRows.Load()).
			WithHint("To read them as NULLs, set input_format_skip_empty_rows = 0 (pgch load --set input_format_skip_empty_rows=0)."))
	}
}

// FileRelation implements planner.FileCatalog.
func (x *execution) FileRelation(call *planner.FileCall) (*planner.Relation, error) {
	return x.fileRelationAs(x.rights(), call)
}

func (x *execution) fileRelationAs(rights catalog.Rights, call *planner.FileCall) (*planner.Relation, error) {
	if err := checkFiles(rights, catalog.ReadServerFiles, call.Function); err != nil {
		return nil, err
	}
	spec, err := x.fileSpec(call)
	if err != nil {
		return nil, err
	}
	t := &fileTable{fileSpec: spec, settings: x.formatSettings(), rows: unknownFileRows}
	t.list = func(ctx context.Context) iter.Seq2[*source.File, error] {
		return x.engine.files.List(ctx, spec.Location)
	}
	var target []column.Field
	to := x.filledBy(call)
	if to != nil {
		target = to.fields()
	}
	switch {
	case !spec.pending:
		err = x.examine(t, target)
	case t.fields == nil && target == nil:
		err = sqlerr.New(sqlerr.IndeterminateDatatype, "the columns of a file cannot be inferred while its arguments are unknown").WithHint("Give the structure.")
	case t.fields == nil:
		t.fields = target
	}
	if err != nil {
		return nil, err
	}
	if to != nil && spec.fields == nil {
		t.defaulted = to.defaulted(len(t.fields))
		to.gaps = t.defaulted
	}
	relation := &planner.Relation{Name: call.Function, Fields: slices.Concat(t.fields, gapFields(t.defaulted)), From: t.relation(), Rows: int64(t.rows)}
	for i := range relation.Fields {
		relation.Star = append(relation.Star, i)
	}
	for _, c := range fileColumns {
		if !hasField(t.fields, c.Name) {
			relation.Fields, t.extra = append(relation.Fields, c.Field), append(t.extra, c)
		}
	}
	return relation, nil
}

func hasField(fields []column.Field, name string) bool {
	return slices.ContainsFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

const (
	// unknownFileRows is large, so that a join would rather keep a table of known size in memory.
	unknownFileRows = 1 << 20
	typicalRowBytes = 32
)

// examine settles the format and the columns by the first file that is not empty.
func (x *execution) examine(t *fileTable, target []column.Field) (err error) {
	if t.format = cmp.Or(t.format, registry.ForFile(t.Path)); t.format != nil && t.fields != nil && t.Kind != source.Local {
		return nil
	}
	var first *source.File
	for file, err := range t.list(x.ctx) {
		if err != nil {
			return err
		}
		if first = file; file.Size != 0 {
			break
		}
	}
	switch {
	case first == nil && t.fields != nil:
		return nil
	case first == nil:
		return sqlerr.New(sqlerr.UndefinedTable, "no file matches the pattern")
	case first.Size >= 0:
		t.rows = int(first.Size/typicalRowBytes) + 1
	}
	if t.format == nil {
		if t.format, err = registry.Detect(x.ctx, first); err != nil {
			return inFile(first, err)
		}
	}
	if t.fields != nil {
		return nil
	}
	t.examined, t.settings.NamesOnly = true, target != nil
	t.fields, err = t.format.Infer(x.ctx, first, t.settings)
	if t.inferred = target == nil; !t.inferred { // the table's types may settle what inference could not
		t.fields, err = x.matchTarget(t.fields, target), nil
	}
	return inFile(first, err)
}

// wholeCall returns the table function of which an INSERT's query is SELECT *, or else nil.
func (x *execution) wholeCall(insert *sql.Insert) *sql.TableFunction {
	if insert.Query == nil || len(insert.Query.OrderBy) > 0 || x.options.values["use_structure_from_insertion_table_in_table_functions"] == "0" {
		return nil
	}
	body, ok := insert.Query.Body.(*sql.Select)
	if !ok {
		return nil
	}
	function, ok := body.From.(*sql.TableFunction)
	bare := &sql.Select{Items: []sql.SelectItem{{Expr: new(sql.Star)}}, From: body.From}
	if !ok || len(function.Alias.Columns) > 0 || sql.Format(&sql.Query{Body: body}) != sql.Format(&sql.Query{Body: bare}) {
		return nil
	}
	return function
}

// filledBy returns the destination of the INSERT being planned, if its query is SELECT * from just this call.
func (x *execution) filledBy(call *planner.FileCall) *destination {
	if x.filling.call == nil || x.filling.call.Position() != call.Position() {
		return nil
	}
	return x.filling.to
}

// filling is an INSERT that takes all the columns of a table function.
type filling struct {
	call *sql.TableFunction
	to   *destination
}

// matchTarget returns the structure with which a file fills a table. Columns go by their names,
// unless the two share none: then, rather than be all defaults, they go by position.
func (x *execution) matchTarget(inferred, target []column.Field) []column.Field {
	var missing []string
	for _, f := range target {
		if !hasField(inferred, f.Name) {
			missing = append(missing, strconv.Quote(f.Name))
		}
	}
	switch {
	case inferred == nil || missing == nil:
	case len(missing) < len(target):
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "the start of the file has no column %s", strings.Join(missing, ", ")).
			WithHint("A row that lacks a column gets the table's default."))
	default:
		for i := range min(len(inferred), len(target)) {
			inferred[i].Type = target[i].Type
		}
		return inferred
	}
	return target
}

func (t *fileTable) relation() vexec.Relation { return &vexec.Streamed{Rows: t.rows, Open: t.open} }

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
