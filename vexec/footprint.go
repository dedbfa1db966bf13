package vexec

import (
	"reflect"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/vexec/agg"
	"github.com/pgch/pgch/vexec/fn"
)

// footprint estimates the bytes that some values keep alive. It follows their fields, so
// that no accumulator or table needs a count of its own to keep right, and it samples long
// slices, so that it takes microseconds. Nothing may change the values meanwhile.
func footprint(values ...any) (bytes int) {
	seen := visited{}
	for _, v := range values {
		bytes += seen.heapBytes(reflect.ValueOf(v), maxSampled)
	}
	return bytes
}

// maxSampled is how many elements of a slice stand for all of it. Slices in those get fewer.
const maxSampled = 64

// sharedTypes belong to the plan or to a stored part, and not to whoever refers to them.
var sharedTypes = map[reflect.Type]bool{
	reflect.TypeFor[*column.Type]():      true,
	reflect.TypeFor[column.Dictionary](): true,
	reflect.TypeFor[[]AggregateCall]():   true,
	reflect.TypeFor[*fn.Call]():          true,
	reflect.TypeFor[*agg.Call]():         true,
}

// visited holds the pointers that have been followed.
type visited map[uintptr]bool

// heapBytes leaves out the size of v itself.
func (seen visited) heapBytes(v reflect.Value, sampled int) (bytes int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() || sharedTypes[v.Type()] {
			return 0
		}
		if v.Kind() == reflect.Pointer {
			if seen[v.Pointer()] {
				return 0
			}
			seen[v.Pointer()] = true
		}
		return int(v.Elem().Type().Size()) + seen.heapBytes(v.Elem(), sampled)
	case reflect.Struct:
		for i := range v.NumField() {
			bytes += seen.heapBytes(v.Field(i), sampled)
		}
	case reflect.Array:
		if v.Type().Name() != "" && v.Type().Elem().Kind() == reflect.Slice {
			for i := range v.Len() {
				bytes += seen.heapBytes(v.Index(i), 4)
			}
		}
	case reflect.Map:
		if v.Type().Name() == "" {
			return 0 // only a map with a type of its own holds much, and belongs to one worker
		}
		n := 0
		for entries := v.MapRange(); n < sampled && entries.Next(); n++ {
			bytes += seen.heapBytes(entries.Value(), 4)
		}
		bytes = bytes * v.Len() / max(n, 1)
	case reflect.Slice:
		if sharedTypes[v.Type()] {
			return 0
		}
		element := v.Type().Elem()
		if n := min(v.Len(), sampled); n > 0 && element.Kind() > reflect.Complex128 {
			for i := range n {
				bytes += seen.heapBytes(v.Index(i*v.Len()/n), max(sampled/n, 4))
			}
			bytes = bytes * v.Len() / n
		}
		bytes += v.Cap() * int(element.Size())
	}
	return bytes
}
