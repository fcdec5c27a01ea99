package discord

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"
)

const commandName = "mess"

// deferAfter leaves a second of Discord's three for the way there and back.
const deferAfter = 2 * time.Second

// onCommand answers /mess. That decides no request, so a slow answer may be deferred.
func (e *events) onCommand(i interaction) error {
	if i.Data.Name != commandName {
		return nil
	}
	slow := e.clock.NewTimer(deferAfter)
	defer slow.Stop()
	listed := make(chan answer, 1)
	e.running.Go(func() { listed <- e.list(i) })
	select {
	case a := <-listed:
		return e.answer(i, a)
	case <-slow.Chan():
	}

	thinking := callback[responseFlags]{
		discordgo.InteractionResponseDeferredChannelMessageWithSource, &responseFlags{discordgo.MessageFlagsEphemeral},
	}
	if err := e.callBack(i, thinking); err != nil {
		return err
	}
	return e.respond(http.MethodPatch, discordgo.EndpointInteractionResponseActions(i.AppID, i.Token), (<-listed).message)
}

func (e *events) list(i interaction) answer {
	where, err := e.originOf(i)
	if err != nil {
		return e.failed(i, err)
	}
	words := ""
	for _, option := range i.Data.Options {
		words = option.Value
	}
	listing, err := e.handler.Command(e.ctx, where, i.person(), words)
	if err != nil {
		return e.failed(i, err)
	}
	return answer{message: new(renderListing(listing))}
}

// registerCommand adds /mess, unless the bot has it. The bot's other commands are not touched.
func (p *Platform) registerCommand(ctx context.Context, app string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // the first connection waits for this
	defer cancel()
	endpoint := discordgo.EndpointApplicationGlobalCommands(app)
	ours := command{discordgo.ChatApplicationCommand, commandName, "List the open requests", []commandOption{
		{discordgo.ApplicationCommandOptionString, "where", "away or back, for the prompts of your coding agents"},
	}}
	commands, err := get[[]command](ctx, p.api, endpoint)
	if err != nil || slices.ContainsFunc(commands, func(c command) bool { return c.Type == ours.Type && c.Name == ours.Name && len(c.Options) > 0 }) {
		return err
	}
	return p.api.send(ctx, http.MethodPost, endpoint, ours)
}

type command struct {
	Type        discordgo.ApplicationCommandType `json:"type"`
	Name        string                           `json:"name"`
	Description string                           `json:"description"`
	Options     []commandOption                  `json:"options"`
}

type commandOption struct {
	Type        discordgo.ApplicationCommandOptionType `json:"type"`
	Name        string                                 `json:"name"`
	Description string                                 `json:"description"`
}
