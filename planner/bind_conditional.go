package planner

import (
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// Special forms look like functions, but do not compute all of their arguments, or take a set or a type.
var specialFormNames = []string{"if", "multiIf", "coalesce", "ifNull", "nullIf", "notIn", "nullIn",
	"accurateCast", "accurateCastOrNull", "accurateCastOrDefault", "reinterpret", "defaultValueOfTypeName"}

// specialForm finds one by its name in lower case.
func specialForm(name string) (bind func(*block, *sql.Call) (expr.Expr, error), ok bool) {
	switch name {
	case "if", "multiif":
		return (*block).ifCall, true
	case "coalesce", "ifnull":
		return (*block).coalesceCall, true
	case "nullif":
		return (*block).nullIfCall, true
	case "in", "notin", "globalin", "globalnotin", "nullin", "notnullin", "globalnullin", "globalnotnullin":
		return (*block).inCall, true
	case "accuratecast", "accuratecastornull", "accuratecastordefault", "reinterpret":
		return (*block).conversionCall, true
	case "defaultvalueoftypename":
		return (*block).defaultOfTypeCall, true
	case "arrayjoin":
		return (*block).arrayJoinCall, true
	case "and", "or":
		return func(k *block, e *sql.Call) (expr.Expr, error) {
			if len(e.Args) < 2 {
				return nil, wrongArguments(e, "(condition, condition, ...)")
			}
			return k.logic(name == "or", e.Args)
		}, true
	}
	return nil, false
}

func wrongArguments(e *sql.Call, signature string) error {
	return errorAt(e, sqlerr.UndefinedFunction, "function %s does not take %d arguments", e.Name, len(e.Args)).
		WithHint("Call it as %s%s.", e.Name, signature)
}

func (k *block) caseExpr(e *sql.Case) (expr.Expr, error) {
	conditions, results, err := k.caseBranches(e)
	if err != nil {
		return nil, err
	}
	return k.choice(conditions, results)
}

// caseBranches returns one more result than conditions.
func (k *block) caseBranches(e *sql.Case) (conditions, results []expr.Expr, err error) {
	var operand expr.Expr
	sets := k.setUses
	if e.Operand != nil {
		if operand, err = k.expr(e.Operand); err != nil {
			return nil, nil, err
		}
		if operand, err = k.settled(operand); err != nil {
			return nil, nil, err
		}
		if operand, err = k.reusable(operand, len(e.Whens)-1); err != nil {
			return nil, nil, err
		}
	}
	conditions, results = make([]expr.Expr, len(e.Whens)), make([]expr.Expr, len(e.Whens)+1)
	for i, when := range e.Whens {
		if operand == nil {
			conditions[i], err = k.condition(when.Cond, "CASE/WHEN")
		} else if conditions[i], err = k.expr(when.Cond); err == nil {
			conditions[i], err = k.apply(when.Cond, "=", operand, conditions[i])
		}
		if err != nil {
			return nil, nil, err
		}
		if results[i], err = k.expr(when.Result); err != nil {
			return nil, nil, err
		}
	}
	if e.Else == nil {
		results[len(e.Whens)] = nullConst(column.TypeUnknown)
	} else if results[len(e.Whens)], err = k.expr(e.Else); err != nil {
		return nil, nil, err
	}
	if k.setUses > sets {
		return nil, nil, misplacedSet(e, "CASE")
	}
	return conditions, results, nil
}

// choice gives the result for the first true condition, or else the last result.
func (b *binder) choice(conditions, results []expr.Expr) (expr.Expr, error) {
	results, err := b.unifyValues(results)
	if err != nil {
		return nil, err
	}
	n := len(conditions)
	return &expr.Case{When: conditions, Then: results[:n:n], Else: results[n], Of: typeOfAny(results)}, nil
}

func (k *block) ifCall(e *sql.Call) (expr.Expr, error) {
	n := len(e.Args)
	if strings.EqualFold(e.Name, "if") && n != 3 {
		return nil, wrongArguments(e, "(condition, then, else)")
	}
	if n < 3 || n%2 == 0 {
		return nil, wrongArguments(e, "(condition, then, [condition, then, ...] else)")
	}
	syntax := &sql.Case{Pos: e.Pos, Else: e.Args[n-1]}
	for pair := range slices.Chunk(e.Args[:n-1], 2) {
		syntax.Whens = append(syntax.Whens, sql.When{Cond: pair[0], Result: pair[1]})
	}
	conditions, results, err := k.caseBranches(syntax)
	if err == nil {
		results, err = k.unify(results) // ClickHouse's functions give decimals one scale
	}
	if err != nil {
		return nil, err
	}
	return k.choice(conditions, results)
}

func (k *block) coalesceCall(e *sql.Call) (expr.Expr, error) {
	isIfNull := strings.EqualFold(e.Name, "ifNull")
	if isIfNull && len(e.Args) != 2 {
		return nil, wrongArguments(e, "(value, fallback)")
	}
	if len(e.Args) == 0 {
		return nil, wrongArguments(e, "(value, ...)")
	}
	sets := k.setUses
	args, err := k.exprs(e.Args)
	if err != nil {
		return nil, err
	}
	if k.setUses > sets {
		return nil, misplacedSet(e, "COALESCE")
	}
	if isIfNull {
		if args, err = k.unify(args); err != nil {
			return nil, err
		}
	}
	return k.coalesce(args...)
}

// coalesce gives the first of args that is not NULL.
func (b *binder) coalesce(args ...expr.Expr) (expr.Expr, error) {
	args, err := b.unifyValues(args)
	if err != nil {
		return nil, err
	}
	last := slices.IndexFunc(args, func(e expr.Expr) bool { return !e.Type().Nullable })
	if last < 0 {
		last = len(args) - 1
	}
	if last == 0 {
		if c, ok := args[0].(*expr.Const); ok {
			return &expr.Const{Value: c.Value}, nil
		}
		return args[0], nil
	}
	args = args[:last+1]
	t := args[last].Type()
	return &expr.Coalesce{Args: args, Of: withNullsOf(t, typeOfAny(args)).WithNullable(t.Nullable)}, nil
}

func (k *block) nullIfCall(e *sql.Call) (expr.Expr, error) {
	if len(e.Args) != 2 {
		return nil, wrongArguments(e, "(value, other)")
	}
	args, err := k.exprs(e.Args)
	if err != nil {
		return nil, err
	}
	value, err := k.reusable(args[0], 1)
	if err != nil {
		return nil, err
	}
	if value.Type().Kind == column.Unknown {
		if args, err = k.unify(args); err != nil {
			return nil, err
		}
		value = args[0]
	} else if other := args[1].Type(); value.Type().IsInteger() && other.IsNumber() && !other.IsInteger() && !k.clickHouse() {
		// The value takes the type in which it is compared.
		if value, err = k.cast(value, unrestricted(other), fn.Explicit); err != nil {
			return nil, err
		}
	}
	equal, err := k.apply(e, "=", value, args[1])
	if err != nil {
		return nil, err
	}
	return k.choice([]expr.Expr{equal}, []expr.Expr{nullConst(column.TypeUnknown), value})
}
