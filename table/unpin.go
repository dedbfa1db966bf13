package table

import (
	"strings"

	"github.com/pgch/pgch/column"
)

// unpin replaces blocks of strings by copies, once their dictionaries come to more than some bytes.
// A few rows from each of many large dictionaries would keep every page of them in memory.
func unpin(blocks []*column.Vector, room int64) {
	var last column.Dictionary
	for i, v := range blocks {
		if v.Shape != column.Dict || v.Len == 0 {
			continue
		}
		entries := int(v.MaxCode-v.MinCode) + 1
		if v.Dict != last {
			last, room = v.Dict, room-int64(entries)*int64(len(v.Str(0))+len(v.Str(v.Len-1)))/2
		}
		if room < 0 && 2*entries > v.Len {
			copied := &column.Vector{Type: v.Type}
			copied.Append(v)
			for row, s := range copied.Strings {
				copied.Strings[row] = strings.Clone(s)
			}
			blocks[i] = copied
		}
	}
}
