package planner

import (
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sql"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// FormatFunction reads a text as the other functions read a file.
const FormatFunction = "format"

// FileCatalog is a Catalog that may also have the relations of file(), url(), s3() and format().
type FileCatalog interface {
	// FileRelation fails if this is no place to read files.
	FileRelation(*FileCall) (*Relation, error)
}

// ErrNoFiles is for a query that is kept and run by inserts.
var ErrNoFiles = sqlerr.Unsupported("file(), url(), s3() or format() in this place").WithHint("A query, a plain view or a view with REFRESH can read files.")

// FileCall is a call of file(), url(), s3() or format() whose arguments have been computed.
type FileCall struct {
	sql.Pos
	// Function is in lower case.
	Function string
	Args     []FileArgument
	// Headers are the names and values in headers('name' = 'value', ...).
	Headers [][2]string
	// Fields are those of a column definition list, or nil.
	Fields []column.Field
}

// FileArgument is a text, given by position unless it has a name.
type FileArgument struct {
	sql.Pos
	Name, Value string
	// Pending marks one that has no value until the statement runs.
	Pending bool
}

func isFileFunction(name string) bool { return name == "file" || name == "url" || name == "s3" }

// File computes the arguments of the function that an INSERT writes to.
func File(ctx *Context, call *sql.Call) (*FileCall, error) {
	if !isFileFunction(strings.ToLower(call.Name)) {
		return nil, sqlerr.Unsupported("INSERT INTO FUNCTION %s", call.Name).At(call.Position())
	}
	b := &binder{ctx: ctx}
	return b.standalone(environment{}, "functions in FROM").fileCall(call)
}

func (k *block) fileCall(call *sql.Call) (*FileCall, error) {
	bound := &FileCall{Pos: call.Pos, Function: strings.ToLower(call.Name)}
	for _, e := range call.Args {
		if list, ok := e.(*sql.Call); ok && strings.EqualFold(list.Name, "headers") {
			for _, item := range list.Args {
				header, err := k.fileArgument(item)
				if err != nil {
					return nil, err
				}
				bound.Headers = append(bound.Headers, [2]string{header.Name, header.Value})
			}
			continue
		}
		arg, err := k.fileArgument(e)
		if err != nil {
			return nil, err
		}
		bound.Args = append(bound.Args, arg)
	}
	return bound, nil
}

// fileArgument reads a value, "name = value" or "name => value". Its errors quote nothing, since it may be a key.
func (k *block) fileArgument(e sql.Expr) (arg FileArgument, err error) {
	arg.Pos = sql.Pos(e.Position())
	if named, ok := e.(*sql.NamedArg); ok {
		arg.Name, e = named.Name, named.Expr
	} else if equation, ok := e.(*sql.Operator); ok && equation.Name == "=" && len(equation.Args) == 2 {
		if text, ok := equation.Args[0].(*sql.Literal); ok {
			arg.Name, e = text.Text, equation.Args[1]
		} else if word, ok := equation.Args[0].(*sql.ColumnRef); ok {
			arg.Name, e = word.Name, equation.Args[1]
		}
	}
	bound, err := k.assigned(e, &column.Field{Type: column.TypeString})
	if word, ok := e.(*sql.ColumnRef); ok && word.Table == "" && err != nil { // such as CSV or NOSIGN
		arg.Value = word.Name
		return arg, nil
	}
	var value *column.Vector
	if err == nil {
		value, err = k.constant(e, bound, "a file's argument")
	}
	if err != nil {
		return arg, errorAt(e, sqlerr.From(err).Code, "this argument must be a constant text")
	}
	if _, known := expr.Fold(bound).(*expr.Const); !value.IsNull(0) {
		arg.Value = value.Str(0)
	} else if arg.Pending = !known || !k.runsSubqueries(); !arg.Pending {
		return arg, errorAt(e, sqlerr.NullValueNotAllowed, "this argument must not be null")
	}
	return arg, nil
}

// knownText returns an argument that decides which columns there are, and so cannot be a parameter.
func (k *block) knownText(e sql.Expr) (string, error) {
	arg, err := k.fileArgument(e)
	if err == nil && (arg.Pending || arg.Name != "") {
		err = errorAt(e, sqlerr.FeatureNotSupported, "this argument must be a constant text")
	}
	return arg.Value, err
}

// namesFormat tells ClickHouse's format() from PostgreSQL's, which may stand in FROM too but cannot begin with a bare word that is no column.
func (k *block) namesFormat(f *sql.TableFunction) bool {
	if k.clickHouse() || len(f.Args) == 0 {
		return k.clickHouse()
	}
	word, ok := f.Args[0].(*sql.ColumnRef)
	for o := k.env.outer; ok && o != nil; o = o.parent {
		_, count := findBest(o.from.columns, columnName, word.Name)
		ok = count == 0
	}
	return ok && word.Table == ""
}

// fileTable binds file(), url(), s3() or format() in FROM.
func (b *binder) fileTable(env environment, from *sql.RowsFrom) (node, scope, error) {
	function := from.Functions[0]
	files, ok := b.ctx.Catalog.(FileCatalog)
	if !ok {
		return nil, scope{}, at(function, ErrNoFiles)
	}
	call, err := b.standalone(env, "functions in FROM").fileCall(&sql.Call{Pos: function.Pos, Name: function.Name, Args: function.Args})
	if err != nil {
		return nil, scope{}, err
	}
	if function.Columns != nil {
		if call.Fields, err = b.definedFields(function.Columns); err != nil {
			return nil, scope{}, err
		}
	}
	relation, err := files.FileRelation(call)
	if err != nil {
		return nil, scope{}, at(function, err)
	}
	if len(relation.Star) > maxColumns {
		return nil, scope{}, tooMany(function, "columns")
	}
	b.singleUse, b.stability = true, fn.Volatile
	names := b.scopeOf("", call.Function, relation.Fields)
	root := b.scan(relation.Name, relation.From, float64(relation.Rows), names)
	if names, err = names.starring(relation.Star).aliased(from, from.Alias); err != nil {
		return nil, scope{}, err
	}
	return root, names, b.spend(columnCost * len(relation.Fields))
}

var errNoStructure = sqlerr.New(sqlerr.SyntaxError, "each column needs a name and a type")

// Structure reads a list of columns such as "a Int32, b String".
func Structure(text string) ([]column.Field, error) {
	list, err := sql.ParseType("Tuple("+text+")", sql.ClickHouse)
	if err != nil || len(list.Args) == 0 || list.Args[0].Name == "" {
		return nil, errNoStructure
	}
	t, err := ResolveType(list)
	if err != nil {
		failure := *sqlerr.From(err)
		failure.Position = 0 // which was within the text
		return nil, &failure
	}
	return t.Fields, nil
}
