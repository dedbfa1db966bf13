package fn

import (
	"net/netip"

	"github.com/pgch/pgch/column"
	"github.com/pgch/pgch/sqlerr"
)

func init() {
	define := func(name, description, answer string, call *Call) {
		registerFamily(ipCategory, Function{Name: name, Signature: name + "(inet)", Description: description, Example: name + "('10.1.2.3/24'::inet)", Answer: answer, Bind: fixed(call)})
	}
	number := func(f func(netip.Prefix) int) *Call {
		return map1(column.TypeInet, column.TypeInt32, func(s string) (int64, error) { return int64(f(column.DecodeInet(s))), nil })
	}
	define("host", "The address alone, as text.", "10.1.2.3",
		rewriteText(column.TypeInet, func(text []byte, s string) []byte { return column.DecodeInet(s).Addr().AppendTo(text) }))
	define("family", "4 for an IPv4 address and 6 for an IPv6 one.", "4", number(func(p netip.Prefix) int { return 4 + 2*int(flag(p.Addr().Is6())) }))
	define("masklen", "The number of bits in the network.", "24", number(netip.Prefix.Bits))
	define("network", "The network alone, as a cidr.", "10.1.2.0/24", mapInet(column.TypeCIDR, netip.Prefix.Masked))
	define("broadcast", "The last address of the network.", "10.1.2.255/24",
		mapInet(column.TypeInet, func(p netip.Prefix) netip.Prefix {
			return mixBits(p, p.Bits(), func(b, mask byte) byte { return b | ^mask })
		}))
	define("netmask", "The address whose ones are the network's bits.", "255.255.255.0",
		mapInet(column.TypeInet, func(p netip.Prefix) netip.Prefix {
			return mixBits(p, p.Addr().BitLen(), func(_, mask byte) byte { return mask })
		}))
	define("hostmask", "The address whose ones are the host's bits.", "0.0.0.255",
		mapInet(column.TypeInet, func(p netip.Prefix) netip.Prefix {
			return mixBits(p, p.Addr().BitLen(), func(_, mask byte) byte { return ^mask })
		}))
	registerFamily(ipCategory, Function{Name: "set_masklen", Signature: "set_masklen(inet, bits)", Description: "The address with a network of that many bits.",
		Example: "set_masklen('10.1.2.3'::inet, 8)", Answer: "10.1.2.3/8", Bind: bindSetMasklen})

	within := func(a, b netip.Prefix) bool { return a.Bits() >= b.Bits() && b.Contains(a.Addr()) }
	inside := func(a, b netip.Prefix) bool { return a.Bits() > b.Bits() && within(a, b) }
	registerFamily(ipCategory,
		Function{Name: "<<=", Signature: "inet <<= inet, or inet << inet", Description: "Whether the left network lies within the right. << also wants it smaller.",
			Example: "'10.1.2.3'::inet <<= '10.0.0.0/8'", Answer: "t", Bind: testInets(within)},
		Function{Name: ">>=", Signature: "inet >>= inet, or inet >> inet", Description: "Whether the left network holds the right. >> also wants it larger.",
			Example: "'10.1.2.3'::inet >>= '10.0.0.0/8'", Answer: "f", Bind: testInets(func(a, b netip.Prefix) bool { return within(b, a) })})
	overload("<<", testInets(inside))
	overload(">>", testInets(func(a, b netip.Prefix) bool { return inside(b, a) }))
	overload("&&", testInets(netip.Prefix.Overlaps))
	for _, symbol := range []string{"+", "-"} {
		overload(symbol, func(_ *Env, args []Arg) (*Call, error) {
			if hasKind(args, column.Inet) {
				return nil, sqlerr.Unsupported("arithmetic on inet")
			}
			return nil, nil
		})
	}
}

func mapInet(to *column.Type, f func(netip.Prefix) netip.Prefix) *Call {
	return map1(column.TypeInet, to, func(s string) (string, error) { return column.EncodeInet(f(column.DecodeInet(s))), nil })
}

// mixBits combines each byte of p's address with that of its mask, and gives the result a network of so many bits.
func mixBits(p netip.Prefix, bits int, mix func(b, mask byte) byte) netip.Prefix {
	address := p.Addr().AsSlice()
	for i, b := range address {
		address[i] = mix(b, ^(0xFF >> max(p.Bits()-8*i, 0)))
	}
	mixed, _ := netip.AddrFromSlice(address)
	return netip.PrefixFrom(mixed, bits)
}

func testInets(f func(a, b netip.Prefix) bool) bindFunc {
	call := test2(func(a, b string) bool { return f(column.DecodeInet(a), column.DecodeInet(b)) })
	call.Args = []*column.Type{column.TypeInet, column.TypeInet}
	return func(_ *Env, args []Arg) (*Call, error) {
		if !accepts(args, call.Args...) || args[0].Type.Kind != column.Inet && args[1].Type.Kind != column.Inet {
			return nil, nil
		}
		return call, nil
	}
}

func bindSetMasklen(_ *Env, args []Arg) (*Call, error) {
	if !accepts(args, column.TypeInet, column.TypeInt64) {
		return nil, nil
	}
	t := column.TypeInet
	if args[0].Type.Same(column.TypeCIDR) {
		t = column.TypeCIDR
	}
	return map2(t, column.TypeInt64, t, func(s string, bits int64) (string, error) {
		addr := column.DecodeInet(s).Addr()
		if bits == -1 {
			bits = int64(addr.BitLen())
		}
		p := netip.PrefixFrom(addr, int(bits))
		if !p.IsValid() {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "invalid mask length: %d", bits)
		}
		if t == column.TypeCIDR {
			p = p.Masked()
		}
		return column.EncodeInet(p), nil
	}), nil
}
