package relay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/deliveries"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

func (p penPal) joinOps(member bool) {
	p.r.t.Helper()
	_, err := ops.SetMember.Call(p.r.ctx, p, mail.Membership{Room: "ops", Member: member})
	p.r.must(err)
}

func TestRooms(t *testing.T) {
	r, alice, bob := penPals(t)
	carol, news := r.penPal("carol", "3"), mail.Query{Room: "ops", UnreadOnly: true}
	alice.send(mail.Letter{Room: "#Ops", Body: "before"})
	alice.joinOps(true)
	bob.joinOps(true)
	alice.send(mail.Letter{Room: "ops", Body: "one"})
	bob.send(mail.Letter{Room: "ops", Body: "two"})
	posted := alice.send(mail.Letter{Room: "ops", Body: "@Carol. @carol @alice @all x@bob"})
	same(r, "mentioned", fmt.Sprint(posted.Mentioned), "[carol]")
	same(r, "alice", alice.unread(), "1 unread post in #ops")
	same(r, "bob", bob.unread(), "2 unread posts in #ops")
	same(r, "carol", carol.unread(), "1 unread mention from alice in #ops")

	news.Limit = 2
	same(r, "the first page", bob.read(news), "one|two")
	same(r, "bob after it", bob.unread(), "1 unread post in #ops")
	same(r, "the second", bob.read(news), posted.Body)
	same(r, "one who has not joined", carol.read(news), posted.Body+"|two")
	alice.joinOps(false)
	same(r, "what is left", alice.unread()+bob.unread()+carol.unread(), "")
	same(r, "a search", carol.read(mail.Query{Search: &mail.Search{Text: "o", From: "bob", Room: "ops", Since: "1h"}}), "two")
}

func TestRetentionLeavesNothingUnread(t *testing.T) {
	r, alice, bob := penPals(t)
	bob.joinOps(true)
	alice.send(mail.Letter{To: "bob", Body: "old"})
	alice.send(mail.Letter{Room: "ops", Body: "old @bob"})
	r.tenant.Retention = 24 * time.Hour
	r.reload()
	r.poll("it is purged", 6*time.Hour, func() bool { return len(bob.rows(mail.Query{})) == 0 })
	r.tenant.Retention = 0
	r.reload()
	alice.send(mail.Letter{Room: "ops", Body: "new"})
	same(r, "the room", bob.read(mail.Query{Room: "ops", UnreadOnly: true}), "new")
	same(r, "unread", bob.unread(), "")
}

// write is a person's top-level message.
func (r *rig) write(who sim.Person, channel, text string) {
	r.chat.(interface {
		Post(sim.Person, string, string, ...sim.File) sim.Message
	}).Post(who, channel, text)
}

func TestABridgedRoom(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.clock = clockwork.NewFakeClockAt(time.Now().Add(-time.Second))
		here, there := r.chat.AddChannel("ops"), r.chat.AddChannel("ops-too")
		r.tenant.Channels["ops"] = config.Channel{Connection: "bot", ID: here, Room: "ops"}
		r.tenant.Channels["ops-too"] = config.Channel{Connection: "bot", ID: there, Room: "ops"}
		alice := r.start().penPal("alice", "1")
		same(r, "cards of a request", len(r.view(r.ask("intent: Look")).Deliveries), 1)
		heard := func(count int) []mail.Message {
			r.t.Helper()
			all := mail.Query{Room: "ops"}
			r.settle(fmt.Sprint(count, " posts are in"), func() bool { return len(alice.rows(all)) >= count })
			rows := alice.rows(all)
			slices.Reverse(rows)
			return rows
		}
		settled := func() {
			r.pass("all is delivered", func() bool {
				report, err := ops.Undelivered.Call(r.ctx, r.owner(), deliveries.Lookup{})
				return err == nil && len(report.Threads) == 0
			})
		}

		posted := alice.send(mail.Letter{Room: "ops", Body: "Deploying @everyone"})
		settled()
		card := r.chat.Messages(here)[0]
		same(r, "the card", strings.Contains(card.Text, "alice: Deploying") && len(card.Pings) == 0, true)
		r.write(r.ana, r.chat.Channel(), "Not bridged")
		r.write(r.ana, here, "Careful, @alice")
		heard(2)
		r.chat.Reply(r.ana, card, "Which build?")
		rows := heard(3)
		same(r, "who wrote", rows[1].Person && rows[1].From.Name == "Ana", true)
		same(r, "what the reply answers", rows[2].InReplyTo, posted.ID)
		same(r, "the line", strings.HasPrefix(alice.unread(), "1 unread mention from "), true)
		r.chat.Redeliver(3)
		settled()

		r.stop()
		r.write(r.ana, here, "While away")
		r.chat.Reply(r.ana, card, "Under the card")
		alice = r.start().penPal("alice", "1")
		heard(5)
		r.write(r.ana, here, "Back")
		var bodies []string
		for _, m := range heard(6) {
			bodies = append(bodies, m.Body)
		}
		same(r, "the room", strings.Join(bodies, "|"), "Deploying @everyone|Careful, @alice|Which build?|While away|Under the card|Back")
		settled()
		fromBot := func(channel string) int {
			return len(slices.DeleteFunc(r.chat.Messages(channel), func(m sim.Message) bool { return !m.FromBot }))
		}
		same(r, "cards where Ana wrote, and in the other channel", fmt.Sprint(fromBot(here), fromBot(there)), "1 6")
		same(r, "posts in the end", len(heard(6)), 6)
	})
}

func TestAnAgentThatNeedsApprovalCannotPostToAChat(t *testing.T) {
	t.Parallel()
	r, _ := slackRig(t)
	r.tenant.Channels["ops"] = config.Channel{Connection: "bot", ID: r.chat.AddChannel("ops"), Room: "ops"}
	r.tenant.Approval.Hold = []config.Match{{Agents: []string{"intern"}}}
	intern, alice := r.start().penPal("intern", "1"), r.penPal("alice", "2")
	for _, name := range []string{"intern", "senior"} {
		intern.register(mail.Registration{Name: name})
		_, err := ops.SendMail.Call(r.ctx, intern, mail.Letter{Room: "#OPS", Body: "Buy milk"})
		r.refused(err, mess.Forbidden, "approval")
	}
	intern.send(mail.Letter{Room: "among-agents", Body: "Hello"})
	alice.send(mail.Letter{Room: "ops", Body: "Deploying"})
	same(r, "the bridged room", intern.read(mail.Query{Room: "ops"}), "Deploying")
}
