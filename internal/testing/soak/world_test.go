//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/internal/testing/sim/telegramsim"
	"messrelay/mess"
	"messrelay/store"
)

// world is a daemon's host, its tenants and the services that they use.
type world struct {
	*host
	discord  []*discordsim.Server
	slack    *slacksim.Server
	telegram *telegramsim.Server
	tenants  []*tenant
}

type chat interface {
	sim.Chat
	MessagesAfter(channel, id string) []sim.Message
}

// tenant has a channel and a folder, and some have a repository.
type tenant struct {
	host    *host
	number  int
	name    store.Tenant
	chat    chat
	channel string
	ana, bo sim.Person
	folder  string
	github  *githubsim.Server

	// repeats counts the clicks and forms that went unacknowledged.
	repeats atomic.Int64

	mu sync.Mutex
	// cards holds the first card of each request as it was first seen.
	cards    map[mark]sim.Message
	lastSeen string
}

const (
	// repositoryEvery is no multiple of platforms, so that tenants of each get one.
	repositoryEvery = 5
	platforms       = 3
	// tenantsPerBot is low because a Discord bot may make only 50 calls a second.
	tenantsPerBot = 2
	// discordDeadline is the real one. Slack's stays long, since its simulator takes
	// a late answer for a fault, and it knows at once of a socket that has died.
	discordDeadline = 3 * time.Second
)

func newWorld(t testing.TB, tenants int) *world {
	// The relay opens a form before it acknowledges the click, so no wait is needed.
	w := &world{slack: slacksim.New(t, slacksim.Options{AckTimeout: waitLimit, FormWait: time.Nanosecond})}
	var config strings.Builder
	fmt.Fprintf(&config, "connections:\n  slack: {type: slack, bot_token: %q, app_token: %q, api_url: %q}\n", w.slack.BotToken(), w.slack.AppToken(), w.slack.APIURL())
	w.telegram = telegramsim.New(t, telegramsim.Options{AckWithin: waitLimit})
	fmt.Fprintf(&config, "  telegram: {type: telegram, token: %q, api_url: %q}\n", w.telegram.Token(), w.telegram.APIURL())
	botOf := func(tenant int) int { return tenant / platforms / tenantsPerBot }
	for bot := range botOf(tenants-1) + 1 {
		server := discordsim.New(t, discordsim.Options{MaxActiveThreads: 1 << 20, AckWithin: discordDeadline})
		fmt.Fprintf(&config, "  discord%d: {type: discord, token: %q, api_url: %q}\n", bot, server.Token(), server.APIURL())
		w.discord = append(w.discord, server)
	}
	w.host = newHost(t)
	config.WriteString("tenants:\n")
	for number := range tenants {
		tn := &tenant{host: w.host, number: number, name: store.Tenant(fmt.Sprint("house", number)), chat: w.slack, cards: map[mark]sim.Message{}}
		connection := "slack"
		switch number % platforms {
		case 0:
			tn.chat, connection = w.discord[botOf(number)], fmt.Sprint("discord", botOf(number))
		case 2:
			tn.chat, connection = w.telegram, "telegram"
		}
		tn.channel, tn.folder = tn.chat.AddChannel(string(tn.name)), filepath.Join(w.dir, string(tn.name))
		tn.ana, tn.bo = tn.chat.AddPerson(fmt.Sprint("Ana", number)), tn.chat.AddPerson(fmt.Sprint("Bo", number))
		fmt.Fprintf(&config, "  %s:\n    folder: %q\n    channels: {chores: {connection: %s, id: %q}}\n", tn.name, tn.folder, connection, tn.channel)
		if number%repositoryEvery == 0 {
			repo := "ana/" + string(tn.name)
			tn.github = githubsim.New(t, githubsim.Options{Repo: repo})
			fmt.Fprintf(&config, "    github: {repo: %s, token: %q, api_url: %q, poll: 5s}\n", repo, tn.github.Token(), tn.github.APIURL())
		}
		w.tenants = append(w.tenants, tn)
	}
	w.configure(config.String())
	return w
}

func (w *world) chats() []chat {
	all := []chat{w.slack, w.telegram}
	for _, server := range w.discord {
		all = append(all, server)
	}
	return all
}

// card waits for a request's card to appear.
func (t *tenant) card(ctx context.Context, request mark, ref mess.Ref) (card sim.Message, err error) {
	err = until(ctx, func() (found bool) {
		if card, found = t.seen(request); !found {
			t.settleUncertain(ctx, request, ref)
		}
		return found
	})
	return card, err
}

func (t *tenant) seen(request mark) (card sim.Message, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.chat.MessagesAfter(t.channel, t.lastSeen) {
		if marks := marksIn(m.Text); len(marks) > 0 && t.cards[marks[0]].ID == "" {
			t.cards[marks[0]] = m
		}
		t.lastSeen = m.ID
	}
	card, found = t.cards[request]
	return card, found
}

// call repeats a call until a daemon has answered it.
func call[T any](ctx context.Context, h *host, as api.ClientOptions, do func(*api.Client) (T, error)) (result T, err error) {
	gaveUp := until(ctx, func() bool {
		d := h.latest()
		if d.life.Err() != nil {
			return false
		}
		client := d.client(as)
		defer client.Close()
		result, err = do(client)
		return !errors.Is(err, api.ErrGone)
	})
	return result, errors.Join(err, gaveUp)
}

// until polls, since another process gives no signal.
func until(ctx context.Context, holds func() bool) error {
	for !holds() {
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
