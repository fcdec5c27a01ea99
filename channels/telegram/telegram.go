// Package telegram connects the relay to a Telegram bot, which polls for its events and
// so needs no public address.
//
// On the way out, render.go builds a message, post.go sends it, and call.go makes the
// call. On the way in, poll.go takes updates, events.go hands them on, and content.go
// reads a message. Telegram has neither threads nor history: tag.go and under.go stand in.
package telegram

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

// Platform is one Telegram bot.
type Platform struct {
	bot   *gotgbot.Bot
	http  *http.Client
	token secret.Text
	clock clockwork.Clock
	log   *slog.Logger

	username atomic.Pointer[string]
	// names holds people's, by their ID.
	names *lru.Cache[string, string]
	// recent holds messages and albums by their ID.
	recent *lru.Cache[string, seen]
}

var (
	_ channels.Pairer    = (*Platform)(nil)
	_ channels.Reactor   = (*Platform)(nil)
	_ channels.Locator   = (*Platform)(nil)
	_ channels.Teller    = (*Platform)(nil)
	_ channels.Backlog   = (*Platform)(nil)
	_ channels.Retractor = (*Platform)(nil)
	_ channels.Roster    = (*Platform)(nil)
)

func open(s channels.Settings, r channels.Runtime) (channels.Connection, error) {
	token := s.Secrets["token"]
	if err := checkToken(token.Reveal()); err != nil {
		return nil, fmt.Errorf("the Telegram token %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A post into a connection that died while the machine slept would be uncertain. One
	// that cannot connect is known not to have arrived.
	transport.DisableKeepAlives = true
	transport.ResponseHeaderTimeout = longPoll + 15*time.Second
	client := &gotgbot.BaseBotClient{
		// A redirect would pass on the address, which holds the token.
		Client:             http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		DefaultRequestOpts: &gotgbot.RequestOpts{APIURL: s.APIURL, Timeout: 2 * time.Minute},
	}
	bot, err := gotgbot.NewBot(token.Reveal(), &gotgbot.BotOpts{BotClient: client, DisableTokenCheck: true})
	return &Platform{
		bot: bot, http: &client.Client, token: token, names: adapter.NewCache[string](), recent: adapter.NewCache[seen](),
		clock: cmp.Or(r.Clock, clockwork.NewRealClock()), log: cmp.Or(r.Log, slog.New(slog.DiscardHandler)),
	}, err
}

// A message has up to 4,096 units. The rest is kept for mentions and line breaks.
var limits = channels.Limits{
	Width: width, Measure: measure, Garbles: garbles,
	Title: 256, Body: 3500, FieldName: 100, FieldValue: 1024, Footer: 400, Label: 60,
	Card: 3500, Remark: 3600, Fields: 25, MenuEntries: 25,
	Upload: 50_000_000, Download: 20 << 20,
}

// Limits implements channels.Platform.
func (*Platform) Limits() channels.Limits { return limits }

// Identify implements channels.Connection.
func (p *Platform) Identify(ctx context.Context) (channels.Bot, error) {
	name, err := p.self(ctx)
	return channels.Bot{Name: "@" + name}, err
}

// self returns the bot's username.
func (p *Platform) self(ctx context.Context) (string, error) {
	if name := p.username.Load(); name != nil {
		return *name, nil
	}
	me, err := call(ctx, p, func(ctx context.Context) (*gotgbot.User, error) { return p.bot.GetMeWithContext(ctx, nil) })
	if err != nil {
		return "", err
	}
	p.username.Store(&me.Username)
	return me.Username, nil
}

func personOf(u gotgbot.User) channels.Person {
	return channels.Person{ID: decimal(u.Id), Name: strings.TrimSpace(u.FirstName + " " + u.LastName)}
}
