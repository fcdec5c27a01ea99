package intake

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
)

// event is a click or a reply. Its JSON is stored, so its names must not change.
type event struct {
	ID string `json:"id"`
	// Ref is empty while a reply's Root is not known to be one of our cards.
	Ref  mess.Ref  `json:"ref,omitempty"`
	Root string    `json:"root,omitempty"`
	Sent time.Time `json:"sent"`
	// Stamp is a reply's time by the platform's clock, which may be ahead of ours.
	Stamp time.Time `json:"stamp,omitzero"`

	User     string   `json:"user"`
	Name     string   `json:"name,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	Outsider bool     `json:"outsider,omitempty"`

	Action    channels.Action  `json:"action"`
	Arg       string           `json:"arg,omitempty"`
	Submitted bool             `json:"submitted,omitempty"`
	Text      string           `json:"text,omitempty"`
	Entries   []channels.Entry `json:"entries,omitempty"`
	Parts     []channels.Part  `json:"parts,omitempty"`
	Files     []remoteFile     `json:"files,omitempty"`

	Location *channels.Location `json:"location,omitempty"`

	ReplyID string `json:"reply_id,omitempty"`
	ReplyIn string `json:"reply_in,omitempty"`
	Edited  bool   `json:"edited,omitempty"`

	// Also is a second ID under which the event counts as heard.
	Also  string `json:"also,omitempty"`
	Thumb bool   `json:"thumb,omitempty"`
	// Deleted is the ID of a reply that has been deleted.
	Deleted string `json:"deleted,omitempty"`

	// stray is a buffered reply as it came, to be answered if it turns out to be to no card.
	stray  *channels.Reply
	stored bool
	// answer takes what came of a click. Its handler and apply race to set claimed:
	// if apply wins, the handler must wait for that.
	answer  chan outcome
	claimed atomic.Bool
}

type remoteFile struct {
	Name      string `json:"name"`
	Size      int64  `json:"size,omitempty"`
	Source    string `json:"source"`
	Thumbnail string `json:"thumbnail,omitempty"`
}

func newEvent(id string, who channels.Person, text string, files []channels.File, sent time.Time) *event {
	e := &event{ID: id, Sent: sent, User: who.ID, Name: who.Name, Groups: who.Groups, Outsider: who.Outsider, Text: text}
	for _, f := range files {
		e.Files = append(e.Files, remoteFile(f))
	}
	return e
}

func fromClick(c channels.Click, ref mess.Ref, now time.Time) *event {
	e := newEvent(c.ID, c.Who, c.Text, c.Files, now)
	e.Ref, e.Action, e.Arg, e.Submitted, e.Entries = ref, c.Action, c.Arg, c.Submitted, c.Entries
	if c.Submitted {
		// A form that seemed to fail may be sent again. If it was changed first, it is news.
		e.ID += "@" + digest(c)
	}
	return e
}

// digest leaves out where the files are, since each try may upload them anew.
func digest(form channels.Click) string {
	content := fmt.Appendf(nil, "%q", form.Text)
	for _, entry := range form.Entries {
		content = fmt.Appendf(content, "%d%q%d", entry.Index, entry.Text, entry.Picked)
	}
	for _, f := range form.Files {
		content = fmt.Appendf(content, "%q%d", f.Name, f.Size)
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

func fromReply(r channels.Reply, ref mess.Ref, now time.Time) *event {
	e := newEvent(r.ID, r.Who, r.Text, r.Files, r.Sent)
	e.Ref, e.Root, e.Action, e.ReplyID, e.ReplyIn = ref, r.Root, channels.ActReply, r.ID, r.In
	e.Parts, e.Location = r.Parts, r.Location
	if r.Form != (channels.Choice{}) {
		e.Action, e.Arg, e.Submitted = r.Form.Action, r.Form.Arg, true
	}
	if !r.Edited.IsZero() {
		// An edit cannot add files, and the first ones have been taken.
		e.ID += "@" + strconv.FormatInt(r.Edited.UnixMicro(), 10)
		e.Sent, e.Edited, e.Files = r.Edited, true, nil
	}
	e.Stamp = e.Sent
	if e.Sent = e.Sent.UTC().Truncate(time.Millisecond); e.Sent.IsZero() || e.Sent.After(now) {
		e.Sent = now
	}
	return e
}

// firstHeard takes a missed reply as it stands now, as nobody saw what it said before an edit.
func firstHeard(r channels.Reply, ref mess.Ref, now time.Time) *event {
	version := fromReply(r, ref, now).ID
	r.Edited = time.Time{}
	e := fromReply(r, ref, now)
	if version != e.ID {
		e.Also = version
	}
	return e
}

func (e *event) isReply() bool { return e.ReplyID != "" }

func (e *event) who() channels.Person {
	return channels.Person{ID: e.User, Name: e.Name, Groups: e.Groups, Outsider: e.Outsider}
}

func (d *destination) arrivalID(e *event) string { return d.at.Name + ":" + e.ID }

func (d *destination) arrivals(events ...*event) []store.Arrival {
	arrivals := make([]store.Arrival, len(events))
	for i, e := range events {
		data, _ := json.Marshal(e) // It holds nothing that could fail to encode.
		arrivals[i] = store.Arrival{ID: d.arrivalID(e), Destination: d.at.Name, Sent: e.Sent, Event: data}
	}
	return arrivals
}
