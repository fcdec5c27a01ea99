// Package preview makes the cards that requests would get, offline.
package preview

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/gabriel-vasile/mimetype"

	"messrelay/channels"
	"messrelay/internal/drivers"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/templates"
)

// Options say what to show. Give Samples or a Message.
type Options struct {
	Samples []templates.Sample
	// Message is a MESS message, and Agent its sender.
	Message, Agent string
	// Directory is whom the Message can name.
	Directory mess.Directory
	Templates templates.Options
	// Platform is empty for all.
	Platform string
}

// Card is one request on one platform.
type Card struct {
	// Name is the sample's, or the ref.
	Name     string          `json:"name"`
	Platform string          `json:"platform"`
	Payload  json.RawMessage `json:"payload"`
	// Overflow is what did not fit, and would follow in the card's thread.
	Overflow string `json:"overflow,omitempty"`

	fitted channels.Card
}

// Cards returns each request's card on each platform.
func Cards(opts Options) (cards []Card, err error) {
	wording, err := templates.Load(opts.Templates)
	if err != nil {
		return nil, err
	}
	samples := opts.Samples
	if samples == nil {
		if samples, err = requestsOf(opts); err != nil {
			return nil, err
		}
	}
	for _, sample := range samples {
		whole := wording.Card(sample.Thread, templates.CardOptions{Choices: relay.Choices(sample.Thread)})
		fitted, err := fit(sample.Name, whole, opts.Platform)
		if err != nil {
			return nil, err
		}
		cards = append(cards, fitted...)
	}
	return cards, nil
}

// requestsOf returns the threads that the message would open.
func requestsOf(opts Options) (made []templates.Sample, err error) {
	now := time.Now()
	submission, err := mess.ParseSubmission(opts.Message, now, cmp.Or(opts.Templates.Zone, time.Local))
	if err != nil {
		return nil, err
	}
	if len(opts.Directory.People)+len(opts.Directory.Channels) == 0 {
		opts.Directory.Channels = []mess.Audience{{Open: true}} // Before any is set up, assume a chat.
	}
	for i, items := range submission.Requests {
		var holder mess.Thread
		first := mess.Message{From: mess.Actor{ID: opts.Agent}, Received: now}
		first.Items, err = mess.ReplaceInline(items, func(file mess.Inline) (entry mess.Value, _ error) {
			data, err := io.ReadAll(file.Open())
			if err != nil {
				return entry, mess.Refuse(mess.Invalid, "a file in the request cannot be read (%v): encode it again", err)
			}
			holder, entry = holder.Attach(mess.Attachment{Name: file.Name, MIME: mimetype.Detect(data).String(), Size: int64(len(data))})
			return entry, nil
		})
		if err != nil {
			return nil, err
		}
		id := first.Request().ID
		thread, err := mess.Open(mess.NewRef(mess.Day(now), i+1, id), first).WithTerms(opts.Directory)
		if err != nil {
			return nil, err
		}
		thread.Attachments = holder.Attachments
		made = append(made, templates.Sample{Name: string(thread.Ref), Thread: thread})
	}
	if made == nil {
		return nil, mess.Refuse(mess.Invalid, "the message holds no request, so there is no card to show")
	}
	return made, nil
}

func fit(name string, whole channels.Card, only string) (cards []Card, err error) {
	whole.Key = "preview"
	for _, d := range drivers.All.Chats() {
		if only != "" && only != d.Name {
			continue
		}
		card := Card{Name: name, Platform: d.Name}
		card.fitted, card.Overflow = d.Limits.Fit(whole)
		card.Overflow = strings.TrimSpace(card.Overflow + "\n\n" + channels.PlainText(card.fitted.Uncut))
		if card.Payload, err = d.Preview(whole); err != nil {
			return nil, err
		}
		cards = append(cards, card)
	}
	return cards, nil
}
