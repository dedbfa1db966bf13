// Package skip builds skip indexes, and judges conditions by them and by partition keys.
//
// An index has one entry, a string, for each of its expressions and each block:
//
//	minmax       whether there is a NULL (1) | cell of the least value | cell of the greatest
//	set          a cell for each distinct value; empty if there are too many
//	the others   how many bits a key sets (1) | the bits of a Bloom filter
//
// An Index is immutable. A Judge belongs to one goroutine.
package skip

import (
	"fmt"
	"math"
	"slices"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
	"github.com/pgch/pgch/vexec/expr"
	"github.com/pgch/pgch/vexec/fn"
)

// formatVersion changes with the bytes of entries, and so has stored ones made again.
const formatVersion = 1

// Table is what can rule out a table's rows, besides the bounds of its blocks.
type Table struct {
	Indexes []*Index
	// PartitionKey is over the table's columns. DecodePartition appends a key's values to dst.
	PartitionKey    []expr.Expr
	DecodePartition func(dst *column.Batch, partition []byte) error
}

// Index is a skip index, bound to its table's columns.
type Index struct {
	ID   uint64
	Name string
	// Columns are the positions of the columns that it reads.
	Columns []int
	keys    []key
}

type key struct {
	expr.Expr
	method
}

// method is a way to sum up a block's values.
type method interface {
	appendEntry(dst []byte, values *column.Vector, s *scratch) []byte
	// test returns nil if entries about key tell nothing about the condition.
	test(key, condition expr.Expr) entryTest
}

// entryTest returns the values that a condition may take in the block of an entry.
type entryTest func(entry string) expr.Outcomes

const anything = expr.MayBeTrue | expr.MayBeFalse | expr.MayBeNull

var typeNames = []string{"minmax", "set", "bloom_filter", "tokenbf_v1", "ngrambf_v1"}

// New checks an index. An empty typeName gives each expression the method that suits its type.
func New(id uint64, name, typeName string, params []float64, exprs []expr.Expr) (*Index, error) {
	index := &Index{ID: id, Name: name}
	for _, e := range exprs {
		m, err := methodFor(typeName, params, e.Type())
		if err != nil {
			return nil, err
		}
		index.keys, index.Columns = append(index.keys, key{e, m}), append(index.Columns, expr.Columns(e)...)
	}
	slices.Sort(index.Columns)
	index.Columns = slices.Compact(index.Columns)
	return index, nil
}

func methodFor(typeName string, params []float64, t *column.Type) (method, error) {
	whole := !slices.ContainsFunc(params, func(p float64) bool { return p < 0 || p != math.Trunc(p) })
	member := memberType(t)
	hashable := fn.Canonical(member) == nil && member.Kind != column.State && member.Kind != column.JSON
	var m method
	var usage string
	var wellFormed, suits bool
	switch typeName {
	case "":
		if hashable {
			return bloom{falseRate: defaultFalseRate}, nil
		}
		return minMax{}, nil
	case "minmax":
		m, usage, wellFormed, suits = minMax{}, "minmax", len(params) == 0, t.Kind != column.State
	case "set":
		usage, wellFormed, suits = "set(most values)", len(params) == 1 && whole, t.Kind != column.State
		if m = (valueSet{column.BlockRows}); wellFormed && params[0] > 0 {
			m = valueSet{int(min(params[0], column.BlockRows))}
		}
	case "bloom_filter":
		rate := append(slices.Clip(params), defaultFalseRate)[0]
		m, usage, wellFormed, suits = bloom{rate}, "bloom_filter([false positive rate])", len(params) <= 1 && rate >= 0 && rate <= 1, hashable
	case "tokenbf_v1":
		m, usage, wellFormed, suits = textBloom{}, "tokenbf_v1(bytes, hashes, seed)", len(params) == 3 && whole, member.IsText()
	case "ngrambf_v1":
		usage, suits = "ngrambf_v1(n, bytes, hashes, seed)", member.IsText()
		if wellFormed = len(params) == 4 && whole && params[0] >= 1 && params[0] <= maxGram; wellFormed {
			m = textBloom{gram: int(params[0])}
		}
	default:
		return nil, sqlerr.Unsupported("the index type %s", typeName).Suggest(typeName, typeNames)
	}
	if !wellFormed {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid arguments for the index type %s", typeName).WithHint("It is written %s.", usage)
	}
	if !suits {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "an index of type %s cannot hold values of type %s", typeName, t.PGName())
	}
	return m, nil
}

// memberType is the type of what a Bloom filter holds: an array's elements, and otherwise the values.
func memberType(t *column.Type) *column.Type {
	if t.Kind == column.Array {
		return t.Elem
	}
	return t
}

// Types describes the entries of a block.
func (x *Index) Types() []*column.Type {
	return slices.Repeat([]*column.Type{column.TypeBytea}, len(x.keys))
}

// Version differs between two indexes over the same columns if their entries may differ.
// Stored entries of another version are made again.
func (x *Index) Version() string {
	version := fmt.Sprint(formatVersion)
	for _, k := range x.keys {
		text := expr.Format(k.Expr, func(col int) string { return fmt.Sprint("#", slices.Index(x.Columns, col)) })
		version += fmt.Sprintf(";%s;%d,%d;%T%[4]v", text, k.Type().Kind, k.Type().Scale, k.method)
	}
	return version
}
