package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/plaintext"
)

// The codes of Discord's errors that a webhook acts on.
const (
	discordUnknownChannel = 10003
	discordUnknownMessage = 10008
	discordNeedsTag       = 40067
	discordNeedsThread    = 220001
)

// discordHook can edit its own messages, so its cards stay up to date.
type discordHook struct {
	chatHook
	// forum is set once Discord has said that each card must start a post. A webhook
	// cannot look up the kind of its channel.
	forum atomic.Bool
}

// discordAnswer is a message or an error.
type discordAnswer struct {
	ID      string `json:"id"`
	Channel string `json:"channel_id"`
	Code    int    `json:"code"`
}

func (h *discordHook) post(ctx context.Context, card channels.Card) (channels.Post, error) {
	if !h.forum.Load() {
		said, err := h.create(ctx, card, "", "")
		if said.Code != discordNeedsThread {
			return channels.Post{ID: said.ID}, err
		}
		h.forum.Store(true)
	}
	const maxThreadName = 100
	name := cmp.Or(plaintext.Line(card.Title), plaintext.Line(card.Subject.Thread.Intent), string(card.Subject.Thread.Ref))
	said, err := h.create(ctx, card, "", h.limits().Cut(name, maxThreadName))
	return channels.Post{ID: said.ID, Thread: said.Channel}, err
}

func (h *discordHook) edit(ctx context.Context, post channels.Post, card channels.Card) error {
	if post.ID == card.Key { // Discord's answer named no message.
		return nil
	}
	body, err := h.layout.Body(card)
	if err == nil {
		_, err = h.call(ctx, http.MethodPatch, *h.target.JoinPath("messages", url.PathEscape(post.ID)), post.Thread, body, card.Subject)
	}
	return err
}

func (h *discordHook) say(ctx context.Context, post channels.Post, remark channels.Remark) error {
	_, err := h.create(ctx, asCard(remark, h.limits()), post.Thread, "")
	return err
}

// create posts in a thread, in a new one that it names, or else in the channel.
func (h *discordHook) create(ctx context.Context, card channels.Card, thread, newThread string) (discordAnswer, error) {
	body, err := h.layout.Body(card)
	if err == nil && newThread != "" {
		body, err = withField(body, "thread_name", newThread)
	}
	if err != nil {
		return discordAnswer{}, err
	}
	// Without wait, Discord says yes to a message that it then loses.
	return h.call(ctx, http.MethodPost, withQuery(*h.target, "wait", "true"), thread, body, card.Subject)
}

func (h *discordHook) call(ctx context.Context, method string, to url.URL, thread string, body []byte, s channels.Subject) (said discordAnswer, err error) {
	if thread != "" {
		to = withQuery(to, "thread_id", thread)
	}
	a, err := h.send(ctx, method, &to, body, s)
	_ = json.Unmarshal(a.body, &said) // Without JSON, the status says it all.
	switch {
	case said.Code == discordUnknownMessage, said.Code == discordUnknownChannel && thread != "":
		err = adapter.Fail(channels.CardLost, "the card has been deleted from Discord")
	case said.Code == discordNeedsTag:
		err = adapter.Fail(channels.Broken, "the forum requires a tag, which a webhook cannot look up; turn off Require Tags in its settings, or use a bot")
	case a.status == http.StatusNotFound, a.status == http.StatusUnauthorized:
		// Discord bans those who keep trying.
		err = h.retire("Discord does not know this webhook (HTTP %d); make a new one, and give its URL", a.status)
	}
	return said, err
}

func withQuery(link url.URL, name, value string) url.URL {
	query := link.Query()
	query.Set(name, value)
	link.RawQuery = query.Encode()
	return link
}

func withField(object []byte, name, value string) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(object, &fields); err != nil {
		return nil, err
	}
	fields[name], _ = json.Marshal(value) // A string always encodes.
	return json.Marshal(fields)
}

// oldDiscordAPI matches the versions that count waits in milliseconds. A URL without
// a version, as Discord's apps copy it, is documented to get one of them, though it has
// been seen to get seconds too. Only those have a fraction.
var oldDiscordAPI = regexp.MustCompile(`/api(/v[67])?/webhooks/`)

// discordWait reads a rate limit in Discord's form, and is zero for any other.
func discordWait(to *url.URL, a answer) time.Duration {
	var said struct {
		Wait float64 `json:"retry_after"`
	}
	if json.Unmarshal(a.body, &said) == nil && oldDiscordAPI.MatchString(to.Path) && said.Wait == math.Trunc(said.Wait) {
		said.Wait /= 1000
	}
	return adapter.Seconds(said.Wait)
}
