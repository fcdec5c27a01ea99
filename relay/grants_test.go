package relay_test

import (
	"testing"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

var binding = auth.Binding{Client: "app", Redirect: "https://app.example/back", Challenge: "challenge"}

func (r *rig) consent(by *relay.Session) (code string) {
	r.t.Helper()
	issued, err := ops.GrantApp.Call(r.ctx, by, auth.Consent{Name: "helper", Binding: binding})
	r.must(err)
	return issued.Secret
}

func (r *rig) connected(by *relay.Session) auth.Pair {
	r.t.Helper()
	pair, err := r.relay.Auth.ExchangeCode(r.ctx, r.consent(by), binding)
	r.must(err)
	return pair
}

func (r *rig) refresh(old auth.Pair) auth.Pair {
	r.t.Helper()
	pair, err := r.relay.Auth.Refresh(r.ctx, old.Refresh, binding.Client)
	r.must(err)
	return pair
}

func (r *rig) refreshFails(old auth.Pair, code mess.Code, text string) {
	r.t.Helper()
	_, err := r.relay.Auth.Refresh(r.ctx, old.Refresh, binding.Client)
	r.refused(err, code, text)
}

func (r *rig) opens(token string, purpose auth.Purpose) error {
	_, err := r.relay.Auth.Authenticate(r.ctx, auth.Credentials{Token: secret.New(token), For: purpose})
	return err
}

func TestAGrantsSecretsLastTheirTime(t *testing.T) {
	r := newRig(t).limited(100, 100)
	late := r.consent(r.owner())
	first := r.connected(r.owner())
	second := r.refresh(first)

	r.clock.Advance(8 * time.Minute)
	_, err := r.relay.Auth.ExchangeCode(r.ctx, late, binding)
	r.refused(err, mess.Unauthenticated, "expired")
	third := r.refresh(second)
	same(r, "what a client two refreshes behind gets", r.refresh(first), third)

	r.clock.Advance(22 * time.Minute)
	r.refreshFails(first, mess.Unauthenticated, "expired")
	same(r, "the time left of the pair that a late client gets", r.refresh(second).Lasts, 38*time.Minute)
	r.must(r.opens(first.Access, auth.ForMCP))

	r.clock.Advance(30 * time.Minute)
	r.refused(r.opens(first.Access, auth.ForMCP), mess.Unauthenticated, "expired")
	r.must(r.opens(third.Access, auth.ForMCP))

	const day = 24 * time.Hour
	for range 2 {
		r.clock.Advance(89 * day)
		third = r.refresh(third)
	}
	r.clock.Advance(90 * day)
	r.refreshFails(third, mess.Unauthenticated, "expired")
}

func TestARefreshLoopIsSlowedAndKeepsItsGrant(t *testing.T) {
	r := newRig(t).limited(100, 100)
	pair := r.connected(r.owner())
	for range 15 {
		pair = r.refresh(pair)
	}
	r.refreshFails(pair, mess.TooFast, "too often")
	r.clock.Advance(time.Minute)
	r.must(r.opens(r.refresh(pair).Access, auth.ForMCP))
}

func TestAGrantEndsWithItsMakerAndOutlastsAPause(t *testing.T) {
	r := newRig(t).limited(100, 100)
	admin, _ := r.issue(auth.TokenSpec{Name: "boss", Role: mess.AdminRole, ExpiresIn: "2h"})
	pair := r.connected(admin)

	r.must(r.relay.Configure(relay.Setup{}))
	r.refreshFails(pair, mess.Unavailable, "not being served")
	r.reload()
	r.clock.Advance(90 * time.Minute)
	pair = r.refresh(pair)

	r.clock.Advance(30 * time.Minute)
	r.refused(r.opens(pair.Access, auth.ForMCP), mess.Unauthenticated, "expired")
	r.refreshFails(pair, mess.Unauthenticated, "expired")
}

func TestAListenTokenLastsADay(t *testing.T) {
	r := newRig(t).limited(100, 100)
	agent, _ := r.issue(auth.TokenSpec{Name: "helper"})
	listen, err := ops.ListenToken.Call(r.ctx, agent, struct{}{})
	r.must(err)
	r.must(r.opens(listen.Secret, auth.ForWaiting("Helper")))
	r.clock.Advance(24 * time.Hour)
	r.refused(r.opens(listen.Secret, auth.ForWaiting("helper")), mess.Unauthenticated, "listen_token again")
}
