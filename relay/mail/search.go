package mail

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/store"
)

func (o *Service) search(ctx context.Context, me agent, s Search, p Paging) (page Page[Message], err error) {
	since, sinceErr := o.moment("since", s.Since)
	until, untilErr := o.moment("until", s.Until)
	if s.Room != "" {
		s.Room, err = o.roomNamed(ctx, s.Room, false)
	}
	if err := cmp.Or(sinceErr, untilErr, err); err != nil {
		return page, err
	}
	words, from := strings.Fields(plaintext.Fold(s.Text)), fold(strings.TrimPrefix(s.From, "@"))
	matches := func(m Message) bool {
		body := plaintext.Fold(m.Body)
		return (s.Room == "" || m.Room == s.Room) && (from == "" || fold(m.From.ID) == from || fold(m.From.Name) == from) &&
			(until.IsZero() || m.Sent.Before(until)) && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(body, word) })
	}

	const step = 200
	var found []Message
	for q := (store.Query{Kind: store.Mail, Since: since, Limit: step}); ; {
		records, next, err := o.Store.List(ctx, o.Name, q)
		if err != nil {
			return page, err
		}
		for _, r := range records {
			if m := me.viewOf(r); me.mayRead(r) && !o.isShutOut(m.Room) && matches(m) {
				found = append(found, m)
			}
		}
		if q.Cursor = next; next == "" || len(found)-p.Limit > p.Offset {
			return pageOf(found, p), nil
		}
	}
}

func (o *Service) moment(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := mess.ParseDuration(text); err == nil {
		return o.Now().Add(-ago), nil
	}
	at, err := mess.ParseTime(text, o.Config.Zone)
	if err != nil {
		return at, mess.Refuse(mess.Invalid, "%s is %.80q; write a time like 2026-01-31T08:00:00Z, a date, or a duration such as 2h", name, text)
	}
	return at, nil
}
