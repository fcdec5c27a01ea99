package channels

import (
	"time"

	"messrelay/mess"
)

// Origin is where an event happened, as the platform tells it.
type Origin struct {
	// Channel holds the card. For an event in a thread it is the thread's parent.
	Channel string
	// Direct is set in a conversation between the bot and one person.
	Direct bool
	// Server holds the Channel. An Installer gives it to Command, and a PerServer with every event.
	Server string
}

// Person is the human behind an event.
type Person struct {
	ID   string
	Name string
	// Groups holds their roles, if the event names them.
	Groups []string
	// Outsider is set for a member of another organisation.
	Outsider bool
}

// Click is a pressed button, a picked menu entry or a submitted form.
type Click struct {
	// ID is the same when the platform delivers the event again, and when the
	// person sends again a form that stayed open.
	ID string
	Origin
	Card string
	// On is the ID of the message that holds the control, or of its card. A form may have none.
	On string
	// Token lets an Answerer acknowledge the click. It is a secret, and is never stored.
	Token string
	Choice
	Who Person
	// Submitted is set for a form, which also brings Entries if it had Inputs, and
	// otherwise Text and Files.
	Submitted bool
	Entries   []Entry
	Text      string
	Files     []File
}

// Response answers a click: with its card, a form, or else a private notice.
type Response struct {
	// OnCard is set, alone, once an Answerer has shown the result on the card.
	OnCard bool
	// Form is never set in answer to a form.
	Form   *Form
	Notice string
	// Buttons stand under the Notice, such as one that opens a form's next step.
	Buttons []Button
	// Problems say what is wrong with a form's entries, by their Index. Where a dialog can
	// stay open, it shows them instead of the Notice. So the Notice must say the same.
	Problems map[int]string
}

// Reply is a person's message under a card.
type Reply struct {
	Spot
	Origin
	// Root is the ID of the card's Post. Where a reply answers one of the bot's
	// remarks, the adapter finds the card that the remark stands under.
	Root string
	// Card is the card's key, where the reply shows it. Without history, that alone
	// finds a card whose post was never confirmed.
	Card string
	// Form is the Choice of the form that the reply submits. A platform without dialogs
	// shows a form as a message, and takes the person's reply to that for its text and files.
	Form Choice
	Who  Person
	// Text is what the person typed, as they saw it: entities, links, emoji and mentions
	// are decoded, and the lines of a block quote start with ">". A mention of the bot
	// at its start or end is left out.
	Text string
	// Parts is all else that the message says.
	Parts    []Part
	Files    []File
	Location *Location
	Sent     time.Time
	// Edited is when the person last changed the text, or zero. A link preview that
	// appears is no edit.
	Edited time.Time
	// ToBot is set if the message mentions the bot, or is a direct message to it. Such
	// a message is heard even if it stands under no other, with an empty Root.
	ToBot bool
	// UnderBot is set if the bot wrote Root.
	UnderBot bool
	// Implied is set if Root is only the card above a direct message, which may instead
	// be a command, or meant for another card.
	Implied bool
}

// Part is a piece of a message that the person did not type.
type Part struct {
	Kind PartKind `json:"kind"`
	// From is who wrote a Quote, if that is known.
	From string `json:"from,omitempty"`
	Text string `json:"text"`
}

// PartKind says what a Part is. The agent sees it as the part's label.
type PartKind string

// The kinds of part.
const (
	// Quote is a message that was forwarded or shared. Its files are among the Reply's.
	Quote PartKind = "quote"
	// Table has one row on each line, with " | " between its cells.
	Table PartKind = "table"
	// Transcript is what the platform heard in a recording.
	Transcript PartKind = "transcript"
	Poll       PartKind = "poll"
	Sticker    PartKind = "sticker"
	Contact    PartKind = "contact"
	Checklist  PartKind = "checklist"
	// Caption is a file's name and the alt text that the person gave it.
	Caption PartKind = "caption"
	// Link is a preview of a page, or something kept elsewhere, with its address.
	Link PartKind = "link"
	// Unreadable names something that the adapter cannot pass on, such as "a canvas".
	Unreadable PartKind = "unreadable"
)

// Location is where a person is. Accuracy is in metres, or zero.
type Location struct {
	Lat      float64 `json:"lat"`
	Lng      float64 `json:"lng"`
	Accuracy float64 `json:"accuracy,omitempty"`
}

// Value is the body of a location entry, or null for a nil Location.
func (l *Location) Value() (body mess.Value) {
	if l == nil {
		return body
	}
	if body = mess.Map().With("lat", mess.Float(l.Lat)).With("lng", mess.Float(l.Lng)); l.Accuracy > 0 {
		body = body.With("accuracy", mess.Float(l.Accuracy))
	}
	return body
}

// Thumb is a 👍 or 👎, in any skin tone, that a person put on a message.
type Thumb struct {
	// Origin may have only its Server, if On is unique among all of the bot's channels.
	Origin
	// On is the ID of the message, as in Post.ID.
	On  string
	Who Person
	Up  bool
}

// File is an attachment that has yet to be downloaded. It holds no secret and
// stays usable after a restart.
type File struct {
	Name string
	// Size is what the platform claims, or zero.
	Size int64
	// Source is the adapter's note of where to get it.
	Source string
	// Thumbnail is the Source of a JPEG or PNG that the platform made of it, if any.
	Thumbnail string
}
