//go:build linux

package soak

import (
	"context"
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

// world is a fleet, its tenants and the services that they use.
type world struct {
	*fleet
	t       testing.TB
	tenants []*tenant
}

type chat interface {
	sim.Chat
	MessagesAfter(channel, id string) []sim.Message
}

// tenant has a channel. One in the config file has a folder too, and perhaps a repository.
type tenant struct {
	fleet    *fleet
	number   int
	name     store.Tenant
	platform string
	chat     chat
	channel  string
	// cy answers prompts, and is the admin of a server that signs up.
	ana, bo, cy sim.Person
	folder      string
	github      *githubsim.Server

	// setup is the command that signs it up, unless it is in the config file.
	setup     string
	signedUp  func() error
	assistant assistant

	// repeats counts the clicks and forms that went unacknowledged.
	repeats atomic.Int64

	mu sync.Mutex
	// cards holds the first card of each request as it was first seen.
	cards    map[mark]sim.Message
	lastSeen string
}

var platforms = []string{"discord", "slack", "telegram"}

const (
	// inFileEvery says how many of a platform's tenants are in the config file. The others sign up.
	inFileEvery = 3
	// repositoryEvery is no multiple of the platforms, so that tenants of each get one.
	repositoryEvery = 5
	// discordDeadline is the real one. Slack's stays long, since its simulator takes
	// a late answer for a fault, and it knows at once of a socket that has died.
	discordDeadline = 3 * time.Second
)

// services are the simulators, and what the config file says of them.
type services struct {
	t                    testing.TB
	connections, tenants strings.Builder
}

func (s *services) discord(connection, more string, shards int) *discordsim.Server {
	bot := discordsim.New(s.t, discordsim.Options{MaxActiveThreads: 1 << 20, AckWithin: discordDeadline, Shards: shards, MaxConcurrency: 16})
	fmt.Fprintf(&s.connections, "  %s: {type: discord, token: %q, api_url: %q, client_id: %q, client_secret: %q, %s}\n", connection, bot.Token(), bot.APIURL(), bot.BotID(), bot.ClientSecret(), more)
	return bot
}

func newWorld(t testing.TB, tenants, replicas int) *world {
	const open = "signup: open, signups_per_hour: 1000"
	s := &services{t: t}
	// The relay opens a form before it acknowledges the click, so no wait is needed.
	slackOptions := slacksim.Options{AckTimeout: waitLimit, FormWait: time.Nanosecond, TokenLife: 12 * time.Hour}
	office, app, telegram := slacksim.New(t, slackOptions), slacksim.New(t, slackOptions), telegramsim.New(t, telegramsim.Options{AckWithin: waitLimit})
	fmt.Fprintf(&s.connections, "  office: {type: slack, bot_token: %q, app_token: %q, api_url: %q}\n", office.BotToken(), office.AppToken(), office.APIURL())
	fmt.Fprintf(&s.connections, "  slack: {type: slack, client_id: %q, client_secret: %q, app_token: %q, api_url: %q, %s}\n", slacksim.ClientID, app.ClientSecret(), app.AppToken(), app.APIURL(), open)
	fmt.Fprintf(&s.connections, "  telegram: {type: telegram, token: %q, api_url: %q, %s}\n", telegram.Token(), telegram.APIURL(), open)
	// A bot with so few tenants catches up in another way than one with over 20.
	small, sharded := s.discord("small", "", 1), s.discord("discord", open, 3)

	w := &world{t: t, fleet: newFleet(t, replicas)}
	app.AllowRedirect(w.front.URL + "/install/slack/callback")
	for number := range tenants {
		tn := &tenant{fleet: w.fleet, number: number, platform: platforms[number%len(platforms)], cards: map[mark]sim.Message{}}
		tn.assistant.site = w.front.URL
		switch signsUp := number/len(platforms)%inFileEvery > 0; {
		case tn.platform == "discord" && signsUp:
			tn.inGuild(sharded)
		case tn.platform == "discord":
			s.list(tn, "small", small)
		case tn.platform == "slack" && signsUp:
			tn.inWorkspace(app)
		case tn.platform == "slack":
			s.list(tn, "office", office)
		case signsUp:
			tn.inGroup(telegram)
		default:
			s.list(tn, "telegram", telegram)
		}
		if tn.signedUp = func() error { return nil }; tn.setup != "" {
			tn.signedUp = sync.OnceValue(func() error {
				ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
				defer cancel()
				return tn.signUp(ctx)
			})
		}
		w.tenants = append(w.tenants, tn)
	}
	for _, h := range w.hosts {
		h.configure(fmt.Sprintf("public_url: %s\nconnections:\n%stenants:\n%s", w.front.URL, &s.connections, &s.tenants))
	}
	return w
}

func (t *tenant) addPeople(add func(name string) sim.Person) {
	t.ana, t.bo, t.cy = add(fmt.Sprint("Ana", t.number)), add(fmt.Sprint("Bo", t.number)), add(fmt.Sprint("Cy", t.number))
}

// list puts a tenant in the config file.
func (s *services) list(t *tenant, connection string, c chat) {
	t.name, t.chat, t.channel = store.Tenant(fmt.Sprint("house", t.number)), c, c.AddChannel(fmt.Sprint("house", t.number))
	t.folder = filepath.Join(t.fleet.hosts[0].dir, string(t.name))
	t.addPeople(c.AddPerson)
	fmt.Fprintf(&s.tenants, `  %s:
    folder: %q
    channels: {chores: {connection: %s, id: %q}}
    executors: {cy: {%s: {connection: %[3]s, user: %[6]q}}}
    routes: [{to: [chores]}]
    prompts: {answered_by: [cy], to: [chores]}
`, t.name, t.folder, connection, t.channel, t.platform, t.cy.ID)
	if t.number%repositoryEvery == 0 {
		repo := "ana/" + string(t.name)
		t.github = githubsim.New(s.t, githubsim.Options{Repo: repo})
		fmt.Fprintf(&s.tenants, "    github: {repo: %s, token: %q, api_url: %q, poll: 5s}\n", repo, t.github.Token(), t.github.APIURL())
	}
}

func (t *tenant) inGuild(bot *discordsim.Server) {
	guild := bot.AddGuild("Club")
	t.name, t.chat, t.channel, t.setup = store.Tenant("discord-"+guild.GuildID()), bot, guild.Channel(), "/mess-setup"
	t.addPeople(guild.AddPerson)
	guild.SetOwner(t.cy)
}

func (t *tenant) inWorkspace(app *slacksim.Server) {
	workspace := app.AddWorkspace("Firm")
	t.name, t.chat, t.channel, t.setup = store.Tenant("slack-"+strings.ToLower(workspace.TeamID())), workspace, workspace.Channel(), "/mess setup"
	t.addPeople(workspace.AddPerson)
	workspace.SetStanding(t.cy, slacksim.Admin)
}

func (t *tenant) inGroup(bot *telegramsim.Server) {
	group := bot.AddChannel("Family")
	t.name, t.chat, t.channel, t.setup = store.Tenant("telegram"+group), bot, group, "/setup"+bot.BotMention()
	t.addPeople(bot.AddPerson)
	bot.SetStatus(t.cy, group, "creator")
}

// admin sees every thread, prompts too.
func (t *tenant) admin() api.ClientOptions { return api.ClientOptions{Tenant: t.name, Name: "admin"} }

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
