package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

func (m mailTools) register(ctx context.Context, args arguments) ([]wire.Content, error) {
	me, err := ops.RegisterAgent.Call(ctx, m.mail, mail.Registration{Name: args.word("name"), Bio: strings.TrimSpace(args.text("bio")), Secret: args.word("key")})
	shown := m.newFence().agentRow(me).With("message", mess.Text("This connection now acts as this agent."))
	if m.handle != "" {
		shown = shown.WithText(handleArgument, m.handle).With("message",
			sentence("Pass this %s to every mail tool to act as this agent. Without it you act as %s.", handleArgument, m.Agent))
	}
	if m.PublicURL != "" {
		shown = shown.WithText("wake", "listen_token gives a command that exits once you have mail.")
	} else if isPlainToken(me.Name) {
		shown = shown.With("wake", sentence("`mess-relay wait --mail %s` exits once you have mail.", me.Name))
	}
	return result(shown), err
}

// listenLoop asks again after a timeout, which has no body, and ends with a line or an error.
const listenLoop = `while line=$(curl -fsS --retry 5 --retry-connrefused -H 'Authorization: Bearer %s' '%s') && [ -z "$line" ]; do :; done; [ -n "$line" ] && echo "$line"`

func (m mailTools) listenToken(ctx context.Context, _ arguments) ([]wire.Content, error) {
	listen, err := ops.ListenToken.Call(ctx, m.mail, struct{}{})
	address := m.PublicURL + "/wait?agent=" + escape(listen.Agent)
	return result(mess.Map(
		field("token", mess.Text(listen.Secret)),
		field("url", mess.Text(address)),
		field("expires", moment(listen.Expires)),
		field("command", mess.Text(fmt.Sprintf(listenLoop, listen.Secret, address))),
		field("message", mess.Text("Read what the command's line names before you start it again. If it fails, call listen_token again.")),
	)), err
}

func (m mailTools) unregister(ctx context.Context, args arguments) ([]wire.Content, error) {
	gone, err := ops.UnregisterAgent.Call(ctx, m.mail, mail.Registration{Name: args.word("name"), Secret: args.word("key")})
	return result(mess.Map(field("removed", m.newFence().name(gone.Name)))), err
}

func (m mailTools) setStatus(ctx context.Context, args arguments) ([]wire.Content, error) {
	me, err := ops.SetStatus.Call(ctx, m.mail, mail.Status{Text: strings.TrimSpace(args.text("text"))})
	return result(m.newFence().agentRow(me)), err
}

func (m mailTools) getAgent(ctx context.Context, args arguments) ([]wire.Content, error) {
	agent, err := ops.Agent.Call(ctx, m.mail, mail.Lookup{Name: args.word("name")})
	return result(m.newFence().agentRow(agent)), err
}

func (f fence) agentRow(a mail.Agent) mess.Value {
	const profileBytes = 4 * mail.MaxProfile
	return present(
		field("name", f.name(a.Name)),
		field("bio", f.around(a.Name, prose(a.Bio, profileBytes))),
		field("status", f.around(a.Name, prose(a.Status, profileBytes))),
		field("registered", moment(a.Registered)),
	)
}

func roomRow(r mail.Room) mess.Value {
	return mess.Map(
		field("channel", token(r.Name)),
		field("posts", mess.Int(int64(r.Posts))),
		field("joined", mess.Bool(r.Joined)),
		field("unread", mess.Int(int64(r.Unread))),
		field("bridged", mess.Bool(r.Bridged)),
	)
}

func (m mailTools) listAgents(ctx context.Context, args arguments) ([]wire.Content, error) {
	return listPage(ctx, m.mail, args, "agents", ops.Agents.Call, m.newFence().agentRow)
}

func (m mailTools) listChannels(ctx context.Context, args arguments) ([]wire.Content, error) {
	return listPage(ctx, m.mail, args, "channels", ops.Rooms.Call, roomRow)
}

func listPage[T any](ctx context.Context, conn ops.Conn, args arguments, key string, list func(context.Context, ops.Conn, mail.Paging) (mail.Page[T], error), row func(T) mess.Value) ([]wire.Content, error) {
	paging, err := args.paging()
	if err != nil {
		return nil, err
	}
	page, err := list(ctx, conn, paging)
	rows := fill(roomBeside(mess.Value{}), page.Rows, row)
	return result(offsetPage(key, rows, page.More || len(rows) < len(page.Rows), paging.Offset+len(rows))), err
}

func offsetPage(key string, rows []mess.Value, more bool, next int) mess.Value {
	shown := mess.Map(field(key, mess.List(rows...)))
	if more {
		shown = shown.WithText("more", "There is more: call again with this offset.").With("offset", mess.Int(int64(next)))
	}
	return shown
}

func (a arguments) paging() (mail.Paging, error) {
	limit, limitErr := a.count("limit")
	offset, offsetErr := a.count("offset")
	return mail.Paging{Limit: limit, Offset: offset}, cmp.Or(limitErr, offsetErr)
}

func (m mailTools) deliver(ctx context.Context, args arguments, question bool) (mail.Posted, error) {
	return ops.SendMail.Call(ctx, m.mail, mail.Letter{
		To: args.word("to"), Room: args.word("channel"), Body: args.text("body"),
		InReplyTo: mess.Ref(args.word("in_reply_to")), Question: question, Key: rand.Text(),
	})
}

func (m mailTools) sendMessage(ctx context.Context, args arguments) ([]wire.Content, error) {
	posted, err := m.deliver(ctx, args, false)
	return result(m.newFence().posted(posted)), err
}

func (f fence) posted(p mail.Posted) mess.Value {
	shown := present(
		field("id", token(string(p.ID))),
		field("to", f.name(p.To)),
		field("channel", token(p.Room)),
		field("mentioned", mess.List(first(mess.Texts(p.Mentioned...).Items(), maxRows)...)),
	)
	if p.Repeated {
		return shown.WithText("message", "You had sent this already, so it was not sent again.")
	}
	return shown.WithText("message", "Sent.")
}

func (m mailTools) ask(ctx context.Context, args arguments) ([]wire.Content, error) {
	timeout, err := args.duration("timeout_seconds", defaultWait, relay.MaxWait)
	if err != nil {
		return nil, err
	}
	started := m.Clock.Now()
	question, err := m.deliver(ctx, args, true)
	if err != nil {
		return nil, err
	}
	f := m.newFence()
	waited, err := m.await(ctx, mail.Wait{ReplyTo: question.ID, Timeout: max(0, timeout-m.Clock.Since(started))})
	if err != nil {
		m.Log.Warn("the wait for a reply failed", "id", question.ID, "error", err)
	}
	shown := f.posted(question).With("timedOut", mess.Bool(waited.Reply == nil))
	if waited.Reply == nil {
		return result(shown.WithText("next", "No reply yet. It will come to your inbox; or repeat this call to wait on.")), nil
	}
	// Later on the client may have dropped the call without saying so, and the reply must stay unread.
	if m.Clock.Since(started) <= defaultWait {
		m.markRead(ctx, *waited.Reply)
	}
	return result(shown.With("reply", f.letter(*waited.Reply))), nil
}

func (m mailTools) await(ctx context.Context, w mail.Wait) (mail.Waited, error) {
	ctx, cancel := m.whileAlive(ctx)
	defer cancel()
	return ops.WaitForMail.Call(ctx, m.mail, w)
}

func (m mailTools) waitForMail(ctx context.Context, args arguments) ([]wire.Content, error) {
	timeout, err := args.duration("timeout_seconds", defaultWait, relay.MaxWait)
	if err != nil {
		return nil, err
	}
	waited, err := m.await(ctx, mail.Wait{Timeout: timeout})
	line := prose(waited.Line, maxListed)
	if !line.IsZero() {
		line = m.newFence().around(fromRelay, line) // Others chose the names in it.
	}
	return result(mess.Map(field("unread", line))), err
}

func (m mailTools) messageStatus(ctx context.Context, args arguments) ([]wire.Content, error) {
	var ids []mess.Ref
	for _, item := range args.Get("ids").Names("ids") {
		for id := range strings.FieldsSeq(item.Unwrapped("id").String()) {
			ids = append(ids, mess.Ref(id))
		}
	}
	if len(ids) == 0 {
		return nil, mess.Refuse(mess.Invalid, "ids is empty; give those that send_message or ask returned")
	}
	page, err := ops.ReadMail.Call(ctx, m.mail, mail.Query{IDs: ids})
	f := m.newFence()
	rows := fill(roomBeside(mess.Value{}), page.Rows, func(each mail.Message) mess.Value {
		return present(
			field("id", token(string(each.ID))),
			field("to", f.name(each.To)),
			field("state", token(string(each.State))),
			field("reply", token(string(each.Reply))),
		)
	})
	return result(mess.Map(field("messages", mess.List(rows...)))), err
}

func (m mailTools) readInbox(ctx context.Context, args arguments) ([]wire.Content, error) {
	return m.read(ctx, args, mail.Query{})
}

func (m mailTools) readConversation(ctx context.Context, args arguments) ([]wire.Content, error) {
	return m.read(ctx, args, mail.Query{With: args.word("name")})
}

func (m mailTools) readChannel(ctx context.Context, args arguments) ([]wire.Content, error) {
	return m.read(ctx, args, mail.Query{Room: args.word("channel")})
}

func (m mailTools) search(ctx context.Context, args arguments) ([]wire.Content, error) {
	return m.read(ctx, args, mail.Query{Search: &mail.Search{
		Text: strings.TrimSpace(args.text("text")), Room: args.word("channel"), From: args.word("from"), Since: args.word("since"), Until: args.word("until"),
	}})
}

// read marks as read only what its result has room for.
func (m mailTools) read(ctx context.Context, args arguments, q mail.Query) (_ []wire.Content, err error) {
	if q.Paging, err = args.paging(); err != nil {
		return nil, err
	}
	if q.UnreadOnly, err = args.flag("unread_only", true); err != nil {
		return nil, err
	}
	page, err := ops.ReadMail.Call(ctx, m.mail, q)
	if err != nil {
		return nil, err
	}
	rows := fill(roomBeside(mess.Value{}), page.Rows, m.newFence().letter)
	next := q.Offset + len(rows)
	// A read position moves only over what comes next, so a room's later pages stay unread.
	if marked := q.Search == nil && m.markRead(ctx, page.Rows[:len(rows)]...); marked && page.Unread && (q.Room == "" || q.Offset == 0) {
		next = q.Offset
	}
	shown := offsetPage("messages", rows, page.More || len(rows) < len(page.Rows), next)
	if len(rows) == 0 && page.Unread {
		shown = shown.WithText("note", "Nothing is unread. unread_only: false shows earlier messages.")
	}
	return result(shown), nil
}

// markRead reports whether it did. At worst, messages are shown again.
func (m mailTools) markRead(ctx context.Context, shown ...mail.Message) bool {
	if len(shown) == 0 || m.ReadOnly {
		return false
	}
	ids := make([]mess.Ref, len(shown))
	for i, each := range shown {
		ids[i] = each.ID
	}
	_, err := ops.MarkRead.Call(ctx, m.mail, mail.Reading{IDs: ids})
	if err != nil {
		m.Log.Warn("cannot mark mail as read", "error", err)
	}
	return err == nil
}

// letter always fits a page. Only a person's very long post, or a body of little
// but line breaks, has to be cut for that.
func (f fence) letter(m mail.Message) mess.Value {
	for limit := maxAlone; ; limit = limit * 3 / 4 {
		row := present(
			field("id", token(string(m.ID))),
			field("from", token(m.From.ID)),
			field("name", token(m.From.Name)),
			field("to", token(m.To)),
			field("channel", token(m.Room)),
			field("sent", moment(m.Sent)),
			field("in_reply_to", token(string(m.InReplyTo))),
			field("body", prose(m.Body, limit)),
		)
		if m.Person {
			row = row.With("person", mess.Bool(true))
		}
		if !m.Mine {
			row = f.around(m.From.ID, row)
		}
		if size(row) <= maxAlone {
			return row
		}
	}
}
