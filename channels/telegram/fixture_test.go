package telegram_test

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"go.uber.org/goleak"

	"messrelay/channels"
	"messrelay/channels/internal/channeltest"
	"messrelay/channels/telegram"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/telegramsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, func(t *testing.T) (sim.Chat, channels.Platform) {
		server := telegramsim.New(t, telegramsim.Options{})
		return server, open(t, server.Token(), server.APIURL())
	})
}

func open(t *testing.T, token, address string) channels.Connection {
	t.Helper()
	bot, err := telegram.Driver.Open(channels.Settings{Secrets: map[string]secret.Text{"token": secret.New(token)}, APIURL: address}, channels.Runtime{})
	must(t, err)
	return bot
}

// fixture is a bot, a person, and the relay's side of their events.
type fixture struct {
	*testing.T
	*telegramsim.Server
	ctx context.Context
	// clock is Telegram's.
	clock *clockwork.FakeClock
	bot   channels.Connection
	relay *channeltest.Recorder
	ana   sim.Person
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	clock := clockwork.NewFakeClock()
	server := telegramsim.New(t, telegramsim.Options{Clock: clock})
	return &fixture{t, server, ctx, clock, open(t, server.Token(), server.APIURL()), channeltest.NewRecorder(), server.AddPerson("Ana")}
}

// run starts an adapter that knows nothing of those before it, as a new process would.
func (f *fixture) run() (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	bot, ended := open(f.T, f.Token(), f.APIURL()), make(chan struct{})
	f.bot = bot
	go func() {
		defer close(ended)
		if err := bot.Run(ctx, f.relay); err != nil {
			f.Errorf("Run ended early: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	f.Cleanup(stop)
	return stop
}

var answer = channels.Button{Choice: channels.Choice{Action: channels.ActAnswer}, Label: "Answer"}

func (f *fixture) card(channel string) (channels.Post, sim.Message) {
	f.Helper()
	post, err := f.bot.PostCard(f.ctx, channel, channels.Card{Key: "card1", Title: "Is the door closed?", Buttons: []channels.Button{answer}})
	must(f.T, err)
	return post, last(f.Messages(channel))
}

func last[T any](all []T) T { return all[len(all)-1] }

func next[T any](f *fixture, events <-chan T) (event T) {
	f.Helper()
	select {
	case event = <-events:
	case <-f.ctx.Done():
		f.Fatalf("the handler got no %T", event)
	}
	return event
}

func (f *fixture) await(done func() bool) {
	f.Helper()
	must(f.T, f.Await(f.ctx, done))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
