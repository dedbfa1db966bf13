package parts

import "encoding/binary"

// A cursor parses a payload. After a failure it returns zeros, so a parser need
// only check before it trusts a slice, and once at the end.
type cursor struct {
	rest   []byte
	failed bool
}

// require fails the cursor unless ok, and reports whether all is still well.
func (c *cursor) require(ok bool) bool {
	if !ok {
		c.rest, c.failed = nil, true
	}
	return !c.failed
}

// finish returns an error unless exactly the whole payload was parsed.
func (c *cursor) finish() error {
	if !c.require(len(c.rest) == 0) {
		return errMalformed
	}
	return nil
}

func (c *cursor) bytes(n int) []byte {
	if !c.require(n <= len(c.rest)) {
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) byte() byte {
	if b := c.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (c *cursor) uvarint() uint64 {
	x, n := binary.Uvarint(c.rest)
	if c.require(n > 0) {
		c.rest = c.rest[n:]
	}
	return x
}

func (c *cursor) varint() int64 {
	x := c.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

// count reads a number that may not exceed limit.
func (c *cursor) count(limit int) int { return int(c.offset(int64(limit))) }

func (c *cursor) offset(limit int64) int64 {
	if x := c.uvarint(); c.require(limit >= 0 && x <= uint64(limit)) {
		return int64(x)
	}
	return 0
}

func appendCount[T int | int64 | uint32](dst []byte, n T) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

func flag(b bool) byte {
	if b {
		return 1
	}
	return 0
}
