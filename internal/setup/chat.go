package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/doctor"
	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/internal/terminal"
)

func (w *wizard) setUpChat(ctx context.Context, s Service) error {
	c, kept := w.draft.currentChat(config.Platform(s.Name))
	c.connection.APIURL = cmp.Or(w.draft.variable(s.apiVariable), c.connection.APIURL)
	c.pingFrom = w.PingFrom

	var bot doctor.Bot
	var self channels.Bot
	err := w.tokens(ctx, s, kept, func(tokens []secret.Text) (err error) {
		if c.connection.Token = tokens[0]; len(tokens) > 1 {
			c.connection.AppToken = tokens[1]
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
	if c.channel, err = w.channel(ctx, s, bot, c.channel); err != nil {
		return err
	}
	if c.ping, err = w.whomToPing(ctx, s, bot, c.channel); err != nil {
		return err
	}
	w.draft.addChat(c)
	return nil
}

// currentChat returns what the config has on a platform, with its tokens if any.
func (d *draft) currentChat(platform config.Platform) (chat, []secret.Text) {
	all := d.current().Channels
	for _, name := range append([]string{string(platform)}, slices.Sorted(maps.Keys(all))...) {
		if c := d.before.Connections[all[name].Connection]; c.Type == platform {
			return chat{connection: c, channel: all[name].ID}, []secret.Text{c.Token, c.AppToken}
		}
	}
	return chat{connection: config.Connection{Type: platform}}, nil
}

// channel returns the ID of one that the bot can post in.
func (w *wizard) channel(ctx context.Context, s Service, bot doctor.Bot, usual string) (string, error) {
	wanted := w.given(s.Place)
	if w.Keyboard == nil {
		wanted = cmp.Or(wanted, usual)
	}
	for ; ; wanted = "" {
		visible, err := bot.Channels(ctx)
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
		id, err := channelID(wanted, visible)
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
	return cmp.Or(config.Normalize(s.Place.Variable, line), usual), err
}

// channelID finds a channel by its name, or else takes wanted to be an ID.
func channelID(wanted string, visible []channels.Named) (string, error) {
	var ids []string
	for _, c := range visible {
		// Discord's names end in the server's, where there are several.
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
	case strings.ToUpper(wanted) != wanted:
		return "", errors.New("the bot sees no channel of that name: invite it there, or give the channel's ID")
	}
	return wanted, nil
}

// whomToPing returns mentions as the config writes them, and nil for no change.
func (w *wizard) whomToPing(ctx context.Context, s Service, bot doctor.Bot, channel string) ([]string, error) {
	wanted := w.Ping[s.Name]
	if len(wanted) == 0 && w.Keyboard == nil {
		return nil, nil
	}
	known, err := bot.Mentionable(ctx, channel)
	if err != nil { // IDs still work.
		w.warn(err.Error())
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
		if ping, err := mentions(wanted, known); err == nil || !w.retry(ctx, err) {
			return ping, err
		}
	}
}

func mentions(wanted []string, known []channels.NamedMention) ([]string, error) {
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
		case spelledOut.MatchString(word):
			ping = append(ping, word)
		default:
			return nil, fmt.Errorf("the bot knows nobody called %q there: write user:ID or role:ID", word)
		}
	}
	return ping, nil
}

var spelledOut = regexp.MustCompile(`^(?:user|role):(?:\d+|[A-Z][A-Z0-9]+)$`)
