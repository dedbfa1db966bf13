package planner

import (
	"slices"

	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
)

// workingTable is what a recursive step reads under its own name.
type workingTable struct {
	buffer *buffer
	names  scope
	// reader is the SELECT whose FROM reads it.
	reader *sql.Select
}

// maxWidenings bounds how often a step is bound again over wider types. ClickHouse's
// integers, which start as UInt8 and widen with each addition, need the most.
const maxWidenings = 8

func misplacedRecursion(c *cte, place string) error {
	return sqlerr.New(sqlerr.InvalidRecursion, "recursive reference to query %q must not appear %s", c.Name, place)
}

func (b *binder) readWorkingTable(c *cte, s *sql.Select) (node, scope, error) {
	_, isUnion := c.Query.Body.(*sql.Union)
	switch w := c.working; {
	case w == nil && c.selfReferences() == 0:
		return nil, scope{}, sqlerr.Unsupported("mutual recursion between WITH items")
	case w == nil && isUnion:
		return nil, scope{}, misplacedRecursion(c, "within its non-recursive term")
	case w == nil:
		return nil, scope{}, sqlerr.New(sqlerr.InvalidRecursion,
			"recursive query %q does not have the form non-recursive-term UNION [ALL] recursive-term", c.Name)
	case w.reader != nil && w.reader != s:
		return nil, scope{}, misplacedRecursion(c, "more than once")
	}
	c.working.reader = s
	n, names := b.readAs(c.working.buffer, c.working.names)
	return n, names, nil
}

// recursiveCTE returns no plan if c is not a union whose last branch reads c.
func (b *binder) recursiveCTE(c *cte) (node, scope, error) {
	q := c.Query
	u, ok := q.Body.(*sql.Union)
	if !ok || u.Op != sql.UnionOp {
		return nil, scope{}, nil
	}
	recurs := false
	r, err := b.underClauses(c.env, q, func(env environment) (r result, err error) {
		r, recurs, err = b.recursion(env, c, u)
		return r, err
	})
	if err != nil || !recurs {
		return nil, scope{}, err
	}
	if q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.LimitBy != nil {
		return nil, scope{}, sqlerr.Unsupported("ORDER BY, LIMIT or OFFSET in a recursive query").At(q.Position())
	}
	return b.namedTable(c, r)
}

func (b *binder) recursion(env environment, c *cte, u *sql.Union) (r result, recurs bool, err error) {
	last := len(u.Branches) - 1
	first := u.Branches[0]
	if last > 1 {
		first = &sql.Query{Pos: u.Pos, Body: &sql.Union{Pos: u.Pos, All: u.All, Branches: u.Branches[:last]}}
	}
	anchor, err := b.query(env, first, nil)
	if err == nil {
		err = b.settleAll(anchor)
	}
	if err != nil {
		return result{}, false, err
	}
	n := &recursion{buffer: b.newBuffer(c.Name, branch{})}
	defer func() { c.working = nil }()
	fields := anchor.fields()
	for range maxWidenings {
		for i, field := range anchor.fields() {
			fields[i].Type = withNullsOf(field.Type.WithNullable(true), fields[i].Type)
		}
		names, err := b.scopeOf("", c.Name, fields).aliased(c, sql.Alias{Name: c.Name, Columns: c.Columns})
		if err != nil {
			return result{}, false, err
		}
		c.working = &workingTable{buffer: &n.buffer, names: names}
		step, err := b.query(env, u.Branches[last], nil)
		if err != nil || c.working.reader == nil {
			return anchor, false, err
		}
		widened, err := b.unifyStep(c, anchor, step, u.Branches[last])
		if err != nil {
			return result{}, false, err
		}
		for i, field := range step.fields() {
			t := withNullsOf(fields[i].Type, field.Type) // The step may put NULLs into a container.
			widened, fields[i].Type = widened || t != fields[i].Type, t
		}
		if widened {
			continue
		}

		n.branch, n.step, n.outputs = b.branchOf(anchor), b.branchOf(step), names.ids()
		r.root = n
		for i, c := range names.columns {
			if r.columns = append(r.columns, output{name: c.name, value: &c.Column, pos: anchor.columns[i].pos}); !u.All {
				n.distinct = append(n.distinct, canonical(&c.Column))
			}
		}
		if !u.All && len(n.distinct) == 0 {
			n.distinct = []expr.Expr{boolConst(true)}
		}
		return r, true, checkStep(c, n, u.Branches[last])
	}
	return result{}, false, errorAt(c, sqlerr.DatatypeMismatch, "the columns of recursive query %q change type in every round", c.Name).
		WithHint("Cast the output of the recursive term.")
}

// unifyStep gives the columns of both terms one type, and reports whether the anchor's changed.
func (b *binder) unifyStep(c *cte, anchor, step result, syntax sql.Node) (widened bool, err error) {
	if len(step.columns) != len(anchor.columns) {
		return false, errorAt(syntax, sqlerr.SyntaxError, "each UNION query must have the same number of columns")
	}
	before := anchor.fields()
	for i, column := range anchor.columns {
		// A literal's type would give way to the step's.
		if constant, ok := column.value.(*expr.Const); ok {
			anchor.columns[i].value = &expr.Const{Value: constant.Value}
		}
	}
	if err := b.unifyColumns([]result{anchor, step}); err != nil {
		return false, err
	}
	for i, after := range anchor.fields() {
		if after.Type.PG() != before[i].Type.PG() && !b.clickHouse() {
			return false, errorAt(anchor.columns[i].pos, sqlerr.DatatypeMismatch,
				"recursive query %q column %d has type %s in non-recursive term but type %s overall",
				c.Name, i+1, before[i].Type.PGName(), after.Type.PGName()).WithHint("Cast the output of the non-recursive term to the correct type.")
		}
		widened = widened || !after.Type.Same(before[i].Type)
	}
	return widened, nil
}

// checkStep refuses a step that a round's rows alone do not decide, as PostgreSQL does.
func checkStep(c *cte, n *recursion, syntax *sql.Query) (err error) {
	var scans func(node) int
	scans = func(at node) (count int) {
		if s, ok := at.(*scan); ok && s.from == vexec.Relation(vexec.Buffered{ID: n.id}) {
			return 1
		}
		var each []int
		for _, input := range at.inputs() {
			each = append(each, scans(*input))
			count += each[len(each)-1]
		}
		switch at := at.(type) {
		case *join:
			if each[1] > 0 && at.kind > fullJoin {
				err = misplacedRecursion(c, "within a subquery")
			} else if each[1] > 0 && at.kind.keepsLeft() || each[0] > 0 && at.kind.keepsRight() {
				err = misplacedRecursion(c, "within an outer join")
			}
		case *aggregate:
			computes := slices.ContainsFunc(at.calls, func(call aggregateCall) bool { return !call.showsKey })
			if count > 0 && computes && syntax.Body == sql.QueryBody(c.working.reader) && err == nil {
				err = sqlerr.New(sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
			}
		}
		return count
	}
	if scans(n.step.input) > 1 && err == nil {
		err = misplacedRecursion(c, "more than once")
	}
	return at(syntax, err)
}
