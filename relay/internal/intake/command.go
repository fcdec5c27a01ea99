package intake

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/planner"
	"messrelay/store"
	"messrelay/templates"
)

var whereabouts = regexp.MustCompile(`(?i)^\s*[/!]?\s*(?:mess\s+)?(?:i['’]?m\s+|i am\s+)?(away|back)[.!\s]*$`)

// Command answers the slash command: it obeys the words after it, or else lists what is open.
func (h handler) Command(ctx context.Context, where channels.Origin, who channels.Person, words string) (channels.Listing, error) {
	d, notice, err := h.obey(ctx, where, who, words, "")
	switch {
	case err != nil:
		return channels.Listing{}, err
	case d != nil:
		return channels.Listing{Footer: d.at.Templates.Notice(notice, mess.Thread{}, templates.Detail{})}, nil
	case h.Signup != nil:
		if answer, err := h.Signup(h.link.Name).Answer(ctx, where, who, words, len(h.destinationsAt(where, who.ID)) > 0); answer != nil || err != nil {
			return *cmp.Or(answer, &channels.Listing{}), err
		}
	}
	return h.List(ctx, where, who)
}

// hearCommand obeys a message to the bot that stands under no card, if it is a command.
func (h handler) hearCommand(ctx context.Context, m channels.Reply) (isCommand bool, err error) {
	if m.Root != "" && !m.Implied || !m.ToBot || !m.Edited.IsZero() {
		return false, nil
	}
	d, notice, err := h.obey(ctx, m.Origin, m.Who, m.Text, "command:"+h.link.Name+":"+m.ID)
	if d != nil {
		d.tellOnce(m, notice)
	}
	return d != nil, err
}

// obey does what "away", "back" or a link code asks, in each tenant that may be meant. It returns
// the answer and the destination that words it, which is nil for any other text. key is a Write's.
func (h handler) obey(ctx context.Context, where channels.Origin, who channels.Person, text, key string) (at *destination, answer templates.Notice, _ error) {
	meant := h.destinationsAt(where, who.ID)
	if len(meant) == 0 || where.Direct {
		meant = h.concerning(where, who.ID)
	}
	for _, d := range slices.CompactFunc(meant, func(a, b *destination) bool { return a.planner == b.planner }) {
		write, notice, err := d.command(ctx, text, who)
		if notice != "" {
			write.Key, write.KeyExpires = key, d.planner.Now().Add(planner.KeyLife)
			_, err = d.planner.Store.Commit(ctx, d.planner.Name, write)
		}
		switch {
		case errors.Is(err, planner.ErrUnchanged):
		case err != nil:
			return nil, "", err
		case notice != "":
			at, answer = d, notice
		case at == nil && whereabouts.MatchString(text):
			at, answer = d, templates.NotYourPrompt
		}
	}
	return at, answer, nil
}

// command returns the write that a text asks of this tenant, and the answer to it. Without an
// answer there is nothing to do.
func (d *destination) command(ctx context.Context, text string, who channels.Person) (store.Write, templates.Notice, error) {
	l, person := d.planner, d.at.Principal(who)
	if match := whereabouts.FindStringSubmatch(text); match != nil && person.SeesPrompts(l.Config) {
		if stays, err := d.at.Includes(ctx, who.ID, auth.ForActs); !stays || err != nil {
			return store.Write{}, "", err
		}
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
