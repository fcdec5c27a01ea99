package telegram

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/secret"
)

// call makes one request. Every request goes through it, because the token is in the
// address and so in many errors.
func call[T any](ctx context.Context, p *Platform, request func(context.Context) (T, error)) (T, error) {
	var connected atomic.Bool
	result, err := request(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}))
	if err == nil {
		return result, nil
	}
	// Half of it is the bot's ID, and a server may have escaped the colon.
	_, key, _ := strings.Cut(p.token.Reveal(), ":")
	why := secret.Redact(err.Error(), p.token, secret.New(key))
	switch answer, answered := errors.AsType[*gotgbot.TelegramError](err); {
	case answered && answer.Code >= http.StatusBadRequest && answer.Code < http.StatusInternalServerError:
		return result, refusal(answer, why)
	case connected.Load():
		return result, adapter.Fail(channels.Uncertain, "Telegram gave no clear answer (%s)", why)
	}
	return result, adapter.Fail(channels.Temporary, "cannot reach Telegram (%s)", why)
}

var errToken = adapter.Fail(channels.Broken, "Telegram does not accept the bot's token: %s", fixToken)

const fixAbsence = "add the bot to the group, or open it and tap Start, and check the chat's ID"

// known are the refusals that Telegram tells apart only by their words.
var known = []struct {
	words []string
	kind  channels.Failure
	fix   string
}{
	{[]string{"message to edit not found", "message can't be edited", "message to be replied not found"}, channels.CardLost, "the card has been deleted"},
	{[]string{"blocked by the user", "can't initiate conversation"}, channels.Broken, "the person must open the bot in Telegram and tap Start"},
	{[]string{"chat not found", "was kicked", "not a member"}, channels.Broken, fixAbsence},
	{[]string{"not enough rights", "have no rights", "CHAT_WRITE_FORBIDDEN", "CHAT_RESTRICTED"}, channels.Broken, "let the bot send messages and media in the group"},
	{[]string{"thread not found", "TOPIC_CLOSED", "TOPIC_DELETED"}, channels.Broken, "reopen the topic, or give another"},
	{[]string{"webhook is active"}, channels.Broken, "another program has set a webhook for this bot, so give the relay a bot of its own"},
	{[]string{"other getUpdates"}, channels.Broken, "another relay or program uses this bot, so stop that or give each a bot of its own"},
}

// refusal returns nil if what was asked for is so already.
func refusal(answer *gotgbot.TelegramError, why string) error {
	says := func(words string) bool { return strings.Contains(answer.Description, words) }
	details := answer.ResponseParams
	switch {
	case says("message is not modified"), says("message to react not found"), says("message to delete not found"):
		return nil
	case answer.Code == http.StatusUnauthorized, answer.Code == http.StatusNotFound:
		return errToken
	case details != nil && details.MigrateToChatId != 0:
		return movedError{details.MigrateToChatId}
	case answer.Code == http.StatusTooManyRequests:
		limited := &channels.Error{Kind: channels.RateLimited, Message: "Telegram asks the bot to slow down", RetryAfter: adapter.UsualRetryAfter}
		if details != nil {
			limited.RetryAfter = adapter.Seconds(float64(details.RetryAfter))
		}
		return limited
	}
	for _, k := range known {
		if slices.ContainsFunc(k.words, says) {
			return adapter.Fail(k.kind, "Telegram refused (%s): %s", why, k.fix)
		}
	}
	if answer.Code == http.StatusBadRequest {
		return adapter.Fail(channels.Rejected, "Telegram refused (%s)", why)
	}
	return adapter.Fail(channels.Broken, "Telegram refused (%s)", why)
}

// movedError is about a group that has become a supergroup. It counts as Broken, so
// that the outbox calls Check, which finds the new chat.
type movedError struct{ to int64 }

func (e movedError) Error() string {
	return "the Telegram group has become a supergroup: change its ID to " + decimal(e.to)
}

func (e movedError) Unwrap() error { return adapter.Fail(channels.Broken, "%s", e.Error()) }

// orCardLost is for a call about a card, which does not move with its group.
func orCardLost(err error) error {
	if _, moved := errors.AsType[movedError](err); moved {
		return adapter.Fail(channels.CardLost, "%v", err)
	}
	return err
}
