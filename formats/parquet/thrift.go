package parquet

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
)

// Thrift's compact protocol, for the structs of metadata.go. A field's tag is its number. Pointers and
// slices are optional and all else is required. The decoder allocates only for bytes that are there.

const (
	wireTrue byte = 1 + iota
	wireFalse
	wireInt8
	wireInt16
	wireInt32
	wireInt64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
)

// maxThriftDepth bounds recursion in fields that are passed over. The known ones nest 7 deep.
const maxThriftDepth = 32

var (
	errShort  = errors.New("it ends early")
	errThrift = errors.New("it is not valid Thrift")
)

// cursor reads bytes in order. After its first error it gives zeros.
type cursor struct {
	data []byte
	err  error
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.data, c.err = nil, err
	}
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.fail(errShort)
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uvarint() uint64 {
	x, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.fail(errShort)
		return 0
	}
	c.data = c.data[size:]
	return x
}

func (c *cursor) varint() int64 {
	x := c.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// prefixed takes bytes that follow their count as a 32-bit number.
func (c *cursor) prefixed() []byte {
	if size := c.take(4); size != nil {
		return c.take(uint64(binary.LittleEndian.Uint32(size)))
	}
	return nil
}

// decodeThrift fills the struct that dst points to, and returns how many bytes it took.
func decodeThrift(data []byte, dst any) (int, error) {
	d := thriftDecoder{cursor{data: data}}
	d.value(reflect.ValueOf(dst).Elem(), wireStruct, 0)
	return len(data) - len(d.data), d.err
}

type thriftDecoder struct{ cursor }

// value decodes into v, or passes over a value if v is the zero Value.
func (d *thriftDecoder) value(v reflect.Value, wire byte, depth int) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	known := v.IsValid()
	if depth > maxThriftDepth || known && wireFamily(wireOf(v.Type())) != wireFamily(wire) {
		d.fail(errThrift)
		return
	}
	switch wire {
	case wireTrue, wireFalse:
		if known {
			v.SetBool(wire == wireTrue)
		}
	case wireInt8:
		if x := d.byte(); known {
			v.SetInt(int64(int8(x)))
		}
	case wireInt16, wireInt32, wireInt64:
		if x := d.varint(); known && v.OverflowInt(x) {
			d.fail(errThrift)
		} else if known {
			v.SetInt(x)
		}
	case wireDouble:
		d.take(8)
	case wireUUID:
		d.take(16)
	case wireBinary:
		if b := d.take(d.uvarint()); known {
			v.SetString(string(b))
		}
	case wireList, wireSet:
		d.list(v, depth+1)
	case wireMap:
		d.skipMap(depth + 1)
	case wireStruct:
		d.fields(v, depth+1)
	default:
		d.fail(errThrift)
	}
}

func (d *thriftDecoder) list(v reflect.Value, depth int) {
	head := d.byte()
	count := uint64(head >> 4)
	if count == 15 {
		count = d.uvarint()
	}
	for ; count > 0 && d.err == nil; count-- {
		var member reflect.Value
		if v.IsValid() {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			member = v.Index(v.Len() - 1)
		}
		d.value(member, memberWire(head&15), depth)
	}
}

func (d *thriftDecoder) skipMap(depth int) {
	count := d.uvarint()
	if count == 0 {
		return
	}
	for wires := d.byte(); count > 0 && d.err == nil; count-- {
		d.value(reflect.Value{}, memberWire(wires>>4), depth)
		d.value(reflect.Value{}, memberWire(wires&15), depth)
	}
}

func (d *thriftDecoder) fields(v reflect.Value, depth int) {
	var numbers []int64
	if v.IsValid() {
		numbers = fieldNumbers[v.Type()]
	}
	var seen uint32
	for number, head := int64(0), d.byte(); head != 0; head = d.byte() {
		if number += int64(head >> 4); head>>4 == 0 {
			number = d.varint()
		}
		var field reflect.Value
		for i := range numbers {
			if numbers[i] == number {
				field, seen = v.Field(i), seen|1<<i
			}
		}
		d.value(field, head&15, depth)
	}
	for i := range numbers {
		if seen&(1<<i) == 0 && !isOptional(v.Field(i)) {
			d.fail(errThrift)
		}
	}
}

// memberWire is how a collection's members lie: a boolean, which as a field is all in its head, takes a byte.
func memberWire(wire byte) byte {
	if wire == wireTrue || wire == wireFalse {
		return wireInt8
	}
	return wire
}

func wireFamily(wire byte) byte {
	switch wire {
	case wireFalse:
		return wireTrue
	case wireInt16, wireInt32:
		return wireInt64
	}
	return wire
}

func wireOf(t reflect.Type) byte {
	switch t.Kind() {
	case reflect.Bool:
		return wireTrue
	case reflect.Int8:
		return wireInt8
	case reflect.Int32:
		return wireInt32
	case reflect.Int64:
		return wireInt64
	case reflect.String:
		return wireBinary
	case reflect.Slice:
		return wireList
	}
	return wireStruct
}

func isOptional(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice
}

// fieldNumbers holds the tags of every struct in a footer or a page header.
var fieldNumbers = func() map[reflect.Type][]int64 {
	all := map[reflect.Type][]int64{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice:
			visit(t.Elem())
		case reflect.Struct:
			var numbers []int64
			for field := range t.Fields() {
				number, _ := strconv.ParseInt(field.Tag.Get("thrift"), 10, 16)
				numbers = append(numbers, number)
				visit(field.Type)
			}
			all[t] = numbers
		}
	}
	visit(reflect.TypeFor[footer]())
	visit(reflect.TypeFor[pageHeader]())
	return all
}()

// appendThrift appends the struct that src points to.
func appendThrift(dst []byte, src any) []byte {
	return appendThriftValue(dst, reflect.ValueOf(src).Elem())
}

func appendThriftValue(dst []byte, v reflect.Value) []byte {
	switch wireOf(v.Type()) {
	case wireTrue:
		return dst
	case wireInt8:
		return append(dst, byte(v.Int()))
	case wireInt32, wireInt64:
		return binary.AppendVarint(dst, v.Int())
	case wireBinary:
		return append(binary.AppendUvarint(dst, uint64(v.Len())), v.String()...)
	case wireList:
		if dst = append(dst, byte(min(v.Len(), 15))<<4|wireOf(v.Type().Elem())); v.Len() >= 15 {
			dst = binary.AppendUvarint(dst, uint64(v.Len()))
		}
		for i := range v.Len() {
			dst = appendThriftValue(dst, v.Index(i))
		}
		return dst
	}
	previous := int64(0)
	for i, number := range fieldNumbers[v.Type()] {
		field := v.Field(i)
		if isOptional(field) && field.IsNil() {
			continue
		}
		field = reflect.Indirect(field)
		wire := wireOf(field.Type())
		if wire == wireTrue && !field.Bool() {
			wire = wireFalse
		}
		// No two fields of a struct are more than 15 apart, so the short head always serves.
		dst, previous = appendThriftValue(append(dst, byte(number-previous)<<4|wire), field), number
	}
	return append(dst, 0)
}
