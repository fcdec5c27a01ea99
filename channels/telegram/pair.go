package telegram

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

const pairingLife = 15 * time.Minute

// Pair implements channels.Pairer.
func (p *Platform) Pair(ctx context.Context, show func(link string)) (channels.Pairing, error) {
	bot, err := p.self(ctx)
	if err != nil {
		return channels.Pairing{}, err
	}
	code := rand.Text()
	show(startLink(bot, code))
	var offset int64
	for began := p.clock.Now(); p.clock.Since(began) < pairingLife; {
		updates, err := p.poll(ctx, offset, longPoll)
		if err != nil && !channels.MayMend(err) {
			return channels.Pairing{}, err
		}
		var paired *gotgbot.Message
		owed := false
		for _, u := range updates {
			// A relay that has used this bot must still get the answers to its cards.
			if owed = owed || u.CallbackQuery != nil || u.MessageReaction != nil || u.Message != nil && p.tagOf(u.Message.ReplyToMessage).root != 0; !owed {
				offset = u.UpdateId + 1
			}
			if m := u.Message; paired == nil && m != nil && m.From != nil && m.SenderChat == nil {
				if words, _ := commandIn(m.Text, bot); words == code {
					paired = m
				}
			}
		}
		if paired != nil {
			_, _ = p.poll(ctx, offset, 0) // If this fails, the relay only finds a code that it does not know.
			return channels.Pairing{Channel: placeAround(paired).String(), Who: personOf(*paired.From)}, nil
		}
		if err := sleep.On(ctx, p.clock, shortPoll); err != nil {
			return channels.Pairing{}, err
		}
	}
	return channels.Pairing{}, errors.New("nobody opened the link in time; run init again for a new one")
}
