package requests

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"messrelay/config"
	"messrelay/internal/configtext"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/routing"
	"messrelay/relay/internal/running"
)

// readSettings returns the state that config items store.
func (b *batch) readSettings(ctx context.Context, bodies []mess.Value) (map[string][]byte, error) {
	if len(bodies) == 0 {
		return nil, nil
	}
	if err := b.Caller.May(auth.Configure); err != nil {
		return nil, err
	}
	settings := map[string][]byte{}
	set := func(key string, value []byte) {
		settings[key], settings[running.OriginPrefix+key] = value, running.Origin{Whole: b.Caller.Token}.Encode()
	}
	for _, body := range bodies {
		body, err := withKeys(body, "config", "executor", "routing")
		if err != nil {
			return nil, err
		}
		executor, routes := body.Get("executor"), body.Get("routing")
		if executor.IsZero() && routes.IsZero() {
			return nil, mess.Refuse(mess.Invalid, "config needs an executor or routing.rules")
		}
		if !executor.IsZero() {
			if executor, err = b.readExecutor(ctx, executor); err != nil {
				return nil, err
			}
			set(running.ExecutorsPrefix+executor.Get("id").Scalar(), executor.PlainJSON())
		}
		if !routes.IsZero() {
			rules, err := b.readRules(routes)
			if err != nil {
				return nil, err
			}
			encoded, _ := json.Marshal(rules) // They hold only text.
			set(running.RulesKey, encoded)
		}
	}
	return settings, nil
}

// withKeys spells a map's keys as they are known, and refuses any other, which would do nothing.
func withKeys(v mess.Value, where string, known ...string) (mess.Value, error) {
	if !v.IsZero() && v.Shape() != mess.MapShape {
		return v, mess.Refuse(mess.Invalid, "%s must be a map of %s", where, config.Either(known))
	}
	spelled := mess.Map()
	for _, f := range v.Fields() {
		i := slices.IndexFunc(known, func(key string) bool { return configtext.FoldKey(key) == configtext.FoldKey(f.Key) })
		if i < 0 {
			return v, mess.Refuse(mess.Invalid, "%s has no key %.40q; use %s", where, f.Key, config.Either(known))
		}
		spelled = spelled.With(known[i], f.Value)
	}
	return spelled, nil
}

func (b *batch) readRules(given mess.Value) ([]running.Rule, error) {
	given, err := withKeys(given, "config.routing", "rules")
	if err != nil {
		return nil, err
	}
	if given.Get("rules").IsZero() {
		return nil, mess.Refuse(mess.Invalid, "config.routing needs rules; to have none, give rules: []")
	}
	rules := []running.Rule{}
	for _, item := range given.Get("rules").Items() {
		if item, err = withKeys(item, "a rule", "match", "prefer"); err != nil {
			return nil, err
		}
		r := running.Rule{Prefer: item.Get("prefer").Strings()}
		for _, f := range item.Get("match").Fields() {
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
		if match := item.Get("match"); match.Shape() != mess.MapShape && !match.IsZero() {
			return nil, mess.Refuse(mess.Invalid, "a rule's match must be a map, like {capability: camera}")
		}
		if len(r.Prefer) == 0 || slices.ContainsFunc(r.Prefer, b.unreachable) {
			return nil, mess.Refuse(mess.Invalid, "a rule's prefer must name channels that take requests, or executors who have a chat account or a webhook")
		}
		if i := slices.IndexFunc(b.Config.Routes, func(route config.Route) bool { return covers(route.Match, r) }); i >= 0 {
			b.ignored = append(b.ignored, fmt.Sprintf("rule %d: route %d of the tenant's settings is tried first, and takes all that it matches", len(rules)+1, i+1))
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// covers reports whether a route takes every request that a rule would.
func covers(m config.Match, r running.Rule) bool {
	includes := func(all, some []string) bool {
		return len(all) == 0 || len(some) > 0 && !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
	}
	return m.MinPriority.Rank() <= cmp.Or(r.MinPriority, mess.Background).Rank() && includes(m.Agents, r.Agents) && includes(m.Capabilities, r.Capabilities)
}

func (b *batch) unreachable(name string) bool {
	_, channel := routing.RequestChannels(b.Config)[name]
	e := b.Routing().Executors[name]
	return !channel && len(e.Accounts)+len(e.Webhooks)+len(e.Devices) == 0 && !slices.ContainsFunc(b.links, func(l link) bool { return l.executor == name })
}
