//go:build linux

package main

import (
	"fmt"
	"html"
	"math"
	"slices"
)

// chart draws, on a scale of doublings, a dot for each ratio against ClickHouse and a bar to each mean.
func chart(all []summary) []byte {
	const width, left, top, line, perDoubling, least, greatest = 820, 190, 56, 24, 70, -2, 6
	all = slices.DeleteFunc(all, func(s summary) bool { return s.other != "clickhouse" })
	x := func(ratio float64) float64 {
		return left + perDoubling*(min(max(math.Log2(ratio), least), greatest)-least)
	}
	height := top + line*len(all) + 12
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="20" font-weight="bold">ClickHouse's time or size over pgch's: bars are geometric means, dots are single measures</text>
`, width, height)
	for power := least; power <= greatest; power++ {
		ratio, colour := math.Exp2(float64(power)), "#ddd"
		if power == 0 {
			colour = "#333"
		}
		svg = fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="%s"/><text x="%.0[1]f" y="%[5]d" text-anchor="middle" fill="#555">%[6]gx</text>`+"\n", x(ratio), top-6, height-8, colour, top-12, ratio)
	}
	for i, s := range all {
		y := top + line*i + line/2
		svg = fmt.Appendf(svg, `<text x="12" y="%d">%s</text><text x="%d" y="%[1]d" text-anchor="end" font-weight="bold">%.1[4]fx</text><path d="M%.0f %dH%.0f" stroke="#9cc7e8" stroke-width="16"/>`,
			y+4, html.EscapeString(s.title), width-12, s.mean(), x(1), y, x(s.mean()))
		for _, ratio := range s.ratios {
			svg = fmt.Appendf(svg, `<circle cx="%.0f" cy="%d" r="2.5" fill="#14507a"/>`, x(ratio), y)
		}
		svg = append(svg, '\n')
	}
	return append(svg, "</svg>\n"...)
}
