package telegram

import "github.com/PaulSonOfLars/gotgbot/v2"

// seen is what is remembered of a message, for those that follow it without a tag at hand.
// After a restart their authors are told to reply to the card.
type seen struct {
	under tag
	words string
	// readBy is the date from which a person can have meant to answer it.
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
				return before.under, false
			}
		}
	}
	// In a direct chat, people answer what is right above. Only the very next ID proves
	// that nothing stands between.
	m, at := album[0], placeAround(album[0])
	above, _ := p.recent.Get(at.id(m.MessageId - 1))
	if at.direct() && m.ReplyToMessage == nil && m.ExternalReply == nil && m.Date >= above.readBy {
		return above.under, true
	}
	return tag{}, false
}

func (p *Platform) remember(album []*gotgbot.Message, under tag, words string) {
	for _, m := range album {
		p.recent.Add(placeAround(m).id(m.MessageId), seen{under: under, words: words})
	}
	if id := albumOf(album[0]); id != "" {
		p.recent.Add(id, seen{under: under})
	}
}

// secondsToRead keeps a "yes" that was being typed for one card from the next.
const secondsToRead = 3

func (p *Platform) rememberSent(m *gotgbot.Message, err error) (*gotgbot.Message, error) {
	if err == nil {
		sent := seen{under: p.tagOf(m)}
		if sent.under.asked == 0 { // A form comes because the person has just asked for it.
			sent.readBy = m.Date + secondsToRead
		}
		p.recent.Add(placeAround(m).id(m.MessageId), sent)
	}
	return m, err
}
