package telegram

import (
	"unicode/utf8"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

// seen is what is remembered of a message, for those that follow it without a tag at hand.
// After a restart their authors are told to reply to the card.
type seen struct {
	under tag
	// implied is set if it only came after its card.
	implied bool
	words   string
	// readBy is the date from which a person can have begun to answer it.
	readBy int64
}

// under finds the card that a message or an album stands under, if any.
func (p *Platform) under(album []*gotgbot.Message) (_ tag, implied bool) {
	for _, m := range album {
		if found := p.tagOf(m.ReplyToMessage); found.root != 0 {
			return found, false
		}
		at := placeAround(m)
		related := []string{at.id(m.MessageId), albumOf(m)}
		if m.ReplyToMessage != nil {
			related = append(related, at.id(m.ReplyToMessage.MessageId))
		}
		for _, id := range related {
			if before, _ := p.recent.Get(id); before.under.root != 0 {
				return before.under, before.implied
			}
		}
	}
	// In a direct chat, people answer what is right above.
	if m := album[0]; placeAround(m).direct() && !p.pointsElsewhere(m) {
		if above := p.above(m); begun(m) >= above.readBy {
			return above.under, above.under.root != 0
		}
	}
	return tag{}, false
}

// pointsElsewhere reports whether a message answers another, or is a forward of one of the bot's.
func (p *Platform) pointsElsewhere(m *gotgbot.Message) bool {
	from, _ := m.ForwardOrigin.(gotgbot.MessageOriginUser)
	return m.ReplyToMessage != nil || m.ExternalReply != nil || from.SenderUser.Id == p.bot.Id
}

// above skips IDs, as all of a bot's direct chats and basic groups draw on one sequence.
func (p *Platform) above(m *gotgbot.Message) seen {
	const widestGap = 200
	for gap := int64(1); gap <= widestGap; gap++ {
		if before, known := p.recent.Get(placeAround(m).id(m.MessageId - gap)); known {
			return before
		}
	}
	return seen{}
}

// These keep what was being typed or spoken for one card from the next.
const secondsToRead, lettersPerSecond = 3, 4

// begun estimates the date at which a person started on a message.
func begun(m *gotgbot.Message) int64 {
	switch {
	case m.ForwardOrigin != nil:
		return m.Date
	case m.Voice != nil:
		return m.Date - m.Voice.Duration
	}
	return m.Date - int64(utf8.RuneCountInString(m.GetText())/lettersPerSecond)
}

func (p *Platform) remember(album []*gotgbot.Message, as seen) {
	for _, m := range album {
		p.recent.Add(placeAround(m).id(m.MessageId), as)
	}
	if id := albumOf(album[0]); id != "" {
		p.recent.Add(id, as)
	}
}

func (p *Platform) rememberSent(m *gotgbot.Message, err error) (*gotgbot.Message, error) {
	if err == nil {
		sent := seen{under: p.tagOf(m)}
		if sent.under.asked == 0 { // A form comes because the person has just asked for it.
			sent.readBy = m.Date + secondsToRead
		}
		p.remember([]*gotgbot.Message{m}, sent)
	}
	return m, err
}
