package webhook

import (
	"context"
	"net/http"
	"net/url"

	"messrelay/channels"
)

// Layout is how a chat takes a card. The chat's own adapter knows that.
type Layout struct {
	Limits channels.Limits
	// Body is the JSON of a card that fits the Limits.
	Body func(channels.Card) ([]byte, error)
	// UserAgent is set for a chat that requires its own form of that header.
	UserAgent string
}

// chatHook is what the webhooks of all chats share.
type chatHook struct {
	*client
	layout Layout
}

func (h chatHook) limits() channels.Limits { return h.layout.Limits }

func (h chatHook) send(ctx context.Context, method string, to *url.URL, body []byte, s channels.Subject) (answer, error) {
	header := http.Header{}
	if h.layout.UserAgent != "" {
		header.Set("User-Agent", h.layout.UserAgent)
	}
	return h.do(ctx, call{method: method, url: to, header: header, body: body, subject: s})
}

// slackHook is not told which message it made, so it can edit none.
type slackHook struct{ chatHook }

func (h slackHook) post(ctx context.Context, card channels.Card) (channels.Post, error) {
	body, err := h.layout.Body(card)
	if err == nil {
		_, err = h.send(ctx, http.MethodPost, h.target, body, card.Subject)
	}
	return channels.Post{}, err
}

func (slackHook) edit(context.Context, channels.Post, channels.Card) error { return nil }

func (h slackHook) say(ctx context.Context, _ channels.Post, remark channels.Remark) error {
	_, err := h.post(ctx, asCard(remark, h.limits()))
	return err
}
