package discord

import (
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/mess"
)

// Component types that are newer than discordgo.
const (
	labelComponent      discordgo.ComponentType = 18
	fileUploadComponent discordgo.ComponentType = 19
)

type modal struct {
	CustomID   string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []formField `json:"components"`
}

type formField struct {
	Type        discordgo.ComponentType `json:"type"`
	Label       string                  `json:"label"`
	Description string                  `json:"description,omitempty"`
	Input       formInput               `json:"component"`
}

type formInput struct {
	Type discordgo.ComponentType `json:"type"`
	// CustomID is "text", "files" or an Input's Index.
	CustomID    string                       `json:"custom_id"`
	Required    bool                         `json:"required"`
	Style       discordgo.TextInputStyle     `json:"style,omitempty"`
	Placeholder string                       `json:"placeholder,omitempty"`
	Value       string                       `json:"value,omitempty"`
	Options     []discordgo.SelectMenuOption `json:"options,omitempty"`
	MinValues   *int                         `json:"min_values,omitempty"`
	MaxValues   int                          `json:"max_values,omitempty"`
}

// formID adds the click that opened a form to its control's ID. Each try at sending
// the form is a new interaction, and only this shows that it is the same form.
func formID(control, opener string) string { return control + "#" + opener }

func splitFormID(id string) (control, opener string) {
	control, opener, _ = strings.Cut(id, "#")
	return control, opener
}

func renderForm(card, opener string, form channels.Form) modal {
	title := label(form.Title, maxFormLabel, "MESS")
	var fields []formField
	for _, in := range form.Inputs {
		fields = append(fields, renderInput(in))
	}
	if len(fields) == 0 {
		fields = append(fields, formField{Type: labelComponent, Label: label(form.Label, maxFormLabel, title), Input: formInput{
			Type:        discordgo.TextInputComponent,
			CustomID:    "text",
			Required:    form.TextRequired,
			Style:       discordgo.TextInputParagraph,
			Placeholder: label(form.Placeholder, maxPlaceholder, ""),
		}})
	}
	if form.FilesLabel != "" && len(fields) < maxRows {
		fields = append(fields, formField{
			Type: labelComponent, Label: label(form.FilesLabel, maxFormLabel, "📎"),
			Input: formInput{Type: fileUploadComponent, CustomID: "files", MaxValues: maxFiles},
		})
	}
	return modal{CustomID: formID(channels.ControlID(card, form.Choice), opener), Title: title, Components: fields}
}

// renderInput takes numbers and dates as text, for which Discord has no input of their own.
func renderInput(in channels.Input) formField {
	input := formInput{CustomID: strconv.Itoa(in.Index), Required: !in.Optional()}
	switch in.Type {
	case mess.BooleanInput, mess.ChoiceInput, mess.ChoicesInput:
		input.Type = discordgo.SelectMenuComponent
		for i, option := range in.Options {
			input.Options = append(input.Options,
				discordgo.SelectMenuOption{Label: label(option, maxOptionLabel, strconv.Itoa(i+1)), Value: strconv.Itoa(i), Default: in.Picked(i)})
		}
		if in.Optional() {
			input.MinValues = new(0)
		}
		if in.Type == mess.ChoicesInput {
			input.MaxValues = len(in.Options)
		}
	case mess.TextInput:
		input.Type, input.Style, input.Value = discordgo.TextInputComponent, discordgo.TextInputParagraph, in.Text(maxInputText)
	default:
		input.Type, input.Style, input.Value = discordgo.TextInputComponent, discordgo.TextInputShort, in.Text(maxInputText)
	}

	field := formField{labelComponent, label(in.Label, maxFormLabel, input.CustomID), label(in.Hint, maxPlaceholder, ""), input}
	if longer := label(in.Label, maxPlaceholder, field.Label); longer != field.Label {
		field.Description, field.Input.Placeholder = longer, field.Description
	}
	return field
}

// readForm adds to a click what the person put in the form.
func readForm(click *channels.Click, data interactionData) {
	for input := range leaves(data.Components) {
		switch index, err := strconv.Atoi(input.CustomID); {
		case err == nil:
			entry := channels.Entry{Index: index, Text: input.Value}
			for _, value := range input.Values {
				if place, err := strconv.Atoi(value); err == nil {
					entry.Picked = append(entry.Picked, place)
				}
			}
			click.Entries = append(click.Entries, entry)
		case input.Type == discordgo.TextInputComponent:
			click.Text = input.Value
		case input.Type == fileUploadComponent:
			for _, id := range input.Values {
				if file, ok := data.Resolved.Attachments[id]; ok {
					click.Files = append(click.Files, fileOf(file, channels.Spot{}))
				}
			}
		}
	}
}
