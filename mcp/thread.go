package mcp

import (
	"context"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// readThread returns a page of a thread, of its envelope or of its last message.
func (c *connection) readThread(ctx context.Context, at address) (mess.Value, error) {
	read := ops.Read
	if at.part == envelopePart {
		read = ops.Get
	}
	view, err := read.Call(ctx, c.Exchange, requests.Lookup{Ref: at.ref})
	if err != nil {
		return mess.Value{}, err
	}
	f, t := c.newFence(), view.Thread
	envelope := extend(f.envelope(t, maxIntentBytes), field("client_id", f.name(t.ClientID)))
	switch at.part {
	case envelopePart:
		return f.page(envelope, at.cursor, history(t), unknownFields(t))
	case latestPart:
		return f.latest(t, at.cursor)
	}
	return f.page(mess.Map(field("envelope", envelope)), at.cursor, messages(t, t.Messages), attachments(t))
}

// latest shows the last message by itself, or as a page if it needs several.
func (f fence) latest(t mess.Thread, cursor string) (mess.Value, error) {
	page, err := f.page(mess.Map(), cursor, messages(t, t.Messages[max(0, len(t.Messages)-1):]))
	if rows := page.Get("messages").Items(); len(rows) == 1 && rows[0].Get("part").IsZero() {
		return rows[0], err
	}
	return page, err
}

func messages(t mess.Thread, list []mess.Message) section {
	return section{"messages", len(list), func(i int) (mess.Value, string) {
		m := list[i]
		row := mess.Map().WithText("from", m.From.ID).WithText("name", m.From.Name)
		row = extend(row, field("received", moment(m.Received))).WithText("channel", m.Channel).WithText("re", m.Re)
		if m.ID != "" {
			row = row.WithText("ref", t.MessageRef(m))
		}
		if m.Ignored {
			row = row.With("ignored", mess.Bool(true))
		}
		return extend(row, field("MESS", withResources(t, mess.ItemList(m.Items))), field("extra", m.Extra)), m.From.ID
	}}
}

// withResources gives each entry that names an attachment the URI to fetch it by.
func withResources(t mess.Thread, v mess.Value) mess.Value {
	switch v.Shape() {
	case mess.ListShape:
		items := make([]mess.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = withResources(t, item)
		}
		return mess.List(items...)
	case mess.MapShape:
		if a, stored := t.Attachment(v.Get("file").Scalar()); stored {
			return v.With("resource", contentURI(t.Ref, a.Name))
		}
		fields := make([]mess.Field, len(v.Fields()))
		for i, f := range v.Fields() {
			fields[i] = field(f.Key, withResources(t, f.Value))
		}
		return mess.Map(fields...)
	}
	return v
}

func attachments(t mess.Thread) section {
	return section{"attachments", len(t.Attachments), func(i int) (mess.Value, string) {
		return attachmentRow(t.Ref, t.Attachments[i]), fromFile
	}}
}

func history(t mess.Thread) section {
	return section{"history", len(t.History), func(i int) (mess.Value, string) {
		e := t.History[i]
		row := extend(mess.Map().WithText("action", e.Action), field("at", moment(e.At)))
		return row.WithText("by", e.By).WithText("ref", e.Ref).WithText("note", e.Note), e.By
	}}
}

func unknownFields(t mess.Thread) section {
	fields := t.Extra.Fields()
	return section{"extra", len(fields), func(i int) (mess.Value, string) { return mess.Map(fields[i]), fromFile }}
}
