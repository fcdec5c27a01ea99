package planner

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// maxHeld is how many messages may wait in one thread, and how many verdicts are kept.
const maxHeld = 10

// Hold takes a message that the thread would accept, from a sender who needs approval.
// files are those stored for its inline ones.
//
// A withdrawal takes effect at once, without its words: it asks nothing of anyone, and
// people should not work on while an admin sleeps. All else waits, a bare go-ahead too,
// since that sets a person to do what no admin has seen.
func (l *Planner) Hold(r store.Record, m mess.Message, files []mess.Attachment, role mess.Role, now time.Time) (store.Record, error) {
	m.Items = onlyShown(replaceFiles(m.Items, func(int) mess.Value { return mess.Map().WithText("file", "data:;base64,") }))
	if withdrawal, ok := bareWithdrawal(m); ok {
		next, err := mess.Apply(r.Thread, withdrawal, role)
		if err != nil {
			return r, err
		}
		r, m = l.Advance(r, next, "", now), wordsOf(m)
		if r.AwaitingApproval() || len(m.Content()) == 0 || len(r.Waiting()) >= maxHeld {
			return r, nil
		}
	}

	waiting := r.Waiting()
	switch {
	case r.AwaitingApproval() && r.Thread.Status.Final():
		return r, mess.Refuse(mess.AlreadyFinal, "%s ended without approval, so nobody would read this; make a new request", r.Thread.Ref)
	case slices.ContainsFunc(waiting, func(h store.HeldMessage) bool { return isRepeat(h, m, files) }):
		return r, nil
	case len(waiting) >= maxHeld:
		return r, mess.Refuse(mess.OverLimit, "%d messages for %s already wait for an admin's approval; wait on the ref until they are judged", maxHeld, r.Thread.Ref)
	}
	held := store.HeldMessage{Number: 1, State: store.HeldWaiting, Message: m, Files: files, Role: role}
	if n := len(r.HeldMessages); n > 0 {
		held.Number = r.HeldMessages[n-1].Number + 1
	}
	r.HeldMessages = append(forgetOldVerdicts(r.HeldMessages), held)
	r.Revision++
	r = l.askAdmins(r, now)
	if d, ok := DeliveryTo(r, l.Config.Approval.Channel); ok {
		Queue(&d, now, store.Task{Held: held.Number, For: l.UserOf(l.Destination(d.Destination).Link.Type, r.Approval.By)})
		r = WithDelivery(r, d)
	}
	return r, nil
}

// onlyShown drops the parts of a message that an approver is not shown, but a robot
// or a mirror would get.
func onlyShown(items []mess.Item) []mess.Item {
	var shown []mess.Item
	for _, item := range items {
		if item.Kind == mess.VersionKind {
			continue
		}
		if item.Body.Shape() == mess.MapShape {
			unseen := []string{"id", "re", "executor", "completed_at", "expired_at", "edited"}
			if item.Kind != mess.StatusKind {
				unseen = append(unseen, "code")
			}
			if _, given := (mess.Message{Items: []mess.Item{item}}).Confirm(); !given {
				unseen = append(unseen, "confirm")
			}
			item.Body = item.Body.Without(unseen...)
		}
		shown = append(shown, item)
	}
	return shown
}

// bareWithdrawal returns the part of a message that takes its request back, if any.
func bareWithdrawal(m mess.Message) (mess.Message, bool) {
	confirm, given := m.Confirm()
	switch status := m.Status(); {
	case given && !confirm:
		m.Items = []mess.Item{{Kind: mess.ReplyKind, Body: mess.Map().With("confirm", mess.Bool(false))}}
	case status == mess.Cancelled:
		m.Items = []mess.Item{{Kind: mess.CancelKind, Body: mess.Map()}}
	case status == mess.Expired, status == mess.Superseded:
		m.Items = []mess.Item{mess.StatusItem(status, "")}
	default:
		return m, false
	}
	return m, true
}

// wordsOf returns a message that says the same and changes no status.
func wordsOf(m mess.Message) mess.Message {
	m.Items = slices.Clone(m.Items)
	for i, item := range m.Items {
		if slices.Contains([]mess.Kind{mess.StatusKind, mess.CancelKind, mess.AnswerKind, mess.ReplyKind}, item.Kind) {
			m.Items[i] = mess.Item{Kind: mess.ResponseKind, Body: item.Body.Without("code", "confirm")}
		}
	}
	return m
}

func isRepeat(h store.HeldMessage, m mess.Message, files []mess.Attachment) bool {
	return h.Message.From.ID == m.From.ID && h.Message.Re == m.Re &&
		bytes.Equal(mess.ItemList(h.Message.Items).PlainJSON(), mess.ItemList(m.Items).PlainJSON()) &&
		slices.EqualFunc(h.Files, files, func(a, b mess.Attachment) bool { return a.SHA256 == b.SHA256 })
}

func forgetOldVerdicts(all []store.HeldMessage) []store.HeldMessage {
	return slices.DeleteFunc(slices.Clone(all), func(h store.HeldMessage) bool {
		return h.State != store.HeldWaiting && h.Number <= all[len(all)-1].Number-maxHeld
	})
}

// Shown returns a held message as those who judge it read it, and the files that it names.
func Shown(h store.HeldMessage) (m mess.Message, files []mess.Attachment) {
	m = h.Message
	m.Items = replaceFiles(m.Items, func(i int) mess.Value {
		named, _ := mess.Thread{Attachments: files}.Attach(h.Files[i])
		files = named.Attachments
		file := files[i]
		file.Name = heldName(h.Number, file.Name)
		return file.Entry()
	})
	for i := range files {
		files[i].Name = heldName(h.Number, files[i].Name)
	}
	return m, files
}

func heldName(number int, name string) string { return fmt.Sprintf("held-%d-%s", number, name) }

// release adds an approved message to its thread, or reports that it no longer fits.
func (l *Planner) release(r store.Record, h store.HeldMessage, now time.Time) (_ store.Record, fits bool) {
	m := h.Message
	thread, items := Attach(r.Thread, m.Items, h.Files)
	m.Items, m.Received = items, now
	// A go-ahead is for the question that it answered, not for one that came later.
	if _, given := m.Confirm(); given {
		if question, open := thread.Question(); !open || thread.MessageRef(question) != m.Re {
			return r, false
		}
	}
	next, err := mess.Apply(thread, m, h.Role)
	if err != nil {
		return r, false
	}
	return l.Advance(r, next, l.Config.Approval.Channel, now), true
}
