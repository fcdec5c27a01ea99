package store

import (
	"cmp"
	"slices"
	"time"

	"messrelay/mess"
)

// Seq orders a tenant's writes.
type Seq uint64

// Record is a thread with all that the relay keeps about it. It is committed
// as one, so a change and the deliveries that it causes cannot come apart.
type Record struct {
	Thread mess.Thread `json:"thread"`
	// Kind never changes.
	Kind Kind `json:"kind,omitempty"`
	// Webhook is set on a Note that goes there alone.
	Webhook Webhook `json:"webhook,omitzero"`
	// Postmark is set on Mail.
	Postmark Postmark `json:"postmark,omitzero"`
	// Seq is set by the store each time that the record is put.
	Seq Seq `json:"seq"`
	// Revision counts the changes to Thread, from 1.
	Revision int `json:"revision"`
	// Read is the Revision that the agent last read.
	Read int `json:"read,omitempty"`
	// Owner is the connection that made the request.
	Owner string `json:"owner,omitempty"`
	// Sender is the agent behind a post in a room, if it posted under another name.
	Sender string `json:"sender,omitempty"`
	// Aliases are other names for the record. Each points to the last record
	// that was put with it newly in this list.
	Aliases []string `json:"aliases,omitempty"`

	// Announced is when people could first see the request. It is zero while that
	// waits for its time or for other requests.
	Announced time.Time `json:"announced,omitzero"`
	// Quiet is set on a request that gets no cards here, as it is old or has
	// cards elsewhere.
	Quiet bool `json:"quiet,omitempty"`
	// Imported is set on a request that came from a file.
	Imported bool `json:"imported,omitempty"`
	// Corrected is the final status that was undone by what a file showed to have happened earlier.
	Corrected mess.Status `json:"corrected,omitempty"`
	// LostClaims are those that a file showed to have come second.
	LostClaims []LostClaim `json:"lost_claims,omitempty"`
	// Untied is set on an imported request until its depends_on has been resolved into Needs.
	Untied bool `json:"untied,omitempty"`
	// Needs lists the requests that must finish first; NeededBy is its reverse.
	Needs    []mess.Ref `json:"needs,omitempty"`
	NeededBy []mess.Ref `json:"needed_by,omitempty"`
	Approval Approval   `json:"approval,omitzero"`
	// AdminApprovals are each admin's. Approval.By is the one with whom they were enough.
	AdminApprovals []mess.Approval `json:"admin_approvals,omitempty"`
	// HeldMessages are an agent's later messages that need approval, oldest first.
	HeldMessages []HeldMessage `json:"held_messages,omitempty"`
	// Declines are those that left the request open for others.
	Declines []Decline `json:"declines,omitempty"`
	// Sources say which messages were replies in chat, so that deleting one erases it.
	Sources []Source `json:"sources,omitempty"`
	// Unscrubbed is set from an erasure until the store's files are rid of its words,
	// and of the Orphans: the blobs that it showed.
	Unscrubbed bool     `json:"unscrubbed,omitempty"`
	Orphans    []string `json:"orphans,omitempty"`
	// Nudged is when a silent executor was last nudged.
	Nudged time.Time `json:"nudged,omitzero"`
	// WakeAt is when something is next due, or zero.
	WakeAt     time.Time  `json:"wake_at,omitzero"`
	Deliveries []Delivery `json:"deliveries,omitempty"`
}

// Kind says what a record's thread is about. All but a request have a ref without a
// serial. A note and mail are final from the start.
type Kind string

// The kinds.
const (
	Request Kind = ""
	// Note is told to people, who may reply.
	Note Kind = "note"
	// Mail is a note to an agent or a room.
	Mail Kind = "mail"
	// Prompt is a request from a coding agent's host, which may hold secrets.
	Prompt Kind = "prompt"
	// AnyKind is for a Query alone.
	AnyKind Kind = "any"
)

// Decline is one person's no. It also speaks for the channel of the card that
// they used, if they used one.
type Decline struct {
	By          string    `json:"by"`
	Destination string    `json:"destination,omitempty"`
	At          time.Time `json:"at"`
}

// Source is the reply in chat that a message was made of.
type Source struct {
	Destination string `json:"destination"`
	// Post is the ID of the card that it stands under.
	Post  string `json:"post"`
	Reply string `json:"reply"`
	// Received is the message's, whose ID a merge may change.
	Received time.Time `json:"received"`
}

// Webhook is an address that a client gave. Its URL is a secret, and is stored sealed.
type Webhook struct {
	URL string `json:"url"`
	// Foreign is set unless the client was on the daemon's own machine.
	Foreign bool `json:"foreign,omitempty"`
	// Token is the ID of the issued token that gave it, with which it ends.
	Token string `json:"token,omitempty"`
}

// Postmark ties mail to agents' registrations, which a reused name does not inherit.
type Postmark struct {
	// From is empty for a person, and To for a post in a room.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Position is a post's in its room, from 1.
	Position int `json:"position,omitempty"`
	// Unread lists the keys in State that mark this mail as unread. They are removed with it.
	Unread []string `json:"unread,omitempty"`
}

// LostClaim is the later of two claims that did not know of each other.
type LostClaim struct {
	By mess.Actor `json:"by"`
	To mess.Actor `json:"to"`
}

// Approval says whether a request needs an admin's consent, and who gave it.
type Approval struct {
	Required bool       `json:"required"`
	By       mess.Actor `json:"by,omitzero"`
}

// AwaitingApproval reports whether the request lacks the approval that it needs. No
// executor may learn of it, even if it ends without one.
func (r Record) AwaitingApproval() bool { return r.Approval.Required && r.Approval.By.ID == "" }

// Agent is who the record counts against, for limits and for turns in the outbox.
func (r Record) Agent() string { return cmp.Or(r.Sender, r.Thread.Requestor) }

// Unread reports whether the thread has ended with something new for the agent.
func (r Record) Unread() bool {
	return r.Thread.Status.Final() && r.Read < r.Revision && r.Kind != Prompt
}

// Undelivered reports whether the outbox has work for the thread.
func (r Record) Undelivered() bool { return slices.ContainsFunc(r.Deliveries, Delivery.Unfinished) }

// Delivery is a thread's entry in the outbox for one destination. It means
// "make the card there match the thread".
type Delivery struct {
	Destination string `json:"destination"`
	// Key names the card on the platform.
	Key   string        `json:"key"`
	State DeliveryState `json:"state"`
	// Problem is why the last try failed.
	Problem string `json:"problem,omitempty"`
	// Queued is when the unfinished work began.
	Queued time.Time `json:"queued"`
	// Asked is when the card was first called for, and Reminded its last reminder.
	Asked    time.Time `json:"asked,omitzero"`
	Reminded time.Time `json:"reminded,omitzero"`
	// Sending is set once a card may have reached a destination that has no history.
	Sending bool `json:"sending,omitempty"`
	// Post is zero until the card is known to stand.
	Post Post `json:"post,omitzero"`
	// Vouched is set on an uncertain card that a person says is there, until its Post is known.
	Vouched bool `json:"vouched,omitempty"`
	// Shown is a digest of the card as it stands.
	Shown string `json:"shown,omitempty"`
	// Tasks are what must still be done in the card's conversation, in order.
	Tasks []Task `json:"tasks,omitempty"`

	// Said lists the IDs of the bot's remarks, where the platform cannot find them again.
	Said []string `json:"said,omitempty"`
	// Heard lists the IDs of the replies that have been applied.
	Heard []string `json:"heard,omitempty"`
	// Cursor is how far the conversation's history has been read.
	Cursor string `json:"cursor,omitempty"`
	// Incomplete is set while replies before those in Heard may have been missed.
	Incomplete bool `json:"incomplete,omitempty"`
	// Offered is set once the bot has offered Done there.
	Offered bool `json:"offered,omitempty"`
	// ForAdmin is set on a notification that asks only for the request's approval.
	ForAdmin bool `json:"for_admin,omitempty"`
}

// Unfinished reports whether the outbox will come back to d by itself.
func (d Delivery) Unfinished() bool {
	return d.State == Queued || d.State == Waiting || d.State == Retry
}

// Stuck reports whether the outbox has given d up, until someone steps in.
func (d Delivery) Stuck() bool { return d.State == Failed || d.State == Uncertain }

// Unplaced reports whether d's card may have been posted, and only a person can say where.
func (d Delivery) Unplaced() bool { return d.Post.ID == "" && (d.State == Uncertain || d.Vouched) }

// DeliveryState is how far a Delivery has got.
type DeliveryState string

// The states.
const (
	Queued    DeliveryState = "queued"
	Waiting   DeliveryState = "waiting"
	Retry     DeliveryState = "retry"
	Delivered DeliveryState = "delivered"
	Failed    DeliveryState = "failed"
	// Uncertain may have arrived, and history cannot be read to find out.
	Uncertain DeliveryState = "uncertain"
)

// Post is where a card stands, as its adapter describes it.
type Post struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	Thread  string `json:"thread,omitempty"`
	URL     string `json:"url,omitempty"`
}

// Task is one thing to do in a card's conversation: show a Message or the Rest,
// say a Notice, React or Wipe.
type Task struct {
	// Key names the task, and the remarks that it posts.
	Key string `json:"key"`
	// Open does nothing. Backups may hold it, and are refused for a field that is not known.
	Open bool `json:"open,omitempty"`
	// Message is the ID of one of the thread's messages.
	Message string `json:"message,omitempty"`
	// Held is the number of a HeldMessage, to be shown to those who judge it.
	Held int `json:"held,omitempty"`
	// Rest shows what the card had no room for.
	Rest bool `json:"rest,omitempty"`
	// CardFiles adds to the Rest the files that were refused on the card.
	CardFiles bool `json:"card_files,omitempty"`

	Notice string `json:"notice,omitempty"`
	// For is the person whom a Notice is for, or whom a Message pings.
	For string `json:"for,omitempty"`
	// While makes the Notice a reminder: it is said aloud, with a ping, and only
	// if the thread still has this status.
	While mess.Status `json:"while,omitempty"`
	// OfferDone puts a Done button on the Notice.
	OfferDone bool `json:"offer_done,omitempty"`

	// Wipe deletes all that the bot has said there. Rename also gives the thread its
	// name anew, and takes the files off the card.
	Wipe   bool `json:"wipe,omitempty"`
	Rename bool `json:"rename,omitempty"`

	React   string `json:"react,omitempty"`
	ReplyID string `json:"reply_id,omitempty"`
	ReplyIn string `json:"reply_in,omitempty"`
}
