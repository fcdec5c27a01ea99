package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
	"messrelay/mess"
)

// robot sends events as JSON, with the headers of Standard Webhooks.
type robot struct {
	*client
	key     []byte
	method  string
	newOnly bool
}

// limits bound only the words made for people. The request's own fields go whole.
func (*robot) limits() channels.Limits {
	const plenty = 64 << 10
	return channels.Limits{
		Width: func(text string) int { return len(text) },
		Title: plenty, Body: plenty, FieldName: plenty, FieldValue: plenty, Footer: plenty, Card: 4 * plenty, Remark: plenty, Fields: 100,
	}
}

func (r *robot) post(ctx context.Context, card channels.Card) (channels.Post, error) {
	kind := "created"
	if card.Subject.Thread.IsNote() {
		kind = "note"
	}
	return channels.Post{}, r.send(ctx, newEvent(card.Key, kind, card.Subject, card.Title, asText(card)), card.Subject)
}

func (r *robot) edit(ctx context.Context, _ channels.Post, card channels.Card) error {
	if r.newOnly {
		return nil
	}
	// A thread only grows, so its length names its state.
	id := card.Key + "-" + strconv.Itoa(len(card.Subject.Thread.Messages))
	return r.send(ctx, newEvent(id, "updated", card.Subject, card.Title, asText(card)), card.Subject)
}

// say leaves out the remarks that only make up for what a card has no room for.
func (r *robot) say(ctx context.Context, _ channels.Post, remark channels.Remark) error {
	s := remark.Subject
	if r.newOnly || !s.Reminder {
		return nil
	}
	kind := "nudge"
	if s.Thread.Status == mess.Pending {
		kind = "reminder"
	}
	return r.send(ctx, newEvent(remark.Key, kind, s, s.Thread.Intent, remark.Text), s)
}

func (r *robot) send(ctx context.Context, e event, s channels.Subject) error {
	body, err := json.Marshal(e)
	if err != nil {
		return adapter.Fail(channels.Rejected, "the request cannot be written as JSON: %v", err)
	}
	timestamp := strconv.FormatInt(r.Clock.Now().Unix(), 10)
	header := http.Header{"Webhook-Id": {e.ID}, "Webhook-Timestamp": {timestamp}}
	if r.key != nil {
		header.Set("Webhook-Signature", sign(r.key, e.ID, timestamp, body))
	}
	_, err = r.do(ctx, call{method: r.method, url: r.target, header: header, body: body, subject: s})
	// The receiver can tell a repeat, so an event that may have arrived is sent again.
	if failure := classified(err); failure != nil && failure.Kind == channels.Uncertain {
		if failure.Kind = channels.Temporary; failure.RetryAfter > 0 {
			failure.Kind = channels.RateLimited
		}
	}
	return err
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// signingKey is nil without a secret.
func signingKey(s secret.Text) ([]byte, error) {
	encoded, standard := strings.CutPrefix(s.Reveal(), "whsec_")
	switch {
	case s.IsZero():
		return nil, nil
	case !standard:
		return []byte(encoded), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("a webhook's secret that starts with whsec_ must go on in base64")
	}
	return key, nil
}
