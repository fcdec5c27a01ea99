package intake

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/relay/internal/planner"
	"messrelay/store"
	"messrelay/templates"
)

var whereabouts = regexp.MustCompile(`(?i)^[/!]?\s*(?:mess\s+)?(?:i['’]?m\s+|i am\s+)?(away|back)[.!]*$`)

// obey takes a message to the bot, under no card, that says "away" or "back" or has a link code.
func (h handler) obey(ctx context.Context, m channels.Reply) (obeyed bool, err error) {
	if m.Root != "" || !m.ToBot || !m.Edited.IsZero() {
		return false, nil
	}
	for _, d := range h.tenantsAt(m.Origin, m.Who) {
		write, notice, err := d.command(ctx, m.Text, m.Who)
		if err != nil {
			return false, err
		} else if notice == "" {
			continue
		}
		write.Key, write.KeyExpires = "command:"+h.link.Name+":"+m.ID, d.planner.Now().Add(planner.KeyLife)
		if _, err := d.planner.Store.Commit(ctx, d.planner.Name, write); errors.Is(err, planner.ErrUnchanged) {
			continue
		} else if err != nil {
			return false, err
		}
		if !obeyed {
			d.tellOnce(m, notice)
		}
		obeyed = true
	}
	return obeyed, nil
}

// tenantsAt returns one destination for each tenant that a message may be meant for. A direct
// message may come from someone whom no tenant knows yet.
func (h handler) tenantsAt(where channels.Origin, who channels.Person) []*destination {
	all := h.destinationsThat(func(d *destination) bool { return where.Direct || d.serves(where, who.ID) })
	return slices.CompactFunc(all, func(a, b *destination) bool { return a.planner == b.planner })
}

// command returns the write that a text asks of this tenant, and the answer to it. Without an
// answer there is nothing to do.
func (d *destination) command(ctx context.Context, text string, who channels.Person) (store.Write, templates.Notice, error) {
	l, person := d.planner, d.at.Principal(who)
	if match := whereabouts.FindStringSubmatch(strings.TrimSpace(text)); match != nil && person.SeesPrompts(l.Config) {
		word := strings.ToLower(match[1])
		notice := map[string]templates.Notice{"away": templates.Away, "back": templates.Back}[word]
		return d.journalled(l.SettingAway(word == "away"), who, word), notice, nil
	}
	code, err := l.LinkCode(ctx)
	if !code.OpenTo(text) {
		return store.Write{}, "", err
	}
	sender := planner.ChatAccount{Platform: d.at.Link.Type, Connection: d.at.Link.Name, User: who.ID, Name: who.Name}
	return d.journalled(l.SpendingLinkCode(text, sender), who, "link"), templates.Linked, nil
}

func (d *destination) journalled(w store.Write, who channels.Person, action string) store.Write {
	decide := w.Decide
	w.Decide = func(s store.Snapshot) (store.Change, error) {
		change, err := decide(s)
		return d.planner.Journal.Add(change, d.at.Principal(who).Entry(action)), err
	}
	return w
}
