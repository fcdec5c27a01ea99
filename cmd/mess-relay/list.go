package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

func listCommand() *cobra.Command {
	var all bool
	var statuses []string
	var limit int
	cmd := &cobra.Command{
		Use:   "list [WORDS]",
		Short: "List requests",
		Long:  "List the open requests, newest first. WORDS keeps those that mention them all.",
		Example: `  mess-relay list
  mess-relay list --all garage
  mess-relay list --status declined,failed --json`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, words []string) error {
			if limit < 1 {
				return usageError(cmd, errors.New("--limit must be 1 or more"))
			}
			q := requests.Query{Text: strings.Join(words, " ")}
			for _, name := range statuses {
				status, err := mess.ParseStatus(name)
				if err != nil {
					return usageError(cmd, err)
				}
				q.Statuses = append(q.Statuses, status)
			}
			if !all && len(statuses) == 0 {
				q.Set = store.Open
			}
			found, err := listUpTo(cmd.Context(), exchange, q, limit)
			if err != nil {
				return err
			}
			return printResult(cmd, found, func(out *terminal.Screen) { found.print(out, progress(cmd), q) })
		}),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include finished requests")
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "only those with this `status`, finished or not")
	cmd.Flags().IntVarP(&limit, "limit", "n", 50, "the most to list")
	completeFlag(cmd, "status", "pending", "claimed", "needs_input", "needs_confirmation", "completed", "declined", "failed", "cancelled", "expired")
	return withJSON(cmd)
}

type listing struct {
	Requests []terminal.Request `json:"requests"`
	More     bool               `json:"more"`
	Problems []string           `json:"problems,omitempty"`
}

func listUpTo(ctx context.Context, exchange ops.Conn, q requests.Query, limit int) (listing, error) {
	found := listing{Requests: []terminal.Request{}, More: true}
	for found.More && len(found.Requests) < limit {
		q.Limit = limit - len(found.Requests)
		page, err := ops.List.Call(ctx, exchange, q)
		if err != nil {
			return found, err
		}
		for _, view := range page.Threads {
			found.Requests = append(found.Requests, terminal.Summarize(view))
		}
		q.Cursor, found.More, found.Problems = page.Next, page.Next != "", page.Problems
	}
	return found, nil
}

func (l listing) print(out, aside *terminal.Screen, q requests.Query) {
	switch {
	case len(l.Requests) > 0:
		out.Table(l.Requests, time.Now())
	case q.Set == store.Open:
		aside.Linef("No open requests. --all includes the finished ones.")
	default:
		aside.Linef("No requests.")
	}
	if l.More {
		aside.Linef("There are more. Raise --limit to see them.")
	}
	aside.Warnings(l.Problems...)
}
