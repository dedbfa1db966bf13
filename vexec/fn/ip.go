package fn

import (
	"bytes"
	"net/netip"
	"strconv"
	"strings"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

// typeSixteenBytes holds an IPv6 address, a UUID or a 128-bit hash as bytes.
var typeSixteenBytes = &column.Type{Kind: column.FixedString, Length: 16}

func init() {
	v4, v6 := column.TypeIPv4, column.TypeIPv6
	registerIPReaders("toIPv4", nil, "an IPv4", "%s", "10.0.0.1", "0.0.0.0", ipReader(v4, column.ParsePaddedIPv4))
	registerIPReaders("toIPv6", nil, "an IPv6", "%s", "::ffff:10.0.0.1", "::", ipReader(v6, column.ParseIPv6))
	registerIPReaders("IPv4StringToNum", []string{"INET_ATON"}, "a UInt32", "%s", "167772161", "0", ipReader(column.TypeUInt32, column.ParseIPv4))
	registerIPReaders("IPv6StringToNum", []string{"INET6_ATON"}, "16 bytes", "IPv6NumToString(%s)", "::ffff:10.0.0.1", "::", func(failure ipFailure) *Call {
		return ipReader(v6, column.ParseIPv6)(failure).thenKeepingNulls(wideAsBytes(v6))
	})
	showIPv4 := func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		return column.AppendIPv4(text, args[0].Ints[row]), nil
	}
	registerFamily(ipCategory,
		Function{Name: "IPv4NumToString", Aliases: []string{"INET_NTOA"}, Signature: "IPv4NumToString(number)", Description: "A 32-bit number as a dotted address.",
			Example: "IPv4NumToString(167772161)", Answer: "10.0.0.1", Bind: takingAddress(writeText(showIPv4, v4))},
		Function{Name: "IPv4NumToStringClassC", Signature: "IPv4NumToStringClassC(number)", Description: "Like IPv4NumToString, with xxx for the last byte.",
			Example: "IPv4NumToStringClassC(167772161)", Answer: "10.0.0.xxx",
			Bind: takingAddress(writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
				text, err := showIPv4(text, args, row)
				return append(text[:bytes.LastIndexByte(text, '.')], ".xxx"...), err
			}, v4))},
		Function{Name: "IPv6NumToString", Aliases: []string{"INET6_NTOA"}, Signature: "IPv6NumToString(address)", Description: "An IPv6, or 16 bytes, as text.",
			Example: "IPv6NumToString(toIPv6('1:0:0::2'))", Answer: "1::2",
			Bind: takingAddress(writeText(func(text []byte, args []*column.Vector, row int) ([]byte, error) {
				return column.AppendAddr(text, column.AddrOfIPv6(args[0].Wides[row])), nil
			}, v6))},
		Function{Name: "IPv4ToIPv6", Signature: "IPv4ToIPv6(address)", Description: "The IPv6 address that an IPv4 one maps to; as 16 bytes, if given a number.",
			Example: "IPv4ToIPv6(toIPv4('10.0.0.1'))", Answer: "::ffff:10.0.0.1", Bind: func(env *Env, args []Arg) (*Call, error) {
				if len(args) == 1 && args[0].Type.IsInteger() {
					return mapIPv4ToIPv6().then(wideAsBytes(v6)), nil
				}
				return takingAddress(mapIPv4ToIPv6())(env, args)
			}},
		Function{Name: "IPv4CIDRToRange", Signature: "IPv4CIDRToRange(address, bits)", Description: "The first and last addresses of a network.",
			Example: "IPv4CIDRToRange(toIPv4('10.1.2.3'), 16)", Answer: "(10.1.0.0,10.1.255.255)", Bind: takingAddress(ipRange(v4))},
		Function{Name: "IPv6CIDRToRange", Signature: "IPv6CIDRToRange(address, bits)", Description: "The first and last addresses of a network.",
			Example: "IPv6CIDRToRange(toIPv6('1::2'), 112)", Answer: "(1::,1::ffff)", Bind: takingAddress(ipRange(v6))},
		Function{Name: "cutIPv6", Signature: "cutIPv6(address, bytes, bytes_if_IPv4)", Description: "The address as text, with its last bytes set to zero.",
			Example: "cutIPv6(toIPv6('10.1.2.3'), 10, 1)", Answer: "::ffff:10.1.2.0", Bind: takingAddress(writeText(writeCutIPv6, v6, column.TypeUInt8, column.TypeUInt8))},
		Function{Name: "isIPv4String", Signature: "isIPv4String(string)", Description: "Whether the text is an IPv4 address, with no leading zeros.",
			Example: "isIPv4String('10.0.0.256')", Answer: "0", Bind: fixed(test1(column.TypeString, isIPv4Text).asUInt8())},
		Function{Name: "isIPv6String", Signature: "isIPv6String(string)", Description: "Whether the text is an IPv6 address.",
			Example: "isIPv6String('::1')", Answer: "1", Bind: fixed(test1(column.TypeString, func(s string) bool {
				_, ok := column.ParseIPv6(s)
				return ok && strings.Contains(s, ":")
			}).asUInt8())},
		Function{Name: "isIPAddressInRange", Signature: "isIPAddressInRange(address, network)", Description: "Whether a network in CIDR notation holds an address of its own family.",
			Example: "isIPAddressInRange('10.1.2.3', '10.0.0.0/8')", Answer: "1", Bind: fixed(ipInRange(column.TypeString), ipInRange(v4), ipInRange(v6))},
	)
	registerFamily(otherCategory,
		Function{Name: "MACNumToString", Signature: "MACNumToString(number)", Description: "The low 48 bits of a number as a MAC address.",
			Example: "MACNumToString(1108152157455)", Answer: "01:02:03:04:05:0F", Bind: fixed(writeText(writeMAC, column.TypeUInt64), writeText(writeMAC, column.TypeInt64))},
		Function{Name: "MACStringToNum", Signature: "MACStringToNum(string)", Description: "A MAC address as a number, or 0 if it is not one.",
			Example: "MACStringToNum('01:02:03:04:05:0f')", Answer: "1108152157455", Bind: fixed(macReader(6))},
		Function{Name: "MACStringToOUI", Signature: "MACStringToOUI(string)", Description: "The first three bytes of a MAC address as a number, or 0 if it is not one.",
			Example: "MACStringToOUI('01:02:03:04:05:0f')", Answer: "66051", Bind: fixed(macReader(3))},
	)
}

// takingAddress binds a call whose first argument is whatever can be stored as its kind of address, and whose others are integers.
func takingAddress(call *Call) bindFunc {
	return func(_ *Env, args []Arg) (*Call, error) {
		if len(args) != len(call.Args) || !all(args[1:], isInteger) {
			return nil, nil
		}
		if mode, ok := leastMode(args[0].Type, call.Args[0]); !ok || mode == Explicit {
			return nil, nil
		}
		return call, nil
	}
}

// ipFailure is what becomes of text that is no address.
type ipFailure string

const (
	ipError   ipFailure = ""
	ipNull    ipFailure = "OrNull"
	ipZero    ipFailure = "OrZero"
	ipDefault ipFailure = "OrDefault"
)

// registerIPReaders adds a function that reads addresses, and its lenient forms. The example's call goes into shown.
func registerIPReaders(name string, aliases []string, result, shown, answer, zero string, reader func(ipFailure) *Call) {
	entry := func(failure ipFailure, otherwise, text, answer string, bind bindFunc) Function {
		name := name + string(failure)
		return Function{Name: name, Signature: name + "(string)", Description: "Reads an address as " + result + otherwise + ".",
			Example: strings.Replace(shown, "%s", name+"('"+text+"')", 1), Answer: answer, Bind: bind}
	}
	strict := entry(ipError, "", "10.0.0.1", answer, fixed(reader(ipError)))
	orNull := entry(ipNull, ", giving NULL if it is not one", "10.0.0.1", answer, fixed(reader(ipNull)))
	orDefault := entry(ipDefault, ", giving a default if it is not one", "x", zero, fixed(reader(ipZero)))
	if strict.Aliases = aliases; isIP(reader(ipError).Result) {
		fromText, to := strict.Bind, reader(ipError).Result
		strict.Signature, strict.Bind = name+"(value)", func(env *Env, args []Arg) (*Call, error) {
			if len(args) != 1 || accepts(args, column.TypeString) && !args[0].Type.Same(typeSixteenBytes) {
				return fromText(env, args)
			}
			return convert(env, args[0].Type, to)
		}
		orDefault.Signature, orDefault.Bind = orDefault.Name+"(string [, default])", bindOrFallback(to, orNull.Bind)
		registerFamily(ipCategory, entry(ipZero, ", giving "+zero+" if it is not one", "x", zero, fixed(reader(ipZero))))
	}
	registerFamily(ipCategory, strict, orNull, orDefault)
}

// bindOrFallback binds a conversion that gives its second argument, or else the type's default, where orNull gives NULL.
func bindOrFallback(to *column.Type, orNull bindFunc) bindFunc {
	return func(env *Env, args []Arg) (*Call, error) {
		if len(args) == 0 || len(args) > 2 {
			return nil, nil
		}
		p := newPipeline(env, args)
		fallback := p.input(1)
		if len(args) == 1 {
			fallback = p.add(constantCall(column.DefaultValue(to)))
		}
		return p.withFallback(p.bind(orNull, p.input(0)), fallback)
	}
}

func ipReader[T value](to *column.Type, parse func(string) (T, bool)) func(ipFailure) *Call {
	zero, _ := parse("::")
	return func(failure ipFailure) *Call {
		result := to.WithNullable(failure == ipNull)
		return &Call{Args: []*column.Type{column.TypeString}, Result: result, NewKernel: func() Kernel {
			var scratch column.Vector
			return func(dst *column.Vector, args []*column.Vector, rows int) error {
				out := makeValues[T](dst, result, rows)
				var nulls []bool
				for i, s := range values[string](args[0], &scratch) {
					var ok bool
					if out[i], ok = parse(s); ok {
						continue
					}
					switch out[i] = zero; {
					case failure == ipError:
						return errNotAddress(s)
					case failure == ipNull && nulls == nil:
						nulls = dst.MakeNulls()
						fallthrough
					case failure == ipNull:
						nulls[i] = true
					}
				}
				return nil
			}
		}}
	}
}

func errNotAddress(s string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid IP address: %q", column.Excerpt(s))
}

func isIPv4Text(s string) bool {
	_, ok := column.ParseIPv4(s)
	return ok
}

func ipRange(t *column.Type) *Call {
	return buildText(column.TupleOf(t, t), func() rowWriter {
		var ends column.Vector
		return func(text []byte, args []*column.Vector, row int) ([]byte, error) {
			if bits := args[1].Ints[row]; t.Kind == column.IPv4 {
				x, host := args[0].Ints[row], int64(^uint32(0)>>bits)
				copy(ends.MakeInts(t, 2), []int64{x &^ host, x | host})
			} else {
				first := column.BytesOfUUID(args[0].Wides[row])
				last := first
				for i := range first {
					host := byte(0xFF) >> max(bits-8*int64(i), 0)
					first[i], last[i] = first[i]&^host, last[i]|host
				}
				copy(ends.MakeWides(t, 2), []column.Wide{column.UUIDOfBytes(first), column.UUIDOfBytes(last)})
			}
			return column.AppendCells(text, &ends, 0, 2), nil
		}
	}, t, column.TypeUInt8)
}

func writeCutIPv6(text []byte, args []*column.Vector, row int) ([]byte, error) {
	addr := column.AddrOfIPv6(args[0].Wides[row])
	b, cut := addr.As16(), int(args[1+flag(addr.Is4In6())].Ints[row])
	if cut > len(b) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cut %d bytes from an address of %d", cut, len(b))
	}
	clear(b[len(b)-cut:])
	return column.AppendAddr(text, netip.AddrFrom16(b)), nil
}

func ipInRange(t *column.Type) *Call {
	return newCall(column.TypeBool, func() Kernel {
		var in flatArgs
		networks := textCache[netip.Prefix]{compile: func(s string) (netip.Prefix, error) {
			network, err := netip.ParsePrefix(s)
			if err != nil {
				err = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid network: %q", column.Excerpt(s)).WithHint("Write it as in 10.0.0.0/8.")
			}
			return network, err
		}}
		return func(dst *column.Vector, args []*column.Vector, rows int) error {
			args = in.of(args)
			flags := dst.MakeBools(rows)
			for i := range flags {
				network, err := networks.get(args[1].Strings[i])
				if err != nil {
					return err
				}
				var addr netip.Addr
				if t.Kind != column.String {
					addr = args[0].Addr(i)
				} else if addr, err = netip.ParseAddr(args[0].Strings[i]); err != nil {
					return errNotAddress(args[0].Strings[i])
				}
				flags[i] = flag(network.Contains(addr))
			}
			return nil
		}
	}, t, column.TypeString).asUInt8()
}

func writeMAC(text []byte, args []*column.Vector, row int) ([]byte, error) {
	for shift := 40; shift >= 0; shift -= 8 {
		text = append(appendHex(text, []byte{byte(args[0].Ints[row] >> shift)}), ':')
	}
	return text[:len(text)-1], nil
}

// macReader reads the first bytes of a MAC address, whatever stands between them.
func macReader(size int) *Call {
	return map1(column.TypeString, column.TypeUInt64, func(s string) (x int64, _ error) {
		if len(s) < 3*size-1 || len(s) > len("00:00:00:00:00:00") {
			return 0, nil
		}
		for i := range size {
			b, err := strconv.ParseUint(s[3*i:][:2], 16, 8)
			if x = x<<8 | int64(b); err != nil {
				return 0, nil
			}
		}
		return x, nil
	})
}
