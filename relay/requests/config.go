package requests

import (
	"context"
	"encoding/json"
	"slices"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/running"
)

func (b *batch) readSettings(ctx context.Context, bodies []mess.Value) (map[string][]byte, error) {
	if len(bodies) == 0 {
		return nil, nil
	}
	if err := b.Caller.May(auth.Configure); err != nil {
		return nil, err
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
			if err := b.Auth.CheckNewNames(ctx, b.Caller, mess.ExecutorRole, id, executor.Get("name").Scalar(), executor.Get("display_name").Scalar()); err != nil {
				return nil, err
			}
			settings[running.ExecutorsPrefix+id] = executor.PlainJSON()
			settings[running.OriginPrefix+running.ExecutorsPrefix+id] = running.Origin{Whole: b.Caller.Token}.Encode()
		}
		if !routing.IsZero() {
			rules, err := b.readRules(routing.Get("rules"))
			if err != nil {
				return nil, err
			}
			settings[running.OriginPrefix+running.RulesKey] = running.Origin{Whole: b.Caller.Token}.Encode()
			if settings[running.RulesKey], err = json.Marshal(rules); err != nil {
				return nil, err
			}
		}
	}
	return settings, nil
}

func (b *batch) readRules(list mess.Value) ([]running.Rule, error) {
	rules := []running.Rule{}
	for _, item := range list.Items() {
		r := running.Rule{Prefer: item.Get("prefer").Strings()}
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
			_, channel := b.Config.Channels[name]
			e := b.Routing().Executors[name]
			return !channel && len(e.Accounts)+len(e.Webhooks)+len(e.Devices) == 0
		}
		if len(r.Prefer) == 0 || slices.ContainsFunc(r.Prefer, unreachable) {
			return nil, mess.Refuse(mess.Invalid, "a rule's prefer must name channels of the config file, or executors who have a chat account or a webhook")
		}
		rules = append(rules, r)
	}
	return rules, nil
}
