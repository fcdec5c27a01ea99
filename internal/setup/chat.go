package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/doctor"
	"messrelay/internal/drivers"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/internal/terminal"
)

func (w *wizard) setUpChat(ctx context.Context, s Service) error {
	driver := drivers.All.Named(s.Name)
	c, kept := w.draft.currentChat(driver)
	c.connection.APIURL = cmp.Or(w.draft.variable(s.apiVariable), c.connection.APIURL)
	c.pingFrom = w.PingFrom

	var bot channels.Connection
	var self channels.Bot
	err := w.tokens(ctx, s, kept, func(tokens []secret.Text) (err error) {
		for i, spec := range tokensOf(driver) {
			if !tokens[i].IsZero() {
				c.connection.Secrets[spec.Key()] = tokens[i]
			}
		}
		bot, self, err = doctor.Identify(ctx, c.connection)
		return err
	})
	if err != nil {
		return err
	}
	w.good("Signed in as %s.", plaintext.Line(self.Name))
	w.warn(self.Warnings...)
	if self.InviteURL != "" {
		w.Screen.Line(terminal.Plain.Of("To add the bot to a server: "), terminal.Link.Of(self.InviteURL))
	}
	wanted := w.given(s.Place)
	if pairer, able := bot.(channels.Pairer); able && wanted == "" && w.Keyboard != nil {
		paired, err := w.pair(ctx, pairer, c.channel)
		if err != nil {
			return err
		}
		wanted, c.person = paired.Channel, paired.Who
	}
	if c.channel, err = w.channel(ctx, s, bot, wanted, c.channel); err != nil {
		return err
	}
	if c.ping, err = w.whomToPing(ctx, s, bot, c.channel); err != nil {
		return err
	}
	w.draft.addChat(c)
	return nil
}

// currentChat returns what the config has on a platform, with its tokens if any.
func (d *draft) currentChat(driver channels.Driver) (_ chat, tokens []secret.Text) {
	platform := config.Platform(driver.Name)
	all := d.current().Channels
	for _, name := range append([]string{string(platform)}, slices.Sorted(maps.Keys(all))...) {
		if c := d.before.Connections[all[name].Connection]; c.Type == platform {
			for _, spec := range tokensOf(driver) {
				tokens = append(tokens, c.Secrets[spec.Key()])
			}
			c.Secrets = maps.Clone(c.Secrets)
			return chat{connection: c, channel: all[name].ID}, tokens
		}
	}
	return chat{connection: config.Connection{Type: platform, Settings: channels.Settings{Secrets: map[string]secret.Text{}}}}, nil
}

// pair has a person open a link, unless they keep the chat that is in use.
func (w *wizard) pair(ctx context.Context, bot channels.Pairer, usual string) (channels.Pairing, error) {
	if usual != "" {
		if keep, err := w.confirm(ctx, "Keep the chat that is in use?", true); keep || err != nil {
			return channels.Pairing{Channel: usual}, err
		}
	}
	paired, err := bot.Pair(ctx, func(link string) {
		w.Screen.Line(terminal.Plain.Of("Scan this with your phone, or open "), terminal.Link.Of(link))
		w.Screen.QR(link)
	})
	if err == nil {
		w.good("Paired with %s.", plaintext.Line(paired.Who.Name))
	}
	return paired, err
}

// channel returns the ID of one that the bot can post in.
func (w *wizard) channel(ctx context.Context, s Service, bot channels.Connection, wanted, usual string) (string, error) {
	if w.Keyboard == nil {
		wanted = cmp.Or(wanted, usual)
	}
	for ; ; wanted = "" {
		var visible []channels.Named
		var err error
		if inspector, able := bot.(channels.Inspector); able {
			visible, err = inspector.Channels(ctx)
		}
		if err != nil { // An ID may still work.
			w.warn(err.Error())
		}
		if wanted == "" {
			if wanted, err = w.askChannel(ctx, s, visible, usual); err != nil {
				return "", err
			}
		}
		if wanted == "" {
			continue
		}
		var place channels.Place
		id, err := channelID(drivers.All.Named(s.Name), wanted, visible)
		if err == nil {
			place, err = bot.Check(ctx, channels.Address{Channel: id})
		}
		if err == nil {
			w.good("The bot can post in #%s.", plaintext.Line(place.Name))
			w.warn(place.Warnings...)
			return place.Channel, nil
		}
		if !w.retry(ctx, err) {
			return "", err
		}
	}
}

// askChannel returns "" if the person wants the list again.
func (w *wizard) askChannel(ctx context.Context, s Service, visible []channels.Named, usual string) (string, error) {
	if len(visible) == 0 {
		w.Screen.Linef("The bot sees no channel yet. Invite it first.")
	}
	for i, c := range visible {
		w.Screen.Line(terminal.Plain.Of(fmt.Sprintf("%4d  #%s  ", i+1, plaintext.Line(c.Name))), terminal.Dim.Of(c.ID))
	}
	if w.Keyboard == nil {
		return "", missing(s.Place)
	}
	enter := "looks again"
	if usual != "" {
		enter = "keeps " + usual
	}
	line, err := w.ask(ctx, "Channel for the cards, by number, name or link (Enter "+enter+"):")
	if n, numberErr := strconv.Atoi(line); numberErr == nil && n >= 1 && n <= len(visible) {
		return visible[n-1].ID, err
	}
	return cmp.Or(config.Normalize(drivers.All, s.Place.Variable, line), usual), err
}

// channelID finds a channel by its name, or else takes wanted to be an ID.
func channelID(driver channels.Driver, wanted string, visible []channels.Named) (string, error) {
	var ids []string
	for _, c := range visible {
		// A name ends in its server's, where there are several.
		short, _, _ := strings.Cut(c.Name, " (")
		if name := strings.TrimPrefix(wanted, "#"); strings.EqualFold(name, c.Name) || strings.EqualFold(name, short) {
			ids = append(ids, c.ID)
		}
	}
	switch {
	case len(ids) > 1:
		return "", fmt.Errorf("several channels have that name: give one of the IDs %s", strings.Join(ids, ", "))
	case len(ids) == 1:
		return ids[0], nil
	}
	id, err := driver.ChannelID(wanted)
	if err != nil {
		return "", errors.New("the bot sees no channel of that name: invite it there, or give the channel's ID")
	}
	return id, nil
}

// whomToPing returns mentions as the config writes them, and nil for no change.
func (w *wizard) whomToPing(ctx context.Context, s Service, bot channels.Connection, channel string) ([]string, error) {
	wanted := w.Ping[s.Name]
	inspector, able := bot.(channels.Inspector)
	if len(wanted) == 0 && (w.Keyboard == nil || !able) {
		return nil, nil
	}
	var known []channels.NamedMention
	if able {
		var err error
		if known, err = inspector.Mentionable(ctx, channel); err != nil { // IDs still work.
			w.warn(err.Error())
		}
	}
	for ; ; wanted = nil {
		if len(wanted) == 0 {
			for i, who := range known {
				w.Screen.Line(terminal.Plain.Of(fmt.Sprintf("%4d  %s  ", i+1, plaintext.Line(who.Name))), terminal.Dim.Of(string(who.Kind)))
			}
			line, err := w.ask(ctx, "Whom to ping, with commas: numbers, names, user:ID, here or nobody (Enter skips):")
			if line == "" || err != nil {
				return nil, err
			}
			wanted = strings.Split(line, ",")
		}
		if ping, err := mentions(drivers.All.Named(s.Name), wanted, known); err == nil || !w.retry(ctx, err) {
			return ping, err
		}
	}
}

func mentions(driver channels.Driver, wanted []string, known []channels.NamedMention) ([]string, error) {
	ping := []string{}
	for _, word := range wanted {
		word = strings.TrimPrefix(strings.TrimSpace(word), "@")
		var matches []string
		for i, who := range known {
			if strings.EqualFold(word, who.Name) || word == who.ID || word == strconv.Itoa(i+1) {
				matches = append(matches, string(who.Kind)+":"+who.ID)
			}
		}
		switch lower := strings.ToLower(word); {
		case lower == "nobody" || word == "":
		case lower == "here" || lower == "everyone":
			ping = append(ping, lower)
		case len(matches) == 1:
			ping = append(ping, matches[0])
		case len(matches) > 1:
			return nil, fmt.Errorf("%q could be %s: give one of those", word, strings.Join(matches, " or "))
		case spelledOut(driver, word):
			ping = append(ping, word)
		default:
			return nil, fmt.Errorf("the bot knows nobody called %q there: write user:ID or role:ID", word)
		}
	}
	return ping, nil
}

// spelledOut reports whether a word is user:ID or role:ID.
func spelledOut(driver channels.Driver, word string) bool {
	kind, id, _ := strings.Cut(word, ":")
	parse := map[string]func(string) (string, error){"user": driver.UserID, "role": driver.RoleID}[kind]
	if parse == nil {
		return false
	}
	_, err := parse(id)
	return err == nil
}
