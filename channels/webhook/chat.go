package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"sync/atomic"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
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

func (h chatHook) sendCard(ctx context.Context, method string, to *url.URL, card channels.Card) (answer, error) {
	body, err := h.layout.Body(card)
	if err != nil {
		return answer{}, err
	}
	header := http.Header{}
	if h.layout.UserAgent != "" {
		header.Set("User-Agent", h.layout.UserAgent)
	}
	return h.do(ctx, call{method: method, url: to, header: header, body: body, subject: card.Subject})
}

// discordHook can edit its own messages, so its cards stay up to date.
type discordHook struct {
	chatHook
	// gone is set once Discord has disowned the URL. It bans those who keep trying.
	gone atomic.Pointer[channels.Error]
}

const discordUnknownMessage = 10008

func (h *discordHook) post(ctx context.Context, card channels.Card) (string, error) {
	// Without wait, Discord says yes to a message that it then loses.
	to, query := *h.target, h.target.Query()
	query.Set("wait", "true")
	to.RawQuery = query.Encode()
	return h.send(ctx, http.MethodPost, &to, card)
}

func (h *discordHook) edit(ctx context.Context, id string, card channels.Card) error {
	if id == card.Key { // Discord's answer named no message.
		return nil
	}
	_, err := h.send(ctx, http.MethodPatch, h.target.JoinPath("messages", url.PathEscape(id)), card)
	return err
}

func (h *discordHook) say(ctx context.Context, note channels.Note) error {
	return sayAsCard(ctx, h, note)
}

func (h *discordHook) send(ctx context.Context, method string, to *url.URL, card channels.Card) (id string, err error) {
	if gone := h.gone.Load(); gone != nil {
		return "", gone
	}
	a, err := h.sendCard(ctx, method, to, card)
	var said struct {
		ID   string `json:"id"`
		Code int    `json:"code"`
	}
	_ = json.Unmarshal(a.body, &said) // Without JSON, the status says it all.
	switch {
	case said.Code == discordUnknownMessage:
		return "", adapter.Fail(channels.CardLost, "the card has been deleted from Discord")
	case a.status == http.StatusNotFound, a.status == http.StatusUnauthorized:
		h.gone.Store(adapter.Fail(channels.Broken, "Discord does not know this webhook (HTTP %d); make a new one, and give its URL", a.status))
		return "", h.gone.Load()
	}
	return said.ID, err
}

// slackHook is not told which message it made, so it can edit none.
type slackHook struct{ chatHook }

func (h slackHook) post(ctx context.Context, card channels.Card) (string, error) {
	_, err := h.sendCard(ctx, http.MethodPost, h.target, card)
	return "", err
}

func (slackHook) edit(context.Context, string, channels.Card) error { return nil }

func (h slackHook) say(ctx context.Context, note channels.Note) error { return sayAsCard(ctx, h, note) }
