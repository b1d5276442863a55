package report

import (
	"fmt"
	"html"
	"strings"
)

// The chart's geometry, in pixels.
const (
	chartWidth = 860
	margin     = 16
	labelWidth = 330
	barWidth   = 430
	rowHeight  = 24
)

// Panel is rows whose rates share one scale.
type Panel struct {
	Title string
	Rows  []Row
}

// Chart draws rates as an SVG bar chart. Each scale is linear and starts at 0.
func Chart(panels []Panel) string {
	var body strings.Builder
	y := margin
	for _, panel := range panels {
		if len(panel.Rows) == 0 {
			continue
		}
		y += rowHeight
		fmt.Fprintf(&body, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", margin, y-8, html.EscapeString(panel.Title))
		top := 1.0
		for _, row := range panel.Rows {
			top = max(top, row.Rate)
		}
		for _, row := range panel.Rows {
			system, colour, value := "raftid "+row.System, "#1f6feb", Number(row.Rate)
			if row.Peer {
				system, colour = row.System, "#9aa4af"
			}
			if row.Problem != "" {
				value += " (failed)"
			}
			label, width := fmt.Sprintf("%s: %s, %s", system, row.Call, row.Via), barWidth*row.Rate/top
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y+14, html.EscapeString(label))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, labelWidth, y, width, rowHeight-6, colour)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", labelWidth+width+6, y+14, value)
			y += rowHeight
		}
		y += margin
	}
	// The background keeps the text readable on a dark page.
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>IDs a second: raftid beside its peers</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, chartWidth, y, body.String())
}
