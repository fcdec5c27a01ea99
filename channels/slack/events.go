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
	// Tokens lists the users whose tokens were revoked.
	Tokens struct {
		Bot []string `json:"bot"`
	} `json:"tokens"`
	OldChannel string `json:"old_channel_id"`
	NewChannel string `json:"new_channel_id"`
}

// callback is an event with its wrapper.
type callback struct {
	addressee
	Time  int64 `json:"event_time"`
	Event event `json:"event"`
}

func (e event) channel() string { return cmp.Or(e.Channel, e.Item.Channel) }

// isChatter reports whether an event is sure to concern no workspace, without asking the store.
func (s *session) isChatter(c callback) bool {
	heard := c.Event.Type == "message" || c.Event.Type == "reaction_added"
	others := s.distributed() && c.shared()
	return heard && !others && s.self.Load() != nil && !s.matters(c.Event)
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

// matters rules out a channel's chatter and the bot's echoes.
func (s *session) matters(e event) bool {
	self := s.self.Load()
	switch {
	case e.Type == "reaction_added":
		return e.User != self.User && e.Item.TS != "" && cmp.Or(e.ItemUser, self.User) == self.User
	case e.Type == "file_change":
		return true // in its turn, since the message with the file may be queued still
	case e.Type != "message":
		return false
	}
	m, _ := e.written()
	return e.deleted() != "" ||
		(m.mayBeFromPerson(self) && (!m.topLevel() || m.addresses(self, e.Channel) || channels.Follows(s.handler, s.origin(e.Channel).Channel)))
}

// hear hands an event to the handler, if it matters.
func (s *session) hear(ctx context.Context, e event) error {
	if _, err := s.read(ctx); err != nil || !s.matters(e) {
		return exceptBroken(err)
	}
	e.Channel = s.origin(e.Channel).Channel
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
		s.handler.CardDeleted(ctx, s.origin(e.Channel), e.deleted())
	}
	if gone.User == s.self.Load().User {
		return nil
	}
	for _, f := range gone.Files {
		s.untranscribed.Remove(f.ID)
	}
	// The thread may be empty now.
	s.sawPerson(gone.User, spot{channel: e.Channel})
	return s.handler.ReplyDeleted(ctx, s.origin(e.Channel), e.deleted())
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

func (s *session) onHome(ctx context.Context, e event) {
	if e.Tab != "home" {
		return
	}
	if err := s.showHome(ctx, e.User); err != nil {
		s.opts.Log.Warn("the Slack home tab was not filled", "error", err)
	}
}

func (s *session) showHome(ctx context.Context, user string) error {
	self, err := s.identity(ctx)
	if err != nil {
		return err
	}
	list, err := s.handler.List(ctx, channels.Origin{Server: s.team}, s.person(ctx, self, sender{ID: user}))
	if err != nil {
		return err
	}
	_, err = s.api.PublishViewContext(ctx, api.PublishViewContextRequest{
		UserID: user,
		View:   api.HomeTabViewRequest{Type: api.VTHomeTab, Blocks: api.Blocks{BlockSet: renderListing(list).Blocks}},
	})
	return s.failed("publish the home tab", err)
}
