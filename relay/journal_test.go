package relay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// journal reads every entry, oldest first, in small pages.
func (r *rig) journal(q relay.JournalQuery) (entries []relay.JournalEntry) {
	r.t.Helper()
	for q.Limit = 3; ; {
		page, err := ops.Journal.Call(r.ctx, r.owner(), q)
		r.must(err)
		if entries, q.Cursor = append(entries, page.Entries...), page.Next; q.Cursor == "" {
			slices.Reverse(entries)
			return entries
		}
	}
}

func (r *rig) journalled(q relay.JournalQuery) string {
	r.t.Helper()
	var lines []string
	for _, e := range r.journal(q) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", e.Actor, e.Action, e.Refused)))
	}
	return strings.Join(lines, ", ")
}

func TestTheJournalHasEachWriteOnceAndEachRefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(100, 100)
	reader, token := r.issue(auth.TokenSpec{Name: "reader", ReadOnly: true})
	for range 2 {
		_, err := ops.Send.Call(r.ctx, r.agent(), requests.Sending{Text: "- request: {intent: Shut?}", Key: "once"})
		r.must(err)
	}
	ref := string(r.view("last").Thread.Ref)
	r.act("ana", ref, channels.ActClaim, "")
	r.clock.Advance(2 * time.Hour)
	_, err := ops.Act.Call(r.ctx, r.person("bo"), requests.Action{Ref: ref, Action: channels.ActClaim})
	r.refused(err, mess.ClaimedByOther, "")
	r.refused(r.sendAs(reader, "- request: {intent: Mine}"), mess.Forbidden, "read-only")
	r.send("- cancel: {re: last}")
	_, err = r.relay.Auth.Authenticate(r.ctx, auth.Credentials{Token: secret.New(token.Secret), Tenant: "lab"})
	r.refused(err, mess.Forbidden, "opens no other")

	r.stop()
	r.start()
	same(r, "all", r.journalled(relay.JournalQuery{}),
		"sam token.create, claude request, ana claim, bo claim held, reader send forbidden, claude cancel, reader authenticate forbidden")
	same(r, "by ref", r.journalled(relay.JournalQuery{Target: ref, Since: r.clock.Now().Add(-time.Hour)}), "bo claim held, claude cancel")
	same(r, "refusals", r.journalled(relay.JournalQuery{Actor: "bo", Refused: true}), "bo claim held")

	r.clock.Advance(90*24*time.Hour - time.Hour)
	r.stop()
	r.start().settle("the oldest are forgotten", func() bool { return strings.HasPrefix(r.journalled(relay.JournalQuery{}), "bo claim") })
}

func TestAFloodOfRefusalsIsCountedInFewEntries(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	const callers, each = 30, 100
	for caller := range callers {
		for i := range each {
			_, err := ops.Get.Call(r.ctx, r.person(fmt.Sprint("p", caller)), requests.Lookup{Ref: fmt.Sprintf("2026-01-31-%03d", i)})
			r.refused(err, mess.NotFound, "")
		}
	}
	entries, total := r.journal(relay.JournalQuery{}), 0
	for _, e := range entries {
		total += e.Count
	}
	same(r, "entries", len(entries), 101)
	same(r, "refusals counted", total, callers*each)
}

func TestChatIsJournalled(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Shut?")
		card := r.delivered(ref)
		r.click(r.ana, card, "Claim")
		r.shows(r.delivered(ref), "Claimed by Ana")
		bo := r.chat.AddPerson("Bo")
		r.click(bo, card, "Done")
		r.told(bo, card, "has this one")
		door := string(r.bot.Type)
		same(r, "journal", r.journalled(relay.JournalQuery{}), fmt.Sprintf("claude request, %s:%s claim, %[1]s:%[3]s done held", door, r.ana.ID, bo.ID))
	})
}
