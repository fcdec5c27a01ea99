// Package webhook sends cards to a URL: as signed JSON for robots and home
// automation, or to a Discord webhook, a Slack webhook or an ntfy topic.
// Nothing comes back this way: people answer in the web inbox, robots over REST.
//
// robot.go, discord.go, chat.go and ntfy.go each hold a format, and client.go makes the call.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/secret"
)

// Options describe a webhook. One for JSON needs only a URL.
type Options struct {
	URL secret.Text
	// Format is "json", which is the default, "discord", "slack" or "ntfy".
	Format  string
	Headers map[string]secret.Text
	// Layout is required by a chat's format.
	Layout Layout

	// These are for JSON. Secret signs it, Method is POST unless given, and
	// NewOnly leaves out all that follows a request's first event.
	Secret  secret.Text
	Method  string
	NewOnly bool

	// Foreign is set for a URL that the operator did not write. It may lead only
	// to a public address, or one within Allowed.
	Foreign bool
	Allowed []netip.Prefix

	Clock clockwork.Clock
}

// format is what differs between the kinds of receiver.
type format interface {
	limits() channels.Limits
	// post returns the receiver's IDs for the card and its thread, if it gives any.
	post(ctx context.Context, card channels.Card) (channels.Post, error)
	edit(ctx context.Context, post channels.Post, card channels.Card) error
	say(ctx context.Context, post channels.Post, remark channels.Remark) error
}

// Platform is one webhook.
type Platform struct {
	format     format
	repeatable bool
}

var _ channels.OneWay = (*Platform)(nil)

// New makes a Platform. It sends nothing, and its errors never hold the URL.
func New(o Options) (*Platform, error) {
	target, err := url.Parse(o.URL.Reveal())
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, errors.New("a webhook's URL must start with https:// or http://")
	}
	if o.Clock == nil {
		o.Clock = clockwork.NewRealClock()
	}
	c := newClient(o, target)
	switch o.Format {
	case "", "json":
		key, err := signingKey(o.Secret)
		return &Platform{format: &robot{c, key, cmp.Or(o.Method, http.MethodPost), o.NewOnly}, repeatable: true}, err
	case "discord":
		return &Platform{format: &discordHook{chatHook: chatHook{c, o.Layout}}}, nil
	case "slack":
		return &Platform{format: slackHook{chatHook{c, o.Layout}}}, nil
	case "ntfy":
		hook, err := newNtfy(c)
		return &Platform{format: hook}, err
	}
	return nil, fmt.Errorf("%q is not a webhook format; use json, discord, slack or ntfy", o.Format)
}

// Repeatable implements channels.OneWay.
func (p *Platform) Repeatable() bool { return p.repeatable }

// Limits is how much the receiver takes. None takes files.
func (p *Platform) Limits() channels.Limits {
	limits := p.format.limits()
	limits.Upload, limits.CardFiles = 0, false
	return limits
}

const placeName = "webhook"

// Check passes, since a webhook can be tried only by posting to it.
func (*Platform) Check(context.Context, channels.Address) (channels.Place, error) {
	return channels.Place{Channel: placeName, Name: placeName}, nil
}

// PostCard posts a card without its controls.
func (p *Platform) PostCard(ctx context.Context, _ string, card channels.Card) (channels.Post, error) {
	card.Buttons, card.Menu = nil, channels.Menu{}
	post, err := p.format.post(ctx, card)
	return channels.Post{Channel: placeName, ID: cmp.Or(post.ID, card.Key), Thread: post.Thread}, err
}

// EditCard replaces a card or tells of the change, where the receiver allows either.
func (p *Platform) EditCard(ctx context.Context, post channels.Post, card channels.Card) error {
	card.Buttons, card.Menu, card.Mentions = nil, channels.Menu{}, nil
	return p.format.edit(ctx, post, card)
}

// Say posts a remark by itself. One that may have arrived is given up, unless the
// receiver can tell a repeat.
func (p *Platform) Say(ctx context.Context, post channels.Post, remark channels.Remark) error {
	err := p.format.say(ctx, post, remark)
	if failure := classified(err); failure != nil && failure.Kind == channels.Uncertain {
		failure.Kind = channels.Rejected
	}
	return err
}

func classified(err error) *channels.Error {
	failure, _ := errors.AsType[*channels.Error](err)
	return failure
}

// asCard is a remark for where there is no thread, so it names its request.
func asCard(remark channels.Remark, limits channels.Limits) channels.Card {
	s := remark.Subject
	return channels.Card{
		Title:    limits.Cut(s.Thread.Intent, limits.Title),
		Body:     strings.TrimSpace(remark.Text + "\n" + s.PageURL),
		Details:  remark.Details,
		Footer:   string(s.Thread.Ref),
		Mentions: remark.Mentions, Subject: s,
	}
}

// Run returns when ctx ends, as no event ever comes.
func (*Platform) Run(ctx context.Context, _ channels.Handler) error {
	<-ctx.Done()
	return nil
}

// Download fails: nobody sends files through a webhook.
func (*Platform) Download(context.Context, channels.File) (io.ReadCloser, error) {
	return nil, &channels.Error{Kind: channels.Rejected, Message: "nothing can be read back from a webhook"}
}
