package relay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/tenant"
)

// What config items set is kept in the store, under these keys.
const (
	executorsPrefix = "config/executor/"
	rulesKey        = "config/rules"
)

// rule is a routing rule from a config item.
type rule struct {
	Capabilities []string      `json:"capabilities,omitempty"`
	MinPriority  mess.Priority `json:"min_priority,omitempty"`
	Agents       []string      `json:"agents,omitempty"`
	Prefer       []string      `json:"prefer"`
}

func (b *batch) readSettings(ctx context.Context, bodies []mess.Value) (map[string][]byte, error) {
	if len(bodies) == 0 {
		return nil, nil
	}
	if b.session.caller.Role != mess.AdminRole {
		return nil, mess.Refuse(mess.Forbidden, "config is for the relay's owner or an admin; ask them to change the config file")
	}
	settings := map[string][]byte{}
	for _, body := range bodies {
		executor, routing := body.Get("executor"), body.Get("routing")
		if executor.IsZero() && routing.IsZero() {
			return nil, mess.Refuse(mess.Invalid, "config needs an executor or routing.rules")
		}
		if !executor.IsZero() {
			id := executor.Get("id").Scalar()
			if id == "" {
				return nil, mess.Refuse(mess.Invalid, "config.executor needs an id")
			}
			if err := b.session.checkPersonNames(ctx, b.tenant, id, executor.Get("name").Scalar(), executor.Get("display_name").Scalar()); err != nil {
				return nil, err
			}
			settings[executorsPrefix+id] = executor.PlainJSON()
			settings[setupPrefix+executorsPrefix+id] = setup{Whole: b.session.caller.Token}.encode()
		}
		if !routing.IsZero() {
			rules, err := b.readRules(routing.Get("rules"))
			if err != nil {
				return nil, err
			}
			settings[setupPrefix+rulesKey] = setup{Whole: b.session.caller.Token}.encode()
			if settings[rulesKey], err = json.Marshal(rules); err != nil {
				return nil, err
			}
		}
	}
	return settings, nil
}

func (b *batch) readRules(list mess.Value) ([]rule, error) {
	rules := []rule{}
	for _, item := range list.Items() {
		r := rule{Prefer: item.Get("prefer").Strings()}
		for _, f := range item.Get("match").Fields() {
			var err error
			switch f.Key {
			case "capability", "capabilities", "requires":
				r.Capabilities = f.Value.Strings()
			case "priority", "min_priority":
				r.MinPriority, err = mess.ParsePriority(f.Value.String())
			case "agent", "requestor":
				r.Agents = f.Value.Strings()
			default:
				err = mess.Refuse(mess.Invalid, "a rule cannot match on %q; use capability, priority or agent", f.Key)
			}
			if err != nil {
				return nil, err
			}
		}
		unreachable := func(name string) bool {
			_, channel := b.tenant.Config.Channels[name]
			e := b.tenant.Routing().Executors[name]
			return !channel && len(e.Accounts)+len(e.Webhooks) == 0
		}
		if len(r.Prefer) == 0 || slices.ContainsFunc(r.Prefer, unreachable) {
			return nil, mess.Refuse(mess.Invalid, "a rule's prefer must name channels of the config file, or executors who have a chat account or a webhook")
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// settingsKey is pinned anew with each change, for the other replicas.
const settingsKey = "settings"

// settingsChanged puts into effect what has just been stored, on every replica.
func (t *running) settingsChanged(ctx context.Context) error {
	tenant.Share(t.Duty, t.Name, settingsKey, rand.Text())
	return t.loadSettings(ctx)
}

func (t *running) loadSettings(ctx context.Context) error {
	t.people.tokens.lookAgain()
	return errors.Join(t.loadRules(ctx), t.loadPeople(ctx))
}

// loadRules puts the stored rules into effect.
func (t *running) loadRules(ctx context.Context) error {
	state, err := t.Store.State(ctx, t.Name, rulesKey)
	if err != nil {
		return err
	}
	if state[rulesKey] == nil {
		t.SetExtraRoutes(nil)
		return nil
	}
	var rules []rule
	if err := json.Unmarshal(state[rulesKey], &rules); err != nil {
		return err
	}
	routes := make([]config.Route, len(rules))
	for i, r := range rules {
		routes[i] = config.Route{Match: config.Match{MinPriority: r.MinPriority, Capabilities: r.Capabilities, Agents: r.Agents}, To: r.Prefer}
	}
	t.SetExtraRoutes(routes)
	return nil
}
