package telegramsim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"messrelay/internal/testing/sim"
)

type click struct {
	who      sim.Person
	answered bool
}

// Click implements sim.Chat. A message that forces a reply from the person counts as a form.
func (s *Server) Click(ctx context.Context, who sim.Person, on sim.Message, label string) (sim.Ack, error) {
	var seen struct {
		Markup markup `json:"reply_markup"`
	}
	err := json.Unmarshal(on.Wire, &seen)
	buttons := slices.Concat(seen.Markup.Keyboard...)
	at := slices.IndexFunc(buttons, func(b button) bool { return b.Text == label })
	if err != nil || at < 0 {
		return sim.Ack{}, fmt.Errorf("%q is not among the buttons %q", label, on.Buttons)
	}

	s.mu.Lock()
	m, id, c := s.find(on.ID), text(s.next()), &click{who: who}
	holder, before := m.wire(), len(m.chat.messages)
	if m.deleted {
		holder = Fields{"chat": m.chat, "message_id": m.id, "date": 0}
	}
	s.clicks[id] = c
	s.enqueue("callback_query", "", Fields{"id": id, "from": s.people[number(who.ID)], "message": holder, "chat_instance": "1", "data": buttons[at].Data})
	s.unlock()

	ctx, cancel := context.WithTimeout(ctx, s.opts.AckWithin)
	defer cancel()
	err = s.until(ctx, func() bool { return c.answered })
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clicks, id)
	for _, prompt := range m.chat.messages[before:] {
		forThem := m.chat.Type == "private" || prompt.markup.Selective && slices.Contains(prompt.pings, who.ID)
		if prompt.markup.ForceReply && prompt.parent == m && forThem {
			return sim.Ack{Form: &sim.Form{ID: prompt.name(), Title: prompt.visible(), Typed: true}}, err
		}
	}
	return sim.Ack{}, err
}

func (s *Server) answerCallbackQuery(r request) (any, *refusal) {
	switch c, words := s.clicks[r.values["callback_query_id"]], r.values["text"]; {
	case len(units(words)) > maxClickAnswer:
		return nil, malformed("MESSAGE_TOO_LONG")
	case c == nil || c.answered:
		return nil, refuse(http.StatusBadRequest, "query is too old and response timeout expired or query ID is invalid")
	default:
		if c.answered = true; words != "" {
			s.private[c.who.ID] = append(s.private[c.who.ID], sim.Message{FromBot: true, Text: words})
		}
		return true, nil
	}
}

// Submit replies to a form's message, and returns once the bot has confirmed that.
func (s *Server) Submit(ctx context.Context, who sim.Person, form *sim.Form, text string, files ...sim.File) (sim.Ack, error) {
	if text == "" && len(files) == 0 {
		return sim.Ack{}, errors.New("nobody can send an empty message")
	}
	s.Reply(who, sim.Message{ID: form.ID}, text, files...)
	s.mu.Lock()
	after := s.nextID
	s.mu.Unlock()
	return sim.Ack{}, s.until(ctx, func() bool { return len(s.pending) == 0 || s.pending[0].id >= after })
}
