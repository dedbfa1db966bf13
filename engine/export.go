package engine

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/files"
	"github.com/pgch/pgch/formats/registry"
	"github.com/pgch/pgch/formats/source"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// planExport plans INSERT INTO FUNCTION. The spec's fields are then those of the file.
func (x *execution) planExport(st *sql.Insert) (spec files.Spec, plan *planner.Plan, err error) {
	query, err := x.adopt(cmp.Or(st.Query, &sql.Query{Body: st.Values}))
	if err != nil {
		return spec, nil, err
	}
	call, err := planner.File(&x.planning, st.Function)
	if err == nil {
		err = checkFiles(x.rights(), catalog.WriteServerFiles, call.Function)
	}
	if err == nil {
		spec, err = files.SpecOf(call)
	}
	if err != nil {
		return spec, nil, at(st.Function, err)
	}
	if spec.Fields == nil {
		if plan, err = x.plan(query); err == nil {
			spec.Fields, err = renamed(plan.Fields, st.Columns)
		}
		return spec, plan, err
	}
	if st.Columns != nil && !slices.EqualFunc(st.Columns, spec.Fields, func(n sql.Name, f column.Field) bool { return strings.EqualFold(f.Name, n.Name) }) {
		return spec, nil, at(st.Columns[0], sqlerr.Unsupported("a list of columns that differs from the structure"))
	}
	if plan, err = planner.Insert(&x.planning, query, spec.Fields); err == nil && len(plan.Fields) < len(spec.Fields) {
		err = at(st.Function, sqlerr.New(sqlerr.SyntaxError, "INSERT has more target columns than expressions"))
	}
	return spec, plan, err
}

// export writes a file whole or not at all. No rollback takes it back.
func (x *execution) export(st *sql.Insert) (int64, error) {
	if err := x.checkWritable("INSERT INTO FUNCTION", nil); err != nil {
		return 0, err
	}
	spec, plan, err := x.planExport(st)
	if err != nil {
		return 0, err
	}
	if spec.Format = cmp.Or(spec.Format, registry.ForFile(spec.Path)); spec.Format == nil {
		return 0, at(st.Function, sqlerr.New(sqlerr.InvalidParameterValue, "the name does not tell the file's format").WithHint("Give the format as an argument."))
	}
	out, err := x.engine.files.Create(x.ctx, spec.Location, x.onExisting(spec))
	if err != nil {
		return 0, at(st.Function, err)
	}
	defer out.Close()
	w, err := files.Extend(x.ctx, out, spec, x.formatSettings())
	if err != nil {
		return 0, err
	}
	rows, err := x.writeFile(w, spec, plan)
	if err == nil {
		err = out.Commit()
	}
	x.spoke = err == nil // another attempt would write the rows twice
	return rows, err
}

func (x *execution) onExisting(spec files.Spec) source.Existing {
	switch local := spec.Kind == source.Local; {
	case local && x.options.On("engine_file_truncate_on_insert"), !local && x.options.On("s3_truncate_on_insert"):
		return source.Replace
	case local && spec.Format.Text:
		return source.Extend
	}
	return source.Refuse
}

// writeFile runs a plan, and writes its rows as the spec's fields.
func (x *execution) writeFile(w io.Writer, spec files.Spec, plan *planner.Plan) (int64, error) {
	return files.Write(w, spec, x.formatSettings(), plan.Fields, func(emit func(*column.Batch) error) error { return x.run(plan.Root, emit) })
}
