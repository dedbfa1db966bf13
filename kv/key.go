package kv

import "encoding/binary"

// Space is the first byte of a key. The package comment lists what each holds.
type Space byte

const (
	version   Space = 'V'
	Counters  Space = 'c'
	Schemas   Space = 'n'
	Tables    Space = 't'
	Views     Space = 'v'
	Roles     Space = 'r'
	Access    Space = 'a'
	Parts     Space = 'p'
	Masks     Space = 'm'
	Sides     Space = 's'
	Detached  Space = 'x'
	Tokens    Space = 'k'
	Drawn     Space = 'd'
	Flushed   Space = 'f'
	Refreshes Space = 'h'
	Log       Space = 'l'
	Due       Space = 'e'
	Clock     Space = 'w'
	Shard     Space = 'g'
	Payloads  Space = 'y'
)

// Key is a key in some space.
type Key []byte

// Key returns the key made of the given numbers.
func (s Space) Key(numbers ...uint64) Key {
	key := append(make(Key, 0, 1+3*8), byte(s))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// NamedKey returns the key made of a name.
func (s Space) NamedKey(name string) Key { return append(s.Key(), name...) }

// Number returns the first number of a key.
func (k Key) Number() uint64 { return k.NumberAt(0) }

// NumberAt returns one of a key's numbers.
func (k Key) NumberAt(i int) uint64 { return binary.BigEndian.Uint64(k[1+8*i:]) }
