package channels

import (
	"io"
	"time"

	"messrelay/internal/markdown"
)

// Card shows one request. Every string is plain text that may come from
// anyone: an adapter escapes it all, so that it pings nobody and hides no link.
type Card struct {
	// Key names this card in clicks and in history: at most 25 letters and digits.
	Key   string
	Title string
	Body  string
	// Details is formatted text under the Body.
	Details []markdown.Block
	// Markdown is a note's Details as they were written, for a receiver that is a program.
	Markdown string `json:"-"`
	// More says how many lines of the Details follow the card, if they have to be cut.
	More func(lines int) string `json:"-"`
	// Uncut is set by Limits.Fit to all the Details, if they must also follow the card.
	Uncut []markdown.Block
	// Unframed asks for an ordinary message, where a platform draws cards in a frame.
	Unframed bool
	Fields   []Field
	Footer   string
	Tone     Tone
	// Menu, if it has entries, stands before the buttons.
	Menu    Menu
	Buttons []Button
	// Mentions are pinged when the card is first posted.
	Mentions []Mention
	// Files is set only where Limits.CardFiles allows.
	Files []Upload
	// Subject is set only for a OneWay platform.
	Subject Subject
}

// Field is a labelled fact on a card.
type Field struct {
	Name  string
	Value string
	// Time, if set, is shown in the reader's time zone; Value is the fallback.
	Time time.Time
}

// Tone is a card's colour, where the platform has one.
type Tone string

// The tones.
const (
	ToneOpen    Tone = "open"
	ToneUrgent  Tone = "urgent"
	ToneClaimed Tone = "held"
	ToneDone    Tone = "done"
	ToneClosed  Tone = "closed"
)

// Menu offers more choices than buttons could.
type Menu struct {
	Placeholder string
	Entries     []Button
}

// Button is a button or a menu entry.
type Button struct {
	Choice
	Label string
	Style Style
}

// Style is how much a button stands out.
type Style string

// The styles. The empty one is plain.
const (
	Primary Style = "primary"
	Danger  Style = "danger"
)

// Mention is a person or a group to ping.
type Mention struct {
	Kind MentionKind
	ID   string
}

// MentionKind says what a Mention names.
type MentionKind string

// The kinds of mention. Here and Everyone have no ID.
const (
	MentionUser     MentionKind = "user"
	MentionRole     MentionKind = "role"
	MentionHere     MentionKind = "here"
	MentionEveryone MentionKind = "everyone"
)

// Remark is a message in a card's conversation. Its text is plain, like a card's.
type Remark struct {
	// Key names the remark as Card.Key names a card.
	Key string
	// Text, and the formatted Details under it, together fit Limits.Remark.
	Text     string
	Details  []markdown.Block
	Mentions []Mention
	// Card is the key that Buttons act on.
	Card    string
	Buttons []Button
	Files   []Upload
	// OnlyFor, if set, is the one person whom the remark concerns. They get it
	// privately where the platform can, else in a reply that pings only them.
	OnlyFor string
	// Subject is set only for a OneWay platform.
	Subject Subject
	// Sent, if set, is told the ID of each message that the remark becomes on a Retractor.
	Sent func(id string)
}

// Upload is a file for people to see.
type Upload struct {
	Name string
	MIME string
	Size int64
	Open func() (io.ReadCloser, error)
}

// Listing answers the slash command and fills the bot's home page. Adapters
// show as many rows as fit.
type Listing struct {
	Sections []Section
	// Footer is never empty: it says that nothing is open, or how many are.
	Footer string
}

// Section is a headed part of a Listing.
type Section struct {
	Title string
	Rows  []Row
}

// Row is one request in a Listing. URL, which may be empty, is a Post's.
type Row struct {
	Text string
	URL  string
}
