package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"messrelay/channels"
	"messrelay/internal/plaintext"
)

// content is all that a person can put in a message.
type content struct {
	Text        string       `json:"text"`
	Blocks      []block      `json:"blocks"`
	Attachments []attachment `json:"attachments"`
	Files       []file       `json:"files"`
	// BotID and App are set if it was posted through an app.
	BotID string `json:"bot_id"`
	App   struct {
		Name string `json:"name"`
	} `json:"bot_profile"`
}

// attachment is a forwarded message, a pasted table, a link's preview or an app's box.
type attachment struct {
	content
	IsShare    bool   `json:"is_share"`
	IsMessage  bool   `json:"is_msg_unfurl"`
	AuthorID   string `json:"author_id"`
	AuthorName string `json:"author_name"`
	Shared     []struct {
		Message content `json:"message"`
	} `json:"message_blocks"`

	Pretext string `json:"pretext"`
	Title   string `json:"title"`
	Fields  []struct {
		Title string `json:"title"`
		Value string `json:"value"`
	} `json:"fields"`
	Footer     string          `json:"footer"`
	ListRecord json.RawMessage `json:"list_record"`

	FromURL   string `json:"from_url"`
	AppURL    string `json:"app_unfurl_url"`
	TitleLink string `json:"title_link"`
	ImageURL  string `json:"image_url"`
}

// said is a message's content, as the relay takes it.
type said struct {
	// markup is what the person typed, still in Slack's markup.
	markup string
	parts  []channels.Part
	files  []channels.File
	nameOf func(user string) string
}

func (s *said) decode(markup string) string { return decodeText(markup, s.nameOf) }

func (s *said) add(kind channels.PartKind, from, text string) {
	if !blank(text) {
		s.parts = append(s.parts, channels.Part{Kind: kind, From: from, Text: text})
	}
}

func (s *said) unreadable(what string) {
	if part := (channels.Part{Kind: channels.Unreadable, Text: what}); !slices.Contains(s.parts, part) {
		s.parts = append(s.parts, part)
	}
}

func (p *Platform) readContent(ctx context.Context, self *identity, c content) *said {
	s := &said{markup: c.Text, nameOf: func(user string) string { return p.person(ctx, self, sender{ID: user}).Name }}
	// Slack writes the text from what a person types. An app's may be only a notification.
	if shown := s.readBlocks(c); c.Text == "" || (c.BotID != "" && shown != "") {
		s.markup = shown
	}
	for _, a := range c.Attachments {
		p.readAttachment(ctx, self, s, a)
	}
	for _, f := range c.Files {
		p.readFile(ctx, s, f)
	}
	return s
}

func (p *Platform) readAttachment(ctx context.Context, self *identity, s *said, a attachment) {
	if a.ListRecord != nil {
		s.unreadable("an item of a list")
		return
	}
	for _, shared := range a.Shared {
		a.Blocks = slices.Concat(a.Blocks, shared.Message.Blocks)
	}
	inner := p.readContent(ctx, self, a.content)
	words := []string{a.Pretext, a.Title, inner.markup}
	for _, f := range a.Fields {
		words = append(words, f.Title+": "+f.Value)
	}
	parts, files := len(s.parts), len(s.files)
	s.files = append(s.files, inner.files...)

	switch address := cmp.Or(a.FromURL, a.AppURL, a.TitleLink, a.ImageURL); {
	case a.IsShare || a.IsMessage:
		from := a.AuthorName
		if from == "" && a.AuthorID != "" {
			from = s.nameOf(a.AuthorID)
		}
		s.addQuote(from, s.decode(plaintext.Lines(words...)), inner)
	case address != "":
		// A preview adds to a link that the agent has, so what it cannot show is no loss.
		s.add(channels.Link, "", plaintext.Lines(s.decode(plaintext.Lines(words...)), address))
	default:
		s.add(channels.Quote, a.AuthorName, s.decode(plaintext.Lines(append(words, a.Footer)...)))
		s.parts = append(s.parts, inner.parts...)
	}
	if len(s.parts) == parts && len(s.files) == files {
		s.unreadable("an attachment")
	}
}

// addQuote keeps all that someone else said inside their quotation.
func (s *said) addQuote(from, text string, inner *said) {
	var apart []channels.Part
	for _, part := range inner.parts {
		if part.Kind == channels.Quote || part.Kind == channels.Unreadable {
			apart = append(apart, part)
		} else {
			text = plaintext.Lines(text, part.Text)
		}
	}
	if blank(text) {
		for _, f := range inner.files {
			text = plaintext.Lines(text, f.Name)
		}
	}
	if blank(text) && len(apart) == 0 {
		s.unreadable("a forwarded message")
	}
	s.add(channels.Quote, from, text)
	s.parts = append(s.parts, apart...)
}
