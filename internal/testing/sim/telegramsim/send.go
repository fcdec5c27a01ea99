package telegramsim

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
)

type markup struct {
	Keyboard    [][]button `json:"inline_keyboard,omitempty"`
	ForceReply  bool       `json:"force_reply,omitempty"`
	Placeholder string     `json:"input_field_placeholder,omitempty"`
	Selective   bool       `json:"selective,omitempty"`
}

type button struct {
	Text  string `json:"text"`
	Data  string `json:"callback_data,omitempty"`
	URL   string `json:"url,omitempty"`
	Style string `json:"style,omitempty"`
}

const (
	maxText, maxCaption        = 4096, 1024
	maxInRow, maxButtons       = 8, 100
	maxData, maxPlaceholder    = 64, 64
	maxClickAnswer, groupLimit = 200, 20
)

func readMarkup(r request) (m markup, no *refusal) {
	if no := r.decode("reply_markup", &m); no != nil {
		return m, no
	}
	all := slices.Concat(m.Keyboard...)
	if len(all) > maxButtons || len(units(m.Placeholder)) > maxPlaceholder || slices.ContainsFunc(m.Keyboard, func(row []button) bool { return len(row) > maxInRow }) {
		return m, malformed("reply markup is too long")
	}
	for _, b := range all {
		if strings.TrimSpace(b.Text) == "" || (b.Data == "") == (b.URL == "") || len(b.Data) > maxData || !slices.Contains([]string{"", "primary", "success", "danger"}, b.Style) {
			return m, malformed("can't parse inline keyboard button %+v", b)
		}
	}
	return m, nil
}

// writable returns the request's chat, if the bot may write there.
func (s *Server) writable(r request) (*chat, *refusal) {
	switch c := s.chats[r.number("chat_id")]; {
	case c == nil:
		return nil, refuse(http.StatusBadRequest, "chat not found")
	case c.movedTo != 0:
		no := refuse(http.StatusBadRequest, "group chat was upgraded to a supergroup chat")
		no.Parameters = Fields{"migrate_to_chat_id": c.movedTo}
		return nil, no
	case c.status == "":
		return nil, refuse(http.StatusForbidden, "bot can't initiate conversation with a user")
	case c.status == kicked && c.Type == "private":
		return nil, refuse(http.StatusForbidden, "bot was blocked by the user")
	case c.status == kicked:
		return nil, refuse(http.StatusForbidden, "bot was kicked from the "+c.Type+" chat")
	default:
		return c, nil
	}
}

// getChat works for a chat that has moved, and for a person who has blocked the bot.
func (s *Server) getChat(r request) (any, *refusal) {
	if c := s.chats[r.number("chat_id")]; c != nil && (c.movedTo != 0 || c.Type == "private") {
		return c, nil
	}
	return s.writable(r)
}

func (s *Server) getChatMember(r request) (any, *refusal) {
	c, no := s.writable(r)
	switch id := r.number("user_id"); {
	case no != nil:
		return nil, no
	case id == s.bot.ID:
		return Fields{"user": s.bot, "status": c.status}, nil
	case s.people[id].ID == 0:
		return nil, refuse(http.StatusBadRequest, "member not found")
	default:
		return Fields{"user": s.people[id], "status": cmp.Or(c.statuses[id], member)}, nil
	}
}

func (s *Server) sendChatAction(r request) (any, *refusal) {
	_, no := s.writable(r)
	return true, no
}

func (s *Server) sendMessage(r request) (any, *refusal) {
	words, no := s.read(r, "text", "entities", maxText)
	if no = cmp.Or(no, loadsNothing(r)); no != nil {
		return nil, no
	}
	return s.send(r, &message{formatted: words})
}

func loadsNothing(r request) *refusal {
	var preview struct {
		Disabled bool `json:"is_disabled"`
	}
	if no := r.decode("link_preview_options", &preview); no != nil || preview.Disabled || !strings.Contains(r.values["text"]+r.values["entities"], "://") {
		return no
	}
	return malformed("Telegram would fetch a preview of a link")
}

func (s *Server) send(r request, m *message) (any, *refusal) {
	var reply struct {
		To       int64 `json:"message_id"`
		Optional bool  `json:"allow_sending_without_reply"`
	}
	c, noChat := s.writable(r)
	markup, noMarkup := readMarkup(r)
	if no := cmp.Or(noMarkup, r.decode("reply_parameters", &reply), noChat); no != nil {
		return nil, no
	}
	m.chat, m.from, m.markup, m.topic, m.parent = c, s.bot, markup, r.number("message_thread_id"), c.message(reply.To)
	now := s.opts.Clock.Now()
	c.sent = slices.DeleteFunc(c.sent, func(at time.Time) bool { return now.Sub(at) >= time.Minute })
	switch root := c.message(m.topic); {
	case m.topic != 0 && (root == nil || root.topic != root.id):
		return nil, refuse(http.StatusBadRequest, "message thread not found")
	case reply.To != 0 && m.parent == nil && !reply.Optional:
		return nil, refuse(http.StatusBadRequest, "message to be replied not found")
	case m.parent != nil && m.parent.topic != m.topic:
		return nil, malformed("the reply is in another topic than its message")
	case s.opts.GroupRate && c.Type != "private" && len(c.sent) >= groupLimit:
		return nil, tooMany(1 + int((time.Minute - now.Sub(c.sent[0])).Seconds()))
	}
	c.sent, m.pings = append(c.sent, now), m.mentioned()
	if m.parent != nil && m.parent.from != s.bot && len(m.pings) == 0 {
		m.pings = []string{text(m.parent.from.ID)}
	}
	if s.add(m); c.Type == "private" {
		s.private[text(c.ID)] = append(s.private[text(c.ID)], s.view(m))
	}
	return m.wire(), nil
}

func (s *Server) editMessageText(r request) (any, *refusal) {
	c, noChat := s.writable(r)
	words, noText := s.read(r, "text", "entities", maxText)
	markup, noMarkup := readMarkup(r)
	if no := cmp.Or(noText, noMarkup, loadsNothing(r), noChat); no != nil {
		return nil, no
	}
	switch m := c.message(r.number("message_id")); {
	case m == nil:
		return nil, refuse(http.StatusBadRequest, "message to edit not found")
	case m.from != s.bot || m.markup.ForceReply:
		return nil, refuse(http.StatusBadRequest, "message can't be edited")
	case len(m.files) > 0:
		return nil, refuse(http.StatusBadRequest, "there is no text in the message to edit")
	case reflect.DeepEqual(m.formatted, words) && reflect.DeepEqual(m.markup, markup):
		return nil, refuse(http.StatusBadRequest, "message is not modified: specified new message content and reply markup are exactly the same")
	default:
		m.formatted, m.markup, m.editDate, m.pings = words, markup, s.opts.Clock.Now().Unix(), words.mentioned()
		m.edits++
		return m.wire(), nil
	}
}

func (s *Server) deleteMessage(r request) (any, *refusal) {
	c, no := s.writable(r)
	if no != nil {
		return nil, no
	}
	switch m := c.message(r.number("message_id")); {
	case m == nil:
		return nil, refuse(http.StatusBadRequest, "message to delete not found")
	case m.from != s.bot:
		return nil, malformed("the message is a person's")
	case s.opts.Clock.Since(time.Unix(m.date, 0)) >= 48*time.Hour:
		return nil, refuse(http.StatusBadRequest, "message can't be deleted for everyone")
	default:
		m.deleted = true
		return true, nil
	}
}

type reaction struct {
	Type  string `json:"type"`
	Emoji string `json:"emoji"`
}

// listed is a part of Telegram's fixed list, which lacks ✅, ❌ and ⚠.
var listed = strings.Fields("👍 👎 ❤ 🔥 🎉 👏 🤔 🙏 👌 👀 💯 ✍ 🤝")

// InPlaceOf implements sim.Sparing.
func (*Server) InPlaceOf(emoji string) string {
	return strings.NewReplacer("✅", "👌", "⚠", "🤔").Replace(emoji)
}

func (s *Server) setMessageReaction(r request) (any, *refusal) {
	var with []reaction
	c, noChat := s.writable(r)
	if no := cmp.Or(r.decode("reaction", &with), noChat); no != nil {
		return nil, no
	}
	if len(with) != 1 || with[0].Type != "emoji" || !slices.Contains(listed, with[0].Emoji) {
		return nil, malformed("REACTION_INVALID")
	}
	m := c.message(r.number("message_id"))
	if m == nil {
		return nil, refuse(http.StatusBadRequest, "message to react not found")
	}
	m.reactions[s.bot.ID] = with[0].Emoji
	return true, nil
}
