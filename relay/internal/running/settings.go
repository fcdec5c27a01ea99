package running

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/tenant"
)

// What config items set is kept in the store, under these keys.
const (
	ExecutorsPrefix = "config/executor/"
	RulesKey        = "config/rules"
)

// Rule is a routing rule from a config item.
type Rule struct {
	Capabilities []string      `json:"capabilities,omitempty"`
	MinPriority  mess.Priority `json:"min_priority,omitempty"`
	Agents       []string      `json:"agents,omitempty"`
	Prefer       []string      `json:"prefer"`
}

// OriginPrefix and the key of a profile, or of the rules, is where its Origin is stored.
const OriginPrefix = "setup/"

// Origin names the tokens that a stored setting ends with. The owner's calls have none.
type Origin struct {
	Whole string `json:"whole,omitempty"`
	// Webhooks set a profile's notifications.
	Webhooks string `json:"webhooks,omitempty"`
}

// Encode returns what to store, which is nothing for the owner's.
func (s Origin) Encode() []byte {
	if s == (Origin{}) {
		return nil
	}
	data, _ := json.Marshal(s) // A plain struct always encodes.
	return data
}

// DecodeOrigin reads what Encode returned.
func DecodeOrigin(data []byte) (s Origin) {
	_ = json.Unmarshal(data, &s) // A missing one is the owner's.
	return s
}

// settingsKey is pinned anew with each change, for the other replicas.
const settingsKey = "settings"

// SettingsChanged puts into effect what has just been stored, on every replica.
func (t *Tenant) SettingsChanged(ctx context.Context) error {
	tenant.Share(t.Lease, t.Name, settingsKey, rand.Text())
	return t.loadSettings(ctx)
}

func (t *Tenant) loadSettings(ctx context.Context) error {
	t.tokens.lookAgain()
	return errors.Join(t.loadRules(ctx), t.loadPeople(ctx))
}

// loadRules puts the stored rules into effect.
func (t *Tenant) loadRules(ctx context.Context) error {
	state, err := t.Store.State(ctx, t.Name, RulesKey)
	if err != nil {
		return err
	}
	if state[RulesKey] == nil {
		t.SetExtraRoutes(nil)
		return nil
	}
	var rules []Rule
	if err := json.Unmarshal(state[RulesKey], &rules); err != nil {
		return err
	}
	routes := make([]config.Route, len(rules))
	for i, r := range rules {
		routes[i] = config.Route{Match: config.Match{MinPriority: r.MinPriority, Capabilities: r.Capabilities, Agents: r.Agents}, To: r.Prefer}
	}
	t.SetExtraRoutes(routes)
	return nil
}
