package discord

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// message is a message as it arrives. discordgo's own type fails to decode on
// any component that it does not know.
type message struct {
	ID        string                `json:"id"`
	ChannelID string                `json:"channel_id"`
	Type      discordgo.MessageType `json:"type"`
	Author    discordgo.User        `json:"author"`
	Member    *member               `json:"member"`
	WebhookID string                `json:"webhook_id"`
	Sent      time.Time             `json:"timestamp"`
	Edited    time.Time             `json:"edited_timestamp"`
	content
	Flags     discordgo.MessageFlags `json:"flags"`
	Reactions []reaction             `json:"reactions"`
	Forwards  []struct {
		Message content `json:"message"`
	} `json:"message_snapshots"`
	Reference   reference `json:"message_reference"`
	Referenced  *message  `json:"referenced_message"`
	Interaction struct {
		Type discordgo.InteractionType
		User discordgo.User
	} `json:"interaction_metadata"`
	Activity *struct{} `json:"activity"`
	Theme    *struct{} `json:"shared_client_theme"`
	// Only the gateway tells these.
	GuildID     string                 `json:"guild_id"`
	ChannelType *discordgo.ChannelType `json:"channel_type"`
}

// reference leads to the message that one answers or forwards.
type reference struct {
	MessageID string `json:"message_id"`
	ChannelID string `json:"channel_id"`
	GuildID   string `json:"guild_id"`
}

type member struct {
	User  discordgo.User `json:"user"`
	Nick  string         `json:"nick"`
	Roles []string       `json:"roles"`
}

// isWritten leaves out Discord's own notices.
func (m message) isWritten() bool {
	return m.Type == discordgo.MessageTypeDefault || m.Type == discordgo.MessageTypeReply
}

// isFromPerson leaves out bots and webhooks, unless a person had them post.
func (m message) isFromPerson() bool {
	return m.isCommandAnswer() || m.isWritten() && m.Author.ID != "" && !m.Author.Bot && !m.Author.System && m.WebhookID == ""
}

// isCommandAnswer is true of what an app has posted for a person who ran its command.
// The answers to /mess are private, and so left out.
func (m message) isCommandAnswer() bool {
	return m.Interaction.Type == discordgo.InteractionApplicationCommand &&
		m.Flags&(discordgo.MessageFlagsEphemeral|discordgo.MessageFlagsLoading) == 0
}

// isCard tells a card from a remark, which has no footer and no embed.
func (m message) isCard(bot string) bool {
	return m.Author.ID == bot && m.Type == discordgo.MessageTypeDefault && (len(m.Embeds) > 0 || m.smallPrint() != "")
}

// smallPrint is the footer of a card that has no embed.
func (m message) smallPrint() string {
	at := strings.LastIndex(m.Text, "\n")
	footer, found := strings.CutPrefix(m.Text[max(at, 0):], smallPrint)
	if !found {
		return ""
	}
	return footer
}

// repliesTo is the ID of the message that this one answers, if any.
func (m message) repliesTo() string {
	if m.Type != discordgo.MessageTypeReply {
		return ""
	}
	return m.Reference.MessageID
}

// lastWord is where the footer of a card with no title and no controls has its key.
var lastWord = regexp.MustCompile(`[A-Za-z0-9]+$`)

// cardKey is empty for a final card, which has a title and no controls.
func (m message) cardKey() string {
	for control := range leaves(m.Components) {
		if key, _, ok := channels.ParseControlID(control.CustomID); ok {
			return key
		}
	}
	if len(m.Embeds) > 0 && m.Embeds[0].Title == "" {
		return lastWord.FindString(m.Embeds[0].Footer.Text)
	}
	return lastWord.FindString(m.smallPrint())
}

func personOf(user discordgo.User, in *member) channels.Person {
	person := channels.Person{ID: user.ID, Name: cmp.Or(user.GlobalName, user.Username)}
	if in != nil {
		person.Name, person.Groups = cmp.Or(in.Nick, person.Name), in.Roles
	}
	return person
}
