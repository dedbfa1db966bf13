package column

import (
	"net/netip"
	"testing"
)

func FuzzParseIP(f *testing.F) {
	for _, seed := range []string{"1.2.3.4", "255.255.255.255", "1.2.3", "1.2.3.4.", "1..2.3", "1.2.3.256", "01.2.3.4", "::", "::1.2.3.4", "::ffff:1.2.3.4", "1::2%e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		w, ok := ParseIPv6(s)
		if want, err := netip.ParseAddr(s); err == nil && want.Zone() == "" && (!ok || AddrOfIPv6(w).As16() != want.As16()) {
			t.Fatalf("%q is read as %v, %v", s, AddrOfIPv6(w), ok)
		}
		text := string(AppendAddr(nil, AddrOfIPv6(w)))
		if again, _ := ParseIPv6(text); ok && again != w {
			t.Fatalf("%q is printed as %q", s, text)
		}
	})
}

func TestIPOnTheWire(t *testing.T) {
	for _, c := range []struct {
		t          *Type
		inet, want string
	}{
		{TypeIPv4, "200.1.2.3/32", "200.1.2.3"}, {TypeIPv4, "200.1.2.0/24", ""}, {TypeIPv4, "1::2", ""},
		{TypeIPv6, "200.1.2.3", "::ffff:200.1.2.3"}, {TypeIPv6, "ff00::1/128", "ff00::1"}, {TypeIPv6, "ff00::/32", ""},
	} {
		inet, _ := ParseConst(TypeInet, c.inet, TextOptions{})
		for field, decode := range map[string]Decoder{c.inet: TextDecoder(c.t, TextOptions{}), string(BinaryEncoder(TypeInet)(nil, inet, 0)): BinaryDecoder(c.t)} {
			got, v, sent := "", NewVector(c.t, 1), NewVector(TypeInet, 1)
			if _, err := decode(v, []string{field}); err == nil {
				if _, err := BinaryDecoder(TypeInet)(sent, []string{string(BinaryEncoder(c.t)(nil, v, 0))}); err != nil {
					t.Fatal(err)
				}
				got = string(TextEncoder(TypeInet, TextOptions{})(nil, sent, 0))
			}
			if got != c.want {
				t.Errorf("%q as %s is %q, want %q", field, c.t, got, c.want)
			}
		}
	}
}

func TestDefaultsOfWideIdentifiers(t *testing.T) {
	for typ, want := range map[*Type]string{TypeIPv6: "::", TypeUUID: "00000000-0000-0000-0000-000000000000"} {
		if got := string(TextEncoder(typ, TextOptions{})(nil, DefaultValue(typ), 0)); got != want {
			t.Errorf("the default %s is %s, want %s", typ, got, want)
		}
	}
}
