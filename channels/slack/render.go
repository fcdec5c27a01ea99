package slack

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	api "github.com/slack-go/slack"

	"messrelay/channels"
)

// The kinds of message that the bot marks, and where the mark holds their key.
const (
	cardMark    = "mess_card"
	remarkMark  = "mess_note"
	pointerMark = "mess_pointer"
	keyField    = "key"
)

const controlsPerBlock = 25

// payload is a message to be sent.
type payload struct {
	Text     string             `json:"text"`
	Blocks   []api.Block        `json:"blocks"`
	Metadata *api.SlackMetadata `json:"metadata,omitempty"`
}

func (m payload) option() api.MsgOption {
	options := []api.MsgOption{
		api.MsgOptionText(m.Text, false),
		api.MsgOptionBlocks(m.Blocks...),
		api.MsgOptionParse(false),
		api.MsgOptionDisableMarkdown(),
		api.MsgOptionDisableLinkUnfurl(),
		api.MsgOptionDisableMediaUnfurl(),
	}
	if m.Metadata != nil {
		options = append(options, api.MsgOptionMetadata(*m.Metadata))
	}
	return api.MsgOptionCompose(options...)
}

func mark(kind, key string) *api.SlackMetadata {
	return &api.SlackMetadata{EventType: kind, EventPayload: map[string]any{keyField: key}}
}

// Preview returns the JSON with which a card would be posted, once cut to fit.
func Preview(card channels.Card) ([]byte, error) {
	card, _ = Limits().Fit(card)
	return json.MarshalIndent(renderCard(card), "", "  ")
}

func renderCard(card channels.Card) payload {
	var blocks []api.Block
	if !blank(card.Title) {
		blocks = append(blocks, paragraph(spans(card.Title, bold)))
	}
	if !blank(card.Body) {
		blocks = append(blocks, paragraph(spans(card.Body, nil)))
	}
	blocks = append(blocks, formatted(card.Details)...)
	if facts := renderFields(card.Fields); len(facts) > 0 {
		blocks = append(blocks, paragraph(facts))
	}
	blocks = append(blocks, pings(card.Mentions)...)
	blocks = append(blocks, renderControls(card.Key, card.Menu, card.Buttons)...)
	if !blank(card.Footer) || len(blocks) == 0 {
		blocks = append(blocks, renderFooter(card.Footer))
	}
	return payload{
		Text:     notification(cmp.Or(strings.TrimSpace(card.Title), channels.PlainText(card.Blocks()))),
		Blocks:   blocks,
		Metadata: mark(cardMark, card.Key),
	}
}

// renderFields gives each field a line, which reads better on a phone than columns.
func renderFields(fields []channels.Field) []span {
	var out []span
	for _, f := range fields {
		if blank(f.Name) && blank(f.Value) && f.Time.IsZero() {
			continue
		}
		lead := ""
		if len(out) > 0 {
			lead = "\n"
		}
		if !blank(f.Name) {
			lead += f.Name + ": "
		}
		if lead != "" {
			out = append(out, literal(lead, bold))
		}
		out = append(out, renderValue(f)...)
	}
	return out
}

func renderValue(f channels.Field) []span {
	value := fit(f.Value, Limits().FieldValue)
	if f.Time.Unix() <= 0 {
		return spans(value, nil)
	}
	return []span{api.NewRichTextSectionDateElement(f.Time.Unix(), "{date_short_pretty} {time}", nil, &value)}
}

func renderFooter(text string) api.Block {
	// Small print cannot hold a link without being mrkdwn.
	if len(channels.Links(text)) > 0 {
		return paragraph(spans(text, italic))
	}
	return api.NewContextBlock("", plain(text, footerWidth))
}

// renderControls puts what a control means in its value, because an action ID
// may not occur twice.
func renderControls(card string, menu channels.Menu, buttons []channels.Button) []api.Block {
	var controls []api.BlockElement
	labelWidth := Limits().Label
	if len(menu.Entries) > 0 {
		picker := api.NewOptionsSelectBlockElement(api.OptTypeStatic, plain(menu.Placeholder, labelWidth), "menu")
		for _, entry := range menu.Entries {
			picker.Options = append(picker.Options,
				api.NewOptionBlockObject(channels.ControlID(card, entry.Choice), plain(entry.Label, labelWidth), nil))
		}
		controls = append(controls, picker)
	}
	for i, b := range buttons {
		button := api.NewButtonBlockElement("button"+strconv.Itoa(i), channels.ControlID(card, b.Choice), plain(b.Label, labelWidth))
		controls = append(controls, button.WithStyle(buttonStyles[b.Style]))
	}
	var blocks []api.Block
	for row := range slices.Chunk(controls, controlsPerBlock) {
		blocks = append(blocks, api.NewActionBlock("controls"+strconv.Itoa(len(blocks)), row...))
	}
	return blocks
}

var buttonStyles = map[channels.Style]api.Style{channels.Primary: api.StylePrimary, channels.Danger: api.StyleDanger}

func renderRemark(remark channels.Remark) payload {
	text := formatted(remark.Blocks())
	words := channels.PlainText(remark.Blocks())
	if blank(words) || len(text) == 0 {
		text = []api.Block{paragraph(spans(blankMark, nil))}
	}
	return payload{
		Text:     notification(words),
		Blocks:   slices.Concat(pings(remark.Mentions), text, renderControls(remark.Card, channels.Menu{}, remark.Buttons)),
		Metadata: mark(remarkMark, remark.Key),
	}
}

// renderPointer repeats a remark for the whole channel, with a link to its card.
func renderPointer(remark channels.Remark, card channels.Post) payload {
	remark.Text, remark.Buttons = remark.Text+"\n"+card.URL, nil
	pointer := renderRemark(remark)
	pointer.Metadata = &api.SlackMetadata{EventType: pointerMark, EventPayload: map[string]any{"card": card.ID}}
	return pointer
}

// renderNotice is for ephemeral messages, which take no metadata.
func renderNotice(remark channels.Remark) payload {
	remark.Text = fit(remark.Text, Limits().Remark)
	remark.Mentions = nil
	notice := renderRemark(remark)
	notice.Metadata = nil
	return notice
}
