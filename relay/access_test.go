package relay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// waitBehind starts a wait, and returns once it holds its token's only place.
func (r *rig) waitBehind(s *relay.Session, ref string) <-chan error {
	ended := make(chan error, 1)
	wait := func() {
		_, err := ops.Wait.Call(r.ctx, s, requests.Wait{Ref: ref, Timeout: 3 * time.Hour})
		ended <- err
	}
	go wait()
	r.settle("the wait is open", func() bool {
		if len(ended) > 0 { // The look below had its place.
			<-ended //nolint:errcheck // It was refused, and is made again.
			go wait()
		}
		_, err := ops.Wait.Call(r.ctx, s, requests.Wait{Ref: "none", Timeout: time.Hour})
		return mess.CodeOf(err) == mess.TooFast
	})
	return ended
}

// hiddenFrom fails unless every way to a thread answers as if it did not exist.
func (r *rig) hiddenFrom(s *relay.Session, ref string) {
	r.t.Helper()
	stem := ref[:len("2026-01-31-001")]
	for _, name := range []string{ref, stem, "thread://" + ref, ref + "/question-001"} {
		_, got := ops.Get.Call(r.ctx, s, requests.Lookup{Ref: name})
		_, waited := ops.Wait.Call(r.ctx, s, requests.Wait{Ref: name})
		_, opened := ops.Open.Call(r.ctx, s, requests.File{Ref: name, Name: "att-001-file-note.txt"})
		for _, err := range []error{
			got, waited, opened,
			r.sendAs(s, "- cancel: {re: %q}", name),
			r.sendAs(s, "- status: {re: %q, code: claimed}", name),
			r.sendAs(s, "- request: {intent: Later, constraints: {depends_on: [%q]}}", name),
		} {
			r.refused(err, mess.NotFound, "not found; list the threads")
		}
		receipt, err := ops.Send.Call(r.ctx, s, requests.Sending{Text: fmt.Sprintf("- query: {type: status, re: %q}\n- query: {type: status, filter: {since: 1h}}", name)})
		r.must(err)
		same(r, "threads in queries", strings.Contains(fmt.Sprint(receipt.Answers[0].Page.Threads, receipt.Answers[1].Page), ref), false)
	}
	page, err := ops.List.Call(r.ctx, s, requests.Query{Text: stem})
	r.must(err)
	same(r, "threads found", len(page.Threads), 0)
}

func TestAnIssuedAgentKnowsOnlyItsOwnThreads(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(1000, 100_000)
	laptop, _ := r.issue(auth.TokenSpec{Name: "laptop"})
	mine, theirs := r.askAs(laptop, "intent: Mine"), r.ask("intent: Secret, id: gift")
	r.hiddenFrom(laptop, theirs)

	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	changes := make(chan requests.Change, 1000)
	go func() {
		_, _ = ops.Follow.Call(ctx, laptop, requests.Following{Changed: func(c requests.Change) { changes <- c }})
	}()
	r.settle("a change is followed", func() bool {
		r.act("ana", theirs, "progress", "Going")
		r.act("ana", mine, "progress", "Going")
		return len(changes) > 2
	})
	for range len(changes) {
		same(r, "followed", string((<-changes).Ref), mine)
	}

	r.tenant.ShareThreads = true
	r.reload()
	r.refused(r.sendAs(laptop, "- status: {re: %s, code: completed}", theirs), mess.Forbidden, "another agent's")
	r.must(r.sendAs(laptop, "- cancel: {re: %s}", theirs))
	same(r, "status", r.status(theirs), mess.Cancelled)
}

func TestATokensWaitsEndWithIt(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(1000, 100_000)
	for why, end := range map[string]func(auth.Issued){
		"revoked": func(token auth.Issued) {
			_, err := ops.RevokeTokens.Call(r.ctx, r.owner(), admin.Revocation{IDOrName: token.ID})
			r.must(err)
		},
		"expired": func(auth.Issued) { r.clock.Advance(time.Hour) },
	} {
		s, token := r.issue(auth.TokenSpec{Name: why, ExpiresIn: "1h"})
		ended := r.waitBehind(s, r.askAs(s, "intent: Shut?"))
		end(token)
		r.refused(<-ended, mess.Unauthenticated, why)
		_, err := ops.List.Call(r.ctx, s, requests.Query{})
		r.refused(err, mess.Unauthenticated, why)
		_, err = r.relay.Auth.Authenticate(r.ctx, auth.Credentials{Token: secret.New(token.Secret)})
		r.refused(err, mess.Unauthenticated, why)
	}
}

func TestARevocationReachesAnotherRelayOnTheStore(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(1000, 100_000)
	s, _ := r.issue(auth.TokenSpec{Name: "laptop"})
	ended := r.waitBehind(s, r.askAs(s, "intent: Shut?"))
	_, err := ops.RevokeTokens.Call(r.ctx, r.start().owner(), admin.Revocation{IDOrName: "laptop"})
	r.must(err)
	r.clock.Advance(time.Second)
	r.refused(<-ended, mess.Unauthenticated, "revoked")
}

func TestRateLimitsSayHowLongToWait(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(2, 1)
	flooder, _ := r.issue(auth.TokenSpec{Name: "flooder"})
	other, _ := r.issue(auth.TokenSpec{Name: "other"})
	r.askAs(flooder, "intent: One")
	r.askAs(flooder, "intent: Two")
	err := r.sendAs(flooder, "- request: {intent: Three}")
	r.refused(err, mess.TooFast, "2 writes a minute (limits.writes_per_minute); try again in 30 s")
	refusal, _ := errors.AsType[*mess.Refusal](err)
	same(r, "seconds", refusal.RetryAfter, 30)

	r.askAs(other, "intent: Mine")
	for i := range 5 {
		r.ask(fmt.Sprint("intent: Local ", i))
	}
	_, err = ops.Catalog.Call(r.ctx, flooder, struct{}{})
	r.must(err)
	_, err = ops.Catalog.Call(r.ctx, flooder, struct{}{})
	r.refused(err, mess.TooFast, "try again in 60 s")
	r.clock.Advance(30 * time.Second)
	r.askAs(flooder, "intent: Three")
}

func TestNamesKeepAgentsAndPeopleApart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.tenant.Executors = map[string]config.Executor{"ana": {Name: "Ana"}}
	r.limited(100, 100).issue(auth.TokenSpec{Name: "vacuum", Role: mess.ExecutorRole})
	_, laptop := r.issue(auth.TokenSpec{Name: "laptop"})
	for _, g := range []auth.TokenSpec{
		{Name: "ANA"}, {Name: "vacuum"}, {Name: "sam"}, {Name: "laptop", Role: mess.AdminRole}, {Name: "exchange"}, {Name: "discord:1"}, {},
		{Name: "new", Role: "root"}, {Name: "new", ExpiresIn: "soon"}, {Name: "new", ExpiresIn: "0s"},
	} {
		_, err := ops.CreateToken.Call(r.ctx, r.owner(), g)
		r.refused(err, mess.Invalid, "")
	}

	r.tenant.Executors = map[string]config.Executor{"laptop": {}}
	r.reload()
	_, err := r.relay.Auth.Authenticate(r.ctx, auth.Credentials{Token: secret.New(laptop.Secret)})
	r.refused(err, mess.Forbidden, "a person's name")
}

func TestTheStoreHoldsNoSecret(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(100, 100)
	s, token := r.issue(auth.TokenSpec{Name: "laptop"})
	_, err := ops.Get.Call(r.ctx, s, requests.Lookup{Ref: token.Secret})
	r.refused(err, mess.NotFound, "")
	r.stop()
	state, err := r.store.State(r.ctx, "home", "")
	r.must(err)
	all := fmt.Sprintf("%s", state)
	same(r, "the refusal is stored", strings.Contains(all, "not_found"), true)
	same(r, "the secret is stored", strings.Contains(all, token.Secret[len("mess_home_"):]), false)
}

func TestPagesByChangeReachOldThreadsAndHideOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t).limited(1000, 100)
	house, _ := r.issue(auth.TokenSpec{Name: "house"})
	oldest := r.askAs(house, "intent: Oldest")
	for batch := range 3 {
		r.clock.Advance(time.Second)
		var requests strings.Builder
		for i := range 70 {
			fmt.Fprintf(&requests, "- request: {intent: Chore %d.%d}\n", batch, i)
		}
		r.must(r.sendAs(house, "%s", &requests))
	}
	foreign := r.ask("intent: Not theirs")
	r.clock.Advance(time.Second)
	r.act("ana", oldest, channels.ActClaim, "")

	var threads []mess.Thread
	refs := map[string]bool{}
	for q := (requests.Query{ByChange: true, Limit: 50}); ; {
		page, err := ops.List.Call(r.ctx, house, q)
		r.must(err)
		for _, v := range page.Threads {
			threads, refs[string(v.Thread.Ref)] = append(threads, v.Thread), true
		}
		if q.Cursor = page.Next; q.Cursor == "" {
			break
		}
	}
	same(r, "the first", string(threads[0].Ref), oldest)
	same(r, "in order", slices.IsSortedFunc(threads, func(a, b mess.Thread) int { return b.Updated.Compare(a.Updated) }), true)
	same(r, "rows, different ones, and another's", fmt.Sprint(len(threads), len(refs), refs[foreign]), "211 211 false")
	_, err := ops.List.Call(r.ctx, house, requests.Query{ByChange: true, Cursor: "page2"})
	r.refused(err, mess.Invalid, "not a cursor")
}

func TestAnAgentCannotTakeTheNameOfAnExecutorOutsideTheConfig(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	r.must(r.sendAs(r.owner(), "- config: {executor: {id: bo}}"))
	_, err := ops.CreateToken.Call(r.ctx, r.owner(), auth.TokenSpec{Name: "Bo"})
	r.refused(err, mess.Invalid, "cannot share the name")
}

// failingDisk fails every write at one path.
type failingDisk struct {
	store.Tree
	path string
}

func (d *failingDisk) Apply(context.Context, store.Batch) error {
	return &store.TreeError{Fault: store.Temporary, Path: d.path, Cause: "input/output error"}
}

func TestAMirrorsTroubleNamesNoOtherAgentsThread(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t).limited(100, 100))
	sound := m.open
	m.open = func() relay.Trees {
		return relay.Trees{Folder: &failingDisk{sound().Folder, partIn("received", m.today("001-surprise-party"))}}
	}
	m.start().ask("id: surprise-party, intent: Buy a cake")
	guest, _ := m.issue(auth.TokenSpec{Name: "guest"})
	ref := m.askAs(guest, "intent: Feed the cat")
	m.pass("the owner's agent is told", func() bool { return strings.Contains(m.problems(), "surprise-party") })

	view, err := ops.Get.Call(m.ctx, guest, requests.Lookup{Ref: ref})
	m.must(err)
	if told := strings.Join(view.Problems, ""); strings.Contains(told, "surprise") || !strings.Contains(told, "nothing is lost") {
		t.Errorf("the guest is told %q", told)
	}
}
