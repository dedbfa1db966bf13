package fn

import (
	"maps"
	"slices"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// SetCall is a set-returning function bound to argument types. It is immutable.
type SetCall struct {
	Name string
	// Args are the types that the binder must cast the arguments to.
	Args []*column.Type
	// Fields are the columns. A set of plain values has one, named as the function
	// is unless PostgreSQL names it otherwise.
	Fields []column.Field
	// NewKernel is called once by each worker.
	NewKernel func() SetKernel
	// Meaning and Given are as in a Call, and KeepsEmpty is what ArrayJoin was told.
	Meaning    Meaning
	Given      []Arg
	KeepsEmpty bool
}

// SetKernel computes a set for each row of args, NULL ones included. It emits 1
// to column.BlockRows rows at a time, valid during the call. source[i] is the row
// of args behind row i of out, and never falls.
type SetKernel func(args []*column.Vector, rows int, emit func(source []uint32, out *column.Batch) error) error

// SetFunction is an entry of the registry of set-returning functions.
type SetFunction struct {
	Name, Signature, Description string
	// Bind returns nil and no error if the function does not take such arguments.
	// ResolveSet fills in the call's Name, and that of a field with none.
	Bind func(env *Env, args []Arg) (*SetCall, error)
	// Shaped takes the place of Bind where the statement lists the columns, as in
	// json_to_record(j) AS t(a int).
	Shaped func(env *Env, args []Arg, fields []column.Field) (*SetCall, error)
}

// setRegistry changes only while packages are initialized.
var setRegistry = map[string]*SetFunction{}

// RegisterSet adds a set-returning function. Call it from init.
func RegisterSet(f SetFunction) {
	key := strings.ToLower(f.Name)
	if setRegistry[key] != nil {
		panic("fn: " + f.Name + " is registered twice")
	}
	setRegistry[key] = &f
}

// LookupSet finds a set-returning function by its name, in any case.
func LookupSet(name string) (*SetFunction, bool) {
	f, ok := setRegistry[strings.ToLower(name)]
	return f, ok
}

// SetNames returns the name of every set-returning function, sorted.
func SetNames() []string { return slices.Sorted(maps.Keys(setRegistry)) }

// IsSet reports whether a function returns a set.
func IsSet(name string) bool {
	_, ok := LookupSet(name)
	return ok
}

// ResolveSet binds a set-returning function to its arguments. columns is the
// column definition list that follows the call, if there is one.
func ResolveSet(env *Env, name string, args []Arg, columns ...column.Field) (call *SetCall, err error) {
	f, ok := LookupSet(name)
	switch {
	case !ok:
		return nil, undefined(name, args).Suggest(name, SetNames())
	case f.Shaped == nil && len(columns) > 0:
		return nil, sqlerr.New(sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	case f.Shaped == nil:
		call, err = f.Bind(env, args)
	case len(columns) == 0:
		return nil, sqlerr.New(sqlerr.SyntaxError, `a column definition list is required for functions returning "record"`)
	default:
		call, err = f.Shaped(env, args, columns)
	}
	if err != nil {
		return nil, err
	}
	if call == nil {
		return nil, undefined(name, args).WithHint("It is used as %s. A cast may help.", f.Signature)
	}
	bound := *call
	bound.Name, bound.Meaning, bound.Given = f.Name, env.Meaning(), args
	if len(bound.Fields) == 1 && bound.Fields[0].Name == "" {
		bound.Fields = []column.Field{{Name: f.Name, Type: bound.Fields[0].Type}}
	}
	return &bound, nil
}

// RowsCall returns the call of a function that has few rows for each input row.
// newFill is called once by each worker. Its result appends one input row's rows
// to the columns of out, and is not called for a row with a NULL argument.
func RowsCall(fields []column.Field, newFill func() func(out []*column.Vector, args []*column.Vector, row int) error, args ...*column.Type) *SetCall {
	return &SetCall{Args: args, Fields: fields, NewKernel: func() SetKernel {
		fill, out := newFill(), column.NewBatch(column.FieldTypes(fields))
		var source []uint32
		var piece column.Batch
		return func(args []*column.Vector, rows int, emit func([]uint32, *column.Batch) error) error {
			for row := 0; row < rows; {
				out.Reset()
				for source = source[:0]; row < rows && len(source) < column.BlockRows; row++ {
					if hasNull(args, row) {
						continue
					}
					if err := fill(out.Cols, args, row); err != nil {
						return err
					}
					for len(source) < out.Cols[0].Len {
						source = append(source, uint32(row))
					}
				}
				for lo := 0; lo < len(source); lo += column.BlockRows {
					hi := min(lo+column.BlockRows, len(source))
					piece.Borrow(out, lo, hi)
					if err := emit(source[lo:hi], &piece); err != nil {
						return err
					}
				}
			}
			return nil
		}
	}}
}

// setWriter gathers the rows of a set into blocks.
type setWriter struct {
	*column.Batch
	source []uint32
	emit   func([]uint32, *column.Batch) error
}

func newSetWriter(fields []column.Field) *setWriter {
	return &setWriter{Batch: column.NewBatch(column.FieldTypes(fields))}
}

func (w *setWriter) begin(emit func([]uint32, *column.Batch) error) {
	w.Reset()
	w.source, w.emit = w.source[:0], emit
}

// endRow follows the pushing of a value onto each column, on behalf of an input row.
func (w *setWriter) endRow(row int) error {
	if w.source = append(w.source, uint32(row)); len(w.source) < column.BlockRows {
		return nil
	}
	return w.flush()
}

func (w *setWriter) flush() error {
	if w.Len = len(w.source); w.Len == 0 {
		return nil
	}
	err := w.emit(w.source, w.Batch)
	w.begin(w.emit)
	return err
}

func nullableFields(fields []column.Field) []column.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Type = fields[i].Type.WithNullable(true)
	}
	return fields
}
