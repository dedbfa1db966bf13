package fn

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// A UUID of version 7 starts with 48 bits of milliseconds. A snowflake ID is
//
//	0 | milliseconds (41 bits) | machine (10) | sequence (12)
const (
	uuidSequenceBits      = 20
	snowflakeMachineBits  = 10
	snowflakeSequenceBits = 12
	snowflakeTimeShift    = snowflakeMachineBits + snowflakeSequenceBits
)

func init() {
	const sample = "018df4a2-7b3c-7def-8123-456789abcdef"
	uuid := column.TypeUUID
	readUUID := func(p *pipeline) slot { return p.cast(p.input(0), uuid) }
	registerFamily(uuidCategory,
		Function{Name: "generateUUIDv4", Signature: "generateUUIDv4([anything])", Description: "A random UUID, of version 4.",
			Example: "substring(toString(generateUUIDv4()), 15, 1)", Answer: "4",
			Bind: uuidGenerator(func(out []column.Wide) {
				for i := range out {
					out[i] = versionedUUID(4, rand.Uint64(), rand.Uint64())
				}
			})},
		Function{Name: "generateUUIDv7", Signature: "generateUUIDv7([anything])", Description: "A UUID of version 7: the time, then a counter and random bits. Later ones are greater.",
			Example: "substring(toString(generateUUIDv7()), 15, 1)", Answer: "7", Bind: uuidGenerator((&idClock{sequenceBits: uuidSequenceBits}).fillUUIDs)},
		Function{Name: "dateTimeToUUIDv7", Signature: "dateTimeToUUIDv7(time)", Description: "A random UUID of version 7 for that time.",
			Example: "substring(toString(dateTimeToUUIDv7(toDateTime(1))), 1, 15)", Answer: "00000000-03e8-7", Bind: bindUUIDOfTime},
		Function{Name: "UUIDv7ToDateTime", Signature: "UUIDv7ToDateTime(uuid [, zone])", Description: "The time in a UUID of version 7, or 1970 for any other.",
			Example: "toString(UUIDv7ToDateTime(toUUID('" + sample + "')))", Answer: "2024-02-29 11:31:45.596", Bind: bindTimeOfUUID},
		Function{Name: "UUIDToNum", Signature: "UUIDToNum(uuid [, variant])", Description: "A UUID's 16 bytes. Variant 2 has Microsoft's order.",
			Example: "hex(UUIDToNum(toUUID('" + sample + "'), 2))", Answer: "A2F48D013C7BEF7D8123456789ABCDEF", Bind: withUUIDVariant(uuid, readUUID, wideAsBytes(uuid))},
		Function{Name: "UUIDStringToNum", Signature: "UUIDStringToNum(string [, variant])", Description: "UUIDToNum for a UUID's text.",
			Example: "hex(UUIDStringToNum('" + sample + "'))", Answer: "018DF4A27B3C7DEF8123456789ABCDEF", Bind: withUUIDVariant(column.TypeString, readUUID, wideAsBytes(uuid))},
		Function{Name: "UUIDNumToString", Signature: "UUIDNumToString(bytes [, variant])", Description: "The inverse of UUIDStringToNum.",
			Example: "UUIDNumToString(UUIDStringToNum('" + sample + "'))", Answer: sample,
			Bind: withUUIDVariant(typeSixteenBytes, func(p *pipeline) slot {
				return p.add(map1(typeSixteenBytes, uuid, func(s string) (column.Wide, error) { return wideOfBytes(s), nil }), p.cast(p.input(0), typeSixteenBytes))
			}, caster{env: new(Env)}.toText(uuid))},
		Function{Name: "toUUIDOrNull", Signature: "toUUIDOrNull(string)", Description: "Reads a UUID, giving NULL if it is not one.",
			Example: "isNull(toUUIDOrNull('x'))", Answer: "t", Bind: bindLenient(uuid.WithNullable(true))},
		Function{Name: "toUUIDOrDefault", Signature: "toUUIDOrDefault(string [, default])", Description: "Reads a UUID, giving a default if it is not one.",
			Example: "toUUIDOrDefault('x', toUUID('" + sample + "'))", Answer: sample, Bind: bindCastOrDefault(uuid, 1)},
		Function{Name: "generateSnowflakeID", Signature: "generateSnowflakeID([anything [, machine]])", Description: "A unique UInt64 made of the time, a machine's number and a counter.",
			Example: "generateSnowflakeID() > 0", Answer: "t", Bind: (&idClock{sequenceBits: snowflakeSequenceBits}).bindSnowflakes(rand.IntN(1 << snowflakeMachineBits))},
	)
	overload("empty", bindZeroIdentifier(true))
	overload("notEmpty", bindZeroIdentifier(false))
	registerFamily(conversionCategory, Function{Name: "toUUIDOrZero", Signature: "toUUIDOrZero(string)", Description: "Reads a UUID, giving zeros if it is not one.",
		Example: "toUUIDOrZero('x')", Answer: "00000000-0000-0000-0000-000000000000", Bind: bindLenient(uuid)})
	for name, t := range map[string]*column.Type{"DateTime": column.TypeDateTime, "DateTime64": millisecondTime} {
		from, to := "snowflakeIDTo"+name, "d"+name[1:]+"ToSnowflakeID"
		registerFamily(uuidCategory,
			Function{Name: from, Signature: from + "(id [, epoch [, zone]])", Description: "The time in a snowflake ID, whose epoch is so many milliseconds after 1970.",
				Example: "toYear(" + from + "(7204436857747984384))", Answer: "2024", Bind: bindTimeOfSnowflake(t)},
			Function{Name: to, Signature: to + "(time [, epoch])", Description: "The first snowflake ID of that time.",
				Example: to + "(toDateTime(1))", Answer: "4194304000", Bind: bindSnowflakeOfTime})
	}
	registerFamily(uuidCategory, Function{Name: "gen_random_uuid", Signature: "gen_random_uuid()", Description: "A random UUID, of version 4.",
		Example: "substring(gen_random_uuid()::text, 15, 1)", Answer: "4", Bind: fixed(volatile(column.TypeUUID, randomUUID))})
}

// bindZeroIdentifier tests whether a UUID or an address is all zeros.
func bindZeroIdentifier(wanted bool) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		switch t := soleType(args); {
		case t == nil:
		case t.Kind == column.IPv4:
			return test1(t, func(x int64) bool { return x == 0 == wanted }).asUInt8(), nil
		case t.Kind == column.UUID, t.Kind == column.IPv6:
			return test1(t, func(w column.Wide) bool { return w == column.UUIDOfBytes([16]byte{}) == wanted }).asUInt8(), nil
		}
		return nil, nil
	}
}

// idClock hands out ascending ticks: the milliseconds since 1970, then a sequence. One that runs out borrows from the future.
type idClock struct {
	sequenceBits int
	mu           sync.Mutex
	next         uint64
}

// reserve returns the first of n ticks.
func (c *idClock) reserve(n int) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := max(c.next, uint64(time.Now().UnixMilli())<<c.sequenceBits)
	c.next = first + uint64(n)
	return first
}

func (c *idClock) fillUUIDs(out []column.Wide) {
	tick := c.reserve(len(out))
	for i := range out {
		// The sequence lies around the bits of the version and the variant.
		out[i] = versionedUUID(7, tick>>uuidSequenceBits<<16|tick>>8&0xFFF, tick&0xFF<<54|rand.Uint64()>>10)
		tick++
	}
}

func (c *idClock) bindSnowflakes(ownMachine int) bindFunc {
	return func(_ *Env, args []Arg) (_ *Call, err error) {
		machine := ownMachine
		if len(args) == 2 {
			machine, err = constantSize(args[1], "machine", 0, 1<<snowflakeMachineBits-1)
		}
		if len(args) > 2 || err != nil {
			return nil, err
		}
		return idGenerator(column.TypeUInt64, args, func(out []int64) {
			tick := int64(c.reserve(len(out)))
			for i := range out {
				out[i] = tick>>snowflakeSequenceBits<<snowflakeTimeShift | int64(machine)<<snowflakeSequenceBits | tick&(1<<snowflakeSequenceBits-1)
				tick++
			}
		}), nil
	}
}

// idGenerator ignores its arguments, with which ClickHouse keeps two calls apart.
func idGenerator[T value](t *column.Type, args []Arg, fill func([]T)) *Call {
	call := newCall(t, shared(func(dst *column.Vector, _ []*column.Vector, rows int) error {
		fill(makeValues[T](dst, t, rows))
		return nil
	}))
	return call.asVolatile().ignoring(args...).handlingNulls()
}

func uuidGenerator(fill func([]column.Wide)) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) > 1 {
			return nil, nil
		}
		return idGenerator(column.TypeUUID, args, fill), nil
	}
}

func versionedUUID(version, first, second uint64) column.Wide {
	return column.Wide{Hi: int64(first&^0xF000|version<<12) ^ math.MinInt64, Lo: second&(1<<62-1) | 1<<63}
}

// withUUIDVariant binds a function that reads a UUID from an argument of type from, perhaps reorders its bytes, and writes it.
func withUUIDVariant(from *column.Type, read func(*pipeline) slot, write *Call) bindFunc {
	return func(env *Env, args []Arg) (_ *Call, err error) {
		if len(args) == 0 || len(args) > 2 || !accepts(args[:1], from) {
			return nil, nil
		}
		p, variant := newPipeline(env, args), 1
		if len(args) == 2 {
			if variant, err = constantSize(args[1], "variant", 1, 2); err != nil {
				return nil, err
			}
		}
		uuid := read(p)
		if variant == 2 {
			uuid = p.add(map1(column.TypeUUID, column.TypeUUID, func(w column.Wide) (column.Wide, error) {
				x := bits.ReverseBytes64(uint64(w.Hi ^ math.MinInt64))
				w.Hi = int64(x<<32|x>>32&0xFFFF<<16|x>>48) ^ math.MinInt64
				return w, nil
			}), uuid)
		}
		return p.call(p.add(write, uuid))
	}
}

// zonedIDTime returns t in the zone that rest may name, or nil if it holds something else.
func zonedIDTime(env *Env, t *column.Type, rest []Arg) (*column.Type, error) {
	z, err := zoningOf(env, t, rest)
	if z.zone == nil {
		return nil, err
	}
	zoned := *t
	zoned.Zone = z.name
	return &zoned, nil
}

func bindTimeOfUUID(env *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || !accepts(args[:1], column.TypeUUID) {
		return nil, nil
	}
	t, err := zonedIDTime(env, millisecondTime, args[1:])
	if t == nil {
		return nil, err
	}
	return map1(column.TypeUUID, t, func(w column.Wide) (int64, error) {
		first := uint64(w.Hi ^ math.MinInt64)
		return int64(first>>16) * int64(flag(first>>12&0xF == 7)), nil
	}).ignoring(args[1:]...), nil
}

func errIDTime(what string) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "the time is out of range for a %s", what)
}

func bindUUIDOfTime(_ *Env, args []Arg) (*Call, error) {
	if len(args) != 1 || args[0].Type.Kind != column.Instant {
		return nil, nil
	}
	call := map1(millisecondTime, column.TypeUUID, func(millis int64) (column.Wide, error) {
		if millis>>48 != 0 {
			return column.Wide{}, errIDTime("UUID")
		}
		return versionedUUID(7, uint64(millis)<<16|rand.Uint64()>>48, rand.Uint64()), nil
	})
	return call.asVolatile(), nil
}

// snowflakeEpoch returns the second argument, or 0 if there is none.
func snowflakeEpoch(args []Arg) (int64, error) {
	if len(args) < 2 {
		return 0, nil
	}
	epoch, err := constantSize(args[1], "epoch", 0, 1<<42)
	return int64(epoch), err
}

func bindTimeOfSnowflake(result *column.Type) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || !args[0].Type.IsInteger() {
			return nil, nil
		}
		epoch, err := snowflakeEpoch(args)
		if err != nil {
			return nil, err
		}
		t, err := zonedIDTime(env, result, args[min(len(args), 2):])
		if t == nil {
			return nil, err
		}
		millis := map1(column.TypeUInt64, millisecondTime, func(id int64) (int64, error) { return int64(uint64(id)>>snowflakeTimeShift) + epoch, nil })
		return millis.monotonic(true).then(caster{env.clickHouse(), Explicit}.cast(millisecondTime, t)).ignoring(args[1:]...), nil
	}
}

func bindSnowflakeOfTime(_ *Env, args []Arg) (*Call, error) {
	if len(args) == 0 || len(args) > 2 || args[0].Type.Kind != column.Instant {
		return nil, nil
	}
	epoch, err := snowflakeEpoch(args)
	if err != nil {
		return nil, err
	}
	return map1(millisecondTime, column.TypeUInt64, func(millis int64) (int64, error) {
		if (millis-epoch)>>(64-snowflakeTimeShift) != 0 {
			return 0, errIDTime("snowflake ID")
		}
		return (millis - epoch) << snowflakeTimeShift, nil
	}).ignoring(args[1:]...), nil
}

func randomUUID() column.Wide {
	var b [16]byte
	cryptorand.Read(b[:])
	return versionedUUID(4, binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:]))
}
