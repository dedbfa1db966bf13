package engine

import (
	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/engine/system"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

// planInspection plans the statements that report on definitions.
func (x *execution) planInspection(tree sql.Statement) (*planner.Plan, error) {
	switch st := tree.(type) {
	case *sql.ShowList:
		return x.planList(st)
	case *sql.ShowAccess:
		return x.planAccess(st)
	case *sql.Describe:
		columns, err := x.describedColumns(st)
		if err != nil {
			return nil, err
		}
		r := system.Describe(columns)
		return planOf(r.Fields, r.From), nil
	case *sql.ShowCreate:
		text, err := x.creation(st)
		return planOfValue("statement", column.ConstString(column.TypeString, text)), err
	}
	var result int64
	if x.exists(tree.(*sql.ShowExists)) {
		result = 1
	}
	return planOfValue("result", column.ConstInt(column.TypeUInt8, result)), nil
}

// planOf reads all of a relation.
func planOf(fields []column.Field, from vexec.Relation) *planner.Plan {
	scan := &vexec.Scan{From: from, Outputs: len(fields)}
	for i, f := range fields {
		scan.Columns, scan.Types = append(scan.Columns, i), append(scan.Types, f.Type)
	}
	return &planner.Plan{Root: scan, Fields: fields}
}

func planOfValue(name string, v *column.Vector) *planner.Plan {
	return planOf([]column.Field{{Name: name, Type: v.Type}}, vexec.Values{Rows: &column.Batch{Cols: []*column.Vector{v}, Len: 1}})
}

func (x *execution) describedColumns(st *sql.Describe) (columns []catalog.Column, err error) {
	q := st.Query
	if q == nil {
		cat := x.snapshot().Catalog()
		if found, ok := x.resolverOf(cat).Find(st.Name.Schema, st.Name.Name); ok && found.ID != 0 && found.Index == nil {
			return cat.Columns(found.ID), x.checkNamed(catalog.Show, found.ID)
		}
		q = selectColumns(st.Name, nil)
	}
	x.planning.Run = nil // only types are wanted, so no subquery runs
	fields, err := fieldsOf(x.plan(q))
	for _, f := range fields {
		columns = append(columns, catalog.Column{Name: f.Name, Type: f.Type})
	}
	return columns, err
}

func (x *execution) creation(st *sql.ShowCreate) (string, error) {
	source := x.systemSource(x.rights())
	if st.Schema {
		schema, ok := source.Names.Schema(st.Name.Name)
		if !ok {
			return "", at(st.Name, errNoSchema(schema))
		}
		return "CREATE DATABASE " + sql.QuoteName(system.Database(schema)) + "\nENGINE = Atomic", nil
	}
	found, err := source.Names.Resolve(st.Name.Schema, st.Name.Name)
	switch {
	case err != nil:
		return "", at(st.Name, err)
	case found.Index != nil:
		return "", at(st.Name, errIsIndex(found.Name))
	case found.ID == 0:
		return "", at(st.Name, sqlerr.New(sqlerr.WrongObjectType, "%q is built in, and no statement creates it", found.Name).WithHint("DESCRIBE lists its columns."))
	}
	return source.Definition(found.ID), x.checkNamed(catalog.Show, found.ID)
}

func (x *execution) exists(st *sql.ShowExists) bool {
	names := x.resolverOf(x.snapshot().Catalog())
	if st.Kind == sql.SchemaObject {
		_, ok := names.Schema(st.Name.Name)
		return ok
	}
	found, err := names.Resolve(st.Name.Schema, st.Name.Name)
	if err != nil || found.Index != nil {
		return false
	}
	kind := kindOf(names.Catalog, found)
	return st.Kind == sql.TableObject || st.Kind == kind || st.Kind == sql.ViewObject && kind == sql.MaterializedViewObject
}
