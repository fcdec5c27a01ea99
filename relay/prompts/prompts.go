// Package prompts is the service that puts the prompts of coding agents' hosts to people. It
// knows no particular host.
//
// A prompt lives as long as the call that asks it. Only that call learns the decision: no agent
// can list, read or answer a prompt.
package prompts

import (
	"context"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/feed"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Service has the operations on prompts, for one call.
type Service struct{ *call.Call }

// Prompt is what a host has stopped for. All but its Kind and Title is optional.
type Prompt struct {
	Kind mess.PromptKind `json:"kind"`
	requests.Workplace
	// Title may show on a lock screen, so it must not hold the command.
	Title string `json:"title"`
	// Code is the exact command or diff.
	Code     string `json:"code,omitempty"`
	Language string `json:"language,omitempty"`
	// Text is Markdown: a plan, or an agent's last words.
	Text   string `json:"text,omitempty"`
	Folder string `json:"folder,omitempty"`
	// Reason is the agent's own account of what it wants.
	Reason string `json:"reason,omitempty"`
	// Rule spells out what the host offers to allow for the rest of the conversation.
	Rule      string     `json:"rule,omitempty"`
	Questions []Question `json:"questions,omitempty"`

	// AfterSeconds is how long a user who is not away has the prompt to themselves. Nothing
	// is stored until then.
	AfterSeconds int `json:"after_seconds,omitempty"`
	// OnlyAway leaves the prompt to the host as soon as the user is not away.
	OnlyAway bool `json:"only_away,omitempty"`
	// Timeout is at most call.MaxWait.
	Timeout time.Duration `json:"-" op:"timeout"`
	// Key lets a call that was cut off take up its prompt again.
	Key string `json:"-" op:"key"`
}

// Question is one of a prompt's. Without Options it takes any text.
type Question struct {
	Text     string   `json:"text"`
	Options  []string `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`
}

// poll is how often a waiting call reads the tenant's state, whose changes no feed announces.
const poll = 500 * time.Millisecond

// Ask puts a prompt to people, and waits for their decision. Once the call has ended, for
// whatever reason, the prompt is withdrawn.
func (s Service) Ask(ctx context.Context, p Prompt) (Decision, error) {
	if err := p.check(); err != nil {
		return Decision{}, err
	}
	end := s.Clock.Now().Add(min(p.Timeout, call.MaxWait))
	if first, err := s.FirstCommit(ctx, "prompt", p.Key); err == nil {
		return s.awaitDecision(ctx, p, mess.Ref(first.Result), end)
	}
	if err := s.MayTell(s.Caller.Actor, s.Caller.Role); err != nil {
		return Decision{}, err
	}
	if due, err := s.awaitTurn(ctx, p, end); !due || err != nil {
		return Decision{Outcome: Undecided}, err
	}
	r, err := s.draft(p)
	if err != nil {
		return Decision{}, err
	}
	w := store.Change{Put: []store.Record{r}, Result: []byte(r.Thread.Ref)}.Write()
	committed, err := s.Commit(ctx, s.Once("prompt", p.Key, s.Journalled("prompt", w)))
	if err != nil {
		return Decision{}, err
	}
	return s.awaitDecision(ctx, p, mess.Ref(committed.Result), end)
}

// Decided answers a retry that Ask could not take, if the prompt has ended meanwhile.
func (s Service) Decided(ctx context.Context, _ Prompt, first store.Committed) (Decision, error) {
	r, err := s.Store.Get(ctx, s.Name, mess.Ref(first.Result))
	if err == nil && !r.Thread.Status.Final() {
		err = mess.Refuse(mess.Unavailable, "the prompt is still open; ask again with the same key")
	}
	return decisionOf(r.Thread), err
}

// awaitTurn reports whether people are to be asked: once the user is away, or has let the prompt wait.
func (s Service) awaitTurn(ctx context.Context, p Prompt, end time.Time) (due bool, err error) {
	began := s.Clock.Now()
	for s.Clock.Now().Before(end) {
		away, err := s.Away(ctx)
		switch {
		case err != nil, p.OnlyAway:
			return away, err
		case away || s.Clock.Since(began).Seconds() >= float64(p.AfterSeconds):
			return true, nil
		}
		if _, err := s.Block(ctx, nil, nil, s.Clock.After(poll)); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (s Service) awaitDecision(ctx context.Context, p Prompt, ref mess.Ref, end time.Time) (Decision, error) {
	defer s.AttendPrompt(ref)()
	changed := feed.NewSignal()
	defer s.Feed.Subscribe(s.Name, ref, func(store.Record) { changed.Raise() })()
	for s.Clock.Now().Before(end) {
		r, err := s.Store.Get(ctx, s.Name, ref)
		if err != nil || r.Thread.Status.Final() {
			return decisionOf(r.Thread), err
		}
		if away, err := s.Away(ctx); err == nil && p.OnlyAway && !away {
			break
		}
		if _, err := s.Block(ctx, changed, nil, s.Clock.After(poll)); err != nil {
			return Decision{}, err
		}
	}
	r, err := s.WithdrawPrompt(ctx, ref) // A decision that came first stands.
	return decisionOf(r.Thread), err
}
