package slack

import (
	"cmp"
	"context"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

// event is what the Events API tells us.
type event struct {
	message
	Type    string `json:"type"`
	Channel string `json:"channel"`
	Tab     string `json:"tab"`
	// These describe a change or a deletion.
	Current   message `json:"message"`
	Previous  message `json:"previous_message"`
	DeletedTS string  `json:"deleted_ts"`
	// These describe a reaction.
	Reaction string `json:"reaction"`
	ItemUser string `json:"item_user"`
	Item     struct {
		Channel string `json:"channel"`
		TS      string `json:"ts"`
	} `json:"item"`
	// FileID names a file that has changed.
	FileID string `json:"file_id"`
}

func (s *session) onEvent(ctx context.Context, d delivery, messages chan<- func()) {
	var callback struct {
		Event event `json:"event"`
	}
	if err := decode(d.payload, &callback); err != nil {
		s.tasks.Go(func() { s.unreadable(d, err) })
		return
	}
	e := callback.Event
	if !s.matters(e) {
		s.tasks.Go(func() {
			d.ack(nil)
			s.onNews(ctx, e)
		})
		return
	}
	hear := func() {
		if err := s.store(ctx, e); err != nil {
			s.opts.Log.Warn("a Slack reply was not stored; Slack will send it again", "channel", cmp.Or(e.Channel, e.Item.Channel), "error", err)
			d.refuse()
			return
		}
		d.ack(nil)
	}
	select {
	case messages <- hear:
	default:
		d.refuse()
	}
}

// deleted returns the ID of the message that the event says is gone, if any.
func (e event) deleted() string {
	switch {
	case e.Subtype == "message_deleted":
		return e.DeletedTS
	case e.Subtype == "message_changed" && e.Current.Subtype == "tombstone" && e.Previous.Subtype != "tombstone":
		// A message with replies leaves this in its place.
		return e.Current.TS
	}
	return ""
}

// written returns the message that the event brings or edits. A link preview
// changes a message too, but leaves its text and the time of its last edit.
func (e event) written() (m message, edited bool) {
	if e.Subtype == "message_changed" && e.Current.Edited.TS != "" && (e.Current.Text != e.Previous.Text || e.Current.Edited != e.Previous.Edited) {
		return e.Current, true
	}
	return e.message, false
}

// matters keeps a channel's chatter and the bot's echoes out of the queue.
func (s *session) matters(e event) bool {
	self := s.self.Load()
	switch {
	case e.Type == "reaction_added":
		return e.User != self.user && e.Item.TS != "" && cmp.Or(e.ItemUser, self.user) == self.user
	case e.Type == "file_change":
		return true // in its turn, since the message with the file may be queued still
	case e.Type != "message":
		return false
	}
	m, _ := e.written()
	return e.deleted() != "" ||
		(m.mayBeFromPerson(self) && (!m.topLevel() || m.addresses(self, e.Channel) || channels.Follows(s.handler, e.Channel)))
}

// store hands an event that matters to the handler.
func (s *session) store(ctx context.Context, e event) error {
	switch {
	case e.Type == "reaction_added":
		thumb, ok, err := s.thumb(ctx, s.self.Load(), spot{e.Item.Channel, e.Item.TS}, e.Reaction, e.User)
		if !ok {
			return err
		}
		return s.handler.Vote(ctx, thumb)
	case e.Type == "file_change":
		return s.onFileChange(ctx, e.FileID)
	case e.deleted() != "":
		return s.onDeletion(ctx, e)
	}
	return s.onMessage(ctx, e)
}

func (s *session) onDeletion(ctx context.Context, e event) error {
	gone := e.Previous
	if gone.topLevel() {
		s.handler.CardDeleted(ctx, origin(e.Channel), e.deleted())
	}
	if gone.User == s.self.Load().user {
		return nil
	}
	for _, f := range gone.Files {
		s.untranscribed.Remove(f.ID)
	}
	// The thread may be empty now.
	s.sawPerson(gone.User, spot{channel: e.Channel})
	return s.handler.ReplyDeleted(ctx, origin(e.Channel), e.deleted())
}

func (s *session) onMessage(ctx context.Context, e event) error {
	self := s.self.Load()
	m, edited := e.written()
	if fromPerson, err := s.fromPerson(ctx, self, m); !fromPerson {
		return err
	}
	under := spot{e.Channel, m.root()}
	s.sawPerson(m.User, under)
	if card, ok := s.pointers.Get(under.String()); ok {
		under.thread = card
	}
	if under.thread == "" && isDirect(e.Channel) {
		var err error
		if under.thread, err = s.cardAbove(ctx, self, e.Channel, m.TS); err != nil {
			return err
		}
	}
	reply := s.reply(ctx, self, under, m)
	if edited {
		// The event's own time tells apart two edits within a second.
		reply.Edited = timeOf(e.TS)
	}
	s.awaitTranscripts(under, m)
	return s.handler.Hear(ctx, reply)
}

// onNews handles the events that are no messages.
func (s *session) onNews(ctx context.Context, e event) {
	switch {
	case e.Type == "app_home_opened" && e.Tab == "home":
		if err := s.showHome(ctx, e.User); err != nil {
			s.opts.Log.Warn("the Slack home tab was not filled", "error", err)
		}
	case e.Type == "app_uninstalled", e.Type == "tokens_revoked":
		// The token that was revoked may be another one.
		if _, err := s.authenticate(ctx); err != nil && channels.Classify(err).Kind == channels.Broken {
			s.stop(err)
		}
	}
}

func (s *session) showHome(ctx context.Context, user string) error {
	list, err := s.handler.List(ctx, channels.Origin{}, s.person(ctx, s.self.Load(), sender{ID: user}))
	if err != nil {
		return err
	}
	_, err = s.api.PublishViewContext(ctx, api.PublishViewContextRequest{
		UserID: user,
		View:   api.HomeTabViewRequest{Type: api.VTHomeTab, Blocks: api.Blocks{BlockSet: renderListing(list).Blocks}},
	})
	return s.failed("publish the home tab", err)
}
