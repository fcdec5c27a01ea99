package console

import (
	"cmp"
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
		agents = append(agents, bar{Label: a.Agent, Total: strconv.Itoa(a.Requests), Parts: []segment{
			{Tone: "done", size: a.Answered}, {Tone: "open", size: a.Open}, {Tone: "closed", size: a.Unanswered},
		}})
	}
	median := func(bars []bar, who mess.Actor, d admin.Delays) []bar {
		if d.Count == 0 {
			return bars
		}
		return append(bars, bar{Label: who.String(), Total: d.Median.String(), Parts: []segment{{Tone: "open", size: int(d.Median)}}})
	}
	for _, p := range figures.People {
		claims, answers = median(claims, p.Person, p.Claims), median(answers, p.Person, p.Answers)
	}
	return v.render(http.StatusOK, "figures", figuresPage{
		Figures: figures, Days: days, Periods: []int{1, 7, 30, 90},
		ByAgent: chartOf("Requests by agent", agents), ToClaim: chartOf("Median time to claim", claims), ToAnswer: chartOf("Median time to answer", answers),
	})
}
