package telegram

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// place is a chat, or a topic of a forum. As a channel's ID it is CHAT or CHAT/TOPIC.
type place struct{ chat, topic int64 }

const (
	// supergroupBase, less the number in a supergroup's links, is its ID.
	supergroupBase = -1_000_000_000_000
	// generalTopic is the forum itself. Telegram refuses it by number.
	generalTopic = 1
)

var (
	placeSyntax = regexp.MustCompile(`^(?:(?:https?://)?web\.telegram\.org/a/?#)?(-?\d{1,18})(?:[/_](\d{1,10}))?$`)
	// chatLink ends in a topic, a message, or both.
	chatLink = regexp.MustCompile(`^(?:https?://)?t\.me/c/(\d{1,15})(?:/(\d{1,10}))?(?:/(\d{1,10}))?/?(?:\?.*)?$`)
	// dashes are what editors make of a minus.
	dashes = strings.NewReplacer("−", "-", "–", "-")
)

func channelID(text string) (string, error) {
	var at place
	if id := placeSyntax.FindStringSubmatch(dashes.Replace(text)); id != nil {
		at = place{number(id[1]), number(id[2])}
	} else if link := chatLink.FindStringSubmatch(text); link != nil {
		at = place{supergroupBase - number(link[1]), number(link[2])}
	}
	if at.chat == 0 {
		return "", errors.New("must be a Telegram chat's ID, such as -1001234567890, or a t.me/c/ link, not a name or an invitation; `mess-relay init telegram` finds it")
	}
	if at.topic == generalTopic {
		at.topic = 0
	}
	return at.String(), nil
}

func placeOf(channel string) place {
	chat, topic, _ := strings.Cut(channel, "/")
	return place{number(chat), number(topic)}
}

// placeAround minds that outside a forum, a message's thread is its chain of replies.
func placeAround(m *gotgbot.Message) place {
	if m.IsTopicMessage {
		return place{m.Chat.Id, m.MessageThreadId}
	}
	return place{chat: m.Chat.Id}
}

func (at place) String() string {
	if at.topic == 0 {
		return decimal(at.chat)
	}
	return decimal(at.chat) + "/" + decimal(at.topic)
}

func (at place) direct() bool { return at.chat > 0 }

func (at place) origin() channels.Origin {
	return channels.Origin{Channel: at.String(), Direct: at.direct()}
}

// server is the group, or empty for a person's chat.
func (at place) server() string {
	if at.direct() {
		return ""
	}
	return decimal(at.chat)
}

// id names a message among all of the bot's. Each supergroup numbers its own from 1.
func (at place) id(message int64) string { return decimal(at.chat) + ":" + decimal(message) }

// messageOf undoes place.id.
func messageOf(id string) int64 {
	_, message, _ := strings.Cut(id, ":")
	return number(message)
}

// post has a URL only in a supergroup, as other messages have no link.
func (at place) post(message int64) channels.Post {
	post := channels.Post{Channel: at.String(), ID: at.id(message)}
	if at.chat < supergroupBase {
		post.URL = "https://t.me/c/" + place{supergroupBase - at.chat, at.topic}.String() + "/" + decimal(message)
	}
	return post
}

// Locate implements channels.Locator.
func (*Platform) Locate(_ context.Context, channel, message string) (channels.Post, error) {
	at := placeOf(channel)
	if link := chatLink.FindStringSubmatch(message); link != nil {
		message = place{chat: supergroupBase - number(link[1])}.id(number(cmp.Or(link[3], link[2])))
	}
	if n := messageOf(message); n > 0 && message == at.id(n) {
		return at.post(n), nil
	}
	return channels.Post{}, adapter.Fail(channels.Rejected, "that is no link to a message in Telegram chat %s; use Copy Link on the card, or just reply to it", channel)
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // Nothing has the ID 0.
	return n
}
