//go:build unix

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

const (
	botCount, householdCount = 10, 20
	requestsEach             = 50
	// Every fifth request is answered, by a reply and a click in turn.
	answerEvery = 5
	// retryPause is a client's backoff, and part of the load: no outcome depends on it.
	retryPause = 300 * time.Millisecond
)

// household is a tenant, with one agent and one person.
type household struct {
	name, channel string
	chat          sim.Chat
	ana           sim.Person
}

func households(t *testing.T) (all []household, config string) {
	connections, tenants := "connections:\n", "tenants:\n"
	var chats []sim.Chat
	for i := range botCount {
		if i%2 == 0 {
			s := discordsim.New(t, discordsim.Options{})
			chats = append(chats, s)
			connections += fmt.Sprintf("  bot%d: {type: discord, token: %q, api_url: %q}\n", i, s.Token(), s.APIURL())
		} else {
			// A paused replica cannot help acknowledging late.
			s := slacksim.New(t, slacksim.Options{FormWait: time.Millisecond, AckTimeout: 3 * waitLimit})
			chats = append(chats, s)
			connections += fmt.Sprintf("  bot%d: {type: slack, token: %q, app_token: %q, api_url: %q}\n", i, s.BotToken(), s.AppToken(), s.APIURL())
		}
	}
	for i := range householdCount {
		h := household{name: fmt.Sprint("home", i), chat: chats[i%botCount]}
		// Two simulators can give a channel the same ID, which a config refuses.
		for h.channel == "" || strings.Contains(tenants, strconv.Quote(h.channel)) {
			h.channel = h.chat.AddChannel(h.name)
		}
		h.ana = h.chat.AddPerson("Ana")
		all = append(all, h)
		tenants += fmt.Sprintf("  %s: {channels: {chores: {connection: bot%d, id: %q}}}\n", h.name, i%botCount, h.channel)
	}
	return all, connections + tenants
}

// storm is the load on a fleet.
type storm struct {
	*fleet
	turn atomic.Int64
	// No request is begun once allowed have been acknowledged.
	acknowledged, allowed atomic.Int64
	raised                sim.Monitor
	working               sync.WaitGroup
	// stuck reports the first of the calls that the end of the test cuts off.
	stuck sync.Once
}

// persist does as a client behind a load balancer: it calls one replica after
// another until try is content.
func (s *storm) persist(h household, what string, try func(context.Context, *api.Client) (bool, error)) {
	for s.ctx.Err() == nil {
		client := s.replicas[s.turn.Add(1)%int64(len(s.replicas))].agentClient(h.name)
		ctx, cancel := context.WithTimeout(s.ctx, 15*time.Second)
		done, err := try(ctx, client)
		cancel()
		client.Close()
		if code := mess.CodeOf(err); code != "" && code != mess.Unavailable {
			s.t.Errorf("%s, %s: %v", h.name, what, err)
			return
		}
		if done && err == nil {
			return
		}
		time.Sleep(retryPause)
	}
	s.stuck.Do(func() { s.t.Errorf("%s never got through %s", h.name, what) })
}

func (s *storm) ask(h household) {
	for n := range requestsEach {
		_ = s.raised.Await(s.ctx, func() bool { return s.acknowledged.Load() < s.allowed.Load() }) // persist reports the end of the test.
		sending := requests.Sending{Key: strconv.Itoa(n), Text: fmt.Sprintf("- request: {intent: Chore %d, response_hint: text}", n)}
		s.persist(h, sending.Text, func(ctx context.Context, c *api.Client) (bool, error) {
			receipt, err := ops.Send.Call(ctx, c, sending)
			if err == nil && n%answerEvery == 0 {
				s.working.Go(func() { s.await(h, n, receipt.Threads[0].Thread.Ref) })
			}
			return true, err
		})
		s.acknowledged.Add(1)
	}
}

func byReply(n int) bool { return n%(2*answerEvery) == 0 }

func (s *storm) await(h household, n int, ref mess.Ref) {
	s.persist(h, "the wait for "+string(ref), func(ctx context.Context, c *api.Client) (bool, error) {
		waited, err := ops.Wait.Call(ctx, c, requests.Wait{Ref: string(ref), Timeout: 12 * time.Second})
		if err != nil || waited.Threads[0].Thread.Status != mess.Completed {
			return false, err
		}
		answers := waited.Threads[0].Thread.Answers()
		if byReply(n) && (len(answers) != 1 || mess.Words(answers[0].Content()) != fmt.Sprint("Answer ", n)) {
			s.t.Errorf("%s got %+v for %s", h.name, answers, ref)
		}
		return true, nil
	})
}

var choreNumber = regexp.MustCompile(`Chore (\d+)`)

func (h household) cards() map[int][]sim.Message {
	cards := map[int][]sim.Message{}
	for _, card := range h.chat.Messages(h.channel) {
		n, _ := strconv.Atoi(choreNumber.FindStringSubmatch(card.Text)[1])
		cards[n] = append(cards[n], card)
	}
	return cards
}

// answer looks at the channel now and then, which is dear, and answers all that is due.
func (s *storm) answer(h household) {
	for n := 0; n < requestsEach && s.ctx.Err() == nil; {
		began := time.Now()
		cards := h.cards()
		rest := max(time.Second, 10*time.Since(began))
		for len(cards[n]) > 0 && s.answerOne(h, n, cards[n][0]) {
			n += answerEvery
		}
		time.Sleep(min(rest, 10*time.Second))
	}
}

// answerOne reports whether the person is done with a card. A reply is written
// once, whatever becomes of it. A click counts once the bot has taken it.
func (s *storm) answerOne(h household, n int, card sim.Message) bool {
	if byReply(n) {
		h.chat.Reply(h.ana, card, fmt.Sprint("Answer ", n))
		return true
	}
	if len(card.Buttons) == 0 {
		return true
	}
	told := len(h.chat.Private(h.ana))
	ctx, cancel := context.WithTimeout(s.ctx, 5*time.Second)
	defer cancel()
	_, err := h.chat.Click(ctx, h.ana, card, "Done")
	return err == nil && h.seesSuccess(ctx, card, told)
}

// seesSuccess waits for a card to close or for the bot's word, which on Slack follows its acknowledgement.
func (h household) seesSuccess(ctx context.Context, card sim.Message, before int) bool {
	closed := func(m sim.Message) bool { return m.ID == card.ID && len(m.Buttons) == 0 }
	var told []sim.Message
	err := h.chat.Await(ctx, func() bool {
		told = h.chat.Private(h.ana)[before:]
		return len(told) > 0 || slices.ContainsFunc(h.chat.Messages(card.Channel), closed)
	})
	return err == nil && !slices.ContainsFunc(told, func(m sim.Message) bool { return strings.Contains(m.Text, "again") })
}

// disturb lets so many requests through, and does harm while more are on their way.
func (s *storm) disturb(after int64, harm func()) {
	s.allowed.Store(after + 150)
	s.raised.Wake()
	s.eventually("requests are acknowledged", func() bool { return s.acknowledged.Load() >= after })
	harm()
}

func (s *storm) busiest() *replica {
	return slices.MaxFunc(s.replicas, func(a, b *replica) int { return a.leases() - b.leases() })
}

func (s *storm) awaitTakeover(from *replica, why string) {
	began := time.Now()
	s.eventually("the others have every lease", func() bool {
		held := 0
		for _, r := range s.replicas {
			if r != from {
				tenants, bots := r.share()
				held += tenants + bots
			}
		}
		return held == botCount+householdCount
	})
	s.t.Logf("the leases of the replica that was %s were taken after %v", why, time.Since(began).Round(time.Millisecond))
}

func TestThreeReplicasLoseAndDoubleNothingThroughFaults(t *testing.T) {
	t.Parallel()
	homes, config := households(t)
	s := &storm{fleet: newFleet(t, 3, config)}
	t.Cleanup(s.working.Wait)
	// This is many tests' worth of work, also with the race detector on a busy machine.
	ctx, cancel := context.WithTimeout(t.Context(), 3*waitLimit)
	defer cancel()
	for _, r := range s.replicas {
		r.ctx = ctx
	}
	for _, h := range homes {
		s.working.Go(func() { s.ask(h) })
		s.working.Go(func() { s.answer(h) })
	}

	s.disturb(200, func() {
		killed := s.busiest()
		killed.kill()
		s.awaitTakeover(killed, "killed")
		killed.boot()
	})
	s.disturb(500, func() {
		paused := s.busiest()
		s.must(paused.process.cmd.Process.Signal(syscall.SIGSTOP))
		s.awaitTakeover(paused, "paused")
		said := len(paused.process.stderr.String())
		s.must(paused.process.cmd.Process.Signal(syscall.SIGCONT))
		s.eventually("it knows that its leases are gone", func() bool { return strings.Contains(paused.process.stderr.String()[said:], "held=0") })
	})
	s.disturb(850, func() {
		s.database.Stop()
		s.database.Resume(t)
	})
	s.working.Wait()

	for _, h := range homes {
		s.persist(h, "its deliveries", func(ctx context.Context, c *api.Client) (bool, error) {
			page, err := ops.List.Call(ctx, c, requests.Query{Set: store.Undelivered, Limit: 1})
			return len(page.Threads) == 0, err
		})
		s.persist(h, "its list", func(ctx context.Context, c *api.Client) (bool, error) {
			page, err := ops.List.Call(ctx, c, requests.Query{Limit: 2 * requestsEach})
			if err == nil && len(page.Threads) != requestsEach {
				t.Errorf("%s has %d threads", h.name, len(page.Threads))
			}
			return true, err
		})
		s.eventually(h.name+" has no doubled card", func() bool { return len(h.chat.Messages(h.channel)) <= requestsEach })
		if cards := h.cards(); len(cards) != requestsEach {
			t.Errorf("%s has cards for %d requests", h.name, len(cards))
		}
	}
}
