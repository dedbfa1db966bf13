package column

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/pgch/pgch/sqlerr"
)

// An Inet orders as in PostgreSQL, with addresses of 4 or 16 bytes:
//
//	bytes in an address (1) | network | bits in the network (1) | address

// EncodeInet returns an address and the length of its network as an Inet.
func EncodeInet(p netip.Prefix) string {
	var buf [2 + 2*16]byte
	b := append(append(buf[:0], byte(p.Addr().BitLen()/8)), p.Masked().Addr().AsSlice()...)
	return string(append(append(b, byte(p.Bits())), p.Addr().AsSlice()...))
}

// DecodeInet is the inverse of EncodeInet. The empty string is 0.0.0.0/0.
func DecodeInet(s string) netip.Prefix {
	if s == "" {
		return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	addr, _ := netip.AddrFromSlice([]byte(s[len(s)/2+1:]))
	return netip.PrefixFrom(addr, int(s[len(s)/2]))
}

func inetEncoder(t *Type) Encoder {
	return func(dst []byte, v *Vector, row int) []byte {
		p := DecodeInet(v.Str(row))
		if p.IsSingleIP() && t.Flavor != oidCIDR {
			return p.Addr().AppendTo(dst)
		}
		return p.AppendTo(dst)
	}
}

func (t *Type) parseInet(s string) (string, error) {
	host, length, masked := strings.Cut(s, "/")
	if missing := 3 - strings.Count(host, "."); masked && missing > 0 && !strings.Contains(host, ":") {
		host += strings.Repeat(".0", missing) // as in 10/8
	}
	addr, err := netip.ParseAddr(host)
	bits := uint64(addr.BitLen())
	if masked && err == nil {
		bits, err = strconv.ParseUint(length, 10, 8)
	}
	if p := netip.PrefixFrom(addr, int(bits)); err == nil && addr.Zone() == "" && p.IsValid() {
		return t.fitInet(p)
	}
	return "", syntaxError(t, s)
}

func (t *Type) fitInet(p netip.Prefix) (string, error) {
	if t.Flavor == oidCIDR && p != p.Masked() {
		return "", sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, p).WithDetail("Value has bits set to right of mask.")
	}
	return EncodeInet(p), nil
}

// wireFamily is the first byte of: family | bits | is cidr | bytes in the address | address.
func wireFamily(addr netip.Addr) byte {
	if addr.Is4() {
		return 2
	}
	return 3
}

func binaryInetEncoder(t *Type) Encoder {
	var isCIDR byte
	if t.Flavor == oidCIDR {
		isCIDR = 1
	}
	return func(dst []byte, v *Vector, row int) []byte {
		return appendBinaryInet(dst, DecodeInet(v.Str(row)), isCIDR)
	}
}

func appendBinaryInet(dst []byte, p netip.Prefix, isCIDR byte) []byte {
	return append(append(dst, wireFamily(p.Addr()), byte(p.Bits()), isCIDR, byte(p.Addr().BitLen()/8)), p.Addr().AsSlice()...)
}

func readBinaryInet(s string) (netip.Prefix, bool) {
	const header = 4
	if len(s) <= header || int(s[3]) != len(s)-header {
		return netip.Prefix{}, false
	}
	addr, _ := netip.AddrFromSlice([]byte(s[header:]))
	p := netip.PrefixFrom(addr, int(s[1]))
	return p, p.IsValid() && s[0] == wireFamily(addr)
}

func (t *Type) parseBinaryInet(s string) (string, error) {
	if p, ok := readBinaryInet(s); ok {
		return t.fitInet(p)
	}
	return "", binaryError(t)
}
