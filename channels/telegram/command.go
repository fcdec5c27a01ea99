package telegram

import (
	"regexp"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
)

// command matches the bot's own. In a group, an app adds the bot's name. A link to the
// bot sends /start and its code.
var command = regexp.MustCompile(`(?i)^/(?:mess|start|(away|back|setup|signin))(?:@(\w+))?(\s.*)?$`)

func commandIn(text, bot string) (words string, isCommand bool) {
	found := command.FindStringSubmatch(text)
	if found == nil || found[2] != "" && !strings.EqualFold(found[2], bot) {
		return "", false
	}
	return strings.TrimSpace(found[1] + found[3]), true
}

func (e *events) command(asked *gotgbot.Message, who channels.Person, words string) error {
	if who.Outsider {
		if _, asksForLink := repeatable(placeAround(asked), words); asksForLink {
			e.working.Go(func() { e.warnOf(e.invite(asked, words)) })
		}
		return nil
	}
	at, words := meant(placeAround(asked), words)
	where := at.origin()
	where.Server = at.server()
	list, err := e.handler.Command(e.ctx, where, who, words)
	answer := renderListing(list)
	if err != nil {
		answer = plain(e.handler.Word(where, channels.TryAgain))
	}
	e.working.Go(func() { e.warnOf(e.answerCommand(asked, words, answer)) })
	return e.ctx.Err()
}

// answerCommand writes to the person directly, as what they may see is not for the whole group.
func (e *events) answerCommand(asked *gotgbot.Message, words string, answer message) error {
	_, err := e.send(e.ctx, place{chat: asked.From.Id}, answer)
	if err != nil && !placeAround(asked).direct() {
		return e.invite(asked, words)
	}
	return err
}

// invite answers in the group, with a link that asks again in private.
func (e *events) invite(asked *gotgbot.Message, words string) error {
	at := placeAround(asked)
	code, _ := repeatable(at, words)
	link := plain(e.handler.Word(at.origin(), channels.InPrivate) + " " + startLink(*e.username.Load(), code))
	link.replyTo = asked.MessageId
	_, err := e.send(e.ctx, at, link)
	return err
}

func (e *events) warnOf(err error) {
	if err != nil {
		e.log.Warn("cannot answer a command", "problem", err)
	}
}

func startLink(bot, code string) string { return "https://t.me/" + bot + "?start=" + code }
