package discord

import (
	"strings"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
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
	Type  discordgo.ComponentType `json:"type"`
	Label string                  `json:"label"`
	Input formInput               `json:"component"`
}

type formInput struct {
	Type        discordgo.ComponentType  `json:"type"`
	CustomID    string                   `json:"custom_id"`
	Required    bool                     `json:"required"`
	Style       discordgo.TextInputStyle `json:"style,omitempty"`
	Placeholder string                   `json:"placeholder,omitempty"`
	MaxValues   int                      `json:"max_values,omitempty"`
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
	fields := []formField{{labelComponent, label(form.Label, maxFormLabel, title), formInput{
		Type:        discordgo.TextInputComponent,
		CustomID:    "text",
		Required:    form.TextRequired,
		Style:       discordgo.TextInputParagraph,
		Placeholder: label(form.Placeholder, maxPlaceholder, ""),
	}}}
	if form.FilesLabel != "" {
		fields = append(fields, formField{labelComponent, label(form.FilesLabel, maxFormLabel, "📎"),
			formInput{Type: fileUploadComponent, CustomID: "files", MaxValues: maxFiles}})
	}
	return modal{CustomID: formID(channels.ControlID(card, form.Choice), opener), Title: title, Components: fields}
}

// readForm returns what a person typed into a form and attached to it.
func readForm(data interactionData) (text string, files []channels.File) {
	for input := range leaves(data.Components) {
		switch input.Type {
		case discordgo.TextInputComponent:
			text = input.Value
		case fileUploadComponent:
			for _, id := range input.Values {
				if file, ok := data.Resolved.Attachments[id]; ok {
					files = append(files, fileOf(file, channels.Spot{}))
				}
			}
		}
	}
	return text, files
}
