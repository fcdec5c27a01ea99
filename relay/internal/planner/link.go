package planner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/store"
)

// ChatAccount is somebody's account, with the connection that reaches it.
type ChatAccount struct {
	Platform   config.Platform `json:"platform"`
	Connection string          `json:"connection"`
	User       string          `json:"user"`
	Name       string          `json:"name"`
}

// LinkCode proves which chat account is its holder's: they send it to the bot. A tenant has
// one at a time, and the first account to send it spends it.
type LinkCode struct {
	Code    string      `json:"code,omitempty"`
	Expires time.Time   `json:"expires,omitzero"`
	Account ChatAccount `json:"account,omitzero"`
}

const (
	linkKey  = "prompts/link"
	linkLife = 10 * time.Minute
)

// NewLinkCode makes a code, and the write that stores it in place of the last one.
func (l *Planner) NewLinkCode() (LinkCode, store.Write) {
	letters := rand.Text()
	code := LinkCode{Code: letters[:4] + "-" + letters[4:8], Expires: l.Now().Add(linkLife)}
	return code, store.Write{Decide: func(store.Snapshot) (store.Change, error) { return code.stored() }}
}

func (c LinkCode) stored() (store.Change, error) {
	data, err := json.Marshal(c)
	return store.Change{State: map[string][]byte{linkKey: data}}, err
}

// LinkCode returns the tenant's code, which is zero if there is none or it has expired.
func (l *Planner) LinkCode(ctx context.Context) (LinkCode, error) {
	state, err := l.Store.State(ctx, l.Name, linkKey)
	return l.liveCode(state), err
}

func (l *Planner) liveCode(state map[string][]byte) (code LinkCode) {
	if json.Unmarshal(state[linkKey], &code) != nil || l.Now().After(code.Expires) {
		return LinkCode{}
	}
	return code
}

// retyped undoes what people vary in a code, which has no 0 or 1.
var retyped = strings.NewReplacer("-", "", "–", "", " ", "", "0", "O", "1", "I")

// OpenTo reports whether the code is unspent and in a message. A long one would be many guesses.
func (c LinkCode) OpenTo(message string) bool {
	const longest = 100
	return c.Code != "" && c.Account.User == "" && len(message) <= longest &&
		strings.Contains(retyped.Replace(strings.ToUpper(message)), retyped.Replace(c.Code))
}

// SpendingLinkCode is the write that gives the code in a message to its sender. It fails with
// ErrUnchanged if somebody else came first.
func (l *Planner) SpendingLinkCode(message string, sender ChatAccount) store.Write {
	return store.Write{StateKeys: []string{linkKey}, Decide: func(s store.Snapshot) (store.Change, error) {
		code := l.liveCode(s.State)
		if !code.OpenTo(message) {
			return store.Change{}, ErrUnchanged
		}
		code.Account = sender
		return code.stored()
	}}
}
