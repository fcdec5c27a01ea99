// Package webpush shows cards as a browser's notifications. It only sends: a tap opens the
// web inbox, whose service worker reads the message that is defined here.
package webpush

import (
	"context"
	"crypto/ecdh"
	"encoding/base64"
	"errors"
	"io"
	"net/netip"
	"net/url"
	"slices"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/mess"
)

// message is the JSON that the service worker gets.
type message struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	// Tag is the request's ref. A notification replaces the last one with its tag.
	Tag string `json:"tag"`
	// Path is the page that a tap opens.
	Path string `json:"path"`
	// Silent is set on news that needs nobody, and Urgent on what should stay until it is seen.
	Silent bool `json:"silent,omitempty"`
	Urgent bool `json:"urgent,omitempty"`
}

// Platform is one device.
type Platform struct{ *client }

var _ channels.OneWay = Platform{}

// New checks a device's subscription. It sends nothing, and its errors hold no secret.
func New(d channels.Device, clock clockwork.Clock) (Platform, error) {
	return Platform{newClient(d, clock)}, errors.Join(checkEndpoint(d), checkKeys(d.Subscription))
}

func checkEndpoint(d channels.Device) error {
	const longest = 2048
	u, err := url.Parse(d.Endpoint)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || len(d.Endpoint) > longest {
		return errors.New("a push endpoint must be an https:// URL of at most 2,048 characters, with no user name")
	}
	address, _ := netip.ParseAddr(u.Hostname()) // A name is in no range.
	allowed := slices.ContainsFunc(d.Allowed, func(p netip.Prefix) bool { return p.Contains(address) })
	if port := u.Port(); port != "" && port != "443" && !allowed {
		return errors.New("a push endpoint must be on port 443, unless its address is in the tenant's allow_private_webhooks")
	}
	return nil
}

func checkKeys(s channels.Subscription) error {
	const authLength = 16
	point, pointErr := base64.RawURLEncoding.DecodeString(s.P256dh)
	_, curveErr := ecdh.P256().NewPublicKey(point)
	auth, authErr := base64.RawURLEncoding.DecodeString(s.Auth)
	if errors.Join(pointErr, curveErr, authErr) != nil || len(auth) != authLength {
		return errors.New("a push subscription needs a P-256 key and a secret of 16 bytes, both in base64url without padding")
	}
	return nil
}

// Repeatable implements channels.OneWay. A second push takes the place of the first.
func (Platform) Repeatable() bool { return true }

// Limits leave half of a record for the tag and the path. A lock screen shows less.
func (Platform) Limits() channels.Limits {
	return channels.Limits{Width: adapter.JSONWidth, Title: 250, Body: 700, Card: 950, Remark: 700}
}

const placeName = "push"

// Check passes, since a device can be tried only by pushing to it.
func (Platform) Check(context.Context, channels.Address) (channels.Place, error) {
	return channels.Place{Channel: placeName, Name: placeName}, nil
}

// PostCard shows a notification.
func (p Platform) PostCard(ctx context.Context, _ string, card channels.Card) (channels.Post, error) {
	return channels.Post{Channel: placeName, ID: card.Key}, p.show(ctx, card)
}

// EditCard replaces it.
func (p Platform) EditCard(ctx context.Context, _ channels.Post, card channels.Card) error {
	return p.show(ctx, card)
}

// Say replaces it with a reminder. The rest of a conversation is left to the page.
func (p Platform) Say(ctx context.Context, _ channels.Post, remark channels.Remark) error {
	if !remark.Subject.Reminder {
		return nil
	}
	limits := p.Limits()
	return p.show(ctx, channels.Card{Title: limits.Cut(remark.Subject.Thread.Intent, limits.Title), Body: remark.Text, Subject: remark.Subject})
}

func (p Platform) show(ctx context.Context, card channels.Card) error {
	s, silent := card.Subject, card.Tone == channels.ToneClosed
	return p.send(ctx, s, message{
		Title: card.Title, Body: card.Body, Tag: string(s.Thread.Ref), Path: s.PageURL,
		Silent: silent || s.Thread.Priority == mess.Background, Urgent: !silent && s.Thread.Priority == mess.Urgent,
	})
}

// Run returns when ctx ends, as no event ever comes.
func (Platform) Run(ctx context.Context, _ channels.Handler) error {
	<-ctx.Done()
	return nil
}

// Download fails: nobody sends files through a notification.
func (Platform) Download(context.Context, channels.File) (io.ReadCloser, error) {
	return nil, adapter.Fail(channels.Rejected, "nothing can be read back from a notification")
}
