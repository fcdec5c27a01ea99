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
)

// slowToStart is a daemon that takes a moment over its first call.
type slowToStart struct{ *relay.Session }

func (s slowToStart) RegisterAgent(ctx context.Context, r mail.Registration) (mail.Agent, error) {
	time.Sleep(100 * time.Millisecond)
	return s.Session.RegisterAgent(ctx, r)
}

func TestAConnectionStartsRegistered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	session := w.relay.As(auth.Principal{Tenant: config.DefaultTenant, Actor: mess.Actor{ID: agentName}, Role: mess.AgentRole, Connection: "window"})
	o := w.options()
	o.Exchange, o.Toolsets = slowToStart{session}, []config.Toolset{config.MailTools}
	dial(t, o, "")
	w.must(session.Agent(t.Context(), agentName))
}
