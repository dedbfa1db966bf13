package fn

import (
	"cmp"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	const operands = "(jsonb, path [, variables [, silent]])"
	for _, f := range []struct {
		name, description, path, answer string
		result                          *column.Type
		push                            pathAnswer
	}{
		{"jsonb_path_exists", "Whether a jsonpath gives any item.", "$[2]", "f", column.TypeBool, (*pathQuery).pushExists},
		{"jsonb_path_match", "The value of a jsonpath predicate.", "$[*] > 1", "t", column.TypeBool, (*pathQuery).pushMatch},
		{"jsonb_path_query_first", "The first item that a jsonpath gives, or NULL.", "$[*]", "1", column.TypeJSONB, (*pathQuery).pushFirst},
		{"jsonb_path_query_array", "An array of the items that a jsonpath gives.", "$[*] ? (@ > 1)", "[2]", column.TypeJSONB, (*pathQuery).pushArray},
	} {
		registerFamily(jsonCategory, Function{Name: f.name, Signature: f.name + operands, Description: f.description,
			Example: f.name + "('[1, 2]', '" + f.path + "')", Answer: f.answer, Bind: bindPath(f.result, f.push, false)})
	}
	registerFamily(jsonCategory,
		Function{Name: "@?", Signature: "jsonb @? path", Description: "jsonb_path_exists, with NULL for an error in the value.",
			Example: "'[1, 2]'::jsonb @? '$[1]'", Answer: "t", Bind: bindPath(column.TypeBool, (*pathQuery).pushExists, true)},
		Function{Name: "@@", Signature: "jsonb @@ path", Description: "jsonb_path_match, with NULL for an error in the value.",
			Example: "'[1, 2]'::jsonb @@ '$[1] == 1'", Answer: "f", Bind: bindPath(column.TypeBool, (*pathQuery).pushMatch, true)})
	RegisterSet(SetFunction{Name: "jsonb_path_query", Signature: "jsonb_path_query" + operands, Description: "The items that a jsonpath gives.",
		Bind: func(_ *Env, args []Arg) (*SetCall, error) {
			types, err := pathArgs(args)
			if types == nil {
				return nil, err
			}
			return RowsCall([]column.Field{{Type: column.TypeJSONB}}, func() func(out, args []*column.Vector, row int) error {
				q := new(pathQuery)
				return func(out, args []*column.Vector, row int) error {
					return q.answer((*pathQuery).pushAll, out[0], args, row)
				}
			}, types...), nil
		}})
}

// jsonPath is a compiled path.
type jsonPath struct {
	text   string
	strict bool
	items  pathItems
}

// pathArgs returns the types of args, or nil if they do not suit a path function.
func pathArgs(args []Arg) ([]*column.Type, error) {
	types := []*column.Type{column.TypeJSONB, column.TypeString, column.TypeJSONB, column.TypeBool}[:min(max(len(args), 2), 4)]
	if !accepts(args, types...) {
		return nil, nil
	}
	if args[1].known() && args[1].Type.Class() == column.Strings {
		if _, err := compileJSONPath(args[1].Const.Str(0)); err != nil {
			return nil, err
		}
	}
	return types, nil
}

func bindPath(result *column.Type, push pathAnswer, isOperator bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		types, err := pathArgs(args)
		if types == nil {
			return nil, err
		}
		return pushValues(result.WithNullable(true), func() rowPusher {
			q := &pathQuery{isOperator: isOperator}
			return func(dst *column.Vector, args []*column.Vector, row int) error { return q.answer(push, dst, args, row) }
		}, types...), nil
	}
}

// pathQuery runs paths for one worker, and keeps the last one compiled.
type pathQuery struct {
	// isOperator makes it silent, and every variable null.
	isOperator bool
	silent     bool
	path       *jsonPath
	run        pathRun
	arrays     textArena
}

// pathAnswer runs a query that is ready, and pushes its answer.
type pathAnswer func(q *pathQuery, dst *column.Vector) error

func (q *pathQuery) answer(push pathAnswer, dst *column.Vector, args []*column.Vector, row int) (err error) {
	if text := args[1].Str(row); q.path == nil || q.path.text != text {
		if q.path, err = compileJSONPath(text); err != nil {
			return err
		}
	}
	q.run = pathRun{root: jsonb(args[0].Str(row)).Trimmed(), strict: q.path.strict, forgiving: !q.path.strict, stack: q.run.stack[:0]}
	if len(args) > 2 {
		if q.run.variables = jsonb(args[2].Str(row)); q.run.variables.Kind() != column.JSONObject {
			return sqlerr.New(sqlerr.InvalidParameterValue, `"vars" argument is not an object`)
		}
	} else if !q.isOperator {
		q.run.variables = column.JSONBNull
	}
	q.silent = q.isOperator || len(args) > 3 && args[3].Int(row) != 0
	if err = push(q, dst); q.silent {
		err = nil
	}
	return cmp.Or(q.run.fatal, err)
}

func pushTruth(dst *column.Vector, truth pathTruth) {
	if truth == pathUnknown {
		dst.PushNull()
	} else {
		dst.PushInt(int64(truth / pathTrue))
	}
}

func (q *pathQuery) pushExists(dst *column.Vector) error {
	truth, err := q.run.exists(q.path.items)
	pushTruth(dst, truth)
	return err
}

func (q *pathQuery) pushMatch(dst *column.Vector) error {
	err := q.path.items(&q.run)
	switch items := q.run.stack; {
	case len(items) == 1 && items[0].Kind() == column.JSONBool:
		pushTruth(dst, truthIf(items[0] == column.JSONBTrue))
		return err
	case err == nil && (len(items) != 1 || items[0] != column.JSONBNull):
		err = sqlerr.New(sqlerr.SingletonSQLJSONItemRequired, "single boolean result is expected")
	}
	dst.PushNull()
	return err
}

func (q *pathQuery) pushFirst(dst *column.Vector) error {
	err := q.path.items(&q.run)
	if len(q.run.stack) == 0 {
		dst.PushNull()
	} else {
		dst.PushString(string(q.run.stack[0]))
	}
	return err
}

func (q *pathQuery) pushAll(dst *column.Vector) error {
	err := q.path.items(&q.run)
	for _, item := range q.run.stack {
		dst.PushString(string(item))
	}
	return err
}

func (q *pathQuery) pushArray(dst *column.Vector) error {
	err := q.path.items(&q.run)
	array := column.AppendJSONBHead(q.arrays.scratch[:0], column.JSONArray, len(q.run.stack))
	for _, item := range q.run.stack {
		if q.run.fatal = cmp.Or(q.run.fatal, checkRoom(array, 1, int64(len(item)))); q.run.fatal != nil {
			return q.run.fatal
		}
		array = append(array, item...)
	}
	q.arrays.scratch, q.run.fatal = array, cmp.Or(q.run.fatal, checkJSONBDepth(array))
	dst.PushString(q.arrays.keep(array))
	return err
}
