package fn

import "github.com/pgch/pgch/column"

// SetCall is a set-returning function bound to argument types. It is immutable.
type SetCall struct {
	Name string
	// Args are the types that the binder must cast the arguments to.
	Args   []*column.Type
	Fields []column.Field
	// NewKernel is called once by each worker.
	NewKernel func() SetKernel
}

// SetKernel computes a set for each row of args, NULL ones included. It emits 1
// to column.BlockRows rows at a time, valid during the call. source[i] is the row
// of args behind row i of out, and never falls.
type SetKernel func(args []*column.Vector, rows int, emit func(source []uint32, out *column.Batch) error) error
