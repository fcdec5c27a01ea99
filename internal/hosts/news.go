package hosts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/internal/sleep"
	"messrelay/mess"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// news is a reason to start a turn. Its text holds nobody's words, as a host would not fence them.
type news struct {
	// key is the same for every hook that hears of it.
	key, text string
	ref       mess.Ref
	revision  int
}

func (k *hook) shown() shown { return load[shown](k.state.shownFile(k.Conversation)) }

func (k *hook) hasMail() bool { return slices.Contains(k.client.Toolsets, config.MailTools) }

func (k *hook) expectsNews() bool { return k.hasMail() || len(k.shown().Revisions) > 0 }

// watch reports what the conversation has not seen, until ctx ends.
func (k *hook) watch(ctx context.Context) <-chan news {
	arrivals, seen := make(chan news), k.shown()
	exchange, err := k.exchange(launch.Options{Connection: seen.Connection, LeavesStopped: true})
	if err != nil {
		return nil
	}
	keepLooking := func(look func() ([]news, error)) {
		for ctx.Err() == nil {
			found, err := look()
			for _, n := range found {
				select {
				case arrivals <- n:
				case <-ctx.Done():
				}
			}
			// Unread mail ends each wait at once, and a relay that is down may come back.
			if err != nil || len(found) > 0 {
				_ = sleep.For(ctx, 2*time.Second) // The loop ends with ctx.
			}
		}
	}
	if revisions := maps.Clone(seen.Revisions); len(revisions) > 0 {
		go keepLooking(func() ([]news, error) { return k.awaitAnswers(ctx, exchange, revisions) })
	}
	if k.hasMail() {
		go keepLooking(func() ([]news, error) { return awaitMail(ctx, exchange) })
	}
	return arrivals
}

// awaitAnswers moves seen past the changes that it has looked at.
func (k *hook) awaitAnswers(ctx context.Context, exchange *launch.Exchange, seen map[mess.Ref]int) (found []news, err error) {
	waited, err := ops.Wait.Call(ctx, exchange, requests.Wait{Seen: seen, Abridge: 1, Timeout: longestWait})
	for _, v := range waited.Threads {
		t := v.Thread
		if m, isNews := v.News(max(seen[t.Ref], 1)); isNews && k.workplace().Made(t) {
			text := fmt.Sprintf("mess-relay: %s has news for you. Call mess_status with this ref, and carry on.", t.Ref)
			found = append(found, news{t.MessageRef(m), text, t.Ref, v.Revision})
		}
		seen[t.Ref] = v.Revision
	}
	return found, err
}

// awaitMail keys unread mail by the newest message and the length of each room.
func awaitMail(ctx context.Context, exchange *launch.Exchange) ([]news, error) {
	waited, err := ops.WaitForMail.Call(ctx, exchange, mail.Wait{Timeout: longestWait})
	if err != nil || waited.Line == "" {
		return nil, err
	}
	me, errAgent := ops.RegisterAgent.Call(ctx, exchange, mail.Registration{})
	inbox, errInbox := ops.ReadMail.Call(ctx, exchange, mail.Query{Paging: mail.Paging{Limit: 1}})
	key, err := me.Name, cmp.Or(errAgent, errInbox)
	for _, m := range inbox.Rows {
		key += " " + string(m.ID)
	}
	for rooms, offset := (mail.Page[mail.Room]{More: true}), 0; rooms.More && err == nil; offset += mail.MaxPage {
		rooms, err = ops.Rooms.Call(ctx, exchange, mail.Paging{Limit: mail.MaxPage, Offset: offset})
		for _, room := range rooms.Rows {
			if room.Unread > 0 {
				key += fmt.Sprintf(" %s=%d", room.Name, room.Posts)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return []news{{key: key, text: "mess-relay: you have " + waited.Line + ". Read that with read_inbox or read_channel."}}, nil
}
