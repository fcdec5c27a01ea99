package discordsim

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"messrelay/internal/testing/sim"
)

const (
	commandInteraction   = 2
	componentInteraction = 3
	submitInteraction    = 5

	answerMessage         = 4
	answerDeferredMessage = 5
	answerDeferredUpdate  = 6
	answerUpdate          = 7
	answerModal           = 9

	interactionLifetime = 15 * time.Minute
)

// CallAnswer is the first answer to an interaction, whatever it shows.
const CallAnswer sim.Call = "answer"

var errInteractionFailed = errors.New("this interaction failed")

type interaction struct {
	id, token string
	kind      int
	who       *user
	channel   *channel
	// origin is the message that was clicked, if any.
	origin   *message
	began    time.Time
	answered chan struct{}
	ack      sim.Ack
	// original is what @original names.
	original *message
	// deliveries counts how often the gateway sent it.
	deliveries, answers int
}

// count notes an answer, and reports whether it is one too many. Each delivery earns one. Updates
// come on top: the replica that does the work sends them, and the one that got the click must
// answer too if it cannot learn how that went.
func (in *interaction) count(kind int) (tooMany bool) {
	if kind != answerUpdate {
		in.answers++
	}
	return in.answers > in.deliveries
}

func (in *interaction) isAnswered() bool {
	select {
	case <-in.answered:
		return true
	default:
		return false
	}
}

// Click implements sim.Chat.
func (s *Server) Click(ctx context.Context, who sim.Person, on sim.Message, label string) (sim.Ack, error) {
	var seen wireBody
	if err := json.Unmarshal(on.Wire, &seen); err != nil {
		return sim.Ack{}, fmt.Errorf("reading the message to click: %w", err)
	}
	return s.interact(ctx, func() (*interaction, object, error) {
		m, data := s.stored(on), clickData(seen.Components, label)
		switch {
		case data == nil:
			return nil, nil, fmt.Errorf("the message has no working button or menu entry %q", label)
		case m.deleted:
			return nil, nil, fmt.Errorf("%w: the message was deleted", errInteractionFailed)
		}
		return &interaction{kind: componentInteraction, who: s.person(who), channel: m.channel, origin: m}, data, nil
	})
}

func clickData(components []component, label string) object {
	for _, c := range flatten(components) {
		if c.Disabled || c.CustomID == "" {
			continue
		}
		data := object{"id": c.ID, "component_type": c.Type, "custom_id": c.CustomID}
		if c.Type == button && c.Label == label {
			return data
		}
		for _, o := range c.Options {
			if o.Label == label {
				data["values"] = []string{o.Value}
				return data
			}
		}
	}
	return nil
}

// interact sends the interaction that prepare makes under the lock, and waits
// for the bot's first answer.
func (s *Server) interact(ctx context.Context, prepare func() (*interaction, object, error)) (sim.Ack, error) {
	in, err := s.begin(prepare)
	if err != nil {
		return sim.Ack{}, err
	}
	deadline := s.clock.NewTimer(s.opts.AckWithin - s.clock.Since(in.began))
	defer deadline.Stop()
	select {
	case <-in.answered:
	case <-deadline.Chan():
	case <-s.closing:
	case <-ctx.Done():
		return sim.Ack{}, ctx.Err()
	}
	defer s.read()()
	if !in.isAnswered() {
		return sim.Ack{}, fmt.Errorf("%w: no valid answer within %v", errInteractionFailed, s.opts.AckWithin)
	}
	return in.ack, nil
}

func (s *Server) begin(prepare func() (*interaction, object, error)) (*interaction, error) {
	defer s.write()()
	in, data, err := prepare()
	if err != nil {
		return nil, err
	}
	if len(s.gateway.sessions) == 0 {
		return nil, fmt.Errorf("%w: the bot is not connected", errInteractionFailed)
	}
	in.id, in.token = s.newID(), "aW50ZXJhY3Rpb246"+rand.Text()
	in.began, in.answered = s.clock.Now(), make(chan struct{})
	s.interactions[in.token] = in

	payload := object{
		"id": in.id, "application_id": s.bot.ID, "type": in.kind, "token": in.token, "version": 1, "data": data,
		"channel_id": in.channel.ID, "channel": in.channel, "locale": "en-US", "entitlements": []object{},
		"app_permissions":       strconv.FormatUint(uint64(in.channel.botPermissions()), 10),
		"attachment_size_limit": maxUploadBytes, "authorizing_integration_owners": object{"0": cmp.Or(in.channel.GuildID, "0")},
	}
	if in.channel.Type == directChannel {
		payload["context"], payload["user"] = 1, in.who
	} else {
		member := in.channel.guild.member(in.who)
		member["permissions"] = strconv.FormatUint(uint64(in.channel.guild.permissionsOf(in.who)), 10)
		payload["context"], payload["member"], payload["guild_id"] = 0, member, in.channel.GuildID
	}
	if in.origin != nil {
		payload["message"] = s.wire(in.origin, true)
	}
	s.broadcast(event{name: "INTERACTION_CREATE", data: encode(payload), byOthers: true, interaction: in})
	return in, nil
}

func (s *Server) answerInteraction(r *request) (any, *refusal) {
	var req struct {
		Type int             `json:"type"`
		Data json.RawMessage `json:"data"`
	}
	if err := r.decode(&req); err != nil {
		return nil, err
	}
	in := s.interactions[r.PathValue("interaction_token")]
	if in == nil || in.id != r.PathValue("interaction_id") {
		return nil, errUnknownInteraction.because("no such interaction")
	}
	if in.isAnswered() {
		if in.count(req.Type) {
			return nil, errAcknowledged.because("a second answer, of type %d, to one interaction", req.Type)
		}
		return nil, errAcknowledged
	}
	if s.clock.Since(in.began) >= s.opts.AckWithin {
		return nil, errUnknownInteraction
	}
	if req.Data == nil {
		req.Data = encode(nil)
	}
	if err := s.applyAnswer(in, r, req.Type, req.Data); err != nil {
		return nil, err
	}
	in.count(req.Type)
	close(in.answered)
	if r.URL.Query().Get("with_response") != "true" {
		return nil, nil
	}
	resource := object{"type": req.Type}
	if req.Type == answerMessage || req.Type == answerUpdate {
		resource["message"] = s.overREST(in.original)
	}
	return object{"interaction": object{"id": in.id, "type": in.kind}, "resource": resource}, nil
}

func (s *Server) applyAnswer(in *interaction, r *request, kind int, data json.RawMessage) *refusal {
	if kind == answerModal {
		return s.openForm(in, data)
	}
	var req messageRequest
	if err := decode(data, &req); err != nil {
		return err
	}
	switch kind {
	case answerMessage, answerDeferredMessage:
		m := s.draftAnswer(in, req)
		if kind == answerDeferredMessage {
			m.flags |= flagLoading
		} else if err := s.compose(m, r, req); err != nil {
			return err
		}
		s.publish(m)
		in.original = m
		return nil
	case answerDeferredUpdate, answerUpdate:
		if in.origin == nil {
			return invalid("type", "%d needs an interaction that began on a message", kind)
		}
		in.original = in.origin
		switch {
		case kind == answerDeferredUpdate:
			return nil
		case in.origin.deleted:
			return errUnknownMessage
		}
		return s.revise(in.origin, r, req)
	}
	return invalid("type", "must be 4, 5, 6, 7 or 9, not %d", kind)
}

func (s *Server) draftAnswer(in *interaction, req messageRequest) *message {
	m := &message{channel: in.channel, author: s.bot, webhookID: s.bot.ID, kind: commandMessage}
	if in.origin != nil {
		m.kind, m.replyTo = replyMessage, in.origin
	}
	if req.Flags.value&flagEphemeral != 0 {
		m.flags, m.onlyFor = flagEphemeral, in.who
	}
	return m
}
