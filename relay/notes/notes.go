// Package notes is the service that tells people things that are not tasks. A reply comes
// back as on a request, through package requests.
package notes

import (
	"context"
	"strings"
	"unicode/utf8"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/planner"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Service has the operations on notes, for one call.
type Service struct{ *call.Call }

// Message is something to tell the tenant's people.
type Message struct {
	// Text is Markdown of at most MaxLength characters.
	Text string `json:"text"`
	// Unframed posts it as an ordinary message, where a chat would draw a card in a frame.
	Unframed bool `json:"unframed,omitempty"`
	// InReplyTo is the ref of a note or request that this one is about.
	InReplyTo string `json:"in_reply_to,omitempty"`
	// Webhook, if set, is a URL that gets the note in place of the tenant's
	// channels. Nothing comes back from there.
	Webhook string `json:"webhook,omitempty"`
	requests.Workplace
	// Key is as in requests.Sending.
	Key string `json:"-" op:"key"`
}

// MaxLength is how many characters a note may have.
const MaxLength = 4096

// Notify posts a note.
func (s Service) Notify(ctx context.Context, n Message) (requests.Sent, error) {
	r, err := s.draftNote(ctx, n)
	if err != nil {
		return requests.Sent{}, err
	}
	w := store.Change{Put: []store.Record{r}, Result: []byte(r.Thread.Ref)}.Write()
	committed, err := s.Commit(ctx, s.Once("note", n.Key, s.Journalled("note", w)))
	if err != nil {
		return requests.Sent{}, err
	}
	return s.Sent(ctx, n, committed)
}

// Sent tells what the commit of a note did.
func (s Service) Sent(ctx context.Context, _ Message, committed store.Committed) (requests.Sent, error) {
	s.AwaitFirstChecks(ctx, committed.Records)
	r, err := s.Stored(ctx, committed, mess.Ref(committed.Result))
	if err == nil && r.Webhook.URL != "" {
		r, err = s.awaitFirstTry(ctx, r.Thread.Ref)
	}
	return requests.Sent{View: requests.ViewOf(s.Call, r), Effect: requests.Created}, err
}

func (s Service) draftNote(ctx context.Context, n Message) (store.Record, error) {
	switch length := utf8.RuneCountInString(n.Text); {
	case strings.TrimSpace(n.Text) == "":
		return store.Record{}, mess.Refuse(mess.Invalid, "the note is empty; say something")
	case length > MaxLength:
		return store.Record{}, mess.Refuse(mess.OverLimit, "the note has %d characters, and the limit is %d; shorten it", length, MaxLength)
	}
	note := mess.NoteBody{Text: n.Text, Unframed: n.Unframed}
	if n.InReplyTo != "" {
		about, _, err := s.Resolve(ctx, n.InReplyTo)
		if err != nil {
			return store.Record{}, err
		}
		note.InReplyTo = about.Thread.Ref
	}
	now := s.Now()
	r := planner.NewNote(store.Note, n.Sign(s.Caller.Actor), s.Caller.Door, now, note)
	r.Owner = s.Caller.Connection
	if err := s.MayTell(s.Caller.Actor, s.Caller.Role); err != nil {
		return r, err
	}
	if n.Webhook != "" {
		return s.toWebhook(ctx, r, n.Webhook)
	}
	return s.Schedule(r, now), nil
}
