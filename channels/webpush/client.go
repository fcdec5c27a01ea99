package webpush

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"
	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/outbound"
)

const (
	// recordSize is the size of every push. Firefox on Android has refused the usual 4,096.
	recordSize = 2048
	// timeToLive is how long the push service keeps a message for a device that is offline.
	timeToLive = 24 * time.Hour
	// tokenLife is how long a signed token is used, of the 12 hours for which it is valid.
	tokenLife = 6 * time.Hour
	// noContact stands in for a public address. Apple refuses a sender that names localhost.
	noContact = "mess-relay@example.com"
)

// client calls a device's push service. Its errors are in our own words, since those
// of net/http quote the endpoint.
type client struct {
	channels.Device
	clock clockwork.Clock
	http  *http.Client

	mu            sync.Mutex
	authorization string
	signed        time.Time
}

func newClient(d channels.Device, clock clockwork.Clock) *client {
	return &client{Device: d, clock: clock, http: outbound.Client(true, d.Allowed)}
}

func (c *client) send(ctx context.Context, s channels.Subject, m message) error {
	if err := c.Check(ctx); err != nil {
		return err
	}
	if s.Connected != nil {
		if err := s.Connected(); err != nil {
			return err
		}
	}
	// A message replaces an undelivered one of the same topic. Apple refuses some lengths, but not 32.
	topic := sha256.Sum256([]byte(c.Auth + m.Tag))
	options := webpush.Options{
		HTTPClient: c, RecordSize: recordSize, TTL: int(timeToLive.Seconds()), Topic: hex.EncodeToString(topic[:16]),
		// A dozing phone is woken only for this urgency.
		Urgency:    webpush.UrgencyHigh,
		Subscriber: noContact, VAPIDPublicKey: c.Key.Public, VAPIDPrivateKey: c.Key.Private.Reveal(),
	}
	if m.Silent {
		options.Urgency = webpush.UrgencyNormal
	}
	if strings.HasPrefix(c.PublicURL, "https://") {
		options.Subscriber = c.PublicURL
	}
	payload, _ := json.Marshal(m) // A plain struct always encodes.
	to := webpush.Subscription{Endpoint: c.Endpoint, Keys: webpush.Keys{P256dh: c.P256dh, Auth: c.Auth}}
	response, err := webpush.SendNotificationWithContext(ctx, payload, &to, &options)
	switch {
	case errors.Is(err, outbound.ErrPrivate):
		return adapter.Fail(channels.Broken, "the device's push service is at a private or loopback address; add that to the tenant's allow_private_webhooks")
	case errors.Is(err, webpush.ErrMaxPadExceeded):
		return adapter.Fail(channels.Rejected, "the notification is too long for a push")
	case err != nil:
		return adapter.Fail(channels.Temporary, "the push service gave no answer; check that this machine can reach the internet over HTTPS")
	}
	defer response.Body.Close()
	return c.outcome(ctx, response)
}

// Do sends a request under a token that is kept for some hours. The library signs one for
// each push, and Apple wants no more than one an hour.
func (c *client) Do(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	// Round drops the monotonic reading, which stands still while a laptop sleeps.
	if now := c.clock.Now().Round(0); now.Sub(c.signed).Abs() > tokenLife {
		c.authorization, c.signed = r.Header.Get("Authorization"), now
	}
	r.Header.Set("Authorization", c.authorization)
	c.mu.Unlock()
	return c.http.Do(r)
}

func (c *client) outcome(ctx context.Context, r *http.Response) error {
	said := fmt.Sprintf("the push service answered HTTP %d", r.StatusCode)
	switch status := r.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusNotFound, status == http.StatusGone:
		return cmp.Or[error](c.Gone(ctx), adapter.Fail(channels.Temporary, "%s, so the device is being removed", said))
	case status == http.StatusTooManyRequests:
		return &channels.Error{Kind: channels.RateLimited, Message: said, RetryAfter: adapter.RetryAfter(r.Header, c.clock.Now())}
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return adapter.Fail(channels.Temporary, "%s", said)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return adapter.Fail(channels.Broken, "%s; check this machine's clock and public_url, or turn the device's notifications off and on", said)
	case status < http.StatusBadRequest:
		return adapter.Fail(channels.Broken, "%s, and redirects are not followed; turn the device's notifications off and on", said)
	}
	return adapter.Fail(channels.Rejected, "%s", said)
}
