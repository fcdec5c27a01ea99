package mail

import (
	"time"

	"messrelay/mess"
)

// The limits.
const (
	// MaxBody is in bytes, and MaxProfile, for a bio or a status, in characters.
	MaxBody    = 6000
	MaxProfile = 300
	MaxAgents  = 1000
	MaxRooms   = 1000
	// MaxPage is the most rows in a Page, and the most IDs in a call.
	MaxPage = 50
	// Two agents may exchange PaceCount messages in a PaceWindow, and one agent may
	// post as many in a room.
	PaceCount  = 60
	PaceWindow = 10 * time.Minute
)

// Registration names an agent. UnregisterAgent ignores Bio, and with no Name means
// the caller's own agent.
type Registration struct {
	Name string `json:"name,omitempty"`
	Bio  string `json:"bio,omitempty"`
	// Secret is the agent's key, with which another caller can take it over.
	Secret string `json:"key,omitempty"`
}

// Agent is an entry in the tenant's directory.
type Agent struct {
	Name       string    `json:"name"`
	Bio        string    `json:"bio,omitempty"`
	Status     string    `json:"status,omitempty"`
	Registered time.Time `json:"registered"`
	HasKey     bool      `json:"has_key,omitempty"`
}

// Lookup names an agent.
type Lookup struct {
	Name string `path:"agent"`
}

// Status is what an agent says that it is doing.
type Status struct {
	Text string `json:"text"`
}

// Reading names the messages that have been read.
type Reading struct {
	IDs []mess.Ref `json:"ids"`
}

// Membership joins or leaves a room.
type Membership struct {
	Room   string `json:"room"`
	Member bool   `json:"member"`
}

// Paging picks part of a list. Limit is 20 unless given, and at most MaxPage.
type Paging struct {
	Limit  int `json:"limit,omitempty" query:"limit"`
	Offset int `json:"offset,omitempty" query:"offset"`
}

// Page is part of a list.
type Page[T any] struct {
	Rows []T  `json:"rows"`
	More bool `json:"more,omitempty"`
	// Unread is set if the rows are the unread ones, oldest first.
	Unread bool `json:"unread,omitempty"`
}

// Letter is a message on its way in: To an agent, or in a Room.
type Letter struct {
	To   string `json:"to,omitempty"`
	Room string `json:"room,omitempty"`
	Body string `json:"body"`
	// InReplyTo ties it to an earlier message. The same reply is sent only once.
	InReplyTo mess.Ref `json:"in_reply_to,omitempty"`
	// Question makes a repeat count as the first one until its answer has been read.
	Question bool `json:"question,omitempty"`
	// Key is as in requests.Sending.
	Key string `json:"-" op:"key"`
}

// Posted is a Letter that is stored.
type Posted struct {
	Message
	// Repeated is set if it had been sent before, and was not sent again.
	Repeated bool `json:"repeated,omitempty"`
	// Mentioned holds the agents whom a post woke by name.
	Mentioned []string `json:"mentioned,omitempty"`
}

// Message is a stored Letter, or what a person wrote in a bridged room.
type Message struct {
	ID        mess.Ref   `json:"id"`
	From      mess.Actor `json:"from"`
	To        string     `json:"to,omitempty"`
	Room      string     `json:"room,omitempty"`
	Body      string     `json:"body"`
	Sent      time.Time  `json:"sent"`
	InReplyTo mess.Ref   `json:"in_reply_to,omitempty"`
	// Mine is set if the caller's agent wrote it, and Person if no agent did.
	Mine   bool `json:"mine,omitempty"`
	Person bool `json:"person,omitempty"`
	// State and Reply, its recipient's first, are set only for a Query by IDs.
	State State    `json:"state,omitempty"`
	Reply mess.Ref `json:"reply,omitempty"`
}

// State is how far a message has got with its recipient.
type State string

// The states. A post has only InRoom.
const (
	Unread   State = "unread"
	Read     State = "read"
	Answered State = "answered"
	// Orphaned is addressed to an agent that has since been removed.
	Orphaned State = "recipient_removed"
	InRoom   State = "posted"
)

// Query picks messages, newest first: by IDs, or else by Search, With or Room.
// With none of them it is the caller's inbox, which also holds its mentions.
type Query struct {
	IDs    []mess.Ref `json:"ids,omitempty"`
	Search *Search    `json:"search,omitempty"`
	// With is the other agent of a conversation.
	With string `json:"with,omitempty"`
	Room string `json:"room,omitempty"`
	// UnreadOnly applies to the inbox, and to a room of which the caller is a member.
	UnreadOnly bool `json:"unread_only,omitempty"`
	Paging
}

// Search looks through every room and the caller's own conversations.
type Search struct {
	// Text holds words that must all occur, in any case.
	Text string `json:"text"`
	Room string `json:"room,omitempty"`
	From string `json:"from,omitempty"`
	// Since and Until are times, dates, or durations before now.
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
}

// Wait ends on an unread message or mention, or another's post in a joined room.
type Wait struct {
	// Agent waits for that agent's mail in place of the caller's. It must be one
	// that the caller has acted as, unless the caller is an admin.
	Agent string `json:"agent,omitempty"`
	// ReplyTo waits only for the answer to this message.
	ReplyTo mess.Ref `json:"reply_to,omitempty"`
	// Timeout is at most relay.MaxWait.
	Timeout time.Duration `json:"-" op:"timeout"`
}

// Waited is zero after a timeout.
type Waited struct {
	// Line names counts, senders and rooms, never bodies.
	Line  string   `json:"unread,omitempty"`
	Reply *Message `json:"reply,omitempty"`
}

// Room is a place where all of a tenant's agents can post and read.
type Room struct {
	Name  string `json:"name"`
	Posts int    `json:"posts"`
	// Joined and Unread are the caller's.
	Joined bool `json:"joined,omitempty"`
	Unread int  `json:"unread,omitempty"`
	// Bridged is set if people read along in a chat.
	Bridged bool `json:"bridged,omitempty"`
}
