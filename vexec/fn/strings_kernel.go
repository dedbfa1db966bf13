package fn

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/pgch/pgch/budget"
	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// overloads is like fixed, but where a call takes an Int64 any integer will do,
// since counts and positions are as often unsigned as not.
func overloads(calls ...*Call) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		args = slices.Clone(args)
		for i, arg := range args {
			if arg.Type.IsInteger() {
				args[i].Type = column.TypeInt64
			}
		}
		return fixed(calls...)(env, args)
	}
}

// byDialect binds with one of two meanings.
func byDialect(postgres, clickHouse bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if env.ClickHouse {
			return clickHouse(env, args)
		}
		return postgres(env, args)
	}
}

// inClickHouseDialect binds a name that only ClickHouse has, which means the same in both dialects.
func inClickHouseDialect(bind bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		own := *env
		own.ClickHouse = true
		return bind(&own, args)
	}
}

// perWorker lets a call keep scratch memory in its closures, by building it anew for each worker.
func perWorker(build func() *Call) *Call {
	call := build()
	call.NewKernel = func() Kernel { return build().NewKernel() }
	return call
}

// asUInt8 gives a test the type that ClickHouse's own tests have.
func (c *Call) asUInt8() *Call {
	number := c.then(relabel(column.TypeBool, column.TypeUInt8))
	number.Prefix = c.Prefix
	return number
}

// flatArgs is scratch memory for reading every argument as Flat.
type flatArgs struct {
	flat    []*column.Vector
	scratch []column.Vector
}

func (f *flatArgs) of(args []*column.Vector) []*column.Vector {
	if f.flat == nil {
		f.flat, f.scratch = make([]*column.Vector, len(args)), make([]column.Vector, len(args))
	}
	for i, arg := range args {
		f.flat[i] = arg.Flatten(&f.scratch[i])
	}
	return f.flat
}

// maxKeptBuffer is the most scratch memory that a kernel holds between batches.
const maxKeptBuffer = 4 << 20

// checkLength fails if count pieces of a size, after so many bytes, are more than one call may build for one
// batch, and so for one value: 1 GB as in PostgreSQL, or less on a server with little memory.
func checkLength(bytes int, count, size int64) error {
	const most = 1 << 30
	switch {
	case size <= 0 || count <= int64(budget.MaxValue()-bytes)/size:
		return nil
	case count > int64(most-bytes)/size:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the result is longer than 1 GB")
	}
	return budget.Afford(bytes + int(count*size))
}

// checkRoom fails if text has no room for count more pieces of the given size, or the heap has none.
func checkRoom(text []byte, count, size int64) error {
	if err := checkLength(len(text), count, size); err != nil || count <= 0 {
		return err
	}
	if end := len(text) + int(count*size); end/budget.LargeBytes > len(text)/budget.LargeBytes {
		return budget.Afford(end)
	}
	return nil
}

// checkGrowth is for a batch's results that have passed the bytes that were last granted. It grants more.
func checkGrowth(text []byte) (granted int, err error) {
	if err := checkLength(0, int64(len(text)), 1); err != nil {
		return 0, err
	}
	return min(len(text)+budget.LargeBytes, budget.MaxValue()), budget.Afford(len(text))
}

// viewOf views bytes as a string, for a function that does not keep it.
func viewOf(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// rowWriter appends to text the result for one row of args, which are Flat.
type rowWriter func(text []byte, args []*column.Vector, row int) ([]byte, error)

// errNullResult is how a rowWriter gives NULL. Its call must be orNull.
var errNullResult = errors.New("the result is NULL")

// orNull marks a call that may give NULL though no argument is.
func (c *Call) orNull() *Call {
	c.Result = c.Result.WithNullable(true)
	return c
}

// buildText returns a call whose results for a batch share one allocation.
// Each worker calls newWriter once.
func buildText(result *column.Type, newWriter func() rowWriter, args ...*column.Type) *Call {
	return newCall(result, func() Kernel {
		var in flatArgs
		var b column.Builder
		write := newWriter()
		return func(dst *column.Vector, args []*column.Vector, rows int) (err error) {
			args = in.of(args)
			b.Reset()
			granted := budget.LargeBytes
			for row := range rows {
				switch b.Bytes, err = write(b.Bytes, args, row); {
				case err == nil && len(b.Bytes) <= granted:
					b.End()
				case err == nil:
					if granted, err = checkGrowth(b.Bytes); err != nil {
						return err
					}
					b.End()
				case err == errNullResult:
					b.EndNull()
				default:
					return err
				}
			}
			if b.Finish(dst, result); cap(b.Bytes) > maxKeptBuffer {
				b.Bytes = nil
			}
			return nil
		}
	}, args...)
}

// writeAs is buildText for a writer that all workers can share.
func writeAs(result *column.Type, write rowWriter, args ...*column.Type) *Call {
	return buildText(result, func() rowWriter { return write }, args...)
}

// writeText is writeAs for a result of type text.
func writeText(write rowWriter, args ...*column.Type) *Call {
	return writeAs(column.TypeString, write, args...)
}

// rewriteText is writeText for one string.
func rewriteText(arg *column.Type, write func(text []byte, s string) []byte) *Call {
	return writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		return write(text, args[0].Strings[row]), nil
	}, arg)
}

// test2 is test1 for two strings.
func test2(f func(a, b string) bool) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var in flatArgs
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			args = in.of(args)
			flags, a, b := dst.MakeBools(rows), args[0].Strings, args[1].Strings
			for i := range flags {
				flags[i] = flag(f(a[i], b[i]))
			}
			return nil
		}
	}, column.TypeString, column.TypeString)
}

// measure is what the positions and lengths in a string count.
type measure bool

const (
	inCharacters measure = false
	inBytes      measure = true
)

// eachByte and topBits have the lowest and the highest bit of each byte of a word.
const eachByte, topBits = 0x0101010101010101, 0x8080808080808080

// wordOf returns the first eight bytes of s.
func wordOf(s string) uint64 { return binary.LittleEndian.Uint64(readOnly(s)) }

// startsIn counts the bytes of a word that do not continue a character.
func startsIn(word uint64) int64 { return int64(8 - bits.OnesCount64(word&^(word<<1)&topBits)) }

func (m measure) length(s string) int64 {
	if m == inBytes {
		return int64(len(s))
	}
	return countCharacters(s)
}

func countCharacters(s string) (n int64) {
	for ; len(s) >= 8; s = s[8:] {
		n += startsIn(wordOf(s))
	}
	for _, c := range readOnly(s) {
		n += int64(flag(utf8.RuneStart(c)))
	}
	return n
}

// offset returns how many bytes the first n units of s take, or all of s if it has fewer.
func (m measure) offset(s string, n int64) int {
	if m == inBytes {
		return int(min(max(n, 0), int64(len(s))))
	}
	return offsetOfCharacter(s, n)
}

func offsetOfCharacter(s string, n int64) (at int) {
	if n <= 0 || n >= int64(len(s)) {
		return int(min(max(n, 0), int64(len(s))))
	}
	for ; n >= 8 && at+8 <= len(s); at += 8 {
		n -= startsIn(wordOf(s[at:]))
	}
	for ; at < len(s); at++ {
		if n -= int64(flag(utf8.RuneStart(s[at]))); n < 0 {
			break
		}
	}
	return at
}

// split is like offset, but counts a negative n from the end.
func (m measure) split(s string, n int64) int {
	if n < 0 {
		n += m.length(s)
	}
	return m.offset(s, n)
}
