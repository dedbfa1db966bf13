package jsondoc

import (
	"iter"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Kind is what a value is.
type Kind uint8

const (
	Missing Kind = iota
	Null
	Bool
	Integer // a number of any size with no fraction or exponent
	Float
	String
	Array
	Object
)

// Value is a part of a Parser's document. The zero Value is Missing.
type Value struct {
	p  *Parser
	at uint32
}

// Kind tells what the value is.
func (v Value) Kind() Kind {
	if v.p == nil {
		return Missing
	}
	return v.p.nodes[v.at].kind
}

// Source returns the value as it was written, a string without its quotes. It must not be Missing.
func (v Value) Source() string {
	n := &v.p.nodes[v.at]
	return v.p.text[n.start:n.end]
}

// Escaped reports whether a string's Source has escapes.
func (v Value) Escaped() bool { return v.p.nodes[v.at].escaped }

// Text returns the characters of a string. If it is Escaped, they last only until the document's next Text.
func (v Value) Text() string {
	if !v.Escaped() {
		return v.Source()
	}
	v.p.unescaped, _ = AppendUnescaped(v.p.unescaped[:0], v.Source())
	return unsafe.String(unsafe.SliceData(v.p.unescaped), len(v.p.unescaped))
}

// AppendUnescaped appends the characters that stand between a string's quotes, and reports whether its escapes are valid.
func AppendUnescaped(dst []byte, s string) ([]byte, bool) {
	for {
		at := strings.IndexByte(s, '\\')
		if at < 0 {
			return append(dst, s...), true
		}
		r, size := readEscape(s[at:])
		if size == 0 {
			return dst, false
		}
		dst, s = utf8.AppendRune(append(dst, s[:at]...), r), s[at+size:]
	}
}

// Members yields an object's keys and values, or an array's elements with Missing keys.
func (v Value) Members() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		if v.p == nil {
			return
		}
		nodes := v.p.nodes
		for at := v.at + 1; at < nodes[v.at].next; at = nodes[at].next {
			var key Value
			if nodes[v.at].kind == Object {
				key, at = Value{v.p, at}, at+1
			}
			if !yield(key, Value{v.p, at}) {
				return
			}
		}
	}
}

// Len returns the number of members.
func (v Value) Len() (n int) {
	for range v.Members() {
		n++
	}
	return n
}

// Field returns an object's first member with that key.
func (v Value) Field(name string, ignoreCase bool) (key, value Value) {
	if v.Kind() == Object {
		for key, value := range v.Members() {
			if text := key.Text(); text == name || ignoreCase && strings.EqualFold(text, name) {
				return key, value
			}
		}
	}
	return Value{}, Value{}
}

// Member returns a member of an array or an object, counting from 1 or back from -1.
func (v Value) Member(place int64) (key, value Value) {
	if place < 0 {
		place += int64(v.Len()) + 1
	}
	for key, value := range v.Members() {
		if place--; place == 0 {
			return key, value
		}
	}
	return Value{}, Value{}
}
