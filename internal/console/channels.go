package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

// item is a row of a list that leads to an editor.
type item struct {
	URL, Title, About string
	// Health is nil for what has none.
	Health *relay.Part
}

type channelsPage struct {
	Channels []item
	// Command, if the tenant signed up in a chat, adds the channel in which it is typed.
	Command string
}

func (v visit) showChannels() error {
	health, err := ops.Health.Call(v.Context(), v.relay, struct{}{})
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "channels", channelsPage{v.channels(health), v.driver(v.view.Home.Connection).SetupCommand})
}

func (v visit) channels(health admin.Health) (items []item) {
	for _, name := range sorted(v.view.Settings.Channels) {
		c := v.view.Settings.Channels[name]
		about := []string{v.place(c), takes(c.MinPriority, c.QuietHours)}
		if name == v.view.Settings.Approval.Channel {
			about = append(about, "for approvals")
		}
		if c.Room != "" {
			about = append(about, "bridged to the room "+c.Room)
		}
		row := item{URL: root + "/channels/" + name, Title: name, About: joined(about...)}
		if i := slices.IndexFunc(health.Destinations, func(p relay.Part) bool { return p.Name == name }); i >= 0 {
			row.Health = &health.Destinations[i]
		}
		items = append(items, row)
	}
	return items
}

// place says where a channel's cards go.
func (v visit) place(c config.ChannelSettings) string {
	chat := v.driver(c.Connection).Title
	switch {
	case c.ID != "":
		return chat + " channel " + v.proofName(c.Connection, config.ChannelProof, c.ID)
	case c.User != "":
		return chat + " messages to " + v.proofName(c.Connection, config.AccountProof, c.User)
	}
	return "Webhook (" + string(c.Webhook.Format) + ")"
}

// proofName is what the platform calls a channel or an account, or else its ID.
func (v visit) proofName(connection string, kind config.ProofKind, id string) string {
	if i := v.view.Proofs.Index(config.Proof{Connection: connection, Kind: kind, ID: id}); i >= 0 {
		return cmp.Or(v.view.Proofs[i].Name, id)
	}
	return id
}

// takes sums up what holds cards back, or is empty.
func takes(least mess.Priority, quiet config.QuietSettings) string {
	var parts []string
	if least != "" {
		parts = append(parts, string(least)+" or above")
	}
	if quiet.Start != "" {
		parts = append(parts, "quiet "+quiet.Start+"–"+quiet.End)
	}
	return joined(parts...)
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func sorted[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func editChannel(v visit, view *admin.SettingsView, name string) (editor, error) {
	s, adding := &view.Settings, name == newItem
	c, exists := s.Channels[name]
	if !exists && !adding {
		return editor{}, errNoItem
	}
	e := editor{path: func() string { return "channels." + name + "." }}
	known := v.audience(name, c.Connection)
	address, webhook := v.webhookFields(&c.Webhook)
	if adding {
		e.Title, e.Form = "Add a channel", formOf(nameField(&name, "Name", "alerts"), v.placeField(&c), address)
	} else {
		e.Title, e.Intro = name, v.place(c)
		e.Removal, e.remove = "Remove this channel", func() { delete(s.Channels, name) }
	}
	if c.Webhook.URL != "" {
		e.Form = formOf(address)
	}
	if adding || c.Webhook.URL != "" {
		e.Form.Groups = append(e.Form.Groups, webhook)
	}
	e.Form.Groups = append(e.Form.Groups, v.availability(&c.MinPriority, &c.QuietHours), known.mentions(&c))
	if c.Webhook.URL == "" {
		allow := field{Key: "allow", Label: "Who may answer", Hint: "With nobody ticked, anyone in the channel may.", Values: c.Allow}
		e.Form.Groups = append(e.Form.Groups, group{Heading: "Answering", Folded: true, Fields: append(
			known.fields(allow, func(who []string) { c.Allow = who }),
			one(&c.CompleteOnReply, field{Key: "complete_on_reply", Label: "A plain reply finishes a request", Kind: oneOf, Options: []option{
				{"", "If it has what was asked for"}, {string(config.Always), "Always"}, {string(config.Never), "Never"},
			}}),
			one(&c.Room, field{Key: "room", Label: "Bridge to the agents' room", Hint: "The channel then gets that room's posts, and no requests."}),
		)})
	}
	e.save = func() error {
		if c.Webhook.URL == "" {
			c.Webhook = config.WebhookSettings{}
		}
		if adding {
			if err := checkName(*s, name); err != nil {
				return err
			}
			if (c.Connection == "") == (c.Webhook.URL == "") {
				return mess.Refuse(mess.Invalid, "webhook.url: give one if cards go to a webhook, and otherwise leave it empty")
			}
		}
		s.Channels[name] = c
		return nil
	}
	return e, nil
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	all := map[K]V{}
	maps.Copy(all, m)
	all[key] = value
	return all
}

// placeField offers the channels and accounts that are proved to be the tenant's.
func (v visit) placeField(c *config.ChannelSettings) field {
	f := field{Key: "id", Label: "Cards go to", Kind: oneOf, Options: []option{{"", "A webhook"}}}
	places := map[string]config.ChannelSettings{}
	for _, p := range v.view.Proofs {
		place, value := config.ChannelSettings{Connection: p.Connection}, p.Connection+" "+p.ID
		switch p.Kind {
		case config.ChannelProof:
			place.ID = p.ID
		case config.AccountProof:
			place.User = p.ID
		default:
			continue
		}
		inUse := slices.ContainsFunc(slices.Collect(maps.Values(v.view.Settings.Channels)), func(c config.ChannelSettings) bool {
			return c.Connection == place.Connection && c.ID == place.ID && c.User == place.User
		})
		if !inUse {
			places[value], f.Options = place, append(f.Options, option{value, v.place(place)})
		}
	}
	f.set = func(f field) {
		place := places[f.Value()]
		c.Connection, c.ID, c.User = place.Connection, place.ID, place.User
	}
	return f
}

var priorities = []option{{"background", "Background"}, {"normal", "Normal"}, {"elevated", "Elevated"}, {"urgent", "Urgent"}}
