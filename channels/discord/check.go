package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

// permission is one that the bot asks for when it is invited.
type permission struct {
	bit  int64
	name string
	// without says what is lost. It is empty if no card can be posted.
	without string
}

var permissions = []permission{
	{discordgo.PermissionViewChannel, "View Channel", ""},
	{discordgo.PermissionSendMessages, "Send Messages", ""},
	{discordgo.PermissionEmbedLinks, "Embed Links", ""},
	{discordgo.PermissionAttachFiles, "Attach Files", "the agent's files cannot be shown"},
	{discordgo.PermissionAddReactions, "Add Reactions", "replies get no reaction"},
	{discordgo.PermissionReadMessageHistory, "Read Message History", "replies sent while the relay is offline are missed"},
	{discordgo.PermissionCreatePublicThreads, "Create Public Threads", "cards get no thread"},
	{discordgo.PermissionSendMessagesInThreads, "Send Messages in Threads", "the bot cannot answer in a card's thread"},
}

// mentionAll is asked for too, but matters only where the config names such pings.
var mentionAll = permission{bit: discordgo.PermissionMentionEveryone, name: "Mention @everyone, @here, and All Roles"}

// Check implements channels.Platform.
func (p *Platform) Check(ctx context.Context, to channels.Address) (channels.Place, error) {
	if to.Channel == "" && to.User != "" {
		return p.checkDirect(ctx, to.User)
	}
	channel, err := p.channel(ctx, to.Channel)
	if hasCode(err, codeUnknownChannel, codeNoAccess) {
		return channels.Place{}, adapter.Fail(channels.Broken, "channel %s: %v", to.Channel, err)
	}
	if err != nil {
		return channels.Place{}, err
	}
	in := p.remember(channel)
	place := channels.Place{Channel: in.id, ShardKey: shardKey(in.guild), Name: in.name, DropsRepeats: !in.isForum()}
	switch {
	case in.isDirect():
		return place, nil
	case !in.takesCards():
		return channels.Place{}, adapter.Fail(channels.Broken, "#%s is a kind of channel that cannot hold cards with threads: %s", in.name, fixKind)
	}

	granted, err := p.grantedIn(ctx, channel)
	if err != nil {
		return channels.Place{}, err
	}
	missing := lacking(granted)
	for _, lacked := range missing {
		if lacked.without == "" {
			return channels.Place{}, adapter.Fail(channels.Broken, "%s", lacks(in, missing...))
		}
		place.Warnings = append(place.Warnings, lacked.without+", because "+lacks(in, lacked))
	}
	silent, err := p.silentPings(ctx, in, granted, to.Pings)
	if err != nil {
		return channels.Place{}, err
	}
	app, err := p.recentApplication(ctx)
	if err != nil {
		return channels.Place{}, err
	}
	place.FormsOnly = !app.readsContent()
	place.Warnings = slices.Concat(place.Warnings, silent, app.warnings())
	return place, nil
}

// recentApplication lets the checks of a minute share one call, as long as nothing is amiss.
func (p *Platform) recentApplication(ctx context.Context) (application, error) {
	if good := p.goodApp.Load(); good != nil && p.clock.Since(good.at) < time.Minute && p.readsContent.Load() {
		return good.app, nil
	}
	app, err := p.application(ctx)
	if err == nil && app.warnings() == nil {
		p.goodApp.Store(&goodApp{app, p.clock.Now()})
	}
	return app, err
}

type goodApp struct {
	app application
	at  time.Time
}

// checkDirect opens the conversation. Whether the person takes messages from
// the bot shows only when one is sent.
func (p *Platform) checkDirect(ctx context.Context, user string) (channels.Place, error) {
	if !isSnowflake(user) {
		return channels.Place{}, adapter.Fail(channels.Broken, "%q is not the ID of a Discord user: %s", user, fixes[codeUnknownUser])
	}
	channel, err := call(ctx, p.api, func(s *discordgo.Session) (*discordgo.Channel, error) { return s.UserChannelCreate(user) })
	if err != nil && !channels.MayMend(err) {
		err = adapter.Fail(channels.Broken, "no direct conversation with the user %s can be opened: %v", user, err)
	}
	if err != nil {
		return channels.Place{}, err
	}
	in := p.remember(channel)
	return channels.Place{Channel: in.id, Name: cmp.Or(in.partner, user), DropsRepeats: true}, nil
}

// silentPings warns of each ping that Discord would show, and notify nobody of.
func (p *Platform) silentPings(ctx context.Context, in room, granted int64, pings []channels.Mention) (warnings []string, err error) {
	var roles []role
	if slices.ContainsFunc(pings, func(m channels.Mention) bool { return m.Kind == channels.MentionRole }) {
		if roles, err = p.roles(ctx, in.guild); err != nil {
			return nil, err
		}
	}
	denied := granted&mentionAll.bit == 0
	for _, ping := range pings {
		var warning string
		switch i := slices.IndexFunc(roles, func(r role) bool { return r.ID == ping.ID }); {
		case ping.Kind == channels.MentionUser:
		case ping.Kind != channels.MentionRole && in.isForum():
			warning = tagOf(ping) + " notifies only those who follow a forum's post: ping a role or people in its place"
		case ping.Kind != channels.MentionRole && denied:
			warning = tagOf(ping) + " notifies nobody, because " + lacks(in, mentionAll)
		case ping.Kind != channels.MentionRole:
		case i < 0:
			warning = "the server has no role " + ping.ID + " to ping: copy its ID under Server Settings, Roles"
		case denied && !roles[i].Mentionable:
			warning = "@" + roles[i].Name + " notifies nobody, because " + lacks(in, mentionAll)
		}
		if warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

const allPermissions = -1

func (p *Platform) granted(ctx context.Context, in room) (int64, error) {
	if in.isDirect() {
		return allPermissions, nil
	}
	channel, err := p.channel(ctx, in.id)
	if err != nil {
		return allPermissions, err
	}
	return p.grantedIn(ctx, channel)
}

// grantedIn works out the bot's permissions from its roles and the channel's overwrites.
func (p *Platform) grantedIn(ctx context.Context, channel *discordgo.Channel) (int64, error) {
	bot, err := p.self(ctx)
	if err != nil {
		return allPermissions, err
	}
	granted, err := call(ctx, p.api, func(s *discordgo.Session) (int64, error) {
		state, err := stateOf(s, channel.GuildID, bot, channel)
		if err != nil {
			return 0, err
		}
		return state.UserChannelPermissions(bot, channel.ID)
	})
	if err != nil || granted&discordgo.PermissionAdministrator != 0 {
		return allPermissions, err
	}
	if channel.Type == discordgo.ChannelTypeGuildForum {
		granted |= discordgo.PermissionCreatePublicThreads // a forum asks only for Send Messages
	}
	return granted, nil
}

// stateOf holds what discordgo needs to work out the bot's permissions in some of a server's channels.
func stateOf(s *discordgo.Session, guildID, bot string, in ...*discordgo.Channel) (*discordgo.State, error) {
	guild, err := s.Guild(guildID)
	if err != nil {
		return nil, err
	}
	self, err := s.GuildMember(guildID, bot)
	if err != nil {
		return nil, err
	}
	guild.Members, guild.Channels = []*discordgo.Member{self}, in
	state := discordgo.NewState()
	return state, state.GuildAdd(guild)
}

func lacking(granted int64) []permission {
	return slices.DeleteFunc(slices.Clone(permissions), func(needed permission) bool { return granted&needed.bit != 0 })
}

func lacks(in room, missing ...permission) string {
	var names []string
	for _, lacked := range missing {
		names = append(names, lacked.name)
	}
	return fmt.Sprintf("the bot lacks %s in #%s: allow that for its role under Edit Channel, Permissions",
		strings.Join(names, ", "), in.name)
}

// explain names the permissions behind a refusal, which Discord does not.
func (p *Platform) explain(ctx context.Context, in room, refused error) error {
	if hasCode(refused, codeNoPermission) {
		if granted, _ := p.granted(ctx, in); len(lacking(granted)) > 0 {
			return adapter.Fail(channels.Broken, "%s", lacks(in, lacking(granted)...))
		}
	}
	return refused
}

// checkHistory tells an empty history from one that the bot may not read.
// Discord gives the same answer for both.
func (p *Platform) checkHistory(ctx context.Context, in room) error {
	// A card that may have been posted is looked for twice, seconds apart, and asking costs three calls.
	if p.clock.Since(in.readable) < 30*time.Second {
		return nil
	}
	granted, err := p.granted(ctx, in)
	if granted&discordgo.PermissionReadMessageHistory == 0 {
		return errNoHistory(in)
	}
	if err == nil {
		in.readable = p.clock.Now()
		p.rooms.Add(in.id, in)
	}
	return err
}

func errNoHistory(in room) error {
	return adapter.Fail(channels.NoHistory, "the bot cannot read #%s: %s", in.name, fixes[codeNoHistory])
}

// InGroup implements channels.Grouper.
func (p *Platform) InGroup(ctx context.Context, channel string, who channels.Person, role string) (bool, error) {
	if slices.Contains(who.Groups, role) {
		return true, nil
	}
	in, err := p.room(ctx, channel)
	if err != nil || in.isDirect() {
		return false, err
	}
	// The role @everyone has the server's ID, and no member lists it.
	if role == in.guild || who.Groups != nil {
		return role == in.guild, nil
	}
	found, err := get[member](ctx, p.api, discordgo.EndpointGuildMember(in.guild, who.ID))
	return slices.Contains(found.Roles, role), except(err, codeUnknownMember, codeUnknownUser)
}
