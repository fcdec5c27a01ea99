package slack_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/channeltest"
	"messrelay/channels/slack"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

// testTimeout is long so that a busy machine fails no test.
const testTimeout = 2 * time.Minute

func workspace(t *testing.T, opts slacksim.Options) *slacksim.Server {
	opts.AckTimeout, opts.FormWait = testTimeout, time.Millisecond
	return slacksim.New(t, opts)
}

func socketOptions(chat *slacksim.Server) slack.Options {
	return slack.Options{BotToken: secret.New(chat.BotToken()), AppToken: secret.New(chat.AppToken()), APIURL: chat.APIURL()}
}

func signedOptions(chat *slacksim.Server) slack.Options {
	return slack.Options{BotToken: secret.New(chat.BotToken()), SigningSecret: secret.New(chat.SigningSecret()), APIURL: chat.APIURL()}
}

// newPlatform also gives Slack the request URL, in signed HTTP mode.
func newPlatform(t *testing.T, chat *slacksim.Server, opts slack.Options) *slack.Platform {
	t.Helper()
	platform, err := slack.New(opts)
	must(t, err)
	if opts.AppToken.IsZero() {
		hook := httptest.NewServer(platform)
		t.Cleanup(hook.Close)
		must(t, chat.DeliverTo(hook.URL+"/hooks/office"))
	}
	return platform
}

func TestContract(t *testing.T) {
	start := func(options func(*slacksim.Server) slack.Options) func(*testing.T) (sim.Chat, channels.Platform) {
		return func(t *testing.T) (sim.Chat, channels.Platform) {
			chat := workspace(t, slacksim.Options{})
			return chat, newPlatform(t, chat, options(chat))
		}
	}
	t.Run("socket", func(t *testing.T) { channeltest.Run(t, start(socketOptions)) })
	t.Run("signed", func(t *testing.T) { channeltest.RunWithoutSocket(t, start(signedOptions)) })
}

var modes = map[string]func(*slacksim.Server) slack.Options{"socket": socketOptions, "signed": signedOptions}

// office is a workspace with Ana in it, and a bot whose clock stands still.
type office struct {
	*testing.T
	ctx   context.Context
	chat  *slacksim.Server
	bot   *slack.Platform
	relay *channeltest.Recorder
	clock *clockwork.FakeClock
	ana   sim.Person
	ended chan error
}

func newOffice(t *testing.T, options func(*slacksim.Server) slack.Options) *office {
	return officeIn(t, workspace(t, slacksim.Options{}), options)
}

func officeIn(t *testing.T, chat *slacksim.Server, options func(*slacksim.Server) slack.Options) *office {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	o := &office{
		T: t, ctx: ctx, chat: chat, relay: channeltest.NewRecorder(),
		clock: clockwork.NewFakeClock(), ana: chat.AddPerson("Ana"), ended: make(chan error, 1),
	}
	opts := options(chat)
	opts.Clock = o.clock
	opts.Log = slog.New(slog.NewTextHandler(secretWatch{o}, &slog.HandlerOptions{Level: slog.LevelDebug}))
	o.bot = newPlatform(t, chat, opts)
	return o
}

func inBothModes(t *testing.T, test func(o *office)) {
	for mode, options := range modes {
		t.Run(mode, func(t *testing.T) { test(newOffice(t, options)) })
	}
}

// secretWatch fails the test if a secret is written to it.
type secretWatch struct{ *office }

func (w secretWatch) Write(text []byte) (int, error) {
	for _, s := range []string{w.chat.BotToken(), w.chat.AppToken(), w.chat.SigningSecret(), "ticket="} {
		if strings.Contains(string(text), s) {
			w.Errorf("a secret shows in %q", text)
		}
	}
	return len(text), nil
}

func (o *office) run() {
	var running sync.WaitGroup
	running.Go(func() { o.ended <- o.bot.Run(o.ctx, o.relay) })
	o.Cleanup(running.Wait)
}

func (o *office) connect() {
	o.Helper()
	o.run()
	next(o, o.relay.Connections)
}

func sampleCard(key string) channels.Card {
	return channels.Card{Key: key, Title: "Is the garage door closed?", Buttons: []channels.Button{
		{Choice: channels.Choice{Action: channels.ActClaim}, Label: "Claim"},
	}}
}

func (o *office) postIn(channel, key string) (channels.Post, sim.Message) {
	o.Helper()
	post, err := o.bot.PostCard(o.ctx, channel, sampleCard(key))
	must(o, err)
	messages := o.chat.Messages(channel)
	return post, messages[len(messages)-1]
}

func (o *office) post() (channels.Post, sim.Message) {
	o.Helper()
	return o.postIn(o.chat.Channel(), "card1")
}

func (o *office) history(post channels.Post) []channels.Reply {
	o.Helper()
	replies, _, err := o.bot.History(o.ctx, post, "")
	must(o, err)
	return replies
}

func (o *office) download(file channels.File) (string, error) {
	body, err := o.bot.Download(o.ctx, file)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

// heardNext proves that the next reply to reach the relay is a new one.
func (o *office) heardNext(card sim.Message) {
	o.Helper()
	o.chat.Reply(o.ana, card, "the next")
	equal(o, "the next reply", next(o, o.relay.Replies).Text, "the next")
}

func (o *office) await(what string, done func() bool) {
	o.Helper()
	if err := o.chat.Await(o.ctx, done); err != nil {
		o.Fatalf("waiting for %s: %v", what, err)
	}
}

func (o *office) toldPrivately(text string) {
	o.Helper()
	o.await("a private "+text, func() bool {
		return slices.ContainsFunc(o.chat.Private(o.ana), func(m sim.Message) bool { return strings.Contains(m.Text, text) })
	})
}

func (o *office) fails(err error, kind channels.Failure, words ...string) {
	o.Helper()
	failure, ok := errors.AsType[*channels.Error](err)
	if !ok || failure.Kind != kind {
		o.Fatalf("got %#v, want kind %d", err, kind)
	}
	_, _ = io.WriteString(secretWatch{o}, failure.Message)
	says(o, failure.Message, words...)
}

func next[T any](o *office, events <-chan T) (event T) {
	o.Helper()
	select {
	case event = <-events:
	case <-o.ctx.Done():
		o.Fatalf("no %T came", event)
	}
	return event
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func says(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from %q", word, text)
		}
	}
}

func textsOf(replies []channels.Reply) (texts []string) {
	for _, reply := range replies {
		texts = append(texts, reply.Text)
	}
	return texts
}
