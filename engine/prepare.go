package engine

import (
	"context"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/planner"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
)

// Prepare parses and describes a text of at most one statement, and gives it a
// name. An OID of 0 leaves a parameter's type to be inferred.
func (s *Session) Prepare(ctx context.Context, name, text string, oids []uint32) (err error) {
	defer s.failOn(&err)
	if name == "" {
		s.Deallocate("")
	}
	parsed, err := s.Parse(text)
	switch {
	case err != nil:
		return err
	case len(parsed) > 1:
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	case len(parsed) == 0:
		return s.keepPrepared(name, &Statement{text: text})
	}
	declared := make([]*column.Type, len(oids))
	for i, oid := range oids {
		if t, ok := column.TypeOfOID(oid); !ok && oid != 0 {
			return sqlerr.Unsupported("the type of parameter $%d, with OID %d,", i+1, oid)
		} else if ok && t.Kind != column.Unknown {
			declared[i] = t
		}
	}
	st := parsed[0]
	if err := s.describeAs(ctx, name, st, declared); err != nil {
		return err
	}
	for i, t := range declared {
		if t != nil {
			st.paramOIDs[i] = oids[i]
		}
	}
	return nil
}

func (s *Session) describeAs(ctx context.Context, name string, st *Statement, declared []*column.Type) error {
	params, _, err := s.Describe(ctx, st, declared)
	if err != nil {
		return err
	}
	if len(params) > math.MaxUint16 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a prepared statement can have at most %d parameters", math.MaxUint16)
	}
	st.paramOIDs = make([]uint32, len(params))
	for i, t := range params {
		st.paramOIDs[i], _, _ = t.OID()
	}
	return s.keepPrepared(name, st)
}

func (s *Session) keepPrepared(name string, st *Statement) error {
	if s.prepared[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	s.prepared[name], st.preparedAt = st, time.Now()
	return nil
}

// Prepared finds a prepared statement.
func (s *Session) Prepared(name string) (*Statement, error) {
	switch st := s.prepared[name]; {
	case st != nil:
		return st, nil
	case name == "":
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name)
}

// Deallocate forgets a prepared statement, if there is one.
func (s *Session) Deallocate(name string) { delete(s.prepared, name) }

// Text returns what the positions of the statement's errors point into.
func (st *Statement) Text() string { return st.text }

// Params returns the types of a prepared statement's parameters, and their OIDs as the client should see them.
func (st *Statement) Params() ([]*column.Type, []uint32) { return st.params, st.paramOIDs }

// ResultOf describes the rows of a prepared statement. Those of FETCH and EXECUTE depend on what they now name.
func (s *Session) ResultOf(st *Statement) Columns {
	switch tree := st.tree.(type) {
	case *sql.Fetch:
		if p := s.portals[tree.Cursor]; p != nil && !tree.Move {
			return p.columns
		}
	case *sql.Execute:
		if prepared := s.prepared[tree.Name]; prepared != nil {
			return prepared.described
		}
	}
	return st.described
}

func (x *execution) prepare(tree *sql.Prepare) error {
	declared := make([]*column.Type, len(tree.Types))
	for i, name := range tree.Types {
		t, err := planner.ResolveType(name)
		if err != nil {
			return err
		}
		// As in PostgreSQL, a parameter has no length or precision.
		oid, _, _ := t.OID()
		if declared[i], _ = column.TypeOfOID(oid); t.Kind == column.Unknown {
			declared[i] = nil
		}
	}
	st := &Statement{tree: tree.Statement, text: x.statement.text, clickHouse: x.statement.clickHouse, fromSQL: true}
	return x.describeAs(x.ctx, tree.Name, st, declared)
}

// meant returns the statement that an EXECUTE names, or any other as it is.
func (s *Session) meant(tree sql.Statement) sql.Statement {
	if st, ok := tree.(*sql.Execute); ok && s.prepared[st.Name] != nil {
		return s.prepared[st.Name].tree
	}
	return tree
}

// executePrepared makes this a run of the statement that EXECUTE names.
func (x *execution) executePrepared(tree *sql.Execute) (string, error) {
	prepared, err := x.Prepared(tree.Name)
	if err != nil {
		return "", err
	}
	switch prepared.tree.(type) {
	case nil, *sql.Execute:
		return "", sqlerr.Unsupported("EXECUTE of an empty statement or of another EXECUTE")
	}
	params, err := x.arguments(tree, prepared)
	if err != nil {
		return "", err
	}
	x.statement, x.planning.Params, x.env.ClickHouse = prepared, params, prepared.clickHouse
	tag, err := x.dispatch()
	return tag, unplaced(err)
}

func (x *execution) arguments(tree *sql.Execute, prepared *Statement) ([]*column.Vector, error) {
	if len(prepared.params) == 0 {
		return nil, nil // PostgreSQL then looks at no argument
	}
	if len(tree.Args) != len(prepared.params) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", tree.Name).
			WithDetail("Expected %d parameters but got %d.", len(prepared.params), len(tree.Args))
	}
	params := make([]*column.Vector, len(tree.Args))
	for i, arg := range tree.Args {
		target := column.Field{Name: "$" + strconv.Itoa(i+1), Type: prepared.params[i].WithNullable(true)}
		value, err := planner.Value(&x.planning, arg, &target)
		if err != nil {
			return nil, err
		}
		params[i] = new(column.Vector)
		params[i].MakeConst(value, 0, 1)
		params[i].Type = prepared.params[i].WithNullable(value.IsNull(0))
	}
	return params, nil
}

// unplaced drops the position of an error that arose in another text than the client has just sent.
func unplaced(err error) error {
	if err == nil || sqlerr.From(err).Position == 0 {
		return err
	}
	e := *sqlerr.From(err)
	e.Position = 0
	return &e
}

func (s *Session) deallocate(name string) (string, error) {
	if name == "" {
		s.deallocateAll()
		return "DEALLOCATE ALL", nil
	}
	_, err := s.Prepared(name)
	s.Deallocate(name)
	return "DEALLOCATE", err
}

func (s *Session) deallocateAll() {
	maps.DeleteFunc(s.prepared, func(name string, _ *Statement) bool { return name != "" })
}

// discard has nothing to do for plans and sequences, of which a session keeps none that could go stale.
func (x *execution) discard(what string) error {
	switch what {
	case "all":
		if !x.standsAlone() {
			return sqlerr.New(sqlerr.ActiveTransaction, "DISCARD ALL cannot run inside a transaction block")
		}
		x.closePortals(anyPortal)
		x.deallocateAll()
		x.resetAll()
		return x.discardTemporary()
	case "temp":
		return x.discardTemporary()
	}
	return nil
}
