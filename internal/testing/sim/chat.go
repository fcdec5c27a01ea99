// Package sim describes the simulated services that tests run against. The
// servers are in its subpackages. They listen on loopback, speak the real wire
// protocols, and are written from the vendors' documentation, never from our
// adapters, so that they can disagree with them.
package sim

import (
	"context"
	"time"
)

// Chat is a chat platform as its users see it. One test written against Chat
// runs on each of them.
type Chat interface {
	// Env holds the MESS_* variables that point a relay at Channel.
	Env() []string
	// Channel is a channel in which the bot may do everything.
	Channel() string
	AddChannel(name string) string
	AddPerson(name string) Person
	// DirectChannel is the conversation between the bot and one person.
	DirectChannel(Person) string

	// Messages lists a channel's top-level messages, oldest first.
	Messages(channel string) []Message
	// Thread lists what stands under a message, oldest first. Where the
	// platform has no threads, those are the replies to it.
	Thread(root Message) []Message
	// Private lists what the bot showed to this person alone, oldest first.
	Private(Person) []Message
	// Await returns once done reports true, asking again after each change.
	// done may call the other methods.
	Await(ctx context.Context, done func() bool) error

	// Click presses the button or picks the menu entry with this label, as the
	// message stood when it was read, and returns once the bot has acknowledged
	// it. It fails where a person would see "This interaction failed".
	Click(ctx context.Context, who Person, on Message, label string) (Ack, error)
	// Submit fills in a form that a click opened.
	Submit(ctx context.Context, who Person, form *Form, text string, files ...File) (Ack, error)
	// Command runs a slash command, such as "/mess". Its answer is in Private.
	Command(ctx context.Context, who Person, channel, command string) error
	// Reply writes under a message. text is what the person typed; the platform
	// encodes it as it would.
	Reply(who Person, root Message, text string, files ...File) Message
	// Post writes in a channel, under no other message.
	Post(who Person, channel, text string, files ...File) Message
	// BotMention is what a person types to mention the bot.
	BotMention() string
	// React puts an emoji, which may have a skin tone, on a message.
	React(who Person, on Message, emoji string)
	Edit(m Message, text string)
	Delete(m Message)

	// Inject makes the next calls of one kind go wrong.
	Inject(Fault)
	// Calls counts the calls of one kind so far, refused ones too.
	Calls(Call) int
	// SetBotAccess takes away, or gives back, the bot's right to post in a channel.
	SetBotAccess(channel string, allowed bool)
	// SetReachable cuts the sockets and refuses new ones, or allows them again.
	// Events in between are delivered only where there is no history; the REST API stays up.
	SetReachable(bool)
	// Connected reports whether a bot is receiving events.
	Connected() bool
	// Redeliver sends the last n events again.
	Redeliver(n int)
	// Violations lists the malformed requests that the platform rejected, and
	// the bad practice that it would have let pass. Any entry fails the test.
	Violations() []string
}

// Sparing is a Chat that lets a bot react with only some emoji, and one at a time.
type Sparing interface {
	InPlaceOf(emoji string) string
}

// Person is a member of the simulated server or workspace.
type Person struct{ ID, Name string }

// Message is a message as a reader sees it.
type Message struct {
	ID      string
	Channel string
	// Root is the ID of the message that this one stands under.
	Root    string
	Author  string
	FromBot bool
	// Text is all visible text, with the platform's escapes undone.
	Text string
	// Code holds the text of each block of code.
	Code []string
	// Buttons holds the labels of buttons and menu entries.
	Buttons []string
	// Pings holds whom the message notified: user and role IDs, or "everyone".
	Pings []string
	// HiddenLinks holds the targets of links shown under other words.
	HiddenLinks []string
	// Reactions holds the bot's reactions, as emoji.
	Reactions []string
	Files     []File
	Edits     int
	// Wire is the message as the platform stores it, in JSON.
	Wire []byte
}

// File is an upload. Type is what the sender's device claims, rightly or not.
type File struct {
	Name string
	Type string
	Data []byte
}

// Ack is the bot's immediate answer to a click or a submitted form.
type Ack struct {
	// Form is set if a form opened.
	Form *Form
	// Errors holds complaints shown inside a form that stayed open.
	Errors []string
}

// Call is a kind of request, named by its effect.
type Call string

// The calls that tests count and break.
const (
	PostCard   Call = "post card"      // a top-level message
	PostReply  Call = "post in thread" // a message under another
	EditCard   Call = "edit"
	OpenThread Call = "open thread"
	React      Call = "react"
	ReadBack   Call = "read history"
	Download   Call = "download"
	// AnyCall only counts. It is every request to the API, and nothing that is sent on a socket.
	AnyCall Call = "any"
)

// Fault makes the next Times calls of one kind go wrong. Zero Times means once.
type Fault struct {
	Call   Call
	Effect Effect
	Times  int
	// RetryAfter goes with RateLimited.
	RetryAfter time.Duration
	// Until goes with Stall: the answer is sent once it is closed.
	Until <-chan struct{}
}

// Effect is how a call goes wrong.
type Effect int

// The ways in which a call can go wrong.
const (
	// Unavailable answers 503 and does nothing.
	Unavailable Effect = iota + 1
	// LostAnswer does the work and answers 502.
	LostAnswer
	// LostRequest answers 502 and does nothing.
	LostRequest
	// RateLimited answers 429.
	RateLimited
	// Stall does the work and holds back the answer.
	Stall
	// SignInPage answers a download with an HTML page and status 200.
	SignInPage
	// Rejection refuses a message as Discord's AutoMod does. Only Discord has it.
	Rejection
)
