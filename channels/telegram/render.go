package telegram

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
	"messrelay/internal/markdown"
)

// message is one that is ready to be sent.
type message struct {
	text
	tag     tag
	buttons gotgbot.InlineKeyboardMarkup
	// prompt, if set, opens the reply box in place of buttons.
	prompt   *gotgbot.ForceReply
	mentions []channels.Mention
	// replyTo must exist if mustReply is set.
	replyTo   int64
	mustReply bool
}

func preview(card channels.Card) ([]byte, error) {
	card, _ = limits.Fit(card)
	m := renderCard(card)
	m.defuse()
	return json.MarshalIndent(struct {
		Text     string                       `json:"text"`
		Entities []entity                     `json:"entities,omitempty"`
		Buttons  gotgbot.InlineKeyboardMarkup `json:"reply_markup,omitzero"`
	}{string(m.words), m.entities, m.buttons}, "", "  ")
}

var dots = map[channels.Tone]string{
	channels.ToneOpen: "🔵 ", channels.ToneUrgent: "🔴 ", channels.ToneClaimed: "🟡 ", channels.ToneDone: "🟢 ", channels.ToneClosed: "⚪ ",
}

func renderCard(card channels.Card) message {
	m := message{tag: tag{card: card.Key}, buttons: keyboard(card.Key, card.Menu.Entries, card.Buttons)}
	if card.Title != "" && !card.Unframed {
		m.add(dots[card.Tone])
	}
	m.add(card.Title, bold)
	m.section(card.Blocks())
	gap := "\n\n"
	for _, f := range card.Fields {
		m.gap(gap)
		m.add(f.Name+":", bold)
		if strings.Contains(f.Value, "\n") {
			m.add("\n" + f.Value)
		} else {
			m.add(" " + f.Value)
		}
		gap = "\n"
	}
	if card.Footer != "" {
		m.gap("\n\n")
		m.add(card.Footer, italic)
	}
	return m
}

func (t *text) section(blocks []markdown.Block) {
	if len(blocks) > 0 {
		t.gap("\n\n")
		t.blocks(blocks, "\n\n", "", false)
	}
}

// rowWidth is about what a phone shows of the labels in one row, which share it equally.
const rowWidth = 30

// keyboard starts a new row for each group of buttons.
func keyboard(card string, groups ...[]channels.Button) (markup gotgbot.InlineKeyboardMarkup) {
	for _, group := range groups {
		widest := rowWidth / 4
		var buttons []gotgbot.InlineKeyboardButton
		for _, b := range group {
			label := clean(b.Label)
			if isBlank(label) {
				label = "…"
			}
			widest = max(widest, width(label))
			buttons = append(buttons, gotgbot.InlineKeyboardButton{Text: label, Style: string(b.Style), CallbackData: channels.ControlID(card, b.Choice)})
		}
		markup.InlineKeyboard = slices.AppendSeq(markup.InlineKeyboard, slices.Chunk(buttons, max(rowWidth/widest, 1)))
	}
	return markup
}

func plain(words string) (m message) {
	m.add(limits.Cut(words, limits.Remark))
	return m
}

const maxPlaceholder = 64

// renderForm asks one person for a reply, as there are no dialogs. No reply can be empty and
// no prompt can have buttons, so a form that needs no words starts with a button that sends it.
func renderForm(form channels.Form, under tag, who int64) []message {
	under.asked, under.Choice = who, form.Choice
	title, hint := limits.Cut(form.Title, limits.FieldName), limits.Cut(form.Placeholder, limits.Footer)
	label := limits.Cut(form.Label, limits.Remark-limits.FieldName-limits.Footer)
	question := message{
		tag:      under,
		mentions: []channels.Mention{{Kind: channels.MentionUser, ID: decimal(who)}},
		prompt:   &gotgbot.ForceReply{ForceReply: true, Selective: true},
	}
	if first, _, _ := strings.Cut(clean(label), "\n"); !isBlank(first) {
		question.prompt.InputFieldPlaceholder = limits.Cut(first, maxPlaceholder)
	}
	if form.TextRequired || form.Action == channels.ActAnswer || form.Action == channels.ActFill {
		question.line(title, bold)
		question.line(label)
		question.line(hint, italic)
		return []message{question}
	}
	offer := message{tag: under, buttons: keyboard(under.card, limits.FitButtons([]channels.Button{{Choice: form.Choice, Label: title}}))}
	offer.line(title, bold)
	offer.line(hint, italic)
	question.line(label)
	return []message{offer, question}
}

func (t *text) line(s string, marks ...entity) {
	if s != "" {
		t.gap("\n")
		t.add(s, marks...)
	}
}

const maxRows, maxRow = 25, 100

func renderListing(list channels.Listing) (m message) {
	left := maxRows
	for _, section := range list.Sections {
		m.gap("\n\n")
		m.add(limits.Cut(section.Title, maxRow), bold)
		for _, row := range section.Rows[:min(len(section.Rows), left)] {
			left--
			m.add("\n• " + limits.Cut(row.Text, maxRow))
			if row.URL != "" {
				m.add(" ")
				m.add("↗", entity{Type: "text_link", Url: row.URL})
			}
		}
	}
	m.gap("\n\n")
	m.add(limits.Cut(list.Footer, limits.Footer), italic)
	return m
}
