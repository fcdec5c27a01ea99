package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
)

// message is the part of a Slack message that we read. slack-go's type also
// parses its blocks, and fails on a component that it does not know.
type message struct {
	Subtype  string `json:"subtype"`
	TS       string `json:"ts"`
	ThreadTS string `json:"thread_ts"`
	User     string `json:"user"`
	UserTeam string `json:"user_team"`
	Team     string `json:"team"`
	content
	// ParentUser wrote the thread's first message. A reply that was also sent to the
	// channel has Root in its place.
	ParentUser string `json:"parent_user_id"`
	Root       struct {
		User string `json:"user"`
	} `json:"root"`
	LatestReply string   `json:"latest_reply"`
	ReplyUsers  []string `json:"reply_users"`
	Edited      struct {
		TS string `json:"ts"`
	} `json:"edited"`
	Metadata struct {
		Kind    string `json:"event_type"`
		Payload struct {
			Key  string `json:"key"`
			Card string `json:"card"`
		} `json:"event_payload"`
	} `json:"metadata"`
}

// decode reads JSON, passing over any field that has an unexpected type.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil
	}
	return err
}

const (
	slackbot = "USLACKBOT"
	huddle   = "huddle_thread"
)

func (m message) topLevel() bool { return m.ThreadTS == "" || m.ThreadTS == m.TS }

// root is the message that m stands under, if any.
func (m message) root() string {
	if m.topLevel() {
		return ""
	}
	return m.ThreadTS
}

// mayBeFromPerson rules out notices, such as of joining, and what is plainly a bot's.
func (m message) mayBeFromPerson(self *identity) bool {
	return m.User != "" && m.User != self.User && m.User != slackbot &&
		slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message", huddle}, m.Subtype)
}

// fromPerson reports whether someone wrote the message. What they post through an app
// has a bot's ID on it, and a bot's upload may have none.
func (p *Platform) fromPerson(ctx context.Context, self *identity, m message) (bool, error) {
	switch {
	case !m.mayBeFromPerson(self):
		return false, nil
	case m.BotID != "":
		return p.isHuman(ctx, m.User)
	}
	known, _ := p.profile(ctx, m.User) // without a profile, the message's word stands
	return !known.bot, nil
}

// is reports whether the message is one of our own cards, or remarks.
func (m message) is(kind string, self *identity) bool {
	return m.Metadata.Kind == kind && m.BotID == self.Bot
}

// addresses reports whether the message is meant for the bot.
func (m message) addresses(self *identity, channel string) bool {
	return isDirect(channel) || strings.Contains(m.Text, "<@"+self.User+">") || strings.Contains(m.Text, "<@"+self.User+"|")
}

// reply describes a message that stands under a card, or in the channel itself.
func (p *Platform) reply(ctx context.Context, self *identity, under spot, m message) channels.Reply {
	said := p.readContent(ctx, self, m.content)
	if m.Subtype == huddle {
		said.unreadable("a huddle")
	}
	reply := channels.Reply{
		Spot:   channels.Spot{ID: m.TS, In: under.channel},
		Origin: p.origin(under.channel),
		Root:   under.thread,
		Who:    p.person(ctx, self, sender{ID: m.User, Team: cmp.Or(m.UserTeam, m.Team)}),
		Text:   said.decode(self.withoutMention(said.markup)),
		Parts:  said.parts,
		Files:  said.files,
		Sent:   timeOf(m.TS),
		ToBot:  m.addresses(self, under.channel),
		// Only a card takes in what was written outside its thread.
		UnderBot: under.thread != m.root() || (under.thread != "" && cmp.Or(m.ParentUser, m.Root.User) == self.User),
		Implied:  under.thread != "" && m.root() == "",
	}
	if m.Edited.TS != "" {
		reply.Edited = timeOf(m.Edited.TS)
	}
	return reply
}

func (p *Platform) origin(channel string) channels.Origin {
	return channels.Origin{Channel: p.moved.Load().first(channel), Direct: isDirect(channel), Server: p.team}
}

// timeOf reads a timestamp, which holds more digits than a float does.
func timeOf(ts string) time.Time {
	whole, fraction, _ := strings.Cut(ts, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	micros, _ := strconv.ParseInt((fraction + "000000")[:6], 10, 64)
	return time.Unix(seconds, micros*int64(time.Microsecond))
}

func timestamp(t time.Time) string {
	if t.Unix() <= 0 {
		return "0"
	}
	return fmt.Sprintf("%d.%06d", t.Unix(), t.Nanosecond()/int(time.Microsecond))
}

func oldestFirst(a, b message) int { return timeOf(a.TS).Compare(timeOf(b.TS)) }
