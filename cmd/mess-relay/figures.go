package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func figuresCommand() *cobra.Command {
	var period admin.Period
	cmd := &cobra.Command{
		Use:   "figures",
		Short: "Count requests by agent, and time answers by person",
		Long: `Count the requests of the last days by agent, and show how long each person took
to claim and to answer: the median, and the time that 9 in 10 stayed within.`,
		Example: `  mess-relay figures
  mess-relay figures --days 7 --json`,
		Args: takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			if period.Days < 1 {
				return usageError(cmd, errors.New("--days must be 1 or more"))
			}
			figures, err := ops.Figures.Call(cmd.Context(), exchange, period)
			if err != nil {
				return err
			}
			return printResult(cmd, figures, func(out *terminal.Screen) { printFigures(out, figures) })
		}),
	}
	cmd.Flags().IntVar(&period.Days, "days", admin.DefaultDays, "how many days, with today, up to 90")
	return withJSON(cmd)
}

func printFigures(out *terminal.Screen, f admin.Figures) {
	out.Linef("%s since %s.", plaintext.Count(f.Requests, "request"), f.Since.Format("2 Jan 2006"))
	if f.Truncated {
		out.Linef("There were more. These are the newest.")
	}
	var agents, people [][]string
	for _, a := range f.Agents {
		agents = append(agents, []string{a.Agent, strconv.Itoa(a.Requests), strconv.Itoa(a.Answered), strconv.Itoa(a.Open), strconv.Itoa(a.Unanswered)})
	}
	for _, p := range f.People {
		row := []string{p.Person.String()}
		for _, d := range []admin.Delays{p.Claims, p.Answers} {
			if d.Count == 0 {
				row = append(row, "0", "-", "-")
			} else {
				row = append(row, strconv.Itoa(d.Count), d.Median.String(), d.P90.String())
			}
		}
		people = append(people, row)
	}
	if agents != nil {
		out.Line()
		out.Columns([]string{"AGENT", "REQUESTS", "ANSWERED", "OPEN", "UNANSWERED"}, agents)
	}
	if people != nil {
		out.Line()
		out.Columns([]string{"PERSON", "CLAIMS", "MEDIAN", "9 IN 10", "ANSWERS", "MEDIAN", "9 IN 10"}, people)
	}
}
