package telegram

import (
	"cmp"
	"context"
	"time"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
)

const (
	// A longer answer to a click than maxToast needs a box that stays.
	maxToast, maxAlert = 60, 200
	// answerTimeout is about how long a button spins.
	answerTimeout = 15 * time.Second
)

// click fails only if the run is ending, so that the next one gets the click. After any
// other error the person is told to try again.
func (e *events) click(query *gotgbot.CallbackQuery) error {
	var at place
	var holder int64
	var under tag
	switch m := query.Message.(type) {
	case gotgbot.Message:
		at, holder, under = placeAround(&m), m.MessageId, e.tagOf(&m)
	case gotgbot.InaccessibleMessage:
		at, holder = place{chat: m.Chat.Id}, m.MessageId
	}
	card, choice, ours := channels.ParseControlID(query.Data)
	if !ours {
		e.answer(query, e.handler.Word(at.origin(), channels.UnknownControl))
		return nil
	}
	click := channels.Click{ID: query.Id, Origin: at.origin(), Card: card, Choice: choice, Who: personOf(query.From), Submitted: under.asked == query.From.Id}
	if under.root != 0 {
		click.On = at.id(under.root)
	}
	response, err := e.handler.Act(e.ctx, click)
	if e.ctx.Err() != nil {
		return e.ctx.Err()
	}

	under = tag{card: card, root: cmp.Or(under.root, holder)}
	ctx, cancel := context.WithTimeout(e.ctx, answerTimeout)
	defer cancel()
	switch {
	case response.Form != nil:
		for _, m := range renderForm(*response.Form, under, query.From.Id) {
			if m.replyTo = holder; err == nil {
				_, err = e.send(ctx, at, m)
			}
		}
	case len(response.Buttons) > 0 || width(response.Notice) > maxAlert:
		m := plain(response.Notice)
		m.tag, m.buttons = under, keyboard(card, limits.FitButtons(response.Buttons))
		m.replyTo, m.mentions = holder, []channels.Mention{{Kind: channels.MentionUser, ID: click.Who.ID}}
		if _, err := e.send(ctx, at, m); err == nil {
			response.Notice = ""
		}
	}
	if err != nil {
		e.log.Warn("a click did not go through", "problem", err)
		response.Notice = e.handler.Word(at.origin(), channels.TryAgain)
	}
	e.answer(query, response.Notice)
	return nil
}

// answer stops the button's spinner, and shows a notice to the person alone.
func (e *events) answer(query *gotgbot.CallbackQuery, notice string) {
	ctx, cancel := context.WithTimeout(e.ctx, answerTimeout)
	defer cancel()
	opts := &gotgbot.AnswerCallbackQueryOpts{Text: limits.Cut(clean(notice), maxAlert), ShowAlert: width(notice) > maxToast}
	if _, err := call(ctx, e.Platform, func(ctx context.Context) (bool, error) {
		return e.bot.AnswerCallbackQueryWithContext(ctx, query.Id, opts)
	}); err != nil {
		e.log.Debug("cannot answer a click, which counts all the same", "problem", err)
	}
}
