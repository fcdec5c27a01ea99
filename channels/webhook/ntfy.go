package webhook

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// ntfy publishes as JSON, which goes to the server's root. In the other form a
// title would have to pass through a header.
type ntfy struct {
	*client
	server *url.URL
	topic  string
}

func newNtfy(c *client) (ntfy, error) {
	server := *c.target
	root, topic := path.Split(strings.TrimRight(server.Path, "/"))
	if server.Path, server.RawPath = root, ""; topic == "" {
		return ntfy{}, errors.New("an ntfy URL must end in its topic, as in https://ntfy.sh/my-topic")
	}
	return ntfy{c, &server, topic}, nil
}

// limits keep a message, with what joins its parts, under ntfy's 4,096 bytes.
// They count bytes as JSON spells them, since the whole body is bounded too.
func (ntfy) limits() channels.Limits {
	return channels.Limits{
		Width: adapter.JSONWidth,
		Title: 250, Body: 2000, FieldName: 100, FieldValue: 1000, Footer: 300, Card: 3600, Remark: 3000, Fields: 20,
	}
}

var ntfyPriorities = map[mess.Priority]int{mess.Background: 2, mess.Normal: 3, mess.Elevated: 4, mess.Urgent: 5}

func (n ntfy) post(ctx context.Context, card channels.Card) (channels.Post, error) {
	body, err := json.Marshal(struct {
		Topic    string `json:"topic"`
		Title    string `json:"title"`
		Message  string `json:"message"`
		Priority int    `json:"priority,omitempty"`
		Click    string `json:"click,omitempty"`
	}{n.topic, verbatim(plaintext.Line(card.Title)), plaintext.Clean(asText(card)), ntfyPriorities[card.Subject.Thread.Priority], card.Subject.PageURL})
	if err != nil {
		return channels.Post{}, err
	}
	a, err := n.do(ctx, call{method: http.MethodPost, url: n.server, body: body, subject: card.Subject})
	const invalidTopic, reservedTopic = 40009, 40010
	var refusal struct{ Code int }
	if json.Unmarshal(a.body, &refusal) == nil && (refusal.Code == invalidTopic || refusal.Code == reservedTopic) {
		err = adapter.Fail(channels.Broken, "ntfy refuses the topic in the webhook's URL; use up to 64 letters, digits, - and _, and no reserved name such as docs")
	}
	return channels.Post{}, err
}

// verbatim keeps ntfy from decoding what looks like the encoded word of a mail header, as it
// does even in JSON. It decodes only once.
func verbatim(title string) string {
	if !strings.Contains(title, "=?") {
		return title
	}
	return "=?UTF-8?B?" + base64.StdEncoding.EncodeToString([]byte(title)) + "?="
}

func (ntfy) edit(context.Context, channels.Post, channels.Card) error { return nil }

func (n ntfy) say(ctx context.Context, _ channels.Post, remark channels.Remark) error {
	_, err := n.post(ctx, asCard(remark, n.limits()))
	return err
}

// asText is all of a card but its title.
func asText(card channels.Card) string {
	lines := []string{cmp.Or(card.Markdown, channels.PlainText(card.Blocks()))}
	for _, f := range card.Fields {
		lines = append(lines, f.Name+": "+f.Value)
	}
	return strings.TrimSpace(strings.Join(append(lines, card.Footer), "\n"))
}
