package terminal

import (
	"strings"
	"time"

	"github.com/rivo/uniseg"
)

// Columns prints rows of short cells under a heading, lined up.
func (s *Screen) Columns(heading []string, rows [][]string) {
	rows = append([][]string{heading}, rows...)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	style := Dim
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(Pad(cell, widths[i]+2))
		}
		s.Line(style.Of(strings.TrimRight(line.String(), " ")))
		style = Plain
	}
}

// MomentOr shows a time to the minute, or other words for a zero one.
func MomentOr(t time.Time, other string) string {
	if t.IsZero() {
		return other
	}
	return moment(t)
}
