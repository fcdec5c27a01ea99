package discord

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// The slash commands. Setting up has one of its own, as Discord can hide only a whole command from members.
const (
	commandName   = "mess"
	setupCommand  = commandName + "-" + channels.SetupWord
	signInCommand = commandName + "-" + channels.SignInWord
)

// deferAfter leaves a second of Discord's three for the way there and back.
const deferAfter = 2 * time.Second

// onCommand answers a slash command. That decides no request, so a slow answer may be deferred.
func (e *events) onCommand(i interaction) error {
	if !slices.Contains([]string{commandName, setupCommand, signInCommand}, i.Data.Name) {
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
	_, words, _ := strings.Cut(i.Data.Name, "-")
	for _, option := range i.Data.Options {
		words = strings.TrimSpace(words + " " + option.Value)
	}
	where.Server = i.GuildID
	listing, err := e.handler.Command(e.ctx, where, i.person(), words)
	if err != nil {
		return e.failed(i, err)
	}
	return answer{message: new(renderListing(listing))}
}

// registerCommand adds the commands that the bot lacks. Its other commands are not touched.
func (p *Platform) registerCommand(ctx context.Context, app string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second) // the first connection waits for this
	defer cancel()
	endpoint := discordgo.EndpointApplicationGlobalCommands(app)
	registered, err := get[[]command](ctx, p.api, endpoint)
	for _, ours := range p.commands() {
		same := func(c command) bool {
			return c.Type == ours.Type && c.Name == ours.Name && len(c.Options) >= len(ours.Options)
		}
		if err == nil && !slices.ContainsFunc(registered, same) {
			err = p.api.send(ctx, http.MethodPost, endpoint, ours)
		}
	}
	return err
}

func (p *Platform) commands() []command {
	const typed, text = discordgo.ChatApplicationCommand, discordgo.ApplicationCommandOptionString
	list := command{Type: typed, Name: commandName, Description: "List the open requests", Options: []commandOption{
		{text, "where", "away or back, for the prompts of your coding agents"},
	}}
	if !p.settings.Signup.On() {
		return []command{list}
	}
	inServers := []int{0}
	setup := command{
		Type: typed, Name: setupCommand, Description: "Have agents' requests come to this channel",
		Permissions: strconv.Itoa(discordgo.PermissionManageServer), Contexts: inServers, Installs: inServers,
	}
	if p.settings.Signup == channels.SignupInvite {
		setup.Options = []commandOption{{text, "invite", "Your invite code, the first time"}}
	}
	return []command{list, setup, {Type: typed, Name: signInCommand, Description: "Get a link that signs you in", Contexts: inServers, Installs: inServers}}
}

type command struct {
	Type        discordgo.ApplicationCommandType `json:"type"`
	Name        string                           `json:"name"`
	Description string                           `json:"description"`
	Options     []commandOption                  `json:"options,omitempty"`
	Permissions string                           `json:"default_member_permissions,omitempty"`
	Contexts    []int                            `json:"contexts,omitempty"`
	Installs    []int                            `json:"integration_types,omitempty"`
}

type commandOption struct {
	Type        discordgo.ApplicationCommandOptionType `json:"type"`
	Name        string                                 `json:"name"`
	Description string                                 `json:"description"`
}
