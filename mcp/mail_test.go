package mcp_test

import (
	"context"
	"testing"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

// slowToStart is a daemon that takes a moment over its first call.
type slowToStart struct{ *relay.Session }

func (s slowToStart) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if op == ops.RegisterAgent.Operation {
		time.Sleep(100 * time.Millisecond)
	}
	return s.Session.Do(ctx, op, in)
}

func TestAConnectionStartsRegistered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	session := w.relay.As(auth.Principal{Tenant: config.DefaultTenant, Actor: mess.Actor{ID: agentName}, Role: mess.AgentRole, Connection: "window"})
	o := w.options()
	o.Exchange, o.Toolsets = slowToStart{session}, []config.Toolset{config.MailTools}
	dial(t, o, "")
	w.must(ops.Agent.Call(t.Context(), session, mail.Lookup{Name: agentName}))
}
