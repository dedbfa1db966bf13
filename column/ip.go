package column

import (
	"encoding/binary"
	"net/netip"
	"strings"
)

// IPv4 and IPv6 are single addresses, held as numbers. On the wire they are inet.

// AddrOfIPv4 returns the address in a value of kind IPv4.
func AddrOfIPv4(x int64) netip.Addr {
	return netip.AddrFrom4([4]byte{byte(x >> 24), byte(x >> 16), byte(x >> 8), byte(x)})
}

// AddrOfIPv6 returns the address in a value of kind IPv6.
func AddrOfIPv6(w Wide) netip.Addr { return netip.AddrFrom16(BytesOfUUID(w)) }

// IPv4Of returns an address as an IPv4, if it is one or is mapped from one.
func IPv4Of(addr netip.Addr) (int64, bool) {
	b := addr.As16()
	return int64(binary.BigEndian.Uint32(b[12:])), addr.Unmap().Is4()
}

// IPv6Of returns an address as an IPv6, mapping one of 4 bytes.
func IPv6Of(addr netip.Addr) Wide { return UUIDOfBytes(addr.As16()) }

// Addr returns a row of kind IPv4 or IPv6.
func (v *Vector) Addr(row int) netip.Addr {
	if v.Type.Kind == IPv4 {
		return AddrOfIPv4(v.Int(row))
	}
	return AddrOfIPv6(v.Wide(row))
}

// ParseIPv4 reads four decimal numbers with dots between them and no leading zeros.
func ParseIPv4(s string) (int64, bool) { return parseIPv4(s, false) }

// ParsePaddedIPv4 allows leading zeros, as ClickHouse's cast does.
func ParsePaddedIPv4(s string) (int64, bool) { return parseIPv4(s, true) }

func parseIPv4(s string, padded bool) (int64, bool) {
	var address int64
	at := 0
	for part := range 4 {
		start, octet := at, int64(0)
		for ; at < len(s) && isDigit(s[at]) && octet <= 255; at++ {
			octet = octet*10 + int64(s[at]-'0')
		}
		if at == start || octet > 255 || !padded && at > start+1 && s[start] == '0' || part < 3 && (at == len(s) || s[at] != '.') {
			return 0, false
		}
		address, at = address<<8|octet, at+1
	}
	return address, at > len(s)
}

// ParseIPv6 reads an address of either family.
func ParseIPv6(s string) (Wide, bool) {
	if strings.IndexByte(s, ':') < 0 {
		x, ok := ParseIPv4(s)
		return IPv6Of(AddrOfIPv4(x)), ok
	}
	addr, err := netip.ParseAddr(s)
	return IPv6Of(addr), err == nil && addr.Zone() == ""
}

// AppendAddr appends an address. As in PostgreSQL and ClickHouse, one of just 32 bits after :: ends in dotted form.
func AppendAddr(dst []byte, addr netip.Addr) []byte {
	if b := addr.As16(); [12]byte(b[:]) == [12]byte{} && b[12]|b[13] != 0 {
		return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(dst, "::"...))
	}
	return addr.AppendTo(dst)
}

func encodeIP(dst []byte, v *Vector, row int) []byte {
	if v.Type.Kind == IPv4 {
		return AppendIPv4(dst, v.Int(row))
	}
	return AppendAddr(dst, v.Addr(row))
}

func encodeBinaryIP(dst []byte, v *Vector, row int) []byte {
	addr := v.Addr(row)
	return appendBinaryInet(dst, netip.PrefixFrom(addr, addr.BitLen()), 0)
}

// ipParser allows the full-length mask with which drivers write an address as an inet.
func ipParser[T any](t *Type, parse func(string) (T, bool)) func(string) (T, error) {
	return func(s string) (T, error) {
		host, mask, masked := strings.Cut(s, "/")
		x, ok := parse(host)
		if isSix := masked && strings.Contains(host, ":"); !ok || isSix && mask != "128" || masked && !isSix && mask != "32" {
			return x, syntaxError(t, s)
		}
		return x, nil
	}
}

func binaryIPDecoder(t *Type) Decoder {
	parse := func(s string) (netip.Addr, error) {
		p, ok := readBinaryInet(s)
		if !ok {
			return netip.Addr{}, binaryError(t)
		}
		return p.Addr(), t.CheckIP(p)
	}
	if t.Kind == IPv4 {
		return intsDecoder(func(s string) (int64, error) {
			addr, err := parse(s)
			x, _ := IPv4Of(addr)
			return x, err
		})
	}
	return widesDecoder(func(s string) (Wide, error) {
		addr, err := parse(s)
		return IPv6Of(addr), err
	})
}

// CheckIP fails unless p is one address that t, of kind IPv4 or IPv6, can hold.
func (t *Type) CheckIP(p netip.Prefix) error {
	if !p.IsSingleIP() || t.Kind == IPv4 && !p.Addr().Unmap().Is4() {
		return rangeError(t, p.String())
	}
	return nil
}
