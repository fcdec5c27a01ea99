package planner

import (
	"context"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/store"
	"messrelay/templates"
)

// PromptRef makes a ref that no other prompt has.
func PromptRef(kind mess.PromptKind) mess.Ref {
	const randomLetters = 10
	return kind.Ref(newKey()[:randomLetters])
}

// decidePrompt goes by the config as it is now, so that whoever is taken off the list loses
// their say at once. Without a list, only admins can reach a prompt, and never in chat.
func (l *Planner) decidePrompt(r store.Record, in action.Input, onCard string) action.Result {
	if people := l.Config.Prompts.AnsweredBy; slices.Contains(people, in.Who.ID) || len(people) == 0 && onCard == "" {
		return action.Decide(r.Thread, in)
	}
	return action.Result{Thread: r.Thread, Notice: templates.NotYourPrompt, Refused: mess.Forbidden}
}

// WithdrawPrompt closes a prompt that nobody has decided, and returns it as it then stands.
func (l *Planner) WithdrawPrompt(ctx context.Context, ref mess.Ref) (store.Record, error) {
	return l.Update(ctx, ref, func(r store.Record) (store.Record, error) {
		if r.Thread.Status.Final() {
			return r, ErrUnchanged
		}
		now := l.Now()
		return l.End(r, mess.StatusItem(mess.Cancelled, ""), now, now), nil
	})
}

// awayKey is in the tenant's state while its user is away, and says since when.
const awayKey = "prompts/away"

// Away reports whether the user has left the desk.
func (l *Planner) Away(ctx context.Context) (bool, error) {
	state, err := l.Store.State(ctx, l.Name, awayKey)
	return len(state) > 0, err
}

// SettingAway is the write that says where the user is.
func (l *Planner) SettingAway(away bool) store.Write {
	var since []byte
	if away {
		since = []byte(l.Now().Format(time.RFC3339))
	}
	return store.Change{State: map[string][]byte{awayKey: since}}.Write()
}
