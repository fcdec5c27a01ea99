package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

type figuresPage struct {
	admin.Figures
	Days                       int
	Periods                    []int
	ByAgent, ToClaim, ToAnswer chart
}

func (v visit) showFigures() error {
	days, err := strconv.Atoi(cmp.Or(v.typed("days"), strconv.Itoa(admin.DefaultDays)))
	if err != nil {
		return mess.Refuse(mess.Invalid, "That is no number of days. Go back, and choose a period.")
	}
	figures, err := ops.Figures.Call(v.Context(), v.relay, admin.Period{Days: days})
	if err != nil {
		return err
	}
	var agents, claims, answers []bar
	for _, a := range figures.Agents {
		agents = append(agents, bar{Label: a.Agent, Total: strconv.Itoa(a.Requests), Parts: []part{
			{Tone: "done", size: a.Answered}, {Tone: "open", size: a.Open}, {Tone: "closed", size: a.Unanswered},
		}})
	}
	median := func(bars []bar, who mess.Actor, d admin.Delays) []bar {
		if d.Count == 0 {
			return bars
		}
		return append(bars, bar{Label: who.String(), Total: d.Median.String(), Parts: []part{{Tone: "open", size: int(d.Median)}}})
	}
	for _, p := range figures.People {
		claims, answers = median(claims, p.Person, p.Claims), median(answers, p.Person, p.Answers)
	}
	return v.render(http.StatusOK, "figures", figuresPage{
		Figures: figures, Days: days, Periods: []int{1, 7, 30, 90},
		ByAgent: chartOf("Requests by agent", agents), ToClaim: chartOf("Median time to claim", claims), ToAnswer: chartOf("Median time to answer", answers),
	})
}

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
	Parts        []part
}

type part struct {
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
