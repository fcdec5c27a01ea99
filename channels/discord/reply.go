package discord

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"messrelay/channels"
	"messrelay/internal/plaintext"
)

// pickedGIF matches all that the GIF picker sends. People see the picture in its place,
// and mean by it what they would by a sticker.
var pickedGIF = regexp.MustCompile(`^https://(?:tenor\.com(?:/[\w-]+)?/view|(?:giphy|klipy)\.com/gifs)/\S+$`)

// replyOf translates a message that stands in a room, or in a thread of it.
func (p *Platform) replyOf(ctx context.Context, m message, in room, bot string, under root) channels.Reply {
	r := reading{Platform: p, ctx: ctx, guild: in.guild, Reply: channels.Reply{
		Spot:   channels.Spot{ID: m.ID, In: m.ChannelID},
		Origin: in.origin(),
		Root:   cmp.Or(under.id, m.repliesTo()),
		Who:    personOf(m.Author, m.Member),
		Sent:   m.Sent, Edited: m.Edited,
		ToBot: p.isToBot(ctx, m, in, bot), UnderBot: under.byBot,
		Implied: in.isDirect() && under.id != "" && m.repliesTo() == "",
	}}
	if m.isCommandAnswer() {
		r.Who = personOf(m.Interaction.User, nil)
		r.quote(personOf(m.Author, nil).Name, m.content)
		return r.Reply
	}

	// What people and the bot wrote has reached the agent already. A copy of it here
	// would outlive its erasure.
	if to := m.Referenced; to != nil && to.isWritten() && !to.isFromPerson() && to.Author.ID != bot {
		r.quote(personOf(to.Author, nil).Name, to.content)
		r.Files = nil
	}
	r.own(m.content, bot)
	for _, forward := range m.Forwards {
		r.quote(r.authorOf(m.Reference), forward.Message)
	}
	switch {
	case m.Activity != nil:
		r.add(channels.Unreadable, "an invitation to a game or a stream")
	case m.Theme != nil:
		r.add(channels.Unreadable, "a colour theme")
	case m.Text != "" || len(r.Parts)+len(r.Files) > 0 || r.Text != "":
	case p.readsContent.Load() || r.ToBot:
		r.add(channels.Unreadable, "a kind of message that the relay does not know")
	default:
		r.add(channels.Unreadable, "a message that Discord hides from the bot")
	}
	return r.Reply
}

// reading builds one Reply.
type reading struct {
	*Platform
	ctx   context.Context
	guild string
	channels.Reply
}

func (r *reading) add(kind channels.PartKind, text string) {
	if text != "" {
		r.Parts = append(r.Parts, channels.Part{Kind: kind, Text: text})
	}
}

// own reads what the person put in the message themselves.
func (r *reading) own(c content, bot string) {
	typed := r.withoutBot(r.ctx, c.Text, r.guild, bot)
	if pickedGIF.MatchString(typed) {
		r.add(channels.Sticker, "GIF: "+typed)
		typed, c.Embeds = "", nil
	}
	for _, a := range c.Attachments {
		file := fileOf(a, r.Spot)
		if long, ok := r.longText(file); ok {
			typed = plaintext.Lines(typed, long)
			continue
		}
		r.Files = append(r.Files, file)
		if a.Description != "" {
			r.add(channels.Caption, file.Name+": "+a.Description)
		}
	}
	r.Text = r.readable(r.ctx, typed, c, r.guild)
	for _, sticker := range c.Stickers {
		r.add(channels.Sticker, sticker.Name)
	}
	r.add(channels.Poll, c.Poll.text())
	for _, e := range c.Embeds {
		// The preview of a picture has only the address, which the text has too.
		if e.Title+e.Description != "" {
			r.add(channels.Link, e.text())
		}
	}
}

// longText reads the file into which Discord's apps turn text that is too long to send.
func (r *reading) longText(file channels.File) (string, bool) {
	const longest = 64 << 10
	if file.Name != "message.txt" || file.Size <= maxContent || file.Size > longest {
		return "", false
	}
	body, err := r.Download(r.ctx, file)
	if err != nil {
		return "", false // It is passed on as a file, which the relay keeps trying for.
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, longest))
	return string(text), err == nil && utf8.Valid(text)
}

// quote reads all of someone else's message into one part.
func (r *reading) quote(from string, c content) {
	said := []string{c.Text}
	for _, e := range c.Embeds {
		said = append(said, e.text(), r.picture(e.Image))
	}
	said = append(said, r.layout(c.Components)...)
	for _, sticker := range c.Stickers {
		said = append(said, "[sticker: "+sticker.Name+"]")
	}
	said = append(said, c.Poll.text())
	for _, a := range c.Attachments {
		said = append(said, r.attach(a))
	}
	if text := r.readable(r.ctx, plaintext.Lines(said...), c, r.guild); text != "" {
		r.Parts = append(r.Parts, channels.Part{Kind: channels.Quote, From: from, Text: text})
	}
}

// attach adds a quoted file, and returns the words that stand for it in the quotation.
func (r *reading) attach(a attachment) string {
	file := fileOf(a, r.Spot)
	r.Files = append(r.Files, file)
	return strings.TrimSpace("[file: " + file.Name + "] " + a.Description)
}

// picture attaches what Discord holds, and gives the address of what it does not.
func (r *reading) picture(m media) string {
	if a, ok := r.uploadAt(m.URL); ok {
		return r.attach(a)
	}
	return m.URL
}

// layout returns the words of the components in which an app has set its message.
func (r *reading) layout(components []component) (said []string) {
	for _, c := range components {
		if !c.isKnown() {
			r.add(channels.Unreadable, "a part of an app's message")
		}
		said = append(said, c.Content, strings.TrimSpace(c.Label+" "+c.URL))
		for _, m := range c.media() {
			said = append(said, r.picture(m))
		}
		said = append(said, r.layout(c.children())...)
	}
	return said
}

// authorOf looks up who wrote a forwarded message, which a forward leaves out. It is
// empty if the original is gone, in another server, or hidden from the bot.
func (r *reading) authorOf(original reference) string {
	if r.guild == "" || original.GuildID != r.guild {
		return ""
	}
	m, _ := r.message(r.ctx, original.ChannelID, original.MessageID)
	return personOf(m.Author, nil).Name
}
