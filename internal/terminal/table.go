package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// Table prints one line for each request.
func (s *Screen) Table(requests []Request, now time.Time) {
	rows := [][]Span{Dim.each("REF", "STATUS", "AGE", "FROM", "WITH", "REQUEST")}
	for _, r := range requests {
		intent := Plain.Of(r.Intent)
		if r.Priority == mess.Urgent {
			intent = Bold.Of("(urgent) " + r.Intent)
		}
		status := styleOf(r.Status).Of(string(r.Status))
		if r.ApprovalRequired {
			status = Warn.Of("pending approval")
		}
		rows = append(rows, []Span{
			Plain.Of(string(r.Ref)), status, Plain.Of(age(now.Sub(r.Created))),
			Plain.Of(r.Requestor), Plain.Of(cmp.Or(r.Executor.String(), "-")), intent,
		})
	}
	const leastRoom = 20
	room := max(s.width-align(rows), leastRoom)
	for _, row := range rows {
		if last := &row[len(row)-1]; s.width > 0 {
			last.text = cut(last.text, room)
		}
		s.Line(row...)
	}
}

// Columns prints rows of plain cells under a heading, lined up.
func (s *Screen) Columns(heading []string, rows [][]string) {
	all := [][]Span{Dim.each(heading...)}
	for _, row := range rows {
		all = append(all, Plain.each(row...))
	}
	s.Rows(all)
}

// Rows prints rows with as many cells each, lined up.
func (s *Screen) Rows(rows [][]Span) {
	align(rows)
	for _, row := range rows {
		s.Line(row...)
	}
}

// align puts each cell on one line, and pads all but the last of a row to the width
// of their column. It returns where the last column starts.
func align(rows [][]Span) (start int) {
	const gap = 2
	widths := map[int]int{}
	for _, row := range rows {
		for i := range row {
			row[i].text = plaintext.Line(row[i].text)
			widths[i] = max(widths[i], uniseg.StringWidth(row[i].text)+gap)
		}
	}
	for i := range len(widths) - 1 {
		for _, row := range rows {
			row[i].text = Pad(row[i].text, widths[i])
		}
		start += widths[i]
	}
	return start
}

func (s Style) each(texts ...string) (spans []Span) {
	for _, text := range texts {
		spans = append(spans, s.Of(text))
	}
	return spans
}

// Pad fills text with spaces up to a width on the screen.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-uniseg.StringWidth(text)))
}

// cut shortens a line to a width on the screen.
func cut(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	end := 0
	for letters := uniseg.NewGraphemes(text); letters.Next(); {
		if width -= letters.Width(); width < 1 {
			break
		}
		_, end = letters.Positions()
	}
	return text[:end] + "…"
}

func age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return "now"
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/day)
}
