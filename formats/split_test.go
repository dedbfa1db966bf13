package formats

import "testing"

func TestTextFields(t *testing.T) {
	checkOutcomes(t, DefaultOptions(Text), map[string]string{
		"1\t\\N\n2\t\\\\N\n3\t\n":           `1 NULL;2[\N]3[]`,
		"1\t\\t\\n\\\t\\\n\\q\"\n":          "1[\t\n\t\nq\"]",
		"1\t\\101\\1010\\x41\\xg\\303\\251": "1[AA0Axgé]",
		"1\t\\377\n":                        "22021 line 1",
		"1\t\\0\n":                          "22021 line 1",
		"1\ta\tb\n":                         "22P04 line 1",
		"1\ta\n\n":                          `22P02 line 2, column id: ""`,
	})
}

func TestCSVFields(t *testing.T) {
	opts := DefaultOptions(CSV)
	checkOutcomes(t, opts, map[string]string{
		"1,\n2,\"\"\n\" 3 \", \\N\t\n": "1 NULL;2[]3[ \\N\t]",
		`1,"Smith, ""Jo"""`:            `1[Smith, "Jo"]`,
		"1,a\"b,c\"d\n2,\"a\"b\n":      "1[ab,cd]2[ab]",
		"1,a\n2,\"never closed\n3,c\n": "22P04 line 2",
	})
	opts.ForceNull = []bool{false, true}
	checkOutcomes(t, opts, map[string]string{"1,\"\"\n2,\n3,\"\"": "1 NULL;2 NULL;3 NULL;"})
	opts.ForceNotNull = []bool{false, true}
	checkOutcomes(t, opts, map[string]string{"1,\"\"\n2,\n3,": "1 NULL;2[]3[]"})
	checkOutcomes(t, Options{Format: CSV, Delimiter: ';', Quote: '\'', Escape: '\\', Null: "NA"}, map[string]string{
		"1;'it\\'s;\n\\\\\\x'\n2;NA\n3;'NA'\n4;\\\n": "1[it's;\n\\\\x]2 NULL;3[NA]4[\\]",
	})
}
