package formats

import "testing"

const (
	binaryHeader = signature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryID     = "\x00\x02" + "\x00\x00\x00\x04\x00\x00\x00\x07"
	binaryRow    = binaryID + "\x00\x00\x00\x01a"
	binaryNull   = "\xff\xff\xff\xff"
)

func TestBinaryFraming(t *testing.T) {
	const oneRow = binaryHeader + binaryRow
	checkOutcomes(t, DefaultOptions(Binary), map[string]string{
		oneRow: "7[a]",
		oneRow + binaryID + binaryNull + "\xff\xff":                       "7[a]7 NULL;",
		signature + "\x00\x00\x00\x01" + "\x00\x00\x00\x02.." + binaryRow: "7[a]",

		"1,a\n": "22P04 line 1",
		signature + "\x00\x01\x00\x00" + "\x00\x00\x00\x00": "22P04 line 1",
		oneRow + "\xff\xff.":                          "22P04 line 2",
		oneRow + "\x00\x03":                           "22P04 line 2",
		oneRow + binaryID:                             "22P04 line 2",
		oneRow + binaryID + "\xff\xff\xff\xfe":        "22P04 line 2",
		oneRow + binaryID + "\x7f\xff\xff\xff":        "22P04 line 2",
		oneRow + binaryID + "\x00\x00\x00\x01\xff.":   "22021 line 2, column name",
		oneRow + "\x00\x02" + binaryNull + binaryNull: "23502 line 2, column id",
	})
}
