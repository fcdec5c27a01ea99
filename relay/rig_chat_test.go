package relay_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/slack"
	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/relay"
	"messrelay/relay/requests"
)

// inEachChat runs a test on Discord and on Slack. The test starts the rig.
func inEachChat(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("discord", func(t *testing.T) {
		t.Parallel()
		r, _ := discordRig(t, discordsim.Options{})
		test(r)
	})
	t.Run("slack", func(t *testing.T) {
		t.Parallel()
		r, _ := slackRig(t)
		test(r)
	})
}

func discordRig(t *testing.T, o discordsim.Options) (*rig, *discordsim.Server) {
	server := discordsim.New(t, o)
	return newRig(t).inDiscord(server), server
}

func (r *rig) inDiscord(server *discordsim.Server) *rig {
	return r.in(server, "discord", func() (channels.Platform, error) {
		return discord.New(discord.Options{Token: secret.New(server.Token()), APIURL: server.APIURL()})
	})
}

func slackRig(t *testing.T) (*rig, *slacksim.Server) {
	server := slacksim.New(t, slacksim.Options{FormWait: 50 * time.Millisecond})
	return newRig(t).inSlack(server), server
}

func (r *rig) inSlack(server *slacksim.Server) *rig {
	return r.in(server, "slack", func() (channels.Platform, error) {
		return slack.New(slack.Options{BotToken: secret.New(server.BotToken()), AppToken: secret.New(server.AppToken()), APIURL: server.APIURL()})
	})
}

func (r *rig) in(chat sim.Chat, kind config.Platform, platform func() (channels.Platform, error)) *rig {
	r.chat, r.ana = chat, chat.AddPerson("Ana")
	r.tenant.Channels = map[string]config.Channel{"chores": {Connection: "bot", ID: chat.Channel(), CompleteOnReply: config.Hinted}}
	r.connect = func() relay.Connection {
		p, err := platform()
		r.must(err)
		return relay.Connection{Type: kind, Platform: p}
	}
	return r
}

func (r *rig) channel(change func(*config.Channel)) *rig {
	c := r.tenant.Channels["chores"]
	change(&c)
	r.tenant.Channels = map[string]config.Channel{"chores": c}
	return r
}

func (r *rig) cards() []sim.Message { return r.chat.Messages(r.chat.Channel()) }

// delivered waits, with the clock still, until a thread's card matches it.
func (r *rig) delivered(ref string) sim.Message {
	r.t.Helper()
	r.settle("the card is delivered", func() bool { return r.isDelivered(ref) })
	cards := r.cards()
	i := slices.IndexFunc(cards, func(m sim.Message) bool { return strings.Contains(m.Text, ref) })
	if i < 0 {
		r.t.Fatalf("no card for %s in %+v", ref, cards)
	}
	return cards[i]
}

func (r *rig) isDelivered(ref string) bool {
	deliveries := r.view(ref).Deliveries
	return len(deliveries) > 0 && !slices.ContainsFunc(deliveries, func(d requests.Delivery) bool { return d.State != "delivered" })
}

func (r *rig) click(who sim.Person, card sim.Message, label string) sim.Ack {
	r.t.Helper()
	ack, err := r.chat.Click(r.ctx, who, card, label)
	r.must(err)
	return ack
}

// told waits until the bot has said something to one person.
func (r *rig) told(who sim.Person, card sim.Message, text string) {
	r.t.Helper()
	r.await(who.Name+" is told "+text, func() bool {
		return slices.ContainsFunc(append(r.chat.Thread(card), r.chat.Private(who)...), func(m sim.Message) bool { return strings.Contains(m.Text, text) })
	})
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	if err := r.chat.Await(r.ctx, holds); err != nil {
		r.t.Fatalf("gave up waiting until %s", what)
	}
}
