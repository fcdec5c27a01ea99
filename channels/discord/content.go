package discord

import (
	"encoding/json"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"messrelay/internal/plaintext"
)

// content is what a message shares with a forward of it.
type content struct {
	Text           string                  `json:"content"`
	Attachments    []attachment            `json:"attachments"`
	Embeds         []embed                 `json:"embeds"`
	Components     []component             `json:"components"`
	Stickers       []struct{ Name string } `json:"sticker_items"`
	Poll           poll                    `json:"poll"`
	Mentions       []mentioned             `json:"mentions"`
	MentionedRoles []string                `json:"mention_roles"`
}

type mentioned struct {
	discordgo.User
	Member *member `json:"member"`
}

type attachment struct {
	ID, URL, Filename string
	// Title is the name without its extension, where Discord has changed it in Filename.
	Title string
	// Description is the alt text.
	Description string
	Size        int64
}

// name is the one that the person gave the file.
func (a attachment) name() string {
	name, extension := a.Filename, path.Ext(a.Filename)
	if a.Title != "" {
		name = strings.TrimSuffix(a.Title, extension) + extension
	}
	return strings.TrimPrefix(name, "SPOILER_")
}

type media struct{ URL string }

// embed is the preview of a link, or a card that an app has made.
type embed struct {
	Title, Description, URL string
	Author                  struct{ Name string }
	Fields                  []struct{ Name, Value string }
	Footer                  struct{ Text string }
	Image                   media
}

func (e embed) text() string {
	said := []string{e.Author.Name, e.Title, e.Description}
	for _, field := range e.Fields {
		said = append(said, field.Name+": "+field.Value)
	}
	return plaintext.Lines(append(said, e.Footer.Text, e.URL)...)
}

type poll struct {
	Question struct{ Text string }
	Answers  []struct {
		Media struct {
			Text  string
			Emoji struct{ Name string }
		} `json:"poll_media"`
	}
}

func (p poll) text() string {
	said := []string{p.Question.Text}
	for _, answer := range p.Answers {
		said = append(said, "- "+strings.TrimSpace(answer.Media.Emoji.Name+" "+answer.Media.Text))
	}
	return plaintext.Lines(said...)
}

// component is as much of any component as the adapter reads.
type component struct {
	Type       discordgo.ComponentType `json:"type"`
	CustomID   string                  `json:"custom_id"`
	Value      string                  `json:"value"`
	Values     []string                `json:"values"`
	Component  *component              `json:"component"`
	Components []component             `json:"components"`

	Content, Label, URL string
	Accessory           *component
	Media, File         media
	Items               []struct{ Media media }
}

// UnmarshalJSON skips fields of a shape that a newer component has given them.
func (c *component) UnmarshalJSON(data []byte) error {
	type fields component
	err := json.Unmarshal(data, (*fields)(c))
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return nil
	}
	return err
}

// isKnown is true of the types from an action row to a separator, and of a container.
func (c component) isKnown() bool {
	const separator, container = 14, 17
	return c.Type <= separator || c.Type == container
}

func (c component) children() []component {
	all := slices.Clone(c.Components)
	for _, child := range []*component{c.Component, c.Accessory} {
		if child != nil {
			all = append(all, *child)
		}
	}
	return all
}

func (c component) media() []media {
	all := []media{c.Media, c.File}
	for _, item := range c.Items {
		all = append(all, item.Media)
	}
	return all
}

// leaves yields what rows and labels hold.
func leaves(rows []component) iter.Seq[component] {
	var all []component
	for _, row := range rows {
		all = append(all, row.children()...)
	}
	return slices.Values(all)
}
