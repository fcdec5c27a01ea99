// Package discord connects the relay to a Discord bot: cards go out through the
// REST API, and clicks and replies come in through the gateway.
//
// On the way out, render.go builds a card, post.go sends it, and rest.go makes the
// call. On the way in, gateway.go keeps the shards connected, interaction.go reads clicks
// and reply.go messages. errors.go says what kind each failure is.
package discord

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/singleflight"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

const (
	apiVersion = "10"
	defaultAPI = "https://discord.com/api/v" + apiVersion
)

// Options configures a Platform. Only Token is required.
type Options struct {
	// Token is the bot's token.
	Token secret.Text
	// APIURL replaces Discord's base address, and is used as given. Files may
	// then come from its host too.
	APIURL string
	Clock  clockwork.Clock
	Log    *slog.Logger
}

// Platform is one Discord bot.
type Platform struct {
	api *client
	// callbacks answers interactions on connections of its own, so that an
	// answer never waits behind another call.
	callbacks *client
	clock     clockwork.Clock
	log       *slog.Logger
	// settings are for signing up and signing in.
	settings channels.Settings

	botID     atomic.Pointer[string]
	askingBot singleflight.Group
	// readsContent is whether the message-content intent was on when last asked.
	readsContent atomic.Bool
	goodApp      atomic.Pointer[goodApp]

	rooms      *lru.Cache[string, room]
	knownRoles *lru.Cache[string, role]
	// underBot holds, for threads that others opened, whether the bot wrote their first message.
	underBot *lru.Cache[string, bool]
	feeds    *lru.Cache[string, *feed]
	remarks  remarkLog
}

var (
	_ channels.Connection   = (*Platform)(nil)
	_ channels.Historian    = (*Platform)(nil)
	_ channels.Threader     = (*Platform)(nil)
	_ channels.Reactor      = (*Platform)(nil)
	_ channels.Grouper      = (*Platform)(nil)
	_ channels.Archiver     = (*Platform)(nil)
	_ channels.Inspector    = (*Platform)(nil)
	_ channels.Locator      = (*Platform)(nil)
	_ channels.ChangeReader = (*Platform)(nil)
	_ channels.ThumbReader  = (*Platform)(nil)
	_ channels.Teller       = (*Platform)(nil)
	_ channels.Wiper        = (*Platform)(nil)
)

// New checks the options. It makes no network call.
func New(opts Options) (*Platform, error) {
	token := strings.TrimPrefix(strings.TrimSpace(opts.Token.Reveal()), "Bot ")
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, errors.New("the Discord token is empty or malformed: " + fixToken)
	}
	base, err := url.Parse(strings.TrimSuffix(cmp.Or(opts.APIURL, defaultAPI), "/"))
	if err != nil || base.Host == "" || base.RawQuery != "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("the Discord API address is not a base URL: give one like %s, or none", defaultAPI)
	}

	p := &Platform{
		clock: opts.Clock, log: opts.Log,
		rooms: adapter.NewCache[room](), knownRoles: adapter.NewCache[role](), underBot: adapter.NewCache[bool](), feeds: adapter.NewCache[*feed](),
		remarks: remarkLog{sent: adapter.NewCache[gist](), owners: adapter.NewCache[string](), unconfirmed: adapter.NewCache[time.Time]()},
	}
	if p.clock == nil {
		p.clock = clockwork.NewRealClock()
	}
	if p.log == nil {
		p.log = slog.New(slog.DiscardHandler)
	}
	p.api = &client{base: base, token: secret.New(token), transport: newTransport(), limiter: newLimiter(p.clock)}
	p.callbacks = &client{base: base, transport: newTransport()}
	return p, nil
}

// Limits implements channels.Platform.
func (*Platform) Limits() channels.Limits { return Limits() }

// Discord's limits, in characters where nothing else is said.
const (
	maxContent     = 2000
	maxDescription = 4096
	maxRows        = 5
	buttonsPerRow  = 5
	maxThreadName  = 100
	maxFormLabel   = 45
	maxPlaceholder = 100
	maxOptionLabel = 100
	maxInputText   = 4000
	maxFiles       = 10
	pageSize       = 100
)

// Limits is how much Discord takes.
func Limits() channels.Limits {
	return channels.Limits{
		Width: width, Measure: measure, Garbles: garbles,
		Title: 256, Body: maxDescription, FieldName: 256, FieldValue: 1024, Footer: 2048, Label: 80,
		// Discord allows 6000. The rest is kept for times, whose markup may be
		// longer than the text that stands for them.
		Card:   5000,
		Remark: maxContent - 250,
		Fields: 25, MenuEntries: 25, Inputs: maxRows,
		Upload:    10 << 20,
		CardFiles: true,
	}
}

// channelURL is discordgo's address of a channel, or of something in it.
func channelURL(channel string, within ...string) string {
	return strings.Join(append([]string{discordgo.EndpointChannel(channel)}, within...), "/")
}
