package running

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/store"
)

// A chat takes about one card a second, so a queue that is deep will soon be old.
const (
	slowCards, slowAge = 60, 2 * time.Minute
	longCards, longAge = 300, 10 * time.Minute
)

// queue is the unfinished work at one destination.
type queue struct {
	cards   int
	age     time.Duration
	byAgent map[string]int
}

func (q queue) slow() bool { return q.cards >= slowCards || q.age >= slowAge }

func (q queue) long() bool { return q.cards >= longCards || q.age >= longAge }

func (q queue) String() string {
	return fmt.Sprintf("the queue is long, with %s, of which the oldest has waited %s", plaintext.Count(q.cards, "card"), q.age.Round(time.Second))
}

// advice names the agent that has most of the queue.
func (q queue) advice() string {
	for _, agent := range slices.Sorted(maps.Keys(q.byAgent)) {
		if cards := q.byAgent[agent]; cards >= slowCards && cards*2 >= q.cards {
			return fmt.Sprintf("%s; %d are from the agent %q, and `mess-relay cancel --agent NAME --all` withdraws an agent's", q, cards, agent)
		}
	}
	return fmt.Sprintf("%s; `mess-relay deliveries` shows what holds them up", q)
}

// queues are by destination.
func (t *Tenant) queues(ctx context.Context) (map[string]queue, error) {
	records, _, err := t.Store.List(ctx, t.Name, store.Query{Kind: store.AnyKind, Set: store.Undelivered})
	queues := map[string]queue{}
	for _, r := range records {
		for _, d := range r.Deliveries {
			if !d.Unfinished() {
				continue
			}
			q, known := queues[d.Destination]
			if !known {
				q.byAgent = map[string]int{}
			}
			q.cards, q.age = q.cards+1, max(q.age, t.Clock.Since(d.Queued))
			q.byAgent[r.Agent()]++
			queues[d.Destination] = q
		}
	}
	return queues, err
}

// Backlog describes the longest of the queues that are too long, without a name, or
// returns "". everywhere is set if no tenant has a way to people that is free of one.
func Backlog(ctx context.Context, tenants map[store.Tenant]*Tenant) (longest string, everywhere bool, err error) {
	everywhere, most := true, 0
	for _, t := range tenants {
		// There may be thousands of these, so each replica speaks only for its own.
		if t.MaySleep() && !t.Delivering() {
			everywhere = false
			continue
		}
		queues, err := t.queues(ctx)
		if err != nil {
			return "", false, err
		}
		var behind, spare bool
		for name, d := range t.Destinations {
			switch q := queues[name]; {
			case !q.long():
				spare = spare || d.IsChannel() && d.Config.Room == "" && !d.ForApprovals()
			case q.cards > most:
				longest, most = q.String(), q.cards
				fallthrough
			default:
				behind = true
			}
		}
		everywhere = everywhere && behind && !spare
	}
	return longest, everywhere, nil
}
