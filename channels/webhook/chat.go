package webhook

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"sync/atomic"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/internal/adapter"
	"messrelay/channels/slack"
)

// discordHook can edit its own messages, so its cards stay up to date.
type discordHook struct {
	*client
	// gone is set once Discord has disowned the URL. It bans those who keep trying.
	gone atomic.Pointer[channels.Error]
}

const discordUnknownMessage = 10008

func (*discordHook) limits() channels.Limits { return discord.Limits() }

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
	body, err := discord.WebhookBody(card)
	if err != nil {
		return "", err
	}
	header := http.Header{"User-Agent": {discord.WebhookUserAgent}}
	a, err := h.do(ctx, call{method: method, url: to, header: header, body: body, subject: card.Subject})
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
type slackHook struct{ *client }

func (slackHook) limits() channels.Limits { return slack.Limits() }

func (h slackHook) post(ctx context.Context, card channels.Card) (string, error) {
	body, err := slack.WebhookBody(card)
	if err == nil {
		_, err = h.do(ctx, call{method: http.MethodPost, url: h.target, body: body, subject: card.Subject})
	}
	return "", err
}

func (slackHook) edit(context.Context, string, channels.Card) error { return nil }

func (h slackHook) say(ctx context.Context, note channels.Note) error { return sayAsCard(ctx, h, note) }
