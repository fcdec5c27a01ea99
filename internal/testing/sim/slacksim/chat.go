package slacksim

import (
	"bytes"
	"regexp"
	"strings"
)

const (
	maxPostText   = 40_000
	maxUpdateText = 4_000
	// Slack publishes neither of these two. The first lies under the smallest
	// size at which a message is known to have failed.
	maxBlockText = 11_000
	maxMetadata  = 4_000
)

var eventTypePattern = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// visible finds a channel that the bot can know of.
func (s *Server) visible(id string) (*channel, *refusal) {
	c := s.channel(id)
	if c == nil || c.IsPrivate && !c.BotIsIn {
		return nil, refuse("channel_not_found")
	}
	return c, nil
}

func (s *Server) writable(id string) (*channel, *refusal) {
	c, bad := s.visible(id)
	switch {
	case bad != nil:
		return nil, bad
	case c.Archived:
		return nil, refuse("is_archived")
	case !c.BotIsIn:
		return nil, refuse("not_in_channel")
	}
	return c, nil
}

// destination also takes a user's ID or a channel's name, as only posting does.
func (s *Server) destination(target string) (*channel, *refusal) {
	if s.user(target) != nil {
		target = s.direct(target).ID
	} else if c := first(s.channels, func(c *channel) bool { return !c.IsIM && c.Name == strings.TrimPrefix(target, "#") }); c != nil {
		target = c.ID
	}
	return s.writable(target)
}

// threadRoot checks a thread_ts and returns the one under which the post lands.
func (s *Server) threadRoot(c *channel, ts string) string {
	root := c.message(ts)
	if root == nil {
		return "" // The post lands at the top level.
	}
	if root.isReply() {
		s.Violate("thread_ts %s is a reply's; use its root's", ts)
		return root.ThreadTS
	}
	return ts
}

// parseContent validates what the bot wants to show.
func (s *Server) parseContent(a args) (content, *refusal) {
	body := content{Text: a.Get("text")}
	if bad := a.decode("blocks", "invalid_blocks_format", &body.Blocks); bad != nil {
		return body, bad
	}
	if bad := a.decode("attachments", "invalid_attachments", &body.Attachments); bad != nil {
		return body, bad
	}
	if body.Text == "" && len(body.Blocks)+len(body.Attachments) == 0 {
		return body, malformed("no_text", "there is neither text nor blocks")
	}
	check := checkBlocks(body.allBlocks(), "message")
	if len(check.problems) > 0 {
		return body, malformed("invalid_blocks", "%s", strings.Join(check.problems, "; "))
	}
	if check.textLength > maxBlockText {
		return body, malformed("msg_blocks_too_long", "the blocks hold %d characters, over %d", check.textLength, maxBlockText)
	}

	if body.Text == "" && len(body.Blocks) > 0 {
		s.Violate("blocks without text make an empty notification")
	}
	if length(body.Text) > maxPostText {
		s.Violate("text of %d characters is cut at %d", length(body.Text), maxPostText)
		body.Text = cut(body.Text, maxPostText)
	}
	if a.flag("link_names") || a.Get("parse") == "full" {
		s.Violate("link_names and parse=full turn any @name in the text into a mention")
	}
	for _, mention := range s.read(body).accidents {
		s.Violate("a bare %s in mrkdwn pings; set verbatim or use plain_text", mention)
	}
	return body, nil
}

func (s *Server) parseMetadata(a args) (*metadata, *refusal) {
	var meta *metadata
	if bad := a.decode("metadata", "invalid_metadata_format", &meta); bad != nil || meta == nil {
		return nil, bad
	}
	switch {
	case len(a.Get("metadata")) > maxMetadata:
		return nil, malformed("metadata_too_large", "metadata is over %d bytes", maxMetadata)
	case meta.EventType == "" || !bytes.HasPrefix(meta.EventPayload, []byte("{")):
		return nil, malformed("invalid_metadata_schema", "metadata needs an event_type and an object as event_payload")
	case !eventTypePattern.MatchString(meta.EventType):
		s.Violate("metadata with the event_type %q is dropped; use letters, digits, _ and -", meta.EventType)
		return nil, nil
	}
	return meta, nil
}

// compose builds the message that a post describes.
func (s *Server) compose(a args) (*message, *refusal) {
	c, bad := s.destination(a.Get("channel"))
	if bad != nil {
		return nil, bad
	}
	body, bad := s.parseContent(a)
	if bad != nil {
		return nil, bad
	}
	threadTS := s.threadRoot(c, a.Get("thread_ts"))
	return s.newMessage(c, s.user(s.botUser), threadTS, body), nil
}

func (s *Server) postMessage(a args) (result, *refusal) {
	m, bad := s.compose(a)
	if bad != nil {
		return nil, bad
	}
	if m.Metadata, bad = s.parseMetadata(a); bad != nil {
		return nil, bad
	}
	if m.isReply() && a.flag("reply_broadcast") {
		m.Subtype = "thread_broadcast"
	}
	s.post(m)
	return result{"channel": m.channel.ID, "ts": m.TS, "message": m}, nil
}

func (s *Server) postEphemeral(a args) (result, *refusal) {
	m, bad := s.compose(a)
	if bad != nil {
		return nil, bad
	}
	to := a.Get("user")
	if s.user(to) == nil || !m.channel.has(to) {
		return nil, refuse("user_not_in_channel")
	}
	if root := m.channel.message(m.ThreadTS); root != nil && root.ReplyCount == 0 {
		s.Violate("an ephemeral message in a thread without replies is never shown")
	} else {
		s.showPrivately(to, m)
	}
	return result{"message_ts": m.TS}, nil
}

func (s *Server) findMessage(channelID, ts string) (*message, *refusal) {
	if s.user(channelID) != nil {
		return nil, malformed("channel_not_found", "%s is a user; pass the channel that the post returned", channelID)
	}
	c, bad := s.writable(channelID)
	if bad != nil {
		return nil, bad
	}
	if m := c.message(ts); m != nil {
		return m, nil
	}
	return nil, refuse("message_not_found")
}

func (s *Server) updateMessage(a args) (result, *refusal) {
	m, bad := s.findMessage(a.Get("channel"), a.Get("ts"))
	if bad != nil {
		return nil, bad
	}
	if m.User != s.botUser {
		return nil, malformed("cant_update_message", "the message is someone else's")
	}
	if n := length(a.Get("text")); n > maxUpdateText {
		return nil, malformed("msg_too_long", "text has %d characters, over %d", n, maxUpdateText)
	}
	body, bad := s.parseContent(a)
	if bad != nil {
		return nil, bad
	}
	meta, bad := s.parseMetadata(a)
	if bad != nil {
		return nil, bad
	}
	if meta != nil {
		m.Metadata = meta
	}
	if a.Get("blocks") == "" && len(m.Blocks) > 0 {
		s.Violate("chat.update without blocks wipes those of %s", m.TS)
	}
	if a.Get("attachments") == "" {
		body.Attachments = m.Attachments
	}
	s.edit(m, body)
	return result{"channel": m.channel.ID, "ts": m.TS, "text": m.Text, "message": m}, nil
}

func (s *Server) deleteMessage(a args) (result, *refusal) {
	m, bad := s.findMessage(a.Get("channel"), a.Get("ts"))
	if bad != nil {
		return nil, bad
	}
	if m.User != s.botUser {
		return nil, malformed("cant_delete_message", "the message is someone else's")
	}
	s.remove(m)
	return result{"channel": m.channel.ID, "ts": m.TS}, nil
}

func (s *Server) permalink(a args) (result, *refusal) {
	c, bad := s.visible(a.Get("channel"))
	if bad != nil {
		return nil, bad
	}
	m := c.message(a.Get("message_ts"))
	if m == nil {
		return nil, refuse("message_not_found")
	}
	link := s.web.URL + "/archives/" + c.ID + "/p" + strings.ReplaceAll(m.TS, ".", "")
	if m.isReply() {
		link += "?thread_ts=" + m.ThreadTS + "&cid=" + c.ID
	}
	return result{"channel": c.ID, "permalink": link}, nil
}
