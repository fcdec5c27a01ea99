// Package slack connects the relay to a Slack app, in Socket Mode or through
// signed HTTP requests. The app is in one workspace, whose token is given, or in all
// that add it (oauth.go), whose tokens are stored (install.go, rotation.go).
//
// On the way out, render.go builds a card, post.go sends it, and client.go makes the
// call. On the way in, socketmode.go or hook.go receives, route.go finds the workspace,
// interact.go reads clicks and message.go and content.go replies. errors.go says what
// kind each failure is.
package slack

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jonboulle/clockwork"
	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

// Options describes a Slack app.
type Options struct {
	// BotToken is that of the app's only workspace. Without it, workspaces add the app.
	BotToken secret.Text
	// AppToken selects Socket Mode.
	AppToken secret.Text
	// SigningSecret, without an AppToken, selects signed HTTP mode.
	SigningSecret secret.Text
	// ClientID and ClientSecret let workspaces add the app, and people sign in.
	ClientID     string
	ClientSecret secret.Text
	// APIURL replaces Slack's base address. Files may then come from its host too.
	APIURL string
	// Vault and Servers are needed once a workspace adds the app.
	Vault   channels.Vault
	Servers channels.ServerWatcher
	// Clock and Log may be nil.
	Clock clockwork.Clock
	Log   *slog.Logger
}

// app is what all of an app's workspaces share.
type app struct {
	opts Options
	base *url.URL
	wire *http.Transport
	// http adds no token.
	http apiClient

	running    atomic.Pointer[receiver]
	signatures *lru.Cache[string, struct{}]

	// own is the workspace of the BotToken. Without one, its calls say what to do instead.
	own *Platform
	// workspaces holds a *Platform for each other one that has been used, by its ID.
	workspaces sync.Map
}

// Platform is the app's bot in one workspace. In signed HTTP mode it is also the
// handler for the app's request URL.
type Platform struct {
	*app
	// team is empty for the app's own workspace.
	team string
	api  *api.Client

	self atomic.Pointer[identity]
	// moved is as the install was last read.
	moved atomic.Pointer[moves]
	// unsaved holds new tokens until the store has taken them.
	unsaved atomic.Pointer[renewal]

	profiles   *lru.Cache[string, dated[profile]]
	groups     *lru.Cache[string, dated[[]string]]
	members    *lru.Cache[string, dated[[]string]]
	unfinished *lru.Cache[string, dated[reading]]
	// sent holds the finished steps of remarks that take several, so that a retry repeats none.
	sent *lru.Cache[string, struct{}]
	// present holds where in a channel each person has just written or clicked.
	present *lru.Cache[string, dated[spot]]
	// pointers holds the card that each pointer leads to.
	pointers *lru.Cache[string, string]
	// untranscribed holds, by file, the messages whose recordings Slack is still transcribing.
	untranscribed *lru.Cache[string, recording]
}

var (
	_ channels.Connection    = (*Platform)(nil)
	_ channels.Historian     = (*Platform)(nil)
	_ channels.Threader      = (*Platform)(nil)
	_ channels.Reactor       = (*Platform)(nil)
	_ channels.Grouper       = (*Platform)(nil)
	_ channels.Inspector     = (*Platform)(nil)
	_ channels.Locator       = (*Platform)(nil)
	_ channels.ChangeReader  = (*Platform)(nil)
	_ channels.ThumbReader   = (*Platform)(nil)
	_ channels.Teller        = (*Platform)(nil)
	_ channels.Wiper         = (*Platform)(nil)
	_ channels.Roster        = (*Platform)(nil)
	_ channels.Installer     = (*Platform)(nil)
	_ channels.Authenticator = (*Platform)(nil)
	_ channels.ServerChecker = (*Platform)(nil)
	_ channels.PerServer     = (*Platform)(nil)
	_ http.Handler           = (*Platform)(nil)
)

// New checks the options. It makes no network call.
func New(opts Options) (*Platform, error) {
	switch {
	case opts.BotToken.IsZero() && opts.ClientSecret.IsZero():
		return nil, errors.New("the Slack bot token is missing: " + findBotToken)
	case (opts.ClientID == "") != opts.ClientSecret.IsZero():
		return nil, errors.New("the Slack client_id and client_secret go together: " + findClient)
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
	a := &app{opts: opts, base: base, wire: wire, http: newAPIClient(wire), signatures: adapter.NewCache[struct{}]()}
	a.own = a.newWorkspace("")
	return a.own, nil
}

func (a *app) newWorkspace(team string) *Platform {
	p := &Platform{
		app: a, team: team,
		profiles:      adapter.NewCache[dated[profile]](),
		groups:        adapter.NewCache[dated[[]string]](),
		members:       adapter.NewCache[dated[[]string]](),
		unfinished:    adapter.NewCache[dated[reading]](),
		sent:          adapter.NewCache[struct{}](),
		present:       adapter.NewCache[dated[spot]](),
		pointers:      adapter.NewCache[string](),
		untranscribed: adapter.NewCache[recording](),
	}
	p.moved.Store(&moves{})
	p.api = a.client(cmp.Or(a.opts.BotToken.Reveal(), standInToken), p.caller())
	return p
}

// In implements channels.PerServer.
func (a *app) In(team string) channels.Platform { return a.workspace(team) }

func (a *app) workspace(team string) *Platform {
	if !a.distributed() || team == "" {
		return a.own
	}
	p, known := a.workspaces.Load(team)
	if !known {
		p, _ = a.workspaces.LoadOrStore(team, a.newWorkspace(team))
	}
	return p.(*Platform)
}

// distributed reports whether workspaces add the app for themselves.
func (a *app) distributed() bool { return a.opts.BotToken.IsZero() }

func (a *app) socketMode() bool { return !a.opts.AppToken.IsZero() }

// isDirect reports whether a channel is a conversation with one person.
func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }
