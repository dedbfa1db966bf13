package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgch/pgch/catalog"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// flatten returns the arrays that a Nested column stands for, or any other column as it is.
func flatten(declared sql.ColumnDef) ([]sql.ColumnDef, error) {
	if declared.Type == nil || !strings.EqualFold(declared.Type.Name, "Nested") {
		return []sql.ColumnDef{declared}, nil
	}
	members := declared.Type.Args
	if declared.Default != nil || len(members) == 0 || slices.ContainsFunc(members, func(m sql.TypeArg) bool { return m.Name == "" || m.Type == nil }) {
		return nil, at(declared, sqlerr.New(sqlerr.InvalidTableDefinition, "a Nested column takes a list of names and types, and no default"))
	}
	arrays := make([]sql.ColumnDef, len(members))
	for i, member := range members {
		arrays[i] = declared
		arrays[i].Name += "." + member.Name
		arrays[i].Type = &sql.TypeName{Pos: declared.Type.Pos, Name: "Array", Args: []sql.TypeArg{{Type: member.Type}}}
	}
	return arrays, nil
}

// addColumns adds a column, or each array of a Nested one.
func (x *execution) addColumns(id catalog.ID, action sql.AddColumn) error {
	columns, err := flatten(action.Column)
	for i := 0; i < len(columns) && err == nil; i++ {
		if action.Column = columns[i]; i > 0 && (action.Placement != sql.Placement{}) {
			action.Placement = sql.Placement{After: sql.Name{Name: columns[i-1].Name}}
		}
		err = x.addColumn(x.definitions().Table(id).Clone(), &action)
	}
	return err
}

// dropColumns drops a column, or each array of a Nested one.
func (x *execution) dropColumns(d draft, action sql.DropColumn) error {
	arrays := nestedArrays(d.table, action.Column.Name)
	if len(arrays) == 0 {
		return x.dropColumn(d, &action)
	}
	for _, name := range arrays {
		if action.Column.Name = name; x.definitions().Table(d.table.ID) == nil {
			return nil // CASCADE has dropped the view that owned it
		}
		if err := x.dropColumn(draftOf(x.definitions(), cmp.Or(d.table.Owner, d.table.ID)), &action); err != nil {
			return err
		}
	}
	return nil
}

func nestedArrays(def *catalog.Table, nested string) (names []string) {
	for _, c := range def.Columns {
		if nested != "" && c.Nested() == nested {
			names = append(names, c.Name)
		}
	}
	return names
}
