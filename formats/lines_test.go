package formats

import "testing"

func TestLineEnds(t *testing.T) {
	checkOutcomes(t, DefaultOptions(CSV), map[string]string{
		"": "", "1,a\n2,b": "1[a]2[b]", "1,a\r\n2,\"b\"\r\n": "1[a]2[b]", "1,a\r2,b\r": "1[a]2[b]", "1,\"\r\"\n2,": "1[\r]2 NULL;",
		"1,a\n2,b\r\n": "22P04 line 2", "1,a\r\n2,b\n": "22P04 line 2", "1,a\r2,b\r3,c\n": "22P04 line 3",
		"\uFEFF1,a\n": "1[a]", "\uFEFF": "",
	})
}

func TestEndMarker(t *testing.T) {
	checkOutcomes(t, DefaultOptions(Text), map[string]string{
		"1\ta\n\\.\n\xff": "1[a]", "\\.\r\nx": "", "1\ta\\.\nx": "1[a]", "1\ta\\\\.\n": `1[a\.]`, "1\ta\\.b\n": "22P04 line 1",
	})
	checkOutcomes(t, DefaultOptions(CSV), map[string]string{
		"1,a\n\\.\n\"": "1[a]", "1,\\.\n": `1[\.]`, "1,\"\n\\.\n\"\n2,b\n": "1[\n\\.\n]2[b]",
	})
}

func TestHeader(t *testing.T) {
	opts := DefaultOptions(CSV)
	opts.Header = HeaderSkip
	checkOutcomes(t, opts, map[string]string{
		"": "", "any": "", "\"two\nlines\"\r\n1,a\r\nx,b": `22P02 line 4, column id: "x"`, "\"open\n1,a\n": "22P04 line 1",
	})
	opts.Header = HeaderMatch
	checkOutcomes(t, opts, map[string]string{
		"\uFEFF\"id\",name\n1,a": "1[a]", "id,title\n": "22P04 line 1", "id\n": "22P04 line 1", "id,name,\n": "22P04 line 1",
	})
}
