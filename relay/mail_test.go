package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// penPal is an agent's connection, whose calls must succeed.
type penPal struct {
	*relay.Session
	r *rig
}

func (r *rig) penPal(name, connection string) penPal {
	r.t.Helper()
	p := penPal{r.as(name, mess.AgentRole, connection), r}
	p.register(mail.Registration{})
	return p
}

func (p penPal) register(as mail.Registration) {
	p.r.t.Helper()
	_, err := ops.RegisterAgent.Call(p.r.ctx, p, as)
	p.r.must(err)
}

func (p penPal) send(l mail.Letter) mail.Posted {
	p.r.t.Helper()
	posted, err := ops.SendMail.Call(p.r.ctx, p, l)
	p.r.must(err)
	return posted
}

func (p penPal) rows(q mail.Query) []mail.Message {
	p.r.t.Helper()
	page, err := ops.ReadMail.Call(p.r.ctx, p, q)
	p.r.must(err)
	return page.Rows
}

// read marks what a query finds as read, and joins the bodies.
func (p penPal) read(q mail.Query) string {
	p.r.t.Helper()
	var bodies []string
	var ids []mess.Ref
	for _, m := range p.rows(q) {
		bodies, ids = append(bodies, m.Body), append(ids, m.ID)
	}
	_, err := ops.MarkRead.Call(p.r.ctx, p, mail.Reading{IDs: ids})
	p.r.must(err)
	return strings.Join(bodies, "|")
}

func (p penPal) unread() string {
	p.r.t.Helper()
	waited, err := ops.WaitForMail.Call(p.r.ctx, p, mail.Wait{})
	p.r.must(err)
	return waited.Line
}

func (p penPal) state(id mess.Ref) mail.State {
	return p.rows(mail.Query{IDs: []mess.Ref{id}})[0].State
}

func penPals(t *testing.T) (r *rig, alice, bob penPal) {
	t.Parallel()
	r = newRig(t)
	r.tenant.Executors = map[string]config.Executor{"ana": {Name: "Anabela"}}
	r.start()
	return r, r.penPal("alice", "1"), r.penPal("bob", "2")
}

func TestAQuestionAndItsAnswer(t *testing.T) {
	r, alice, bob := penPals(t)
	ask := mail.Letter{To: "Bob", Body: "Which port?", Question: true}
	question := alice.send(ask).ID
	same(r, "asked again", alice.send(ask).ID, question)
	same(r, "the line", bob.unread(), "1 unread message from alice")
	same(r, "before it is read", alice.state(question), mail.Unread)
	same(r, "the inbox", bob.read(mail.Query{UnreadOnly: true}), "Which port?")
	same(r, "once read", alice.state(question), mail.Read)
	same(r, "the line then", bob.unread(), "")

	reply := mail.Letter{To: "alice", Body: "6377", InReplyTo: question}
	first, again := bob.send(reply), bob.send(reply)
	same(r, "a repeated reply", again.Repeated && again.ID == first.ID, true)
	bob.send(mail.Letter{To: "alice", Body: "Or any", InReplyTo: question})
	waited, err := ops.WaitForMail.Call(r.ctx, alice, mail.Wait{ReplyTo: question})
	r.must(err)
	same(r, "the answer", waited.Reply.Body, "6377")
	same(r, "once answered", alice.state(question), mail.Answered)
	same(r, "asked while the answer is unread", alice.send(ask).ID, question)
	same(r, "a page", alice.read(mail.Query{With: "bob", Paging: mail.Paging{Limit: 2, Offset: 1}}), "6377|Which port?")
	same(r, "asked once it is read", alice.send(ask).Repeated, false)
}

func TestMailIsPrivate(t *testing.T) {
	r, alice, bob := penPals(t)
	id, eve := alice.send(mail.Letter{To: "bob", Body: "The secret plan"}).ID, r.penPal("eve", "3")
	search := mail.Query{Search: &mail.Search{Text: "PLAN secret"}}
	same(r, "searches", bob.read(search)+"/"+eve.read(search), "The secret plan/")
	_, err := ops.ReadMail.Call(r.ctx, eve, mail.Query{IDs: []mess.Ref{id}})
	r.refused(err, mess.NotFound, "no message")
	_, err = ops.SendMail.Call(r.ctx, eve, mail.Letter{To: "alice", Body: "Me too", InReplyTo: id})
	r.refused(err, mess.NotFound, "no message")
	_, err = ops.SendMail.Call(r.ctx, bob, mail.Letter{To: "eve", Body: "Look", InReplyTo: id})
	r.refused(err, mess.Invalid, "not from your conversation")
	_, err = ops.WaitForMail.Call(r.ctx, eve, mail.Wait{Agent: "bob"})
	r.refused(err, mess.NotFound, "cannot wait as")
	_, err = ops.Get.Call(r.ctx, eve, requests.Lookup{Ref: string(id)})
	r.refused(err, mess.NotFound, "not found")
	same(r, "lists of threads", r.listed(requests.Query{Notes: true}), 0)

	alice.send(mail.Letter{Room: "ops", Body: "Hello"})
	r.must(r.relay.Configure(relay.Setup{Tenants: map[string]config.Tenant{"home": r.tenant, "lab": r.tenant}}))
	stranger := r.relay.As(auth.Principal{Tenant: "lab", Actor: mess.Actor{ID: "alice"}, Role: mess.AgentRole, Connection: "1"})
	_, err = ops.SendMail.Call(r.ctx, stranger, mail.Letter{To: "bob", Body: "Hello"})
	r.refused(err, mess.NotFound, `no agent "bob"; list_agents`)
	_, err = ops.ReadMail.Call(r.ctx, stranger, mail.Query{Room: "ops"})
	r.refused(err, mess.NotFound, `no channel "ops"; list_channels`)
}

func TestNamesAndKeys(t *testing.T) {
	r, alice, bob := penPals(t)
	const key = "correct horse"
	alice.register(mail.Registration{Name: "reviewer", Secret: key})
	id := bob.send(mail.Letter{To: "reviewer", Body: "Please review"}).ID
	state, err := r.store.State(r.ctx, "home", "")
	r.must(err)
	same(r, "the key is stored", strings.Contains(fmt.Sprintf("%s", state), key), false)

	carol := r.penPal("carol", "3")
	for as, says := range map[mail.Registration]string{
		{Name: "Reviewer"}: "needs its key", {Name: "reviewer", Secret: "wrong key"}: "needs its key", {Name: "bob"}: "taken",
		{Name: "ANA"}: "a person's name", {Name: "anabela"}: "a person's name", {Name: "exchange"}: "the relay's",
	} {
		_, err := ops.RegisterAgent.Call(r.ctx, carol, as)
		r.refused(err, mess.Forbidden, says)
	}
	_, err = ops.UnregisterAgent.Call(r.ctx, carol, mail.Registration{Name: "reviewer"})
	r.refused(err, mess.Forbidden, "not yours")
	carol.register(mail.Registration{Name: "reviewer", Secret: key})
	same(r, "a takeover keeps the mail", carol.unread(), "1 unread message from bob")

	_, err = ops.UnregisterAgent.Call(r.ctx, carol, mail.Registration{})
	r.must(err)
	same(r, "its mail", bob.state(id), mail.Orphaned)
	successor := r.penPal("alice", "4")
	successor.register(mail.Registration{Name: "reviewer"})
	same(r, "a new agent's past", successor.unread()+successor.read(mail.Query{})+successor.read(mail.Query{With: "bob"}), "")
	_, err = ops.SendMail.Call(r.ctx, alice, mail.Letter{To: "bob", Body: "Still here"})
	r.refused(err, mess.Forbidden, "no longer registered")
}

func TestLettersThatAreRefused(t *testing.T) {
	r, alice, _ := penPals(t)
	for _, c := range []struct {
		letter mail.Letter
		code   mess.Code
		says   string
	}{
		{mail.Letter{To: "bobb", Body: "Hi"}, mess.NotFound, "did you mean bob?"},
		{mail.Letter{To: "alice", Body: "Hi"}, mess.Invalid, "yourself"},
		{mail.Letter{To: "bob", Body: "\n"}, mess.Invalid, "empty"},
		{mail.Letter{To: "bob", Body: strings.Repeat("x", mail.MaxBody+1)}, mess.OverLimit, "6000"},
		{mail.Letter{Room: "a/b", Body: "Hi"}, mess.Invalid, "cannot name a channel"},
	} {
		_, err := ops.SendMail.Call(r.ctx, alice, c.letter)
		r.refused(err, c.code, c.says)
	}
}

func TestEndlessAnsweringMeetsALimit(t *testing.T) {
	r, alice, bob := penPals(t)
	var last mess.Ref
	for range mail.PaceCount / 2 {
		last = alice.send(mail.Letter{To: "bob", Body: "Thanks", InReplyTo: last}).ID
		last = bob.send(mail.Letter{To: "alice", Body: "Thanks", InReplyTo: last}).ID
	}
	_, err := ops.SendMail.Call(r.ctx, alice, mail.Letter{To: "bob", Body: "Thanks", InReplyTo: last})
	r.refused(err, mess.TooFast, "60 messages in 10 minutes")
	for range mail.PaceCount {
		alice.send(mail.Letter{Room: "ops", Body: "Thanks"})
	}
	_, err = ops.SendMail.Call(r.ctx, alice, mail.Letter{Room: "ops", Body: "Thanks"})
	r.refused(err, mess.TooFast, "60 times in #ops in 10 minutes")
	r.clock.Advance(mail.PaceWindow)
	alice.send(mail.Letter{To: "bob", Body: "Thanks", InReplyTo: last})
}
