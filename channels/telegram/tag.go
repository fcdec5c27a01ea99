package telegram

import (
	"net/url"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
)

// tag says what one of the bot's messages belongs to. A reply brings along the message
// that it answers and nothing above that, so the message carries its tag in a link of
// no width. Nothing has to be remembered, by this process or the next.
type tag struct {
	// card is the key of the card, if that is known, and root its message.
	card string
	root int64
	// asked is the person whose reply submits the form of this choice.
	asked int64
	channels.Choice
}

const tagPrefix = "https://t.me/#"

func (t *text) tag(with tag) {
	if with == (tag{}) {
		return
	}
	fields := url.Values{"card": {with.card}, "root": {decimal(with.root)}}
	if with.asked != 0 {
		fields["asked"], fields["action"], fields["arg"] = []string{decimal(with.asked)}, []string{string(with.Action)}, []string{with.Arg}
	}
	t.add("\u200c", entity{Type: "text_link", Url: tagPrefix + fields.Encode()})
}

// tagOf returns the zero tag unless the bot itself wrote the message.
func (p *Platform) tagOf(m *gotgbot.Message) (found tag) {
	if !p.wrote(m) {
		return found
	}
	if m.ReplyMarkup != nil { // If Telegram has dropped its link, a card is still known by its ID.
		found.root = m.MessageId
	}
	for _, e := range m.GetEntities() {
		if encoded, tagged := strings.CutPrefix(e.Url, tagPrefix); tagged {
			f, _ := url.ParseQuery(encoded) // What is missing stays zero.
			found = tag{f.Get("card"), number(f.Get("root")), number(f.Get("asked")), channels.Choice{Action: channels.Action(f.Get("action")), Arg: f.Get("arg")}}
			if found.root == 0 { // A card cannot know its own ID beforehand.
				found.root = m.MessageId
			}
		}
	}
	return found
}

// wrote leaves out a topic's first message, to which everything in the topic seems to reply.
func (p *Platform) wrote(m *gotgbot.Message) bool {
	return m != nil && m.From != nil && m.From.Id == p.bot.Id && m.ForumTopicCreated == nil
}
