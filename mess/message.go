package mess

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Actor is an agent, a person or a robot.
type Actor struct {
	ID string `json:"id"`
	// Name is what they call themselves, if that is more than their ID.
	Name string `json:"name,omitempty"`
}

// Exchange is the actor for what happens by itself, such as expiry.
var Exchange = Actor{ID: "exchange"}

// String is the name to show.
func (a Actor) String() string { return cmp.Or(a.Name, a.ID) }

// Message is what one actor added to a thread at one time.
type Message struct {
	// ID is the part of the message's ref after the slash, such as "claim-001".
	// The request and acks have none.
	ID       string    `json:"id,omitempty"`
	From     Actor     `json:"from"`
	Received time.Time `json:"received"`
	// TypedAfter is set on a message that was typed into a file without a time.
	// It is the last time above it there, and identifies it in place of Received.
	TypedAfter time.Time `json:"typed_after,omitzero"`
	// Channel is the door that it came through, such as "mcp" or "slack".
	Channel string `json:"channel,omitempty"`
	Re      string `json:"re,omitempty"`
	Items   []Item `json:"items"`
	// Overruled is set on a message from a thread file that does not count as written:
	// a go-ahead that the agent never gave here, or a completion that lacks one.
	Overruled bool `json:"overruled,omitempty"`
	// Ignored is set on a message from a thread file that the request's Terms forbid. It
	// is kept, but changes nothing and is no part of the result.
	Ignored bool `json:"ignored,omitempty"`
	// Terms is set on the request, by Thread.WithTerms.
	Terms *Terms `json:"terms,omitempty"`
	// Vote is set by Apply on an approval that it has accepted. Whoever calls Apply
	// gives the Accounts, which must be all that are proven to be the sender's.
	Vote     Vote      `json:"vote,omitempty"`
	Accounts []Account `json:"accounts,omitempty"`
	// Extra holds what else stood beside these in a thread file.
	Extra Value `json:"extra,omitzero"`

	// request is the typed form of the request among Items. Only Items are stored,
	// so fields that we do not know survive.
	request *Request
}

// UnmarshalJSON reads a stored message, and parses its request.
func (m *Message) UnmarshalJSON(data []byte) error {
	type stored Message
	err := json.Unmarshal(data, (*stored)(m))
	*m = m.parsed()
	return err
}

// Item is one part of a message.
type Item struct {
	Kind Kind  `json:"kind"`
	Body Value `json:"body"`
}

// Kind is what an Item is. Kinds that we do not know are kept.
type Kind string

// The kinds.
const (
	VersionKind    Kind = "v"
	RequestKind    Kind = "request"
	StatusKind     Kind = "status"
	ResponseKind   Kind = "response"
	AnswerKind     Kind = "answer"
	ReplyKind      Kind = "reply"
	CancelKind     Kind = "cancel"
	QueryKind      Kind = "query"
	ConfigKind     Kind = "config"
	SuggestionKind Kind = "suggestion"
	AckKind        Kind = "ack"
)

var kinds = []Kind{
	VersionKind, RequestKind, StatusKind, ResponseKind, AnswerKind, ReplyKind,
	CancelKind, QueryKind, ConfigKind, SuggestionKind, AckKind,
}

// RequestItems makes the items of a message that opens a thread.
func RequestItems(body Value) []Item {
	return []Item{{VersionKind, Text("1.0.0")}, {RequestKind, body}}
}

// StatusItem makes a status item. The message may be empty.
func StatusItem(code Status, message string) Item {
	return Item{StatusKind, Map(Field{"code", Text(string(code))}).WithText("message", message)}
}

// ResponseItem makes a response item.
func ResponseItem(content ...Value) Item {
	return Item{ResponseKind, Map(Field{"content", List(content...)})}
}

// ItemList returns items as they are written: a list of one-key maps.
func ItemList(items []Item) Value {
	list := make([]Value, len(items))
	for i, item := range items {
		list[i] = Map(Field{string(item.Kind), item.Body})
	}
	return List(list...)
}

// Find returns the body of the last item of a kind.
func (m Message) Find(kind Kind) (Value, bool) {
	for _, item := range slices.Backward(m.Items) {
		if item.Kind == kind {
			return item.Body, true
		}
	}
	return Value{}, false
}

// Has reports whether m holds an item of one of these kinds.
func (m Message) Has(wanted ...Kind) bool {
	return slices.ContainsFunc(m.Items, func(item Item) bool { return slices.Contains(wanted, item.Kind) })
}

// Status returns the last status that m asks for, or "".
func (m Message) Status() Status {
	for _, item := range slices.Backward(m.effective()) {
		if code := item.status(); code != "" {
			return code
		}
	}
	return ""
}

func (i Item) status() Status {
	switch i.Kind {
	case CancelKind:
		return Cancelled
	case StatusKind:
		code, _ := ParseStatus(i.Body.Get("code").Scalar()) // Another tool's own code moves nothing.
		return code
	}
	return ""
}

// Confirm returns the agent's yes or no to a go-ahead, if m holds one.
func (m Message) Confirm() (confirm, given bool) {
	for _, item := range m.effective() {
		if confirm, given = item.confirm(); given {
			break
		}
	}
	return confirm, given
}

func (i Item) confirm() (confirm, given bool) {
	if i.Kind != AnswerKind && i.Kind != ReplyKind {
		return false, false
	}
	return i.Body.Get("confirm").Truth()
}

// Edited reports whether m repeats an earlier reply, as its author changed it.
func (m Message) Edited() bool {
	response, _ := m.Find(ResponseKind)
	edited, _ := response.Get("edited").Truth()
	return edited
}
