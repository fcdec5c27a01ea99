package relay

import (
	"context"
	"strings"
	"unicode/utf8"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Notifier tells people things that are not tasks. A reply comes back as on a
// request, through Exchange's Wait, Get and List.
//
// The interface is for this module's doors and may gain methods.
type Notifier interface {
	Notify(ctx context.Context, n Note) (Sent, error)
}

var _ Notifier = (*Session)(nil)

// Note is something to tell the tenant's people.
type Note struct {
	// Text has at most MaxNote characters.
	Text string `json:"text"`
	// InReplyTo is the ref of a note or request that this one is about.
	InReplyTo string `json:"in_reply_to,omitempty"`
	// Webhook, if set, is a URL that gets the note in place of the tenant's
	// channels. Nothing comes back from there.
	Webhook string `json:"webhook,omitempty"`
	// Key is as in Sending.
	Key string `json:"-"`
}

// MaxNote is how many characters a Note may have.
const MaxNote = 4096

// Notify implements Notifier.
func (s *Session) Notify(ctx context.Context, n Note) (Sent, error) {
	return guardOnce(ctx, s, operation{name: "note", writes: true}, s.storedKey("note", n.Key),
		func(ctx context.Context) (Sent, error) { return s.notify(ctx, n) }, sentNote)
}

func (s *Session) notify(ctx context.Context, n Note) (Sent, error) {
	t, err := s.tenant()
	if err != nil {
		return Sent{}, err
	}
	r, err := s.draftNote(ctx, t, n)
	if err != nil {
		return Sent{}, err
	}
	committed, err := s.commit(ctx, t, s.once(t, "note", n.Key, s.journalled("note", store.Write{
		Decide: func(store.Snapshot) (store.Change, error) {
			return store.Change{Put: []store.Record{r}, Result: []byte(r.Thread.Ref)}, nil
		},
	})))
	if err != nil {
		return Sent{}, err
	}
	return sentNote(ctx, t, committed)
}

func sentNote(ctx context.Context, t *running, committed store.Committed) (Sent, error) {
	t.awaitFirstChecks(ctx, committed.Records)
	r, err := t.stored(ctx, committed, mess.Ref(committed.Result))
	if err == nil && r.Webhook.URL != "" {
		r, err = t.awaitFirstTry(ctx, r.Thread.Ref)
	}
	return Sent{View: t.view(r), Effect: Created}, err
}

func (s *Session) draftNote(ctx context.Context, t *running, n Note) (store.Record, error) {
	switch length := utf8.RuneCountInString(n.Text); {
	case strings.TrimSpace(n.Text) == "":
		return store.Record{}, mess.Refuse(mess.Invalid, "the note is empty; say something")
	case length > MaxNote:
		return store.Record{}, mess.Refuse(mess.OverLimit, "the note has %d characters, and the limit is %d; shorten it", length, MaxNote)
	}
	note := mess.Note{Text: n.Text}
	if n.InReplyTo != "" {
		about, _, err := s.resolve(ctx, t, n.InReplyTo)
		if err != nil {
			return store.Record{}, err
		}
		note.InReplyTo = about.Thread.Ref
	}
	now := t.Now()
	r := ledger.NewNote(store.Note, s.caller.Actor, s.caller.Door, now, note)
	r.Owner = s.caller.Connection
	if err := t.MayTell(s.caller.Actor, s.caller.Role); err != nil {
		return r, err
	}
	if n.Webhook != "" {
		return s.toWebhook(ctx, t, r, n.Webhook)
	}
	if r = t.Schedule(r, now); len(r.Deliveries) == 0 && r.WakeAt.IsZero() {
		return r, errNoChannel
	}
	return r, nil
}

var errNoChannel = mess.Refuse(mess.Invalid,
	"no channel takes notes, so nothing was posted; set up Discord or Slack with `mess-relay init`, or set NOTIFY_HUMAN_WEBHOOK_URL")
