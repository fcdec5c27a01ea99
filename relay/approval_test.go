package relay_test

import (
	"slices"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

var holdErrands = config.Approval{Hold: []config.Match{{Agents: []string{"intern"}}, {Capabilities: []string{"errand"}}}}

func TestAHeldRequestReachesNoExecutorUntilApproved(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.tenant.Approval = holdErrands
	r.start()
	free := r.ask("intent: Shut?")
	held, refused := r.ask("intent: Buy milk, requires: errand"), r.askAs(r.as("intern", mess.AgentRole, ""), "intent: Anything")
	same(r, "held", r.view(held).ApprovalRequired, true)
	r.hiddenFrom(r.person("ana"), held)
	page, err := ops.List.Call(r.ctx, r.person("ana"), requests.Query{Limit: 1})
	r.must(err)
	same(r, "the first that Ana sees", string(page.Threads[0].Thread.Ref), free)

	judge := func(s *relay.Session, ref string, a channels.Action) error {
		_, err := ops.Act.Call(r.ctx, s, requests.Action{Ref: ref, Action: a, Text: "Not today"})
		return err
	}
	r.refused(judge(r.agent(), held, channels.ActApprove), mess.Forbidden, "an agent cannot")
	r.refused(judge(r.person("ana"), held, channels.ActApprove), mess.Forbidden, "only an admin")
	r.refused(judge(r.person("ana"), held, channels.ActClaim), mess.NotFound, "")
	r.refused(judge(r.owner(), held, channels.ActClaim), mess.Forbidden, "until an admin approves")
	r.refused(judge(r.owner(), free, channels.ActRefuse), mess.Invalid, "needs no approval")

	r.must(judge(r.owner(), refused, channels.ActRefuse))
	same(r, "status", r.status(refused), mess.Declined)
	same(r, "the reason is told", strings.Contains(r.said(refused), "Not today"), true)
	r.refused(judge(r.owner(), refused, channels.ActApprove), mess.AlreadyFinal, "closed")
	r.hiddenFrom(r.person("ana"), refused)

	r.must(judge(r.owner(), held, channels.ActApprove))
	r.must(judge(r.owner(), held, channels.ActApprove))
	r.refused(judge(r.owner(), held, channels.ActRefuse), mess.AlreadyFinal, "Approved by sam")
	r.act("ana", held, channels.ActDone, "")
}

func TestAnAdminApprovesInChat(t *testing.T) {
	inEachChat(t, func(r *rig) {
		office, boss := r.chat.AddChannel("office"), r.chat.AddPerson("Boss")
		r.tenant.Channels["admins"] = config.Channel{Connection: "bot", ID: office, Allow: []config.Who{{Kind: "user", ID: boss.ID}}}
		r.tenant.Approval = holdErrands
		r.tenant.Approval.Channel = "admins"
		inOffice := func(ref, text string) (card sim.Message) {
			r.t.Helper()
			r.await("the office shows "+text, func() bool {
				return slices.ContainsFunc(r.chat.Messages(office), func(m sim.Message) bool {
					card = m
					return strings.Contains(m.Text, ref) && strings.Contains(m.Text, text)
				})
			})
			return card
		}

		ref := r.start().ask("intent: Buy milk, requires: errand")
		card := inOffice(ref, "until an admin approves")
		same(r, "buttons", strings.Join(card.Buttons, " "), "Approve Refuse")
		r.click(r.ana, card, "Approve")
		r.told(r.ana, card, "aren't on the list")
		r.chat.Reply(boss, card, "!done")
		r.told(boss, card, "until an admin approves")
		r.settle("nothing is under way", func() bool { return r.isDelivered(ref) })
		same(r, "cards before the click", len(r.cards()), 0)

		r.click(boss, card, "Approve")
		same(r, "buttons once approved", len(inOffice(ref, "Approved by Boss").Buttons), 0)
		r.click(r.ana, r.delivered(ref), "Done")
		inOffice(ref, "Done by Ana")

		ref = r.ask("intent: Buy a pony, requires: errand")
		r.chat.Reply(boss, inOffice(ref, "until an admin approves"), "!refuse No room")
		inOffice(ref, "No room")
		same(r, "status", r.status(ref), mess.Declined)
		r.delivered(r.ask("intent: Shut?"))
		same(r, "cards in chores", len(r.cards()), 2)
		same(r, "cards in the office", len(r.chat.Messages(office)), 2)
	})
}
