package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/vexec/dict"
)

// DictionaryNamed returns the dictionary that a call such as dictGet reads, given as a string or as a bare name.
func DictionaryNamed(e *sql.Call) (name string, ok bool) {
	if len(e.Args) == 0 || !dict.Reads(e.Name) {
		return "", false
	}
	switch arg := e.Args[0].(type) {
	case *sql.Literal:
		return arg.Text, true
	case *sql.ColumnRef:
		if arg.Table != "" {
			return arg.Table + "." + arg.Name, true
		}
		return arg.Name, true
	}
	return "", false
}

// quotingDictionary returns the call with any dictionary's bare name made a string.
func quotingDictionary(e *sql.Call) *sql.Call {
	name, ok := DictionaryNamed(e)
	if !ok {
		return e
	}
	quoted := *e
	quoted.Args = slices.Clone(e.Args)
	quoted.Args[0] = &sql.Literal{Pos: sql.Pos(e.Args[0].Position()), Kind: sql.String, Text: name}
	return &quoted
}
