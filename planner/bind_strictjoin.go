package planner

import (
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// strictJoin builds an ANY, SEMI, ANTI, ASOF or PASTE join from n, which has its two
// sides. Each is a left join that takes the first match, and a filter on whether there
// was one. For a RIGHT join the sides change places.
func (b *binder) strictJoin(env environment, s *sql.Select, j *sql.Join, n *join, left, right scope) (root node, shared []sharedColumn, err error) {
	switch {
	case n.dependent():
		return nil, nil, sqlerr.Unsupported("LATERAL in this kind of join")
	case b.triggered && j.Kind == sql.RightJoin:
		return nil, nil, sqlerr.Unsupported("this kind of RIGHT JOIN in a materialized view")
	case j.Strictness == sql.Paste:
		return b.paste(n), nil, nil
	case j.On == nil:
		shared, err = b.using(n, j.Using, left, right)
	default:
		err = b.joinBlock(env, s, sideBySide(left, right), "JOIN conditions").plainOn(n, j.On)
	}
	if err == nil && j.Strictness == sql.AsOf {
		err = b.asOf(j, n, shared)
	}
	if err != nil {
		return nil, nil, err
	}
	if j.Kind == sql.RightJoin {
		n.left, n.right = n.right, n.left
	}
	n.kind, n.first = singleJoin, true
	if j.Kind != sql.InnerJoin && j.Strictness != sql.Semi && j.Strictness != sql.Anti {
		return n, shared, nil
	}

	found, test := b.newColumn("matched", column.TypeBool), "isNotNull"
	if n.right = computed(n.right, []definition{{found.Index, boolConst(true)}}); j.Strictness == sql.Anti {
		test = "isNull"
	}
	root = filtered(n, []expr.Expr{b.builtIn(test, nullable(found))})
	if j.Strictness == sql.AnyMatch { // which has one row for each key
		if findJoinKeys(b, n); len(n.leftKeys) == 0 {
			return nil, nil, sqlerr.Unsupported("ANY INNER JOIN with no equality between its sides")
		}
		var definitions []definition
		keys := make([]int, len(n.leftKeys))
		for i, key := range n.leftKeys {
			keys[i] = b.store(&definitions, "", key).Index
		}
		root = b.spanOfEach(computed(root, definitions), keys, nil, span{count: 1})
	}
	return root, shared, nil
}

// plainOn gives n a condition that it can test by itself.
func (k *block) plainOn(n *join, condition sql.Expr) error {
	bound, err := k.condition(condition, "JOIN/ON")
	if err != nil {
		return err
	}
	sides := k.sidesOfDeferred(n, bound)
	if sides == nil {
		return sqlerr.Unsupported("a subquery that reads both sides of this kind of join").At(condition.Position())
	}
	n.conditions = appendConjuncts(nil, bound)
	return k.supplySides(sides)
}

// asOf turns the one inequality among n's conditions, or the last column of USING, into the order of its matches.
func (b *binder) asOf(j *sql.Join, n *join, shared []sharedColumn) (err error) {
	if last := len(shared) - 1; last >= 0 {
		if n.conditions[last], err = b.apply(j, ">=", &shared[last].left, &shared[last].right); err != nil {
			return err
		}
	}
	left, right := outputsOf(n.left), outputsOf(n.right)
	n.kind = leftJoin
	findJoinKeys(b, n)
	var ofLeft, ofRight []expr.Expr
	for _, condition := range n.conditions {
		switch {
		case right.covers(condition):
			ofRight = append(ofRight, condition)
		case left.covers(condition):
			ofLeft = append(ofLeft, condition)
		case n.nearest != nil:
			return errNoInequality
		default:
			if err := b.nearest(n, condition, left, right); err != nil {
				return err
			}
		}
	}
	if n.conditions, n.right = ofLeft, filtered(n.right, ofRight); n.nearest == nil {
		return errNoInequality
	}
	return nil
}

var inequalities = map[string]fn.Relation{"<": fn.Less, "<=": fn.Less | fn.Equal, ">": fn.Greater, ">=": fn.Greater | fn.Equal}

var errNoInequality = sqlerr.New(sqlerr.SyntaxError, "ASOF JOIN needs one inequality between its sides, and otherwise only equalities")

func (b *binder) nearest(n *join, condition expr.Expr, left, right idSet) error {
	call, ok := condition.(*expr.Call)
	if !ok || inequalities[call.Func.Name] == 0 {
		return errNoInequality
	}
	relation := inequalities[call.Func.Name]
	l, r := call.Args[0], call.Args[1]
	if !left.covers(l) {
		l, r, relation = r, l, relation.Swapped()
	}
	if !left.covers(l) || !right.covers(r) {
		return errNoInequality
	}
	values, err := b.unify([]expr.Expr{l, r})
	if err != nil {
		return err
	}
	var ids [2]int
	for i, side := range n.inputs() {
		var definitions []definition
		ids[i] = b.store(&definitions, "", canonical(values[i])).Index
		*side = computed(*side, definitions)
	}
	n.nearest = &vexec.Nearest{Probe: ids[0], Build: ids[1], Relation: relation}
	return nil
}

// paste pairs the rows of n's sides by their positions.
func (b *binder) paste(n *join) node {
	var numbers [2]*expr.Column
	for i, side := range n.inputs() {
		*side, numbers[i] = b.numbered(*side, nil, orderOf(*side))
	}
	n.addKey(numbers[0], numbers[1], false)
	return &sort{input: n, keys: []sortKey{{Column: numbers[0].Index}}, span: allRows}
}
