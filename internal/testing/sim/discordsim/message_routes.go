package discordsim

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"messrelay/internal/testing/sim"
)

// CallDelete is the deletion of a message.
const CallDelete sim.Call = "delete"

// nonceWindow is the short end of the "few minutes" that Discord promises.
const nonceWindow = 2 * time.Minute

// onMessage wraps the handlers of routes that name a message.
func (s *Server) onMessage(next func(*request, *message) (any, *refusal)) handler {
	return s.inChannel(func(r *request, c *channel) (any, *refusal) {
		m := s.messageIn(c, r.PathValue("message_id"))
		if m == nil {
			return nil, errUnknownMessage
		}
		return next(r, m)
	})
}

func (s *Server) messageIn(c *channel, id string) *message {
	if m := s.messages[id]; m != nil && m.channel == c && !m.deleted && m.onlyFor == nil {
		return m
	}
	return nil
}

func (s *Server) createMessage(r *request, c *channel) (any, *refusal) {
	var req struct {
		messageRequest
		Reference    *reference      `json:"message_reference"`
		Nonce        json.RawMessage `json:"nonce"`
		EnforceNonce bool            `json:"enforce_nonce"`
	}
	if err := r.decode(&req); err != nil {
		return nil, err
	}
	var nonce string
	if json.Unmarshal(req.Nonce, &nonce) != nil {
		nonce = string(req.Nonce) // a number, or absent
	}
	if nonce == "" || !req.EnforceNonce {
		s.Violate("%s: no enforced nonce, so a retry would post twice", r.route.pattern)
	}
	m := &message{channel: c, author: s.bot, nonce: req.Nonce}
	if err := cmp.Or(checkText("nonce", nonce, 0, 25), s.checkMayPost(c, req.needs(r)), s.refer(m, req.Reference)); err != nil {
		return nil, err
	}
	if err := s.compose(m, r, req.messageRequest); err != nil {
		return nil, err
	}
	first := s.nonces[nonce]
	switch {
	case nonce == "" || !req.EnforceNonce || first == nil || s.clock.Since(time.Time(createdAt(first.id))) > nonceWindow:
		s.publish(m)
		s.nonces[nonce] = m
	case first.deleted:
		return nil, errUnknownMessage
	default:
		m = first
	}
	w := s.overREST(m)
	w.Nonce = m.nonce
	return w, nil
}

func (s *Server) checkMayPost(c *channel, extra Permission) *refusal {
	send := SendMessages
	if c.Thread != nil {
		send = SendMessagesInThreads
	}
	switch {
	case c.Type == forumChannel:
		return errNotText
	case c.Type == directChannel && (c.Recipients[0].dmClosed || !c.botMay(send)):
		return errDMClosed
	case !c.botMay(send | extra):
		return errMissingPermission
	case c.isArchived():
		return cmp.Or(c.checkUnlocked(), s.checkRoomForThread())
	}
	return c.checkUnlocked()
}

// refer makes m a reply, which can only be to a message of the same channel.
func (s *Server) refer(m *message, ref *reference) *refusal {
	if ref == nil {
		return nil
	}
	if !m.channel.botMay(ReadMessageHistory) {
		return errReplyNeedsHistory
	}
	if ref.ChannelID != "" && ref.ChannelID != m.channel.ID {
		return invalid("message_reference", "cannot reply to a message in a different channel")
	}
	if m.replyTo = s.messageIn(m.channel, ref.MessageID); m.replyTo != nil {
		m.kind = replyMessage
	} else if valueOr(ref.FailIfNotExists, true) {
		return fieldError("message_reference", "Unknown message")
	}
	return nil
}

func (s *Server) getMessage(_ *request, m *message) (any, *refusal) {
	if !m.channel.botMay(ReadMessageHistory) {
		return nil, errMissingAccess
	}
	return s.overREST(m), nil
}

func (s *Server) editMessage(r *request, m *message) (any, *refusal) {
	if m.author != s.bot {
		return nil, errNotAuthor
	}
	return s.reviseMessage(r, m)
}

func (s *Server) reviseMessage(r *request, m *message) (any, *refusal) {
	var req messageRequest
	if err := r.decode(&req); err != nil {
		return nil, err
	}
	if err := s.revise(m, r, req); err != nil {
		return nil, err
	}
	return s.overREST(m), nil
}

func (s *Server) revise(m *message, r *request, req messageRequest) *refusal {
	if err := m.channel.checkOpen(); err != nil && m.onlyFor == nil {
		return err
	}
	if err := s.compose(m, r, req); err != nil {
		return err
	}
	s.markEdited(m)
	return nil
}

func (s *Server) deleteMessage(_ *request, m *message) (any, *refusal) {
	if m.author != s.bot {
		return nil, errMissingPermission
	}
	s.remove(m)
	return nil, nil
}

// listMessages returns the messages nearest to the cursor, newest first.
func (s *Server) listMessages(r *request, c *channel) (any, *refusal) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "50"))
	if err != nil || limit < 1 || limit > 100 {
		return nil, invalid("limit", "must be between 1 and 100")
	}
	cursors := slices.DeleteFunc([]string{"before", "after", "around"}, func(name string) bool { return !query.Has(name) })
	from, to := len(c.history)-limit, len(c.history)
	for _, name := range cursors {
		if len(cursors) > 1 || !isSnowflake(query.Get(name)) {
			return nil, invalid(name, "must be a snowflake, and the only one of before, after and around")
		}
		i, exact := slices.BinarySearchFunc(c.history, query.Get(name), func(m *message, id string) int { return compareIDs(m.id, id) })
		switch {
		case name == "before":
			from = i - limit
		case name == "around":
			from = i - limit/2
		case exact:
			from = i + 1
		default:
			from = i
		}
		to = min(from+limit, to)
	}
	page := []wireMessage{}
	if c.botMay(ReadMessageHistory) {
		for _, m := range slices.Backward(c.history[max(from, 0):to]) {
			page = append(page, s.overREST(m))
		}
	}
	return page, nil
}
