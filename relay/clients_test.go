package relay_test

import (
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
)

func TestMCPSessionsEndWhenUnusedOrTooMany(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	caller := auth.Principal{Tenant: "home", Actor: mess.Actor{ID: "laptop"}, Role: mess.AgentRole}
	open := func() string {
		id, err := r.relay.OpenClient(r.ctx, caller)
		r.must(err)
		return id
	}
	used, unused := open(), open()
	for range 2 {
		r.clock.Advance(20 * 24 * time.Hour)
		r.must(r.relay.ResumeClient(r.ctx, caller, used))
	}
	r.refused(r.relay.ResumeClient(r.ctx, caller, unused), mess.NotFound, "initialize")

	r.clock.Advance(time.Minute)
	second := open()
	r.clock.Advance(time.Minute)
	for range 1023 {
		open()
	}
	r.refused(r.relay.ResumeClient(r.ctx, caller, used), mess.NotFound, "initialize")
	r.must(r.relay.ResumeClient(r.ctx, caller, second))
}
