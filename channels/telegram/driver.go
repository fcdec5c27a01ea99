package telegram

import (
	"errors"
	"regexp"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// Driver describes Telegram.
var Driver = channels.Driver{
	Name: "telegram", Title: "Telegram", Limits: limits, Open: open, Preview: preview,
	Secrets:         []channels.Secret{channels.BotToken("MESS_TELEGRAM_TOKEN", "Telegram bot token", checkToken)},
	SetupCommand:    "/" + channels.SetupWord,
	ChannelVariable: "MESS_TELEGRAM_CHAT",
	ChannelID:       channelID,
	UserID: adapter.IDSyntax{
		Valid:  regexp.MustCompile(`^\d+$`),
		Advice: "must be a Telegram user's ID (all digits), not a username; `mess-relay init telegram` finds it",
	}.In(`^tg://user\?id=(\d+)$`),
	Instructions: `1. In Telegram, open https://t.me/BotFather and send /newbot.
2. Give the bot a name and a username, and copy the token.`,
}

const fixToken = "send /token to @BotFather and copy it again"

var tokenSyntax = regexp.MustCompile(`^\d{1,18}:[\w-]+$`)

func checkToken(token string) error {
	if !tokenSyntax.MatchString(token) {
		return errors.New("must be digits, a colon and then letters, as in 123456:ABC-def; " + fixToken)
	}
	return nil
}
