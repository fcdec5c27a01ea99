package relay_test

import (
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
)

func TestDecidedPromptsLeaveNoGapInFinished(t *testing.T) {
	r := newRig(t).start()
	inbox := func(q requests.InboxQuery) requests.InboxPage {
		q.Limit = 1
		page, err := ops.Inbox.Call(r.ctx, r.owner(), q)
		r.must(err)
		return page
	}
	first, second := r.ask("intent: Feed the cat"), r.ask("intent: Walk the dog")
	for _, ref := range []string{second, first} {
		r.act("ana", ref, channels.ActDone, "")
		r.skip(ref, 0)
	}
	decided := make(chan error)
	go func() {
		_, err := ops.Prompt.Call(r.ctx, r.agent(), prompts.Prompt{Kind: mess.PermissionPrompt, Title: "Run ls", Timeout: time.Minute})
		decided <- err
	}()
	r.settle("the prompt is listed", func() bool { return len(inbox(requests.InboxQuery{}).Items) > 0 })
	_, err := ops.Act.Call(r.ctx, r.owner(), requests.Action{Ref: string(inbox(requests.InboxQuery{}).Items[0].Thread.Ref), Action: channels.ActDeny})
	r.must(err)
	r.must(<-decided)

	var page requests.InboxPage
	for _, want := range []string{first, second} {
		if page = inbox(requests.InboxQuery{Finished: true, Cursor: page.Next}); len(page.Items) != 1 || string(page.Items[0].Thread.Ref) != want {
			t.Fatalf("got %+v, want %s", page, want)
		}
	}
}
