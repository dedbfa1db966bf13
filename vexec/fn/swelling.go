package fn

import (
	"slices"
	"strings"
)

var swelling = strings.Fields(`range arrayWithConstant arrayResize array_fill timeSlots mapPopulateSeries
	repeat space lpad rpad leftPad rightPad leftPadUTF8 rightPadUTF8 randomString randomStringUTF8 randomPrintableASCII`)

// Swells reports whether numbers among the call's arguments decide the size of its result, so that a small row can take long.
func (c *Call) Swells() bool { return slices.Contains(swelling, c.Name) }
