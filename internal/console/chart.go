package console

import "fmt"

// chart is horizontal bars on one scale. Its widths are percentages, so that it fits any
// screen and its text keeps its size.
type chart struct {
	Title  string
	Height int
	Bars   []bar
}

type bar struct {
	Label, Total string
	Y            int
	Parts        []segment
}

type segment struct {
	Tone, X, Width string
	size           int
}

func chartOf(title string, bars []bar) chart {
	// The table below a chart has every row, and whole names.
	const maxBars, maxLabel, rowHeight = 10, 24, 44
	bars = bars[:min(len(bars), maxBars)]
	longest := 1
	for _, b := range bars {
		length := 0
		for _, p := range b.Parts {
			length += p.size
		}
		longest = max(longest, length)
	}
	percent := func(n int) string { return fmt.Sprintf("%.2f%%", 100*float64(n)/float64(longest)) }
	for i := range bars {
		b, x := &bars[i], 0
		b.Y = i * rowHeight
		if label := []rune(b.Label); len(label) > maxLabel {
			b.Label = string(label[:maxLabel-1]) + "…"
		}
		for j, p := range b.Parts {
			b.Parts[j].X, b.Parts[j].Width = percent(x), percent(p.size)
			x += p.size
		}
	}
	return chart{title, len(bars) * rowHeight, bars}
}
