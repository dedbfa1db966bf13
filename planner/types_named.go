package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// TypeNamed returns the type that a string names in ClickHouse's spelling.
func TypeNamed(text string) (t *column.Type, err error) {
	name, err := sql.ParseType(text, sql.ClickHouse)
	if err == nil {
		t, err = ResolveType(name)
	}
	if err != nil { // whose position is within the string, and so is dropped
		return nil, sqlerr.New(sqlerr.From(err).Code, "%s", sqlerr.From(err).Message)
	}
	return t, nil
}
