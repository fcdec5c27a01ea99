package discord_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/internal/channeltest"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

// fixture is a bot whose clock stands still until the test moves it.
type fixture struct {
	*testing.T
	ctx     context.Context
	server  *discordsim.Server
	bot     *discord.Platform
	clock   *clockwork.FakeClock
	relay   *channeltest.Recorder
	channel string
	ana     sim.Person
	// ended gets what Run returns.
	ended chan error
}

func start(t *testing.T, opts discordsim.Options) *fixture {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	if opts.Clock == nil {
		opts.Clock = clockwork.NewFakeClockAt(time.Now())
	}
	server := discordsim.New(t, opts)
	f := &fixture{
		T: t, ctx: ctx, server: server, clock: clockwork.NewFakeClockAt(time.Now()), relay: channeltest.NewRecorder(),
		channel: server.Channel(), ana: server.AddPerson("Ana"), ended: make(chan error, 1),
	}
	f.restart(server.APIURL())
	return f
}

// restart makes a bot that remembers nothing, and whose log must show no token.
func (f *fixture) restart(api string) {
	var log bytes.Buffer
	var err error
	f.bot, err = discord.New(discord.Options{
		Token: secret.New(f.server.Token()), APIURL: api, Clock: f.clock, Log: slog.New(slog.NewTextHandler(&log, nil)),
	})
	f.must(err)
	f.Cleanup(func() {
		if strings.Contains(log.String(), f.server.Token()) {
			f.Errorf("the log shows the token: %s", &log)
		}
	})
}

// wire lists the bot's requests.
type wire struct {
	mu       sync.Mutex
	requests []*http.Request
}

func (w *wire) take() []*http.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.requests
	w.requests = nil
	return taken
}

// tap restarts the bot behind a proxy. intercept, if set, may answer a request itself.
func (f *fixture) tap(intercept func(http.ResponseWriter, *http.Request) bool) *wire {
	api, err := url.Parse(f.server.APIURL())
	f.must(err)
	w, forward := &wire{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: api.Scheme, Host: api.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.requests = append(w.requests, r)
		w.mu.Unlock()
		if intercept == nil || !intercept(out, r) {
			forward.ServeHTTP(out, r)
		}
	}))
	f.Cleanup(proxy.Close)
	f.restart(proxy.URL + api.Path + "/")
	return w
}

func (f *fixture) run() {
	var running sync.WaitGroup
	running.Go(func() { f.ended <- f.bot.Run(f.ctx, f.relay) })
	f.Cleanup(running.Wait)
}

func (f *fixture) connect() channels.Status {
	f.Helper()
	f.run()
	return f.online()
}

func (f *fixture) online() channels.Status {
	f.Helper()
	status := next(f, f.relay.Statuses)
	if !status.Online {
		f.Fatalf("offline: %s", status.Problem)
	}
	next(f, f.relay.Connections)
	return status
}

func (f *fixture) offline(because string) {
	f.Helper()
	if status := next(f, f.relay.Statuses); status.Online || !strings.Contains(status.Problem, because) {
		f.Fatalf("status %+v, want offline because of %q", status, because)
	}
}

// pass moves the clock once this many timers wait on it.
func (f *fixture) pass(timers int, d time.Duration) {
	f.Helper()
	f.must(f.clock.BlockUntilContext(f.ctx, timers))
	f.clock.Advance(d)
}

// socketTimers is how many timers an open connection has.
const socketTimers = 2

func card(key string) channels.Card {
	return channels.Card{
		Key: key, Title: "Is the door closed?",
		Buttons: []channels.Button{{Choice: channels.Choice{Action: channels.ActClaim}, Label: "Claim"}},
	}
}

func (f *fixture) post(key string) (channels.Post, sim.Message) {
	f.Helper()
	post, err := f.bot.PostCard(f.ctx, f.channel, card(key))
	f.must(err)
	post, err = f.bot.OpenThread(f.ctx, post, "Door")
	f.must(err)
	return post, last(f, f.server.Messages(f.channel))
}

// say returns the remark as people see it.
func (f *fixture) say(post channels.Post, under sim.Message, text string) sim.Message {
	f.Helper()
	f.must(f.bot.Say(f.ctx, post, channels.Remark{Key: text, Text: text}))
	remark := last(f, f.server.Thread(under))
	equal(f, remark.Text, text)
	return remark
}

// hears demands that the next reply is this one.
func (f *fixture) hears(root channels.Post, text string) channels.Reply {
	f.Helper()
	reply := next(f, f.relay.Replies)
	equal(f, []string{reply.Text, reply.Root, reply.Channel}, []string{text, root.ID, root.Channel})
	return reply
}

// history demands exactly these replies after the cursor, and returns the next cursor.
func (f *fixture) history(post channels.Post, cursor string, want ...string) string {
	f.Helper()
	replies, cursor, err := f.bot.History(f.ctx, post, cursor)
	f.must(err)
	var texts []string
	for _, reply := range replies {
		texts = append(texts, reply.Text)
	}
	equal(f, texts, want)
	return cursor
}

func (f *fixture) download(file channels.File) string {
	f.Helper()
	body, err := f.bot.Download(f.ctx, file)
	f.must(err)
	defer body.Close()
	data, err := io.ReadAll(body)
	f.must(err)
	return string(data)
}

func (f *fixture) check() (channels.Place, error) {
	return f.bot.Check(f.ctx, channels.Address{Channel: f.channel})
}

func (f *fixture) await(done func() bool) {
	f.Helper()
	f.must(f.server.Await(f.ctx, done))
}

func (f *fixture) toldPrivately(text string) {
	f.Helper()
	f.await(func() bool {
		return slices.ContainsFunc(f.server.Private(f.ana), func(m sim.Message) bool { return strings.Contains(m.Text, text) })
	})
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(err error, kind channels.Failure, saying ...string) channels.Error {
	f.Helper()
	if err == nil || channels.Classify(err).Kind != kind {
		f.Fatalf("got %v, want a failure of kind %d", err, kind)
	}
	f.says(err.Error(), saying...)
	if strings.Contains(err.Error(), f.server.Token()) {
		f.Error("the error shows the token")
	}
	return *channels.Classify(err)
}

func (f *fixture) says(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q does not say %q", text, part)
		}
	}
}

func next[T any](f *fixture, events <-chan T) (event T) {
	f.Helper()
	select {
	case event = <-events:
	case <-f.ctx.Done():
		f.Fatalf("no %T came", event)
	}
	return event
}

func last[T any](f *fixture, list []T) T {
	f.Helper()
	if len(list) == 0 {
		f.Fatalf("the %T is empty", list)
	}
	return list[len(list)-1]
}

func equal[T any](f *fixture, got, want T) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got %+v, want %+v", got, want)
	}
}
