package engine

import (
	"cmp"
	"slices"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
)

// checkFields returns the columns that ClickHouse gives the result of CHECK TABLE.
func (x *execution) checkFields(st *sql.CheckTable) []column.Field {
	if x.options.On("check_query_single_value_result") {
		return []column.Field{{Name: "result", Type: column.TypeUInt8}}
	}
	fields := []column.Field{
		{Name: "database", Type: column.TypeString}, {Name: "table", Type: column.TypeString},
		{Name: "part_path", Type: column.TypeString}, {Name: "is_passed", Type: column.TypeUInt8}, {Name: "message", Type: column.TypeString},
	}
	if st.Table != nil {
		return fields[2:]
	}
	return fields
}

func (x *execution) describeCheck(st *sql.CheckTable) ([]column.Field, error) {
	err := x.applySettings(x.statement.settings)
	return x.checkFields(st), err
}

// planCheck verifies the parts, and returns a plan that tells what it found.
func (x *execution) planCheck(st *sql.CheckTable) (*planner.Plan, error) {
	tables, err := x.checkedTables(st)
	if err != nil {
		return nil, err
	}
	fields := x.checkFields(st)
	rows, allPassed := column.NewBatch(column.FieldTypes(fields)), int64(1)
	text := func(s string) *column.Vector { return column.ConstString(column.TypeString, s) }
	for _, def := range tables {
		which, err := x.findPartition(def, st.Partition)
		if err != nil {
			return nil, err
		}
		verdicts, err := x.snapshot().Check(x.ctx, def.ID, which)
		if err != nil {
			return nil, err
		}
		for _, v := range verdicts {
			passed, message := int64(1), ""
			if v.Err != nil {
				passed, allPassed, message = 0, 0, v.Err.Error()
			} else if v.DerivedErr != nil {
				message = "the rows are whole, and what was derived from them is being rebuilt: " + v.DerivedErr.Error()
			}
			if len(fields) > 1 {
				row := []*column.Vector{text(def.Schema), text(def.Name), text(v.Part), column.ConstInt(column.TypeUInt8, passed), text(message)}
				rows.Append(&column.Batch{Cols: row[len(row)-len(fields):], Len: 1})
			}
		}
	}
	if len(fields) == 1 {
		return planOfValue(fields[0].Name, column.ConstInt(column.TypeUInt8, allPassed)), nil
	}
	return planOf(fields, vexec.Values{Rows: rows}), nil
}

func (x *execution) checkedTables(st *sql.CheckTable) ([]*catalog.Table, error) {
	cat := x.snapshot().Catalog()
	if st.Table != nil {
		found, err := x.resolve(cat, *st.Table)
		if err == nil && (found.Index != nil || cat.Storage(found.ID) == nil) {
			err = at(st.Table, sqlerr.New(sqlerr.WrongObjectType, "%q holds no parts of its own", found.Name).WithHint("Check the table that it reads."))
		}
		return []*catalog.Table{cat.Storage(found.ID)}, err
	}
	tables := slices.DeleteFunc(slices.Clone(cat.Tables()), func(t *catalog.Table) bool { return t.Engine == catalog.Distributed })
	slices.SortFunc(tables, func(a, b *catalog.Table) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return tables, nil
}
