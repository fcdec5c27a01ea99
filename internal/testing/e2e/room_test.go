package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
)

// room is a world with a chat, and a person in it.
type room struct {
	*world
	chat sim.Chat
	ana  sim.Person
	// bare is the same world without the chat's variables.
	bare *world
}

func newRoom(t *testing.T, chat sim.Chat) *room {
	t.Helper()
	bare := newWorld(t)
	return &room{world: bare.with(chat.Env()...), chat: chat, ana: chat.AddPerson("Ana"), bare: bare}
}

func discordRoom(t *testing.T) *room { return newRoom(t, discordsim.New(t, discordsim.Options{})) }

func slackRoom(t *testing.T) *room { return newRoom(t, slacksim.New(t, slacksim.Options{})) }

// onEachPlatform runs a test on Discord and on Slack, in parallel with others.
func onEachPlatform(t *testing.T, test func(*testing.T, *room)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *room{"discord": discordRoom, "slack": slackRoom} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// await returns once something holds in the chat.
func (r *room) await(what string, holds func() bool) {
	r.t.Helper()
	if err := r.chat.Await(r.ctx, holds); err != nil {
		r.t.Fatalf("gave up waiting until %s: %v\nthe channel holds %+v", what, err, r.chat.Messages(r.chat.Channel()))
	}
}

// card waits until the chat's channel has a card that shows each of the texts.
func (r *room) card(texts ...string) sim.Message {
	r.t.Helper()
	return r.cardIn(r.chat.Channel(), texts...)
}

func (r *room) cardIn(channel string, texts ...string) (card sim.Message) {
	r.t.Helper()
	r.await("a card shows "+strings.Join(texts, " and "), func() bool {
		for _, card = range r.chat.Messages(channel) {
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(card.Text, text) }) {
				return true
			}
		}
		return false
	})
	return card
}

// finalCard waits until a ref's card has lost its buttons.
func (r *room) finalCard(ref string) (card sim.Message) {
	r.t.Helper()
	r.await("the card of "+ref+" is final", func() bool {
		for _, card = range r.chat.Messages(r.chat.Channel()) {
			if strings.Contains(card.Text, ref) && len(card.Buttons) == 0 {
				return true
			}
		}
		return false
	})
	return card
}

// click has Ana press a button, once the bot is connected.
func (r *room) click(card sim.Message, label string) sim.Ack {
	r.t.Helper()
	r.await("the bot is connected", r.chat.Connected)
	ack, err := r.chat.Click(r.ctx, r.ana, card, label)
	r.must(err)
	return ack
}

// clickAfterRestart presses again, as a person would, while the click goes to a
// daemon that has gone.
func (r *room) clickAfterRestart(card sim.Message, label string) {
	r.t.Helper()
	r.eventually("a click on "+label+" is taken", func() bool {
		r.await("the bot is connected", r.chat.Connected)
		_, err := r.chat.Click(r.ctx, r.ana, card, label)
		return err == nil
	})
}

// variable returns the name and value of the chat's first variable with a suffix.
func (r *room) variable(suffix string) (name, value string) {
	r.t.Helper()
	for _, entry := range r.chat.Env() {
		if name, value, _ = strings.Cut(entry, "="); strings.HasSuffix(name, suffix) {
			return name, value
		}
	}
	r.t.Fatalf("the chat has no variable that ends in %s", suffix)
	return "", ""
}

func (r *room) discordConfig(token, channel string) string {
	_, url := r.variable("_API_URL")
	return fmt.Sprintf(`
connections:
  bot: {type: discord, token: %q, api_url: %q}
tenants:
  home:
    channels:
      chores: {connection: bot, id: %q}
`, token, url, channel)
}

// sharedBot is the part of a config file that connects to the room's chat.
func (r *room) sharedBot() string {
	name, address := r.variable("_API_URL")
	if strings.Contains(name, "DISCORD") {
		_, token := r.variable("_TOKEN")
		return fmt.Sprintf("connections: {bot: {type: discord, token: %q, api_url: %q}}\n", token, address)
	}
	_, bot := r.variable("_BOT_TOKEN")
	_, app := r.variable("_APP_TOKEN")
	return fmt.Sprintf("connections: {bot: {type: slack, bot_token: %q, app_token: %q, api_url: %q}}\n", bot, app, address)
}

// awaitProblem returns once a thread's status and the log both name a problem.
func (r *room) awaitProblem(agent *agent, ref, pattern string) (status string) {
	r.t.Helper()
	problem := regexp.MustCompile("(?i)" + pattern)
	r.eventually("the status and the log say "+pattern, func() bool {
		status = agent.call("mess_status", args{"ref": ref}).text
		return problem.MatchString(status) && problem.MatchString(r.log())
	})
	return status
}
