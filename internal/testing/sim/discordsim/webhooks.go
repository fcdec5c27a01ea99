package discordsim

import (
	"cmp"
	"crypto/rand"
	"slices"

	"messrelay/internal/testing/sim"
)

// CallWebhook is a post through a webhook.
const CallWebhook sim.Call = "post through a webhook"

// webhook is an incoming webhook that no application owns.
type webhook struct {
	token   string
	author  *user
	channel *channel
}

// AddWebhook creates an incoming webhook for a channel or a forum. It returns its URL as
// Discord's apps copy it, without a version of the API.
func (s *Server) AddWebhook(channelID string) string {
	defer s.write()()
	h := &webhook{token: rand.Text(), author: s.addUser("Webhook", true), channel: mustFind("channel", s.channels, channelID)}
	s.webhooks[h.author.ID] = h
	return s.APIURL() + "/webhooks/" + h.author.ID + "/" + h.token
}

func (s *Server) findWebhook(r *request) (*webhook, *refusal) {
	switch h := s.webhooks[r.PathValue("webhook_id")]; {
	case h == nil:
		return nil, errUnknownWebhook
	case h.token != r.PathValue("webhook_token"):
		return nil, errWebhookToken
	default:
		return h, nil
	}
}

// findInteraction treats an interaction's token as the webhook that it is for a while.
func (s *Server) findInteraction(r *request) (*interaction, *refusal) {
	switch in := s.interactions[r.PathValue("webhook_token")]; {
	case in == nil || s.clock.Since(in.began) >= interactionLifetime:
		return nil, errWebhookToken
	case in.isAnswered():
		return in, nil
	case s.clock.Since(in.began) < s.opts.AckWithin:
		return nil, errUnknownWebhook.because("a follow-up came before the interaction was answered")
	}
	return nil, errUnknownWebhook
}

func (s *Server) isFollowUp(r *request) bool { return r.PathValue("webhook_id") == s.bot.ID }

func (s *Server) getWebhook(r *request) (any, *refusal) {
	h, err := s.findWebhook(r)
	if err != nil {
		return nil, err
	}
	return object{"id": h.author.ID, "type": 1, "name": h.author.name, "channel_id": h.channel.ID, "guild_id": h.channel.GuildID}, nil
}

func (s *Server) executeWebhook(r *request) (any, *refusal) {
	var body struct {
		messageRequest
		ThreadName string `json:"thread_name"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	req := body.messageRequest
	if s.isFollowUp(r) {
		return s.followUp(r, req)
	}
	h, err := s.findWebhook(r)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(flatten(req.Components.value), func(c *component) bool { return c.CustomID != "" }) {
		return nil, invalid("components", "a webhook that no application owns cannot send interactive components")
	}
	query := r.URL.Query()
	if query.Get("with_components") != "true" {
		req.Components.value = nil
	}
	m := &message{channel: h.channel, author: h.author, webhookID: h.author.ID}
	if query.Has("thread_id") {
		if m.channel = s.channels[query.Get("thread_id")]; m.channel == nil || m.channel.parent != h.channel {
			return nil, errUnknownChannel
		}
	}
	if err := cmp.Or(h.checkThreadName(body.ThreadName, query.Has("thread_id")), s.compose(m, r, req)); err != nil {
		return nil, err
	}
	if body.ThreadName != "" {
		m.id = s.newID()
		m.channel = s.addThread(m.id, h.channel, h.author, threadRequest{Name: body.ThreadName})
	}
	s.publish(m)
	if query.Get("wait") != "true" {
		return nil, nil
	}
	return s.wire(m, true), nil
}

func (h *webhook) checkThreadName(name string, hasThread bool) *refusal {
	switch forum := h.channel.Type == forumChannel; {
	case name == "" && forum && !hasThread:
		return errNeedsThread
	case name == "":
		return nil
	case !forum:
		return errThreadNeedsForum
	case hasThread:
		return errThreadTwice
	case h.channel.Flags&flagRequireTag != 0:
		return errTagRequired
	}
	return checkText("thread_name", name, 1, 100)
}

func (s *Server) followUp(r *request, req messageRequest) (any, *refusal) {
	in, err := s.findInteraction(r)
	if err != nil {
		return nil, err
	}
	// The first follow-up fills a deferred answer, and is as public as that was.
	if in.original != nil && in.original.flags&flagLoading != 0 && !in.original.deleted {
		return s.reviseMessage(r, in.original)
	}
	m := s.draftAnswer(in, req)
	if err := s.compose(m, r, req); err != nil {
		return nil, err
	}
	s.publish(m)
	return s.overREST(m), nil
}

// onHookMessage wraps the handlers of routes that name a webhook's message.
func (s *Server) onHookMessage(next func(*request, *message) (any, *refusal)) handler {
	return func(r *request) (any, *refusal) {
		m := s.messages[r.PathValue("message_id")]
		if m != nil && m.webhookID != r.PathValue("webhook_id") {
			m = nil
		}
		if s.isFollowUp(r) {
			in, err := s.findInteraction(r)
			if err != nil {
				return nil, err
			}
			if id := r.PathValue("message_id"); id == "" || in.original != nil && in.original.id == id {
				m = in.original
			}
		} else if h, err := s.findWebhook(r); err != nil {
			return nil, err
		} else if in := s.channels[cmp.Or(r.URL.Query().Get("thread_id"), h.channel.ID)]; in == nil {
			return nil, errUnknownChannel
		} else if m != nil && m.channel != in {
			m = nil
		}
		if m == nil || m.deleted {
			return nil, errUnknownMessage
		}
		return next(r, m)
	}
}

func (s *Server) getHookMessage(_ *request, m *message) (any, *refusal) { return s.wire(m, true), nil }

func (s *Server) deleteHookMessage(_ *request, m *message) (any, *refusal) {
	s.remove(m)
	return nil, nil
}
