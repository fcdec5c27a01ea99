package channeltest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

// testTimeout is long so that a busy machine fails no test.
const testTimeout = 2 * time.Minute

// fixture is a checked channel with one person in it.
type fixture struct {
	*testing.T
	ctx      context.Context
	chat     sim.Chat
	platform channels.Platform
	// history is nil for a platform that has none.
	history channels.Historian
	relay   *Recorder
	channel string
	ana     sim.Person
	// responses are what the relay answers next, in a test of forms.
	responses chan channels.Response
}

func newFixture(t *testing.T, start func(*testing.T) (sim.Chat, channels.Platform)) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	chat, platform := start(t)
	t.Cleanup(func() {
		for _, violation := range chat.Violations() {
			t.Errorf("violation: %s", violation)
		}
	})
	f := &fixture{T: t, ctx: ctx, chat: chat, platform: platform, relay: NewRecorder(), ana: chat.AddPerson("Ana")}
	f.history, _ = platform.(channels.Historian)
	place, err := platform.Check(ctx, channels.Address{Channel: chat.Channel()})
	f.must(err)
	f.channel = place.Channel
	return f
}

// offers reports whether the platform has an optional ability.
func offers[Ability any](p channels.Platform) bool {
	_, able := p.(Ability)
	return able
}

// historyIs checks the texts of a card's replies. It returns them, or nil if there is no history.
func (f *fixture) historyIs(post channels.Post, texts ...string) []channels.Reply {
	f.Helper()
	if f.history == nil {
		return nil
	}
	past, _, err := f.history.History(f.ctx, post, "")
	f.must(err)
	equal(f, "history", textsOf(past), texts)
	return past
}

// connect runs the platform until the test ends.
func (f *fixture) connect() {
	f.Helper()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := f.platform.Run(f.ctx, f.relay); err != nil && f.ctx.Err() == nil {
			f.Errorf("Run ended early: %v", err)
		}
	}()
	f.Cleanup(func() { <-ended })
	next(f, f.relay.Connections)
	f.await("the socket", f.chat.Connected)
}

func sampleCard(key string) channels.Card {
	return channels.Card{
		Key:    key,
		Title:  "Is the garage door closed?",
		Body:   "The sensor has been silent since noon",
		Fields: []channels.Field{{Name: "Priority", Value: "urgent"}},
		Footer: "2026-02-01-001",
		Tone:   channels.ToneOpen,
		Buttons: []channels.Button{
			{Choice: channels.Choice{Action: channels.ActClaim}, Label: "Claim", Style: channels.Primary},
			{Choice: channels.Choice{Action: channels.ActAnswer}, Label: "Answer"},
			{Choice: channels.Choice{Action: channels.ActDecline}, Label: "Decline", Style: channels.Danger},
		},
	}
}

// post puts up a card with its thread, and returns it as both sides know it.
func (f *fixture) post(card channels.Card) (channels.Post, sim.Message) {
	f.Helper()
	var post channels.Post
	f.deliver(func() (err error) {
		post, err = f.platform.PostCard(f.ctx, f.channel, card)
		return err
	})
	f.deliver(func() error {
		opened, err := channels.ThreadsOf(f.platform).OpenThread(f.ctx, post, card.Title)
		if err == nil {
			post = opened
		}
		return err
	})
	return post, f.shown(post)
}

func (f *fixture) say(post channels.Post, remark channels.Remark) {
	f.Helper()
	f.deliver(func() error { return f.platform.Say(f.ctx, post, remark) })
}

func (f *fixture) edit(post channels.Post, card channels.Card) sim.Message {
	f.Helper()
	f.deliver(func() error { return f.platform.EditCard(f.ctx, post, card) })
	return f.shown(post)
}

// deliver waits out rate limits, as the outbox does.
func (f *fixture) deliver(call func() error) {
	f.Helper()
	for {
		err := call()
		if err == nil || channels.Classify(err).Kind != channels.RateLimited {
			f.must(err)
			return
		}
		select {
		case <-time.After(channels.Classify(err).RetryAfter):
		case <-f.ctx.Done():
			f.Fatalf("still rate limited: %v", err)
		}
	}
}

func (f *fixture) shown(post channels.Post) sim.Message {
	f.Helper()
	messages := f.chat.Messages(post.Channel)
	at := slices.IndexFunc(messages, func(m sim.Message) bool { return m.ID == post.ID })
	if at < 0 {
		f.Fatalf("card %s is not in the channel", post.ID)
	}
	return messages[at]
}

// under returns the message in a card's conversation that holds text.
func (f *fixture) under(card sim.Message, text string) sim.Message {
	f.Helper()
	thread := f.chat.Thread(card)
	at := slices.IndexFunc(thread, holding(text))
	if at < 0 {
		f.Fatalf("%q is not among the %d messages under the card", text, len(thread))
	}
	return thread[at]
}

func holding(text string) func(sim.Message) bool {
	return func(m sim.Message) bool { return strings.Contains(m.Text, text) }
}

// toldPrivately waits until Ana alone has been shown text.
func (f *fixture) toldPrivately(text string) sim.Message {
	f.Helper()
	at := -1
	f.await("a private message holding "+text, func() bool {
		at = slices.IndexFunc(f.chat.Private(f.ana), holding(text))
		return at >= 0
	})
	return f.chat.Private(f.ana)[at]
}

func (f *fixture) download(file channels.File) []byte {
	f.Helper()
	body, err := f.platform.Download(f.ctx, file)
	f.must(err)
	defer body.Close()
	data, err := io.ReadAll(body)
	f.must(err)
	return data
}

func photo() sim.File {
	return sim.File{Name: "door.jpg", Type: "image/jpeg", Data: []byte("\xff\xd8\xff\xe0 a closed door")}
}

func upload(file sim.File) channels.Upload {
	return channels.Upload{
		Name: file.Name, MIME: file.Type, Size: int64(len(file.Data)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file.Data)), nil },
	}
}

func (f *fixture) await(what string, done func() bool) {
	f.Helper()
	if err := f.chat.Await(f.ctx, done); err != nil {
		f.Fatalf("waiting for %s: %v", what, err)
	}
}

func next[T any](f *fixture, events <-chan T) (event T) {
	f.Helper()
	select {
	case event = <-events:
	case <-f.ctx.Done():
		f.Fatalf("the handler got no %T", event)
	}
	return event
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// fails demands an error of one of the kinds that shows no secret.
func (f *fixture) fails(err error, kinds ...channels.Failure) channels.Error {
	f.Helper()
	failure, ok := errors.AsType[*channels.Error](err)
	if !ok {
		f.Fatalf("got %v, want a *channels.Error", err)
	}
	if !slices.Contains(kinds, failure.Kind) || failure.Message == "" {
		f.Fatalf("got kind %d (%q), want one of %v with a message", failure.Kind, failure.Message, kinds)
	}
	for _, variable := range f.chat.Env() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasSuffix(name, "_TOKEN") && strings.Contains(err.Error(), value) {
			f.Errorf("the error shows %s", name)
		}
	}
	return *failure
}

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (f *fixture) shows(m sim.Message, texts ...string) {
	f.Helper()
	for _, text := range texts {
		if !strings.Contains(m.Text, text) {
			f.Errorf("%q is missing from %q", text, m.Text)
		}
	}
}
