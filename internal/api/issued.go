package api

import (
	"context"
	"fmt"

	"messrelay/mess"
	"messrelay/relay"
)

// AllTokens authenticates the local tokens and those that the relay has issued.
type AllTokens struct {
	Local LocalTokens
	Relay *relay.Relay
}

// Authenticate implements Authenticator. An issued token fixes tenant and name.
func (a AllTokens) Authenticate(ctx context.Context, c Credentials) (relay.Caller, error) {
	caller, err := a.Local.Authenticate(ctx, c)
	if err == nil && (c.Name != "" || caller.Role == mess.AgentRole) {
		if err = a.Relay.CheckLocalName(ctx, caller); err != nil && caller.Role == mess.AgentRole {
			err = fmt.Errorf("MESS_AGENT_ID or Mess-Name: %w", err)
		}
	}
	if mess.CodeOf(err) != mess.Unauthenticated {
		return caller, err
	}
	bearer := relay.Bearer{Token: c.Token, Tenant: c.Tenant, Door: c.door()}
	if c.Tenant == anyTenant {
		bearer.Tenant = ""
	}
	caller, refused := a.Relay.Authenticate(ctx, bearer)
	// The relay has journalled the refusal, but for no token at all the local one says more.
	if c.Token.IsZero() {
		return caller, err
	}
	if caller.Connection = c.Connection; c.AsAgent {
		caller.Role = mess.AgentRole
	}
	return caller, refused
}
