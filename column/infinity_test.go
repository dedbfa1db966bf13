package column

import "testing"

func TestInfinitiesKeepTheirForms(t *testing.T) {
	for _, typ := range []*Type{TypeDate, TypeTimestamp, TypeTimestampTZ, {Kind: Timestamp}} {
		lo, hi := typ.timeRange()
		for text, x := range map[string]int64{"infinity": typ.Infinity(), "-infinity": ^typ.Infinity()} {
			v, err := ParseConst(typ, text, TextOptions{})
			if err != nil || v.Int(0) != x || lo <= x && x <= hi {
				t.Fatalf("%s as %v is %v, %v", text, typ, v, err)
			}
			back := NewVector(typ, 0)
			if _, err := BinaryDecoder(typ)(back, []string{string(BinaryEncoder(typ)(nil, v, 0))}); err != nil {
				t.Fatal(err)
			}
			if got := string(TextEncoder(typ, TextOptions{})(nil, back, 0)); got != text {
				t.Errorf("%s as %v comes back as %s", text, typ, got)
			}
		}
	}
}
