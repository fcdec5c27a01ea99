package outbox

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/store"
	"messrelay/templates"
)

// maxRemarks is how many remarks one text may take before it goes as a file instead.
const maxRemarks = 5

// remarks returns what a task says, in pieces that the platform takes.
func (q *queue) remarks(t mess.Thread, d store.Delivery, task store.Task) []channels.Remark {
	if task.While != "" && task.While != q.to.Sees(t).Status {
		return nil
	}
	// Without a thread to hold it, the conversation is left to the web inbox.
	if task.Message != "" && q.to.OneWay() != nil {
		return nil
	}
	text, uploads := task.Notice, []channels.Upload(nil)
	if task.Rest {
		text, uploads = q.rest(t, task.CardFiles)
	} else if task.Held > 0 {
		text, uploads = q.awaitingApproval(t, task.Held)
	} else if i := slices.IndexFunc(t.Messages, func(m mess.Message) bool { return m.ID == task.Message }); i > 0 {
		if card, _ := q.to.Card(store.Record{Thread: t}, d.Key); task.For == "" && q.to.Templates.Repeats(card, t, t.Messages[i]) {
			return nil
		}
		text, uploads = q.to.Templates.Update(t, t.Messages[i]), q.uploads(t, t.Messages[i].Content())
	}

	limits := q.platform.Limits()
	var remarks []channels.Remark
	if blocks := markdown.ParseFences(text); (task.Message != "" || task.Held > 0) && channels.HoldsCode(blocks...) {
		shown, whole := limits.FitDetails(blocks, limits.Remark, q.to.Templates.More)
		remarks, text = []channels.Remark{{Details: shown}}, ""
		if !whole {
			var file []channels.Upload
			text, file = q.inFull(t.Ref, blocks, shown)
			uploads = append(file, uploads...)
		}
	}
	pieces := limits.Split(text)
	limit := ""
	if limits.Upload > 0 {
		limit = files.Size(limits.Upload)
	}
	switch {
	case len(pieces) <= maxRemarks:
	case limits.Upload == 0:
		pieces = append(pieces[:maxRemarks], q.notice(templates.RestLeftOut, t, templates.Detail{}))
	default:
		pieces = []string{pieces[0], q.notice(templates.RestInFile, t, templates.Detail{Limit: limit})}
		uploads = append([]channels.Upload{textFile(string(t.Ref)+".txt", text)}, uploads...)
	}
	for _, piece := range pieces {
		remarks = append(remarks, channels.Remark{Text: piece})
	}
	// One file a remark, so that one which is refused takes no other with it.
	for _, upload := range uploads {
		remark := channels.Remark{Files: []channels.Upload{upload}}
		if upload.Size == 0 {
			remark = channels.Remark{Text: q.notice(templates.FileNotShown, t, templates.Detail{Text: upload.Name})}
		} else if upload.Size > limits.Upload {
			remark = channels.Remark{Text: q.notice(templates.FileNotShown, t, templates.Detail{Text: upload.Name, Limit: limit})}
		}
		remarks = append(remarks, remark)
	}

	for i := range remarks {
		remarks[i].Key, remarks[i].Subject = task.Key+strconv.Itoa(i), q.to.Subject(t)
		remarks[i].Subject.Reminder = task.While != ""
		switch {
		case task.Notice != "" && !task.OfferDone && task.While == "":
			remarks[i].OnlyFor = task.For
		case i == 0 && task.For != "":
			remarks[i].Mentions = []channels.Mention{{Kind: channels.MentionUser, ID: task.For}}
		case i == 0 && task.While == mess.Pending:
			remarks[i].Mentions = q.mentions(t)
		}
	}
	if task.OfferDone && t.Status.Final() {
		return nil
	}
	if task.Held > 0 && len(remarks) > 0 {
		// The buttons come last, so that nobody approves before the files are there.
		if last := remarks[len(remarks)-1]; len(last.Files) > 0 {
			heading := q.notice(templates.MessageHeld, t, templates.Detail{Text: strconv.Itoa(task.Held)})
			remarks = append(remarks, channels.Remark{Key: task.Key + strconv.Itoa(len(remarks)), Text: heading})
		}
		last := &remarks[len(remarks)-1]
		last.Card, last.Buttons = d.Key, q.verdictButtons(t, task.Held)
	} else if offer := q.offerWith(t, task); offer != "" && len(remarks) > 0 {
		last := &remarks[len(remarks)-1]
		last.Card = d.Key
		last.Buttons = limits.FitButtons([]channels.Button{q.to.Templates.Button(t, channels.Choice{Action: offer})})
	}
	return remarks
}

// offerWith picks the button, if any, that goes under a task's remarks.
func (q *queue) offerWith(t mess.Thread, task store.Task) channels.Action {
	switch {
	case task.OfferDone:
		return channels.ActDone
	case q.to.Place().FormsOnly && t.AwaitsReply() && task.Message == t.Messages[len(t.Messages)-1].ID:
		// A final card has no buttons, and a typed reply could not be read.
		return channels.ActAnswer
	}
	return ""
}

func (q *queue) notice(n templates.Notice, t mess.Thread, detail templates.Detail) string {
	limits := q.platform.Limits()
	return limits.Cut(q.to.Templates.Notice(n, t, detail), limits.Remark)
}

// errUnconfirmed has history read once more before a remark is sent again.
var errUnconfirmed = &channels.Error{Kind: channels.Uncertain, Message: "looking for a message that may have been sent"}

// sayOnce posts a remark, unless it stands already.
func (q *queue) sayOnce(j *job, t mess.Thread, d store.Delivery, remark channels.Remark) *channels.Error {
	if j.said[remark.Key] {
		return nil
	}
	post, found := channels.Post(d.Post), false
	if j.remark.unconfirmed || j.resumed {
		failure := q.try(readHistory, func(ctx context.Context) (err error) {
			found, err = channels.HistoryOf(q.platform).FindRemark(ctx, post, remark.Key, d.Queued.Add(-clockSkew))
			return err
		})
		switch {
		case failure != nil && failure.Kind == channels.NoHistory:
			// Better to say it twice than not at all.
			j.remark, j.resumed = attempt{}, false
		case failure != nil:
			return failure
		case !found && j.remark.unconfirmed && !j.remark.miss():
			return errUnconfirmed
		}
	}

	if !found {
		remark.Sent = func(id string) {
			// If this fails, the remark only cannot be taken back.
			_ = q.save(t.Ref, d, func(_ store.Record, d *store.Delivery) { d.Said = append(slices.Clip(d.Said), id) })
		}
		send := func(ctx context.Context) error { return q.platform.Say(ctx, post, remark) }
		failure := q.try(say, send)
		if len(remark.Files) > 0 && isRefused(failure) {
			q.planner.Log.Warn("a file was refused", "ref", t.Ref, "destination", q.to.Name, "problem", failure.Message)
			remark.Text, remark.Files = q.notice(templates.FileNotShown, t, templates.Detail{Text: remark.Files[0].Name}), nil
			failure = q.try(say, send)
		}
		if isRejected(failure) {
			q.planner.Log.Error("a message was refused", "ref", t.Ref, "destination", q.to.Name, "problem", failure.Message)
		} else if failure != nil {
			j.remark.unconfirmed = failure.Kind == channels.Uncertain
			return failure
		}
	}
	if j.said == nil {
		j.said = map[string]bool{}
	}
	j.said[remark.Key] = true
	return nil
}

// rest returns the part of a request that its card has no room for.
func (q *queue) rest(t mess.Thread, withCardFiles bool) (string, []channels.Upload) {
	asked := mess.Open(t.Ref, t.Messages[0])
	asked.Attachments = t.Attachments
	card, overflow := q.to.Card(store.Record{Thread: asked}, "")
	onCard, uploads := q.requestFiles(t)
	if withCardFiles {
		uploads = append(onCard, uploads...)
	}
	if card.Uncut != nil {
		text, file := q.inFull(t.Ref, card.Uncut, card.Details)
		overflow, uploads = strings.TrimSpace(overflow+"\n\n"+text), append(file, uploads...)
	}
	return overflow, uploads
}

// requestFiles divides the agent's files between the card and its conversation.
func (q *queue) requestFiles(t mess.Thread) (onCard, beneath []channels.Upload) {
	limits := q.platform.Limits()
	room := limits.Upload
	for _, upload := range q.uploads(t, t.Request().Context) {
		if limits.CardFiles && upload.Size > 0 && upload.Size <= room && len(onCard) < mess.MaxFiles {
			onCard, room = append(onCard, upload), room-upload.Size
		} else {
			beneath = append(beneath, upload)
		}
	}
	return onCard, beneath
}

func (q *queue) uploads(t mess.Thread, content []mess.Entry) []channels.Upload {
	var uploads []channels.Upload
	for _, entry := range content {
		if file, ok := t.Attachment(entry.File); ok && file.SHA256 != "" {
			open := func() (io.ReadCloser, error) { return q.planner.Store.OpenBlob(q.ctx, q.planner.Name, file.SHA256) }
			// A file that is lost or damaged counts as empty, so it is named and not tried for ever.
			if blob, err := open(); err == nil {
				_ = blob.Close()
			} else if errors.Is(err, store.ErrNotFound) {
				file.Size = 0
			}
			uploads = append(uploads, channels.Upload{Name: file.Name, MIME: file.MIME, Size: file.Size, Open: open})
		}
	}
	return uploads
}
