package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/config"
	"messrelay/internal/notify"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// notifyURI holds the rules for notes, for a model whose instructions were summarised away.
const notifyURI = helpScheme + "://" + notifyPage

// notifyTools is the toolset for telling people things.
type notifyTools struct {
	*connection
}

func (n notifyTools) toolset() toolset {
	send := tool{
		name: "send",
		description: "Tell people something in their chat that needs no answer: finished, blocked, worth knowing. " +
			"If the rules for notes are no longer in your context, reread " + cmp.Or(n.Notes.File, notifyURI) + ".",
		effect: adds, run: n.send, required: []string{"message"},
		parameters: map[string]parameter{
			"message": aString("Markdown, up to 2000 characters."),
			"embed":   aFlag("As a card, up to 4096."),
		},
	}
	switch template := n.Notes.Template; {
	case n.Notes.Broken != nil:
		// Whatever the arguments, the answer must be what is wrong with the template.
		send.description, send.required, send.open = n.Notes.Instructions(), nil, true
	case template != nil:
		status := aString("")
		status.Enum = template.StatusNames()
		send.required = []string{"status", "title", "body"}
		send.parameters = map[string]parameter{
			"status": status,
			"title":  aString("A few words."),
			"body":   aString("What happened, and what you need."),
			"ticket": aString(""),
			"agent":  aString("Your name, if not the usual."),
			"model":  aString("Your model."),
			"repo":   aString("If not the working directory's."),
		}
	}
	send.parameters["in_reply_to"] = aString("The ref of a note or request that this is about.")
	return toolset{[]tool{send}, n.Notes.Instructions()}
}

func (n notifyTools) send(ctx context.Context, args arguments) ([]wire.Content, error) {
	text, embed, err := n.compose(args)
	if err != nil {
		return nil, err
	}
	sent, err := ops.Notify.Call(ctx, n.Exchange, notes.Message{Text: text, Unframed: !embed, InReplyTo: args.word("in_reply_to"), Webhook: n.Notes.Webhook.Reveal(), Workplace: n.workplace(ctx), Key: rand.Text()})
	if err != nil {
		return nil, err
	}
	n.cursor.sent(ctx, sent)
	f := n.newFence()
	shown := f.state(sent.Thread).WithText("message", n.outlook(sent))
	return result(extend(shown, f.delivery(sent.View, maxProblemBytes, maxProblems)...)), nil
}

func (n notifyTools) outlook(sent requests.Sent) string {
	const stored = "The note is stored, and goes out by itself."
	switch {
	case sent.Stuck():
		return "The note is not known to have arrived. Tell your user the problem."
	case !n.Notes.Webhook.IsZero():
		return stored + " No reply can come back through a webhook."
	case len(sent.Deliveries) == 0 && sent.Withheld == "":
		return "No chat shows this note. A person reads it, and can reply, in the web inbox, which `mess-relay open` opens."
	case n.offers(config.MessTools):
		return stored + " mess_wait and mess_status show any reply."
	}
	return stored
}

func (n notifyTools) compose(args arguments) (text string, embed bool, err error) {
	if n.Notes.Broken != nil {
		return "", false, n.Notes.Broken
	}
	if template := n.Notes.Template; template != nil {
		text, err = template.Render(notify.Fields{
			Status: args.word("status"), Title: strings.TrimSpace(args.text("title")), Body: args.text("body"), Ticket: args.word("ticket"),
			Agent: cmp.Or(args.word("agent"), n.Agent), Model: args.word("model"), Repo: args.word("repo"), Time: n.Clock.Now(),
		})
		return text, template.Embed, err
	}
	embed, err = args.flag("embed", false)
	return args.text("message"), embed, cmp.Or(err, notify.CheckProse(args.text("message"), embed))
}
