package column

import "testing"

func TestLimitedStrings(t *testing.T) {
	checkTexts(t, &Type{Kind: VarChar, Length: 2}, TextOptions{}, map[string]string{
		"a ": "a ", "東京": "東京", "東京  ": "東京", "é   ": "é ", "abc": "!22001", "東京都": "!22001",
	})
	checkTexts(t, &Type{Kind: Char, Length: 2}, TextOptions{}, map[string]string{"": "  ", "é": "é ", "ab  ": "ab", " ab": "!22001"})
	checkTexts(t, &Type{Kind: FixedString, Length: 2}, TextOptions{}, map[string]string{"a": "a", "é": "é", "ab ": "!22001"})
}

func TestBoolText(t *testing.T) {
	checkTexts(t, TypeBool, TextOptions{}, map[string]string{" YES ": "t", "tr": "t", "Of": "f", "0": "f", "o": "!22P02", "2": "!22P02"})
	checkTexts(t, TypeBool, TextOptions{ClickHouse: true}, map[string]string{"t": "true", "f": "false"})
}

func TestEnumText(t *testing.T) {
	enum := &Type{Kind: Enum, Labels: []EnumLabel{{"off", -1}, {"2", 1}, {"high", 2}}}
	checkTexts(t, enum, TextOptions{}, map[string]string{"high": "high", "-1": "off", "2": "2", "High": "!22P02", "3": "!22P02"})
}

func TestByteaText(t *testing.T) {
	checkTexts(t, TypeBytea, TextOptions{}, map[string]string{
		"": `\x`, `\x0A ff`: `\x0aff`, `a\\\001`: `\x615c01`, `\x0`: "!22023", `\x0 a`: "!22023", `\400`: "!22P02", `a\`: "!22P02",
	})
}

func TestUUIDText(t *testing.T) {
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	checkTexts(t, TypeUUID, TextOptions{}, map[string]string{
		"{A0EEBC999C0B4EF8BB6D6BB9BD380A11}": id, "a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11": id,
		id[:35]: "!22P02", id + "-": "!22P02", "{" + id: "!22P02",
	})
	if UUIDOfBytes([16]byte{0x7F}).Compare(UUIDOfBytes([16]byte{0x80})) >= 0 {
		t.Error("UUIDs do not order as their bytes do")
	}
}
