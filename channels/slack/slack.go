// Package slack connects the relay to a Slack app, in Socket Mode or through
// signed HTTP requests.
//
// On the way out, render.go builds a card, post.go sends it, and client.go makes the
// call. On the way in, socket.go or hook.go receives, interact.go reads clicks and
// message.go and content.go replies. errors.go says what kind each failure is.
package slack

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jonboulle/clockwork"
	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

// Options describes one installed Slack app.
type Options struct {
	BotToken secret.Text
	// AppToken selects Socket Mode.
	AppToken secret.Text
	// SigningSecret, without an AppToken, selects signed HTTP mode.
	SigningSecret secret.Text
	// APIURL replaces Slack's base address. Files may then come from its host too.
	APIURL string
	// Clock and Log may be nil.
	Clock clockwork.Clock
	Log   *slog.Logger
}

// Platform is a Slack bot. In signed HTTP mode it is also the handler for the
// app's request URL.
type Platform struct {
	opts Options
	base *url.URL
	wire *http.Transport
	http apiClient
	api  *api.Client

	self    atomic.Pointer[identity]
	running atomic.Pointer[session]

	profiles   *lru.Cache[string, dated[profile]]
	groups     *lru.Cache[string, dated[[]string]]
	members    *lru.Cache[string, dated[[]string]]
	signatures *lru.Cache[string, struct{}]
	unfinished *lru.Cache[string, dated[reading]]
	// sent holds the finished steps of notes that take several, so that a retry repeats none.
	sent *lru.Cache[string, struct{}]
	// present holds where in a channel each person has just written or clicked.
	present *lru.Cache[string, dated[spot]]
	// pointers holds the card that each pointer leads to.
	pointers *lru.Cache[string, string]
	// untranscribed holds, by file, the messages whose recordings Slack is still transcribing.
	untranscribed *lru.Cache[string, recording]
}

var (
	_ channels.Connection   = (*Platform)(nil)
	_ channels.Historian    = (*Platform)(nil)
	_ channels.Threader     = (*Platform)(nil)
	_ channels.Reactor      = (*Platform)(nil)
	_ channels.Grouper      = (*Platform)(nil)
	_ channels.Inspector    = (*Platform)(nil)
	_ channels.Locator      = (*Platform)(nil)
	_ channels.ChangeReader = (*Platform)(nil)
	_ channels.ThumbReader  = (*Platform)(nil)
	_ channels.Teller       = (*Platform)(nil)
	_ channels.Wiper        = (*Platform)(nil)
	_ channels.Roster       = (*Platform)(nil)
	_ http.Handler          = (*Platform)(nil)
)

// New checks the options. It makes no network call.
func New(opts Options) (*Platform, error) {
	switch {
	case opts.BotToken.IsZero():
		return nil, errors.New("the Slack bot token is missing: " + findBotToken)
	case strings.HasPrefix(opts.BotToken.Reveal(), "xapp-"):
		return nil, errors.New("the Slack bot token is an app-level token: " + findBotToken)
	case strings.HasPrefix(opts.AppToken.Reveal(), "xoxb-"):
		return nil, errors.New("the Slack app token is a bot token: " + makeAppToken)
	case opts.AppToken.IsZero() && opts.SigningSecret.IsZero():
		return nil, errors.New("the Slack app token is missing: " + makeAppToken + ", or give the signing secret to use HTTP mode")
	}
	base, err := url.Parse(strings.TrimSuffix(cmp.Or(opts.APIURL, api.APIURL), "/") + "/")
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the Slack API URL is not an http or https address: write it like https://slack.com/api, or leave it out")
	}
	if opts.Clock == nil {
		opts.Clock = clockwork.NewRealClock()
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}

	wire := newTransport()
	client := newAPIClient(wire)
	return &Platform{
		opts: opts,
		base: base,
		wire: wire,
		http: client,
		api: api.New(opts.BotToken.Reveal(),
			api.OptionAppLevelToken(opts.AppToken.Reveal()),
			api.OptionAPIURL(base.String()),
			api.OptionHTTPClient(client)),
		profiles:      adapter.NewCache[dated[profile]](),
		groups:        adapter.NewCache[dated[[]string]](),
		members:       adapter.NewCache[dated[[]string]](),
		signatures:    adapter.NewCache[struct{}](),
		unfinished:    adapter.NewCache[dated[reading]](),
		sent:          adapter.NewCache[struct{}](),
		present:       adapter.NewCache[dated[spot]](),
		pointers:      adapter.NewCache[string](),
		untranscribed: adapter.NewCache[recording](),
	}, nil
}

func (p *Platform) socketMode() bool { return !p.opts.AppToken.IsZero() }

// isDirect reports whether a channel is a conversation with one person.
func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }
