package slacksim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/internal/testing/sim"
)

// interaction is a block_actions or view_submission payload.
type interaction struct {
	Type        string          `json:"type"`
	Token       string          `json:"token"`
	AppID       string          `json:"api_app_id"`
	Team        party           `json:"team"`
	User        party           `json:"user"`
	Enterprise  bool            `json:"is_enterprise_install"`
	TriggerID   string          `json:"trigger_id"`
	Container   *container      `json:"container,omitempty"`
	Channel     *party          `json:"channel,omitempty"`
	Message     json.RawMessage `json:"message,omitempty"`
	View        json.RawMessage `json:"view,omitempty"`
	ResponseURL string          `json:"response_url,omitempty"`
	Actions     []action        `json:"actions,omitempty"`
}

type party struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitempty"`
	Username string `json:"username,omitempty"`
	Domain   string `json:"domain,omitempty"`
	TeamID   string `json:"team_id,omitempty"`
}

type container struct {
	Type      string `json:"type"`
	ChannelID string `json:"channel_id,omitempty"`
	MessageTS string `json:"message_ts,omitempty"`
	ThreadTS  string `json:"thread_ts,omitempty"`
	ViewID    string `json:"view_id,omitempty"`
	Ephemeral bool   `json:"is_ephemeral"`
}

type action struct {
	Type     string  `json:"type"`
	BlockID  string  `json:"block_id"`
	ActionID string  `json:"action_id"`
	ActionTS string  `json:"action_ts"`
	Text     *node   `json:"text,omitempty"`
	Value    string  `json:"value,omitempty"`
	Selected *node   `json:"selected_option,omitempty"`
	Checked  []*node `json:"selected_options,omitempty"`
}

type slashCommand struct {
	Token       string `json:"token"`
	AppID       string `json:"api_app_id"`
	TeamID      string `json:"team_id"`
	TeamDomain  string `json:"team_domain"`
	ChannelID   string `json:"channel_id"`
	ChannelName string `json:"channel_name"`
	UserID      string `json:"user_id"`
	UserName    string `json:"user_name"`
	Command     string `json:"command"`
	Text        string `json:"text"`
	ResponseURL string `json:"response_url"`
	TriggerID   string `json:"trigger_id"`
	// Slack sends this one as a string, in Socket Mode too.
	Enterprise bool `json:"is_enterprise_install,string"`
}

// interact delivers what build makes under the lock, and waits for the acknowledgement's payload.
func (s *Server) interact(ctx context.Context, who sim.Person, kind string, build func(*user) (any, error)) ([]byte, error) {
	start := func() (<-chan outcome, error) {
		s.mu.Lock()
		defer s.unlock()
		u := s.user(who.ID)
		if u == nil || s.revoked {
			return nil, fmt.Errorf("the app is not installed for the user %q", who.ID)
		}
		payload, err := build(u)
		if err != nil {
			return nil, err
		}
		return s.send(delivery{kind: kind, payload: encode(payload)}), nil
	}
	done, err := start()
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case o := <-done:
		if o.err != nil {
			return nil, fmt.Errorf("this interaction failed: %w", o.err)
		}
		if slices.Contains([]string{"null", "{}", `""`}, strings.TrimSpace(string(o.payload))) {
			return nil, nil
		}
		return o.payload, nil
	}
}

func (s *Server) newInteraction(kind string, u *user) (*interaction, *trigger) {
	id, t := s.newTrigger(u.ID)
	return &interaction{
		Type: kind, Token: legacyToken, AppID: AppID, TriggerID: id,
		Team: party{ID: s.teamID, Domain: teamDomain},
		User: party{ID: u.ID, Name: u.Name, Username: u.Name, TeamID: u.TeamID},
	}, t
}

// Click implements sim.Chat. See Options.FormWait for how it learns of a form.
func (s *Server) Click(ctx context.Context, who sim.Person, on sim.Message, label string) (sim.Ack, error) {
	var shown content
	if err := json.Unmarshal(on.Wire, &shown); err != nil {
		return sim.Ack{}, fmt.Errorf("the message to click on was not read from this server: %w", err)
	}
	all := controls(shown.allBlocks())
	i := slices.IndexFunc(all, func(c control) bool { return c.label == label })
	if i < 0 {
		return sim.Ack{}, fmt.Errorf("there is no button %q among %q", label, on.Buttons)
	}
	var t *trigger
	_, err := s.interact(ctx, who, kindInteractive, func(u *user) (any, error) {
		var click *interaction
		click, t = s.newInteraction("block_actions", u)
		click.Actions = []action{all[i].action(s.newTS())}
		s.locate(click, on)
		return click, nil
	})
	if err != nil {
		return sim.Ack{}, err
	}
	select {
	case <-t.opened:
	case <-time.After(s.opts.FormWait):
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return sim.Ack{Form: t.form}, nil
}

func (c control) action(ts string) action {
	a := action{
		Type: c.element.Type, BlockID: c.block.BlockID, ActionID: c.element.ActionID, ActionTS: ts,
		Text: c.element.Text.object, Value: c.element.Value, Selected: c.option,
	}
	if a.Type == "checkboxes" {
		a.Selected, a.Checked = nil, []*node{c.option}
	}
	return a
}

// locate says where a click happened: in a Home tab or in a message.
func (s *Server) locate(click *interaction, on sim.Message) {
	c := s.channel(on.Channel)
	if c == nil {
		click.Container, click.View = &container{Type: "view", ViewID: on.ID}, on.Wire
		return
	}
	click.Channel = &party{ID: c.ID, Name: c.label()}
	click.Container = &container{Type: "message", ChannelID: c.ID, MessageTS: on.ID, ThreadTS: on.Root}
	source := first(s.ephemerals[click.User.ID], func(m *message) bool { return m.TS == on.ID })
	if source != nil {
		click.Container.Ephemeral = true // Slack does not send such a message back.
	} else {
		source, click.Message = c.message(on.ID), on.Wire
	}
	click.ResponseURL = s.responseURL(&responder{user: click.User.ID, channel: c, source: source})
}

func (c *channel) label() string {
	if c.IsIM {
		return "directmessage"
	}
	return c.Name
}

// Command implements sim.Chat.
func (s *Server) Command(ctx context.Context, who sim.Person, channelID, command string) error {
	name, text, _ := strings.Cut(command, " ")
	r := &responder{user: who.ID}
	answer, err := s.interact(ctx, who, kindCommand, func(u *user) (any, error) {
		if r.channel = s.channel(channelID); r.channel == nil {
			return nil, fmt.Errorf("there is no channel %q", channelID)
		}
		if !strings.HasPrefix(name, "/") || !s.granted("commands") {
			return nil, fmt.Errorf("%s is not a valid command", name)
		}
		triggerID, _ := s.newTrigger(u.ID)
		return slashCommand{
			Token: legacyToken, AppID: AppID, TeamID: u.TeamID, TeamDomain: teamDomain,
			ChannelID: channelID, ChannelName: r.channel.label(), UserID: u.ID, UserName: u.Name,
			Command: name, Text: text, ResponseURL: s.responseURL(r), TriggerID: triggerID,
		}, nil
	})
	if err != nil || len(answer) == 0 {
		return err
	}
	s.mu.Lock()
	defer s.unlock()
	if bad := s.respond(r, answer); bad != nil {
		s.record("the answer to "+name, bad)
		return errors.New(name + " failed with " + bad.code)
	}
	return nil
}
