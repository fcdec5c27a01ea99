package slacksim

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"messrelay/internal/testing/sim"
)

const (
	maxViewBytes     = 250_000
	maxInputText     = 3000
	maxInputFiles    = 10
	maxInputFileSize = 10 << 20
)

type view struct {
	ID              string    `json:"id"`
	Type            string    `json:"type"`
	TeamID          string    `json:"team_id"`
	InstalledTeamID string    `json:"app_installed_team_id"`
	AppID           string    `json:"app_id"`
	BotID           string    `json:"bot_id"`
	Hash            string    `json:"hash"`
	Title           *node     `json:"title,omitempty"`
	Submit          *node     `json:"submit,omitempty"`
	Close           *node     `json:"close,omitempty"`
	Blocks          []*node   `json:"blocks"`
	PrivateMetadata string    `json:"private_metadata"`
	CallbackID      string    `json:"callback_id"`
	State           viewState `json:"state"`

	owner  string
	closed bool
}

type viewState struct {
	Values map[string]map[string]inputValue `json:"values"`
}

type inputValue struct {
	Type    string      `json:"type"`
	Value   *string     `json:"value"`
	Files   []*fileInfo `json:"files,omitzero"`
	Date    string      `json:"selected_date,omitempty"`
	Option  *node       `json:"selected_option,omitempty"`
	Options []*node     `json:"selected_options,omitempty"`
}

type trigger struct {
	user   string
	issued time.Time
	// opened closes once form is set.
	opened chan struct{}
	form   *sim.Form
}

func (s *Server) newTrigger(userID string) (string, *trigger) {
	id, t := s.newID("trigger."), &trigger{user: userID, issued: s.opts.Clock.Now(), opened: make(chan struct{})}
	s.triggers[id] = t
	return id, t
}

// input finds the first input block whose element is of this type.
func (v *view) input(kind string) *node {
	return first(v.Blocks, func(b *node) bool { return b.Type == "input" && b.Element.Type == kind })
}

func (v *view) form() *sim.Form {
	text := v.input("plain_text_input")
	form := &sim.Form{
		ID: v.ID, Title: v.Title.Text.literal,
		TextRequired: text != nil && !text.Optional, TakesFiles: v.input("file_input") != nil,
	}
	for _, block := range v.inputs() {
		form.Inputs = append(form.Inputs, describeInput(block))
	}
	return form
}

// showView validates a "modal" or a "home" tab and shows it to its owner.
func (s *Server) showView(raw []byte, surface, owner string) (*view, *refusal) {
	v := &view{owner: owner}
	if len(raw) > maxViewBytes {
		return nil, malformed("view_too_large", "the view has %d bytes", len(raw))
	}
	if err := json.Unmarshal(raw, v); err != nil {
		return nil, malformed("invalid_arguments", "view: %v", err)
	}
	c := checkBlocks(v.Blocks, surface)
	c.require(v.Type == surface, "/type", "is %q, not %q", v.Type, surface)
	c.require(v.Blocks != nil, "/blocks", "is missing")
	c.size("/private_metadata", v.PrivateMetadata, 0, 3000)
	c.size("/callback_id", v.CallbackID, 0, maxIDLength)
	if surface == "modal" {
		c.text("/title", v.Title, plainOnly, 24)
		c.optionalText("/submit", v.Submit, plainOnly, 24)
		c.optionalText("/close", v.Close, plainOnly, 24)
		hasInput := slices.ContainsFunc(v.Blocks, func(b *node) bool { return b != nil && b.Type == "input" })
		c.require(!hasInput || v.Submit != nil, "/submit", "is required with input blocks")
	}
	if len(c.problems) > 0 {
		return nil, malformed("invalid_arguments", "%s", strings.Join(c.problems, "; "))
	}
	if bad := s.need("files:read"); bad != nil && v.input("file_input") != nil {
		return nil, bad
	}
	s.assignIDs(v.Blocks)
	v.ID, v.Hash = s.newID("V"), s.newTS()
	v.TeamID, v.InstalledTeamID, v.AppID, v.BotID = s.teamID, s.teamID, AppID, s.botID
	v.State.Values = map[string]map[string]inputValue{}
	s.views = append(s.views, v)
	return v, nil
}

func (s *Server) openView(a args) (result, *refusal) {
	t := s.triggers[a.Get("trigger_id")]
	switch {
	case t == nil:
		return nil, malformed("invalid_trigger_id", "there is no such trigger")
	case t.form != nil:
		return nil, malformed("exchanged_trigger_id", "a trigger works once")
	case s.opts.Clock.Since(t.issued) > s.opts.AckTimeout:
		return nil, malformed("expired_trigger_id", "a trigger works for %s", s.opts.AckTimeout)
	}
	v, bad := s.showView([]byte(a.Get("view")), "modal", t.user)
	if bad != nil {
		return nil, bad
	}
	t.form = v.form()
	close(t.opened)
	return result{"view": v}, nil
}

func (s *Server) publishView(a args) (result, *refusal) {
	owner := a.Get("user_id")
	if s.user(owner) == nil {
		return nil, refuse("user_not_found")
	}
	old := s.home(owner)
	if hash := a.Get("hash"); hash != "" && old != nil && hash != old.Hash {
		return nil, refuse("hash_conflict")
	}
	v, bad := s.showView([]byte(a.Get("view")), "home", owner)
	if bad != nil {
		return nil, bad
	}
	if old != nil {
		old.closed = true
	}
	return result{"view": v}, nil
}

func (s *Server) home(userID string) *view {
	return first(s.views, func(v *view) bool { return v.Type == "home" && v.owner == userID && !v.closed })
}

// OpenHome has a person open the app's Home tab.
func (s *Server) OpenHome(who sim.Person) {
	s.mu.Lock()
	defer s.unlock()
	s.publish(event{
		Type: "app_home_opened", User: who.ID, Channel: s.direct(who.ID).ID, Tab: "home",
		EventTS: s.newTS(), View: s.home(who.ID),
	})
}

// Home reads a person's Home tab, if the bot has published one. Click works on it.
func (s *Server) Home(who sim.Person) (sim.Message, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.home(who.ID)
	if v == nil {
		return sim.Message{}, false
	}
	out := s.read(content{Blocks: v.Blocks}).message()
	out.ID, out.Author, out.FromBot, out.Wire = v.ID, s.botUser, true, encode(v)
	return out, true
}
