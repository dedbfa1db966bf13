package fn

import (
	"net/netip"

	"github.com/pgch/pgch/column"
)

func isIP(t *column.Type) bool { return t.Kind == column.IPv4 || t.Kind == column.IPv6 }

// ipConversion is otherConversion for a pair of which one is an IPv4 or an IPv6.
func ipConversion(from, to *column.Type) *conversion {
	switch f, t := from.Kind, to.Kind; {
	case f == column.IPv4 && to.IsNumber():
		return &conversion{CastMode(flag(!widens(column.TypeUInt32, to))), func(c caster) *Call {
			return relabel(from, column.TypeUInt32).then(c.cast(column.TypeUInt32, to))
		}}
	case from.IsInteger() && t == column.IPv4:
		return &conversion{Assignment, func(c caster) *Call { return c.cast(from, column.TypeUInt32).then(relabel(column.TypeUInt32, to)) }}
	case f == column.IPv4 && t == column.IPv6:
		return always(Implicit, mapIPv4ToIPv6)
	case f == column.IPv6 && t == column.IPv4:
		return always(Assignment, func() *Call { return ipOfInet(column.TypeIPv6, to, singleIPv6) })
	case from.Same(typeSixteenBytes) && t == column.IPv6:
		return always(Assignment, func() *Call {
			return map1(from, to, func(s string) (column.Wide, error) { return wideOfBytes(s), nil })
		})
	case f == column.IPv6 && to.Same(typeSixteenBytes):
		return always(Assignment, func() *Call { return wideAsBytes(from) })
	case f == column.String, f == column.VarChar:
		return &conversion{Assignment, func(c caster) *Call { return c.parse(from, to) }}
	case f == column.Inet:
		return always(Assignment, func() *Call { return ipOfInet(from, to, column.DecodeInet) })
	case t == column.Inet:
		return always(Implicit, func() *Call {
			return writeAs(to, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
				addr := args[0].Addr(row)
				return append(text, column.EncodeInet(netip.PrefixFrom(addr, addr.BitLen()))...), nil
			}, from)
		})
	}
	return nil
}

// commonIP is commonOf for two different types, of which ip is an IPv4 or an IPv6.
func commonIP(ip, other *column.Type) *column.Type {
	switch {
	case isIP(other):
		return column.TypeIPv6
	case other.Kind == column.Inet:
		return column.TypeInet
	case ip.Kind == column.IPv4 && other.IsUnsigned():
		return column.TypeUInt64
	case ip.Kind == column.IPv4 && other.IsInteger():
		return column.TypeInt64
	}
	return nil
}

func mapIPv4ToIPv6() *Call {
	return map1(column.TypeIPv4, column.TypeIPv6, func(x int64) (column.Wide, error) {
		return column.IPv6Of(column.AddrOfIPv4(x)), nil
	}).monotonic(true)
}

func singleIPv6(w column.Wide) netip.Prefix { return netip.PrefixFrom(column.AddrOfIPv6(w), 128) }

func ipOfInet[T value](from, to *column.Type, decode func(T) netip.Prefix) *Call {
	if to.Kind == column.IPv6 {
		return map1(from, to, func(x T) (column.Wide, error) {
			p := decode(x)
			return column.IPv6Of(p.Addr()), to.CheckIP(p)
		})
	}
	return map1(from, to, func(x T) (int64, error) {
		p := decode(x)
		address, _ := column.IPv4Of(p.Addr())
		return address, to.CheckIP(p)
	})
}

// wideOfBytes returns 16 bytes as a UUID or an IPv6. The value under a NULL may be shorter.
func wideOfBytes(s string) column.Wide {
	var b [16]byte
	copy(b[:], s)
	return column.UUIDOfBytes(b)
}

// wideAsBytes gives the bytes of a UUID or an IPv6, in the order of its text.
func wideAsBytes(from *column.Type) *Call {
	return writeAs(typeSixteenBytes, func(text []byte, args []*column.Vector, row int) ([]byte, error) {
		b := column.BytesOfUUID(args[0].Wides[row])
		return append(text, b[:]...), nil
	}, from)
}
