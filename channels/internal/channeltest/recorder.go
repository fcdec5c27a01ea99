package channeltest

import (
	"context"
	"strings"

	"messrelay/channels"
)

// Recorder is a Handler that hands a test every event. Set its functions
// before the platform runs.
type Recorder struct {
	Connections chan struct{}
	Statuses    chan channels.Status
	Clicks      chan channels.Click
	Replies     chan channels.Reply
	Deletions   chan Deletion
	Thumbs      chan channels.Thumb
	// Retractions are the calls of ReplyDeleted.
	Retractions chan Deletion

	// OnAct and OnHear answer an event once it has been recorded.
	OnAct   func(context.Context, channels.Click) (channels.Response, error)
	OnHear  func(context.Context, channels.Reply) error
	Listing channels.Listing
}

// Deletion is a call of CardDeleted or ReplyDeleted.
type Deletion struct {
	channels.Origin
	ID string
}

// NewRecorder returns a Recorder that accepts everything.
func NewRecorder() *Recorder {
	const room = 1024
	return &Recorder{
		Connections: make(chan struct{}, room),
		Statuses:    make(chan channels.Status, room),
		Clicks:      make(chan channels.Click, room),
		Replies:     make(chan channels.Reply, room),
		Deletions:   make(chan Deletion, room),
		Thumbs:      make(chan channels.Thumb, room),
		Retractions: make(chan Deletion, room),
		OnAct: func(context.Context, channels.Click) (channels.Response, error) {
			return channels.Response{Notice: "Noted"}, nil
		},
		OnHear:  func(context.Context, channels.Reply) error { return nil },
		Listing: channels.Listing{Footer: "Nothing is open"},
	}
}

// Connected implements channels.Handler.
func (r *Recorder) Connected() { r.Connections <- struct{}{} }

// Status implements channels.Handler.
func (r *Recorder) Status(s channels.Status) { r.Statuses <- s }

// Act implements channels.Handler.
func (r *Recorder) Act(ctx context.Context, click channels.Click) (channels.Response, error) {
	r.Clicks <- click
	return r.OnAct(ctx, click)
}

// Hear implements channels.Handler.
func (r *Recorder) Hear(ctx context.Context, reply channels.Reply) error {
	r.Replies <- reply
	return r.OnHear(ctx, reply)
}

// Vote implements channels.Handler.
func (r *Recorder) Vote(_ context.Context, thumb channels.Thumb) error {
	r.Thumbs <- thumb
	return nil
}

// ReplyDeleted implements channels.Handler.
func (r *Recorder) ReplyDeleted(_ context.Context, where channels.Origin, id string) error {
	r.Retractions <- Deletion{where, id}
	return nil
}

// CardDeleted implements channels.Handler.
func (r *Recorder) CardDeleted(_ context.Context, where channels.Origin, id string) {
	r.Deletions <- Deletion{where, id}
}

// List implements channels.Handler.
func (r *Recorder) List(context.Context, channels.Origin, channels.Person) (channels.Listing, error) {
	return r.Listing, nil
}

// Word implements channels.Handler.
func (r *Recorder) Word(_ channels.Origin, m channels.Mishap) string {
	return strings.ReplaceAll(string(m), "_", " ")
}

// Command implements channels.Handler.
func (r *Recorder) Command(ctx context.Context, where channels.Origin, who channels.Person, _ string) (channels.Listing, error) {
	return r.List(ctx, where, who)
}
