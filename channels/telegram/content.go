package telegram

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"messrelay/channels"
)

// content is all that a person put in a message, or in an album.
type content struct {
	text     string
	parts    []channels.Part
	files    []channels.File
	location *channels.Location
	// toBot is set if it names the bot.
	toBot bool
}

func (c content) isEmpty() bool {
	return c.text == "" && len(c.parts)+len(c.files) == 0 && c.location == nil
}

func read(album []*gotgbot.Message, bot string) (c content) {
	var own []string
	for _, m := range album {
		words := typed(m.GetText(), m.GetEntities())
		if from, quoted := quotedFrom(m); quoted {
			c.parts = append(c.parts, channels.Part{Kind: channels.Quote, From: from, Text: words})
		} else if words != "" {
			own = append(own, words)
		}
		if m.Quote != nil {
			c.add(channels.Quote, m.Quote.Text)
		}
		c.addFile(m)
		c.addOther(m)
	}
	c.setText(strings.Join(own, "\n"), bot)
	return c
}

// quotedFrom reports whether the words are someone else's: forwarded, or picked from another bot.
func quotedFrom(m *gotgbot.Message) (from string, quoted bool) {
	switch {
	case m.ViaBot != nil && m.ForwardOrigin == nil:
		return "@" + m.ViaBot.Username, true
	case m.ForwardOrigin == nil:
		return "", false
	}
	origin := m.ForwardOrigin.MergeMessageOrigin()
	if chat := cmp.Or(origin.SenderChat, origin.Chat); chat != nil {
		return chat.Title, true
	}
	if origin.SenderUser != nil {
		return personOf(*origin.SenderUser).Name, true
	}
	return origin.SenderUserName, true
}

// typed spells out the formatting that changes what words mean.
func typed(text string, entities []entity) string {
	units := utf16.Encode([]rune(text))
	before, after, quoted := map[int64]string{}, map[int64]string{}, map[int64]bool{}
	for _, e := range entities {
		opening, closing, end := "", "", min(e.Offset+e.Length, int64(len(units)))
		switch e.Type {
		case "text_link":
			if !strings.HasPrefix(e.Url, tagPrefix) {
				closing = " (" + e.Url + ")"
			}
		case "strikethrough":
			opening, closing = "~~", "~~"
		case "pre":
			opening, closing = "```"+e.Language+"\n", "\n```"
		case "blockquote", "expandable_blockquote":
			for at := max(e.Offset, 0); at < end; at++ {
				quoted[at] = true
			}
		}
		before[e.Offset], after[end] = before[e.Offset]+opening, closing+after[end]
	}

	var out strings.Builder
	var at int64
	inQuote := false
	for _, r := range text {
		if quoted[at] != inQuote && out.Len() > 0 && r != '\n' && !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
		if inQuote = quoted[at]; inQuote && (out.Len() == 0 || strings.HasSuffix(out.String(), "\n")) {
			out.WriteString("> ")
		}
		piece := before[at] + string(r)
		at += int64(utf16.RuneLen(r))
		if piece += after[at]; inQuote && r != '\n' {
			piece = strings.ReplaceAll(piece, "\n", "\n> ")
		}
		out.WriteString(piece)
	}
	return out.String()
}

// setText takes the bot's name off either end of the text.
func (c *content) setText(text, bot string) {
	name := "@(?i:" + regexp.QuoteMeta(bot) + `)\b`
	c.text, c.toBot = regexp.MustCompile(`^`+name+`[:,]?\s*|\s+`+name+`$`).ReplaceAllString(text, ""), regexp.MustCompile(name).MatchString(text)
}

func (c *content) add(kind channels.PartKind, lines ...string) {
	c.parts = append(c.parts, channels.Part{Kind: kind, Text: strings.TrimSpace(strings.Join(lines, "\n"))})
}

// addFile names what Telegram sends without a name. An animation is also a document.
func (c *content) addFile(m *gotgbot.Message) {
	add := func(name, id string, size int64, thumbnail *gotgbot.PhotoSize) {
		file := channels.File{Name: name, Source: id, Size: size}
		if thumbnail != nil {
			file.Thumbnail = thumbnail.FileId
		}
		c.files = append(c.files, file)
	}
	if n := len(m.Photo); n > 0 { // The largest size is the last.
		add("photo.jpg", m.Photo[n-1].FileId, m.Photo[n-1].FileSize, nil)
	}
	switch {
	case m.Document != nil:
		add(cmp.Or(m.Document.FileName, "file"), m.Document.FileId, m.Document.FileSize, m.Document.Thumbnail)
	case m.Voice != nil:
		add("voice.ogg", m.Voice.FileId, m.Voice.FileSize, nil)
	case m.Audio != nil:
		add(cmp.Or(m.Audio.FileName, "audio"), m.Audio.FileId, m.Audio.FileSize, nil)
	case m.Video != nil:
		add(cmp.Or(m.Video.FileName, "video.mp4"), m.Video.FileId, m.Video.FileSize, nil)
	case m.VideoNote != nil:
		add("video.mp4", m.VideoNote.FileId, m.VideoNote.FileSize, nil)
	case m.LivePhoto != nil:
		add("live-photo.mp4", m.LivePhoto.FileId, m.LivePhoto.FileSize, nil)
	}
}

func (c *content) addOther(m *gotgbot.Message) {
	if l := m.Location; l != nil { // A venue has one too.
		c.location = &channels.Location{Lat: l.Latitude, Lng: l.Longitude, Accuracy: l.HorizontalAccuracy}
	}
	switch {
	case m.Venue != nil:
		c.add(channels.Caption, m.Venue.Title, m.Venue.Address)
	case m.Contact != nil:
		c.add(channels.Contact, strings.TrimSpace(m.Contact.FirstName+" "+m.Contact.LastName), m.Contact.PhoneNumber, m.Contact.Vcard)
	case m.Sticker != nil:
		c.add(channels.Sticker, cmp.Or(m.Sticker.Emoji, m.Sticker.SetName))
	case m.Dice != nil:
		c.add(channels.Sticker, m.Dice.Emoji+" "+decimal(m.Dice.Value))
	case m.Poll != nil:
		lines := []string{m.Poll.Question}
		for _, option := range m.Poll.Options {
			lines = append(lines, "- "+option.Text)
		}
		c.add(channels.Poll, lines...)
	case m.Checklist != nil:
		lines := []string{m.Checklist.Title}
		for _, task := range m.Checklist.Tasks {
			lines = append(lines, map[bool]string{true: "[x] ", false: "[ ] "}[task.CompletionDate != 0]+task.Text)
		}
		c.add(channels.Checklist, lines...)
	}
	for name, present := range map[string]bool{
		"a story": m.Story != nil, "a game": m.Game != nil, "an invoice": m.Invoice != nil, "a giveaway": m.Giveaway != nil,
		"paid media": m.PaidMedia != nil, "a rich message": m.RichMessage != nil,
	} {
		if present {
			c.add(channels.Unreadable, name)
		}
	}
}
