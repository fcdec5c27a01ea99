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
	BotID    string `json:"bot_id"`
	Text     string `json:"text"`
	Files    []file `json:"files"`
	Edited   struct {
		TS string `json:"ts"`
	} `json:"edited"`
	Metadata struct {
		Kind    string `json:"event_type"`
		Payload struct {
			Key string `json:"key"`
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

const slackbot = "USLACKBOT"

func (m message) topLevel() bool { return m.ThreadTS == "" || m.ThreadTS == m.TS }

// root is the message that m stands under, if any.
func (m message) root() string {
	if m.topLevel() {
		return ""
	}
	return m.ThreadTS
}

// fromPerson reports whether someone wrote the message, and it is no bot's and no
// notice of joining or leaving.
func (m message) fromPerson(self *identity) bool {
	return m.BotID == "" && m.User != "" && m.User != self.user && m.User != slackbot &&
		slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message"}, m.Subtype)
}

// is reports whether the message is one of our own cards, or notes.
func (m message) is(kind string, self *identity) bool {
	return m.Metadata.Kind == kind && m.BotID == self.bot
}

func (p *Platform) reply(ctx context.Context, self *identity, channel, root string, m message) channels.Reply {
	return channels.Reply{
		Spot:   channels.Spot{ID: m.TS, In: channel},
		Origin: origin(channel),
		Root:   root,
		Who:    p.person(ctx, self, sender{ID: m.User, Team: cmp.Or(m.UserTeam, m.Team)}),
		Text:   decodeText(m.Text, func(user string) string { return p.person(ctx, self, sender{ID: user}).Name }),
		Files:  p.attachments(ctx, m.Files),
		Sent:   timeOf(m.TS),
	}
}

func origin(channel string) channels.Origin {
	return channels.Origin{Channel: channel, Direct: isDirect(channel)}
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
