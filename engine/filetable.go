package engine

import (
	"cmp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/files"
	"github.com/pgch/pgch/formats"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// formatSettings returns the statement's settings as formats see them.
func (x *execution) formatSettings() formats.Settings {
	env := x.env
	x.blankRows = cmp.Or(x.blankRows, new(atomic.Int64))
	return formats.Settings{
		Text: x.TextOptions(), ParseType: planner.TypeNamed, Blank: x.blankRows,
		Lookup: x.options.OfFormat,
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
	t, err := x.filesOf(rights, call)
	if err != nil {
		return nil, err
	}
	spec := t.Spec
	var target []column.Field
	to := x.filledBy(call)
	if to != nil {
		target = to.fields()
	}
	switch {
	case !spec.Pending:
		err = x.examine(t, target)
	case t.Fields == nil && target == nil:
		err = sqlerr.New(sqlerr.IndeterminateDatatype, "the columns of a file cannot be inferred while its arguments are unknown").WithHint("Give the structure.")
	case t.Fields == nil:
		t.Fields = target
	}
	if err != nil {
		return nil, err
	}
	if to != nil && spec.Fields == nil {
		t.Defaulted = to.defaulted(len(t.Fields))
		to.gaps = t.Defaulted
	}
	return t.Relation(call.Function), nil
}

func (x *execution) filesOf(rights catalog.Rights, call *planner.FileCall) (*files.Table, error) {
	if call.Function == planner.FormatFunction {
		return files.OfText(call, x.formatSettings())
	}
	if err := checkFiles(rights, catalog.ReadServerFiles, call.Function); err != nil {
		return nil, err
	}
	spec, err := files.SpecOf(call)
	if err != nil {
		return nil, err
	}
	spec.Location = x.limitingRedirects(spec.Location)
	return files.In(x.engine.files, spec, x.formatSettings()), nil
}

func (x *execution) limitingRedirects(at source.Location) source.Location {
	if at.Redirects = new(x.options.URLRedirects); at.Kind == source.S3 {
		at.Redirects = new(x.options.S3Redirects)
	}
	return at
}

func (x *execution) examine(t *files.Table, target []column.Field) error {
	missing, err := t.Examine(x.ctx, target)
	for i, name := range missing {
		missing[i] = strconv.Quote(name)
	}
	if missing != nil {
		x.notify(sqlerr.New(sqlerr.SuccessfulCompletion, "the start of the file has no column %s", strings.Join(missing, ", ")).
			WithHint("A row that lacks a column gets the table's default."))
	}
	return err
}

// defaulted lists those of the destination's first n columns for which a file must mark its gaps.
func (to destination) defaulted(n int) (columns []int) {
	for i := range min(n, len(to.positions)) {
		if c := to.column(i); c.Default != "" || c.Identity != nil || c.Postgres && !c.Type.Nullable {
			columns = append(columns, i)
		}
	}
	return columns
}

// wholeCall returns the table function of which an INSERT's query is SELECT *, or else nil.
func (x *execution) wholeCall(insert *sql.Insert) *sql.TableFunction {
	if insert.Query == nil || len(insert.Query.OrderBy) > 0 || x.options.Get("use_structure_from_insertion_table_in_table_functions") == "0" {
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
