package relay_test

import (
	"context"
	"encoding/base64"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/testing/sim/pushsim"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/devices"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
	"messrelay/relay/vault"
)

// pushRig is a rig with a push service.
type pushRig struct {
	*rig
	service *pushsim.Server
}

func newPushRig(t *testing.T) pushRig {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a test choose the certificates that are trusted")
	}
	service := pushsim.New(t)
	t.Setenv("SSL_CERT_FILE", service.CertificateFile())
	r := pushRig{newRig(t), service}
	r.tenant.AllowPrivateWebhooks = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	return r
}

// device is a browser that is signed in for a day, with notifications on.
type device struct {
	*pushsim.Device
	r       pushRig
	session auth.Pass
}

func (r pushRig) device(name string) device {
	return r.deviceOf(auth.Pass{Actor: mess.Actor{ID: name}})
}

func (r pushRig) deviceOf(p auth.Pass) device {
	r.t.Helper()
	p.Tenant, p.Expires = "home", r.clock.Now().Add(time.Hour)
	secret, err := r.relay.Auth.IssueLink(r.ctx, p)
	r.must(err)
	link, err := r.relay.Auth.FindLink(r.ctx, secret, "")
	r.must(err)
	cookie, err := r.relay.Auth.StartSession(r.ctx, link, 24*time.Hour)
	r.must(err)
	session, err := r.relay.Auth.Browser(r.ctx, cookie, "")
	r.must(err)
	key, err := ops.PushKey.Call(r.ctx, r.relay.As(session.Principal()), struct{}{})
	r.must(err)
	d := device{r.service.Subscribe(key), r, session}
	d.subscribe(d.Subscription)
	return d
}

func (d device) subscribe(to channels.Subscription) {
	_, err := ops.Subscribe.Call(d.r.ctx, d.r.relay.As(d.session.Principal()), devices.Subscribing{Session: d.session, To: to})
	d.r.must(err)
}

// shows checks the next push, as "title | body", with " (silent)" after a silent one.
func (d device) shows(want string) pushsim.Push {
	d.r.t.Helper()
	push := d.Next(d.r.ctx)
	got := push.Title + " | " + push.Body
	if push.Silent {
		got += " (silent)"
	}
	same(d.r.rig, "the notification", got, want)
	return push
}

// spares checks that nothing more has come once a request's cards are up to date.
func (r pushRig) spares(ref string, all ...device) {
	r.t.Helper()
	r.skip(ref, 0)
	for _, d := range all {
		if unread := d.Unread(); len(unread) > 0 {
			r.t.Fatalf("%s got %+v", d.session.Actor.ID, unread[0].Notification)
		}
	}
}

func TestANotificationFollowsItsRequest(t *testing.T) {
	r := newPushRig(t)
	r.start()
	old := r.ask("intent: Asked before")
	r.clock.Advance(time.Second)
	ana, ben := r.device("ana"), r.device("ben")
	r.spares(old, ana, ben)

	ref := r.ask("intent: Is the door shut?, context: [The back one], requires: [eyes]")
	first := ana.shows("Is the door shut? | From claude\nThe back one")
	same(r.rig, "the page", first.Path, "/requests/"+ref+"?tenant=home")
	ben.shows("Is the door shut? | From claude\nThe back one")

	r.act("ana", ref, channels.ActClaim, "")
	same(r.rig, "the tag", ben.shows("Is the door shut? | ana took this one. (silent)").Tag, first.Tag)
	ana.shows("Is the door shut? | ana took this one. (silent)")
	r.act("ana", ref, channels.ActAsk, "Which?")
	r.spares(ref, ana, ben)
	r.must(r.sendAs(r.agent(), "re: %s\nMESS:\n- answer: The red one", ref))
	ana.shows("Is the door shut? | claude answered:\nThe red one")

	r.act("ana", ref, channels.ActRelease, "")
	ben.shows("Is the door shut? | From claude\nThe back one")
	r.must(r.sendAs(r.agent(), "re: %s\nMESS:\n- cancel: {}", ref))
	ben.shows("Is the door shut? | Cancelled by claude (silent)")

	_, err := ops.Notify.Call(r.ctx, r.agent(), notes.Message{Text: "The backup is done"})
	r.must(err)
	ben.shows("From claude | The backup is done")
}

func TestPushSecretsAreSealedAndMadeAnewWithAnotherKey(t *testing.T) {
	r := newPushRig(t)
	r.start()
	ana := r.device("ana")
	before, err := r.relay.Auth.PushKey(r.ctx, "home")
	r.must(err)
	private, _ := base64.RawURLEncoding.DecodeString(before.Private.Reveal())
	state, err := r.store.State(r.ctx, "home", "")
	r.must(err)
	for key, value := range state {
		for _, secret := range []string{ana.Endpoint, ana.Auth, string(private)} {
			same(r.rig, key+" shows a secret", strings.Contains(string(value), secret), false)
		}
	}

	r.stop()
	r.must(r.store.Erase(r.ctx, vault.Tenant))
	r.key = "another key"
	r.start()
	again := r.device("ana")
	after, err := r.relay.Auth.PushKey(r.ctx, "home")
	r.must(err)
	same(r.rig, "the push key is the lost one", after.Public == before.Public, false)
	ref := r.ask("intent: Is the door shut?")
	again.shows("Is the door shut? | From claude")
	r.spares(ref, ana)
}

func TestDevicesAreRoutedAsTheirPeopleAre(t *testing.T) {
	r := newPushRig(t)
	now := r.clock.Now().UTC()
	night := config.QuietHours{Start: time.Duration(now.Hour()) * time.Hour, End: time.Duration(now.Hour()+3) * time.Hour, Zone: time.UTC}
	r.tenant.Executors = map[string]config.Executor{"ana": {}, "ben": {}, "cy": {QuietHours: night}}
	r.tenant.Routes = []config.Route{{
		To: []string{"ana"}, Escalate: []config.Step{{After: 10 * time.Minute, To: []string{"ben", "cy"}}},
		Timing: &config.Timing{Remind: []time.Duration{5 * time.Minute}, Nudge: time.Hour},
	}}
	r.start()
	ana, tablet, ben, cy := r.device("ana"), r.device("ana"), r.device("ben"), r.device("cy")

	ref := r.ask("intent: Feed the cat")
	for _, want := range []string{"From claude", "Nobody has taken this yet, and claude is still waiting."} {
		ana.shows("Feed the cat | " + want)
		tablet.shows("Feed the cat | " + want)
		r.spares(ref, cy)
		r.skip(ref, 5*time.Minute)
	}
	ben.shows("Feed the cat | From claude")
	r.spares(ref, ana, tablet, cy)
	r.skip(ref, 3*time.Hour)
	cy.shows("Feed the cat | From claude")

	r.act("ana", ref, channels.ActClaim, "")
	r.skip(ref, 0)
	r.skip(ref, time.Hour)
	for _, d := range []device{ana, tablet} {
		d.shows("Feed the cat | ana took this one. (silent)")
		same(r.rig, "a nudge", strings.HasPrefix(d.Next(r.ctx).Body, "Are you still on this"), true)
	}
	cy.shows("Feed the cat | ana took this one. (silent)")

	addressed := r.ask("intent: Sign this, to: [cy], priority: urgent")
	same(r.rig, "urgent", cy.shows("Sign this | Urgent · from claude").Urgent, true)
	r.spares(addressed, ana, tablet)
}

func TestNotificationsDoNotChangeWhatADeclineDoes(t *testing.T) {
	r := newPushRig(t)
	r.start()
	r.device("ana")
	r.device("ben")
	ref := r.ask("intent: Feed the cat")
	r.act("ana", ref, channels.ActDecline, "")
	same(r.rig, "the status", r.view(ref).Thread.Status, mess.Declined)
}

func TestAnAdminsDeviceHearsOfAHeldRequest(t *testing.T) {
	r := newPushRig(t)
	r.tenant.Executors = map[string]config.Executor{"ana": {}, "ben": {}, "cy": {}}
	r.tenant.Routes = []config.Route{{To: []string{"ana", "cy"}}}
	r.tenant.Approval.Hold = []config.Match{{Agents: []string{"claude"}}}
	r.start()
	admin := func(name string) device { return r.deviceOf(auth.Pass{Actor: mess.Actor{ID: name}, Approves: true}) }
	ana, ben, cy := admin("ana"), admin("ben"), r.device("cy")
	judge := func(verdict channels.Action) string {
		ref := r.ask("intent: Buy a pony")
		ana.shows("A request waits for your approval | From claude")
		ben.shows("A request waits for your approval | From claude")
		r.spares(ref, cy)
		_, err := ops.Act.Call(r.ctx, r.relay.As(ana.session.Principal()), requests.Action{Ref: ref, Action: verdict})
		r.must(err)
		ben.shows("A request no longer waits for approval | From claude (silent)")
		return ref
	}

	ref := judge(channels.ActRefuse)
	ana.shows("A request no longer waits for approval | From claude (silent)")
	r.spares(ref, ana, ben, cy)
	ref = judge(channels.ActApprove)
	ana.shows("Buy a pony | From claude")
	cy.shows("Buy a pony | From claude")
	r.spares(ref, ana, ben, cy)
}

func TestADeviceEndsWithItsSignInOrItsSubscription(t *testing.T) {
	r := newPushRig(t)
	r.limited(100, 100)
	expired := r.device("expired")
	r.clock.Advance(23 * time.Hour)
	_, token := r.issue(auth.TokenSpec{Name: "revoked", Role: mess.AdminRole})
	revoked := r.deviceOf(auth.Pass{Actor: mess.Actor{ID: "revoked"}, Token: token.ID})
	signedOut, off, gone, kept := r.device("out"), r.device("off"), r.device("gone"), r.device("kept")

	_, err := ops.RevokeTokens.Call(r.ctx, r.owner(), admin.Revocation{IDOrName: token.ID})
	r.must(err)
	off.subscribe(channels.Subscription{})
	r.must(r.relay.Auth.SignOut(r.ctx, signedOut.session, false))
	gone.End()
	r.clock.Advance(time.Hour)

	kept.Fail(pushsim.Fault{LoseAnswer: true})
	ref := r.ask("intent: Feed the cat")
	r.spares(ref, expired, revoked, signedOut, off, gone)
	same(r.rig, "the topic of a repeat", kept.Next(r.ctx).Header.Get("Topic"), kept.Next(r.ctx).Header.Get("Topic"))
	view := r.view(ref)
	if len(view.Deliveries) != 1 || len(view.Problems) > 0 {
		t.Errorf("got %+v and %q", view.Deliveries, view.Problems)
	}

	r.stop()
	r.start()
	r.ask("intent: Walk the dog")
	kept.shows("Walk the dog | From claude")
}

func TestAPromptShowsNoCommandAndOnlyToThoseWhoMaySeeIt(t *testing.T) {
	r := newPushRig(t)
	r.tenant.Executors = map[string]config.Executor{"ana": {}}
	r.start()
	admin, ana := r.deviceOf(auth.Pass{Actor: mess.Actor{ID: "sam"}, Approves: true}), r.device("ana")
	ask := func(told, spared device) {
		t.Helper()
		ctx, leave := context.WithCancel(r.ctx)
		left := make(chan struct{})
		go func() {
			defer close(left)
			_, _ = ops.Prompt.Call(ctx, r.agent(), prompts.Prompt{
				Kind: mess.PermissionPrompt, Title: "Run hunter2", Code: "login hunter2", Reason: "hunter2", Folder: "/hunter2", Timeout: time.Minute,
			})
		}()
		push := told.Next(r.ctx)
		if push.Title != "An agent asks for permission" || push.Silent || strings.Contains(string(push.Plain), "hunter2") {
			t.Errorf("got %s", push.Plain)
		}
		_, err := ops.Act.Call(r.ctx, r.relay.As(told.session.Principal()), requests.Action{Ref: push.Tag, Action: channels.ActDeny, Text: "Not hunter2"})
		r.must(err)
		told.shows("An agent asks for permission | Denied by " + told.session.Actor.ID + " (silent)")
		leave()
		<-left
		r.spares(push.Tag, spared)
	}
	ask(admin, ana)
	r.tenant.Prompts = config.Prompts{AnsweredBy: []string{"ana"}, To: []string{"ana"}}
	r.reload()
	ask(ana, admin)
}
