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
	"time"

	"github.com/jonboulle/clockwork"
	api "github.com/slack-go/slack"

	"messrelay/channels"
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

	profiles   *memo[profile]
	groups     *memo[[]string]
	members    *memo[[]string]
	signatures *memo[struct{}]
	unfinished *memo[reading]
	// sent holds the finished steps of notes that take several, so that a retry repeats none.
	sent *memo[struct{}]
	// present holds where in a channel each person has just written or clicked.
	present *memo[spot]
	// pointers holds the card that each pointer leads to.
	pointers *memo[string]
	// untranscribed holds, by file, the messages whose recordings Slack is still transcribing.
	untranscribed *memo[recording]
}

var (
	_ channels.Platform     = (*Platform)(nil)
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
		profiles:      newMemo[profile](opts.Clock, time.Hour),
		groups:        newMemo[[]string](opts.Clock, time.Minute),
		members:       newMemo[[]string](opts.Clock, time.Minute),
		signatures:    newMemo[struct{}](opts.Clock, replayWindow),
		unfinished:    newMemo[reading](opts.Clock, 5*time.Minute),
		sent:          newMemo[struct{}](opts.Clock, time.Hour),
		present:       newMemo[spot](opts.Clock, 5*time.Minute),
		pointers:      newMemo[string](opts.Clock, 30*24*time.Hour),
		untranscribed: newMemo[recording](opts.Clock, time.Hour),
	}, nil
}

func (p *Platform) socketMode() bool { return !p.opts.AppToken.IsZero() }

// isDirect reports whether a channel is a conversation with one person.
func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }
