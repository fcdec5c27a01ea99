package webpush

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"
	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim/pushsim"
	"messrelay/mess"
)

// phone is a Platform and the simulated device at its other end.
type phone struct {
	Platform
	far   *pushsim.Device
	clock *clockwork.FakeClock
	gone  bool
}

func newPhone(t *testing.T, change func(*channels.Device)) *phone {
	t.Helper()
	service := pushsim.New(t)
	private, public, err := webpush.GenerateVAPIDKeys()
	p := &phone{far: service.Subscribe(public), clock: clockwork.NewFakeClock()}
	d := channels.Device{
		Subscription: p.far.Subscription, Key: channels.PushKey{Public: public, Private: secret.New(private)},
		Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		Check:   func(context.Context) error { return nil },
		Gone:    func(context.Context) error { p.gone = true; return nil },
	}
	if change != nil {
		change(&d)
	}
	if p.client = newClient(d, p.clock); err != nil {
		t.Fatal(err)
	}
	p.http.Transport.(*http.Transport).TLSClientConfig = service.Client().Transport.(*http.Transport).TLSClientConfig
	return p
}

func cardOf(ref mess.Ref, title, body string) channels.Card {
	return channels.Card{Title: title, Body: body, Subject: channels.Subject{
		Thread: mess.Thread{Envelope: mess.Envelope{Ref: ref}}, PageURL: "/requests/" + string(ref) + "?tenant=" + strings.Repeat("t", 64),
	}}
}

func (p *phone) show(t *testing.T, card channels.Card) pushsim.Push {
	t.Helper()
	card, _ = p.Limits().Fit(card)
	if _, err := p.PostCard(t.Context(), "", card); err != nil {
		t.Fatal(err)
	}
	return p.far.Next(t.Context())
}

func TestAnyTextFitsOneRecord(t *testing.T) {
	p := newPhone(t, func(d *channels.Device) { d.PublicURL = "https://mess.example" })
	for _, unit := range []string{"a", "<", "\"", "é", "👩‍👩‍👧", "\u2028"} {
		long := "Start " + strings.Repeat(unit, 3000)
		got := p.show(t, cardOf(mess.Ref(strings.Repeat("r", 200)), long, long))
		if len(got.Sealed) != recordSize || !strings.HasPrefix(got.Title, "Start") || !strings.HasPrefix(got.Body, "Start") {
			t.Errorf("%q: got %d bytes, %+v", unit, len(got.Sealed), got.Notification)
		}
	}
}

func TestARequestKeepsItsTopicAndATokenIsUsedForHours(t *testing.T) {
	p := newPhone(t, func(d *channels.Device) { d.PublicURL = "http://localhost:8080" })
	first := p.show(t, cardOf("a", "Look", "")).Header
	p.clock.Advance(2 * time.Hour)
	again := p.show(t, cardOf("a", "Look again", "")).Header
	p.clock.Advance(tokenLife)
	other := p.show(t, cardOf("b", "Look", "")).Header
	for _, name := range []string{"Topic", "Authorization"} {
		if first.Get(name) != again.Get(name) || first.Get(name) == other.Get(name) {
			t.Errorf("%s should change for the third push alone", name)
		}
	}
}

func TestEachFailureIsClassifiedAndHidesTheEndpoint(t *testing.T) {
	p := newPhone(t, nil)
	elsewhere := pushsim.New(t).Subscribe(p.Key.Public)
	for _, c := range []struct {
		fault pushsim.Fault
		want  channels.Failure
	}{
		{pushsim.Fault{Status: 404}, channels.Temporary},
		{pushsim.Fault{Status: 410}, channels.Temporary},
		{pushsim.Fault{Status: 429, Header: http.Header{"Retry-After": {"90"}}}, channels.RateLimited},
		{pushsim.Fault{Status: 503}, channels.Temporary},
		{pushsim.Fault{LoseAnswer: true}, channels.Temporary},
		{pushsim.Fault{Status: 403}, channels.Broken},
		{pushsim.Fault{Status: 307, Header: http.Header{"Location": {elsewhere.Endpoint}}}, channels.Broken},
		{pushsim.Fault{Status: 413}, channels.Rejected},
	} {
		p.gone = false
		p.far.Fail(c.fault)
		failure, ok := errors.AsType[*channels.Error](p.EditCard(t.Context(), channels.Post{}, cardOf("a", "Look", "")))
		if !ok || failure.Kind != c.want || strings.Contains(failure.Message, "127.0.0.1") || p.gone != (c.fault.Status == 404 || c.fault.Status == 410) {
			t.Fatalf("%+v: got %+v, gone: %t", c.fault, failure, p.gone)
		}
		if c.want == channels.RateLimited && failure.RetryAfter != 90*time.Second {
			t.Errorf("it waits for %v", failure.RetryAfter)
		}
	}
}

func TestLoopbackIsReachedOnlyIfAllowed(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "localhost"} {
		p := newPhone(t, func(d *channels.Device) {
			d.Allowed, d.Endpoint = nil, strings.Replace(d.Endpoint, "127.0.0.1", host, 1)
		})
		_, err := p.PostCard(t.Context(), "", cardOf("a", "Look", ""))
		if err == nil || channels.Classify(err).Kind != channels.Broken || !strings.Contains(err.Error(), "allow_private_webhooks") || len(p.far.Unread()) > 0 {
			t.Errorf("%s: got %v", host, err)
		}
	}
}

// This test judges subscriptions, and sends to none.
func TestASubscriptionIsChecked(t *testing.T) {
	good := pushsim.New(t).Subscribe("").Subscription
	good.Endpoint = "https://push.example/s3cret"
	for _, c := range []struct {
		want   string
		change func(*channels.Subscription)
	}{
		{"", func(*channels.Subscription) {}},
		{"https://", func(s *channels.Subscription) { s.Endpoint = "http://push.example/s3cret" }},
		{"user name", func(s *channels.Subscription) { s.Endpoint = "https://me@push.example/s3cret" }},
		{"2,048", func(s *channels.Subscription) { s.Endpoint += strings.Repeat("x", 2048) }},
		{"port 443", func(s *channels.Subscription) { s.Endpoint = "https://push.example:22/s3cret" }},
		{"16 bytes", func(s *channels.Subscription) { s.Auth = "" }},
		{"P-256", func(s *channels.Subscription) { s.P256dh = "B" + strings.Repeat("A", 86) }},
	} {
		s := good
		c.change(&s)
		_, err := New(channels.Device{Subscription: s}, nil)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("want %q, got %v", c.want, err)
		}
	}
}
