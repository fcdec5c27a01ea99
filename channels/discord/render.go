package discord

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// outgoing is a message as it is created or edited. discordgo's MessageSend
// has no nonce, and cannot clear a message's text.
type outgoing struct {
	Content    string                           `json:"content"`
	Embeds     []*discordgo.MessageEmbed        `json:"embeds,omitzero"`
	Components []discordgo.MessageComponent     `json:"components"`
	Pings      discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Flags      discordgo.MessageFlags           `json:"flags"`

	Reference    *discordgo.MessageReference `json:"message_reference,omitempty"`
	Attachments  []attachmentSlot            `json:"attachments,omitempty"`
	Nonce        string                      `json:"nonce,omitempty"`
	EnforceNonce bool                        `json:"enforce_nonce,omitempty"`
}

// silent is a message that pings nobody, whatever its content.
func silent(content string) outgoing {
	return outgoing{
		Content:    content,
		Components: []discordgo.MessageComponent{},
		Pings:      discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
}

// Preview returns, as indented JSON, the message that a card becomes once it
// has been fitted to the Limits.
func Preview(card channels.Card) ([]byte, error) {
	card, _ = Limits().Fit(card)
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(renderCard(card))
	return []byte(strings.TrimSpace(out.String())), err
}

var colours = map[channels.Tone]int{
	channels.ToneOpen:    0x5865F2,
	channels.ToneUrgent:  0xED4245,
	channels.ToneClaimed: 0xF0B232,
	channels.ToneDone:    0x23A55A,
	channels.ToneClosed:  0x80848E,
}

func renderCard(card channels.Card) outgoing {
	if message, fits := renderUnframed(card); fits {
		return message
	}
	embed := &discordgo.MessageEmbed{Title: escape(card.Title), Description: formatted(card.Body, card.Details), Color: colours[card.Tone]}
	for _, field := range card.Fields {
		if rendered := renderField(field); rendered != nil {
			embed.Fields = append(embed.Fields, rendered)
		}
	}
	// A footer has no markup, so it would show the backslashes.
	if footer := footerOf(card); footer != "" {
		embed.Footer = &discordgo.MessageEmbedFooter{Text: footer}
	}
	if embed.Title == "" && embed.Description == "" {
		embed.Description = zeroWidthSpace
	}

	message := silent("")
	if len(card.Mentions) > 0 {
		// A phone's notification shows the content, not the embed.
		message = pinging(card.Mentions, embed.Title)
	}
	message.Embeds = []*discordgo.MessageEmbed{embed}
	message.Components = renderControls(card.Key, card.Menu, card.Buttons)
	return message
}

// isBare is true of a card that only its footer can name.
func isBare(card channels.Card) bool {
	return plain(card.Title) == "" && len(card.Buttons)+len(card.Menu.Entries) == 0
}

func footerOf(card channels.Card) string {
	footer := plain(card.Footer)
	if isBare(card) && lastWord.FindString(footer) != card.Key {
		footer = strings.TrimSpace(footer + " " + card.Key)
	}
	return footer
}

// smallPrint starts the last line of a card that has no embed, and of no other message.
const smallPrint = "\n-# "

// renderUnframed makes an ordinary message of a bare card, if that can hold it unchanged.
func renderUnframed(card channels.Card) (message outgoing, fits bool) {
	if !card.Unframed || !isBare(card) || len(card.Fields) > 0 {
		return outgoing{}, false
	}
	text := cmp.Or(formatted(card.Body, card.Details), zeroWidthSpace) + smallPrint + escape(strings.Join(strings.Fields(footerOf(card)), " "))
	message = pinging(card.Mentions, text)
	// An edit must clear the embed that a longer text had.
	message.Embeds, message.Flags = []*discordgo.MessageEmbed{}, discordgo.MessageFlagsSuppressEmbeds
	if len(card.Mentions) > 0 {
		return message, length(text) <= Limits().Remark && strings.HasSuffix(message.Content, text)
	}
	return message, length(text) <= maxContent
}

// inlineWidth is the widest value that shares a line with other fields.
const inlineWidth = 24

func renderField(field channels.Field) *discordgo.MessageEmbedField {
	name, value := escape(field.Name), escape(field.Value)
	if !field.Time.IsZero() {
		value = fmt.Sprintf("<t:%[1]d:f> (<t:%[1]d:R>)", field.Time.Unix())
	}
	if name == "" && value == "" {
		return nil
	}
	return &discordgo.MessageEmbedField{
		Name:   cmp.Or(name, zeroWidthSpace),
		Value:  cmp.Or(value, zeroWidthSpace),
		Inline: width(value) <= inlineWidth && !strings.Contains(value, "\n"),
	}
}

func renderRemark(remark channels.Remark) outgoing {
	mentions := remark.Mentions
	if remark.OnlyFor != "" {
		mentions = []channels.Mention{{Kind: channels.MentionUser, ID: remark.OnlyFor}}
	}
	message := pinging(mentions, formatted(remark.Text, remark.Details))
	if message.Content == "" && len(remark.Files) == 0 {
		message.Content = zeroWidthSpace
	}
	message.Components = renderControls(remark.Card, channels.Menu{}, remark.Buttons)
	message.Flags = discordgo.MessageFlagsSuppressEmbeds
	return message
}

// pinging puts as many mentions as fit before escaped text, and lets only
// those ping.
func pinging(mentions []channels.Mention, text string) outgoing {
	message := silent("")
	defused := disarm(text)
	room := maxContent - len([]rune(defused))
	var tags []string
	for _, m := range mentions {
		tag := tagOf(m)
		if tag == "" || len(tag) >= room || slices.Contains(tags, tag) {
			continue
		}
		tags, room = append(tags, tag), room-len(tag)-1
		switch m.Kind {
		case channels.MentionUser:
			message.Pings.Users = append(message.Pings.Users, m.ID)
		case channels.MentionRole:
			message.Pings.Roles = append(message.Pings.Roles, m.ID)
		default:
			// This one switch arms every @everyone and @here in the message.
			message.Pings.Parse, text = []discordgo.AllowedMentionType{discordgo.AllowedMentionTypeEveryone}, defused
		}
	}
	message.Content = strings.TrimSpace(strings.Join(append(tags, text), " "))
	return message
}

func tagOf(m channels.Mention) string {
	switch {
	case m.Kind == channels.MentionHere, m.Kind == channels.MentionEveryone:
		return "@" + string(m.Kind)
	case m.Kind == channels.MentionUser && isSnowflake(m.ID):
		return "<@" + m.ID + ">"
	case m.Kind == channels.MentionRole && isSnowflake(m.ID):
		return "<@&" + m.ID + ">"
	}
	return ""
}

var buttonStyles = map[channels.Style]discordgo.ButtonStyle{
	channels.Primary: discordgo.PrimaryButton,
	channels.Danger:  discordgo.DangerButton,
}

func renderControls(card string, menu channels.Menu, buttons []channels.Button) []discordgo.MessageComponent {
	rows := []discordgo.MessageComponent{}
	if len(menu.Entries) > 0 {
		list := discordgo.SelectMenu{
			CustomID:    channels.ControlID(card, channels.Choice{Action: "menu"}),
			Placeholder: label(menu.Placeholder, maxPlaceholder, ""),
		}
		for _, entry := range menu.Entries {
			list.Options = append(list.Options,
				discordgo.SelectMenuOption{Label: labelOf(entry), Value: channels.ControlID(card, entry.Choice)})
		}
		rows = append(rows, discordgo.ActionsRow{Components: []discordgo.MessageComponent{list}})
	}
	for group := range slices.Chunk(buttons, buttonsPerRow) {
		var row discordgo.ActionsRow
		for _, button := range group {
			row.Components = append(row.Components, discordgo.Button{
				Label:    labelOf(button),
				Style:    cmp.Or(buttonStyles[button.Style], discordgo.SecondaryButton),
				CustomID: channels.ControlID(card, button.Choice),
			})
		}
		rows = append(rows, row)
	}
	return rows[:min(len(rows), maxRows)]
}

func labelOf(button channels.Button) string {
	return label(button.Label, Limits().Label, strings.TrimSpace(string(button.Action)+" "+button.Arg))
}

// renderListing shows as many rows as fit. Each link stands bare after its
// row, because no escape works inside a masked link.
func renderListing(listing channels.Listing) outgoing {
	const rowWidth, footerWidth = 120, 1000
	footer := escape(cut(listing.Footer, footerWidth))
	room := maxDescription - width(footer)
	var blocks []string
	for i, section := range listing.Sections {
		// Each section leaves a share for those after it, and room for its last line.
		share := room/(len(listing.Sections)-i) - len("\n… +1000000\n\n")
		block := "**" + escape(label(section.Title, rowWidth, zeroWidthSpace)) + "**"
		for n, row := range section.Rows {
			line := strings.TrimRight("\n• "+escape(label(row.Text, rowWidth, ""))+" "+row.URL, " ")
			if width(block)+width(line) > share {
				block += fmt.Sprintf("\n… +%d", len(section.Rows)-n)
				break
			}
			block += line
		}
		if cost := width(block) + len("\n\n"); cost <= room {
			blocks, room = append(blocks, block), room-cost
		}
	}
	message := silent("")
	message.Embeds = []*discordgo.MessageEmbed{{
		Description: cmp.Or(strings.Join(append(blocks, footer), "\n\n"), zeroWidthSpace),
		Color:       colours[channels.ToneOpen],
	}}
	return message
}
