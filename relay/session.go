package relay

import (
	"context"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/running"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Session is the relay as one principal has it, in this process.
type Session struct {
	// Warnings are added to the problems that its results list.
	Warnings []string

	relay  *Relay
	caller auth.Principal
}

// As opens the relay to a principal.
func (r *Relay) As(p auth.Principal) *Session {
	return &Session{relay: r, caller: p}
}

// Do implements ops.Conn. Every operation from every door passes here.
func (s *Session) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	guard, parts := op.GuardFor(in), ops.PartsOf(in)
	out, err := s.admitted(ctx, guard, func(ctx context.Context, c *call.Call) (any, error) { return op.Run(ctx, c, in) })

	// A key that has been used outranks every other outcome: whatever has changed since, such
	// as the time, a thread or a limit, a retry is answered from the first commit. The store
	// finds the key when Run commits, so it needs looking up only if Run fails before that.
	if err != nil && *parts.Key != "" && s.caller.Can(guard.Needs) {
		// It counts as a read, so that retries have a rate limit too.
		first, unused := s.admitted(ctx, ops.Guard{}, func(ctx context.Context, c *call.Call) (any, error) {
			committed, err := c.FirstCommit(ctx, guard.KeyScope, *parts.Key)
			if err != nil {
				return nil, err
			}
			return op.Replay(ctx, c, in, committed)
		})
		if unused == nil {
			return first, nil
		}
	}
	if code := mess.CodeOf(err); code != "" || err == nil && guard.NoCommit {
		s.relay.Auth.Record(s.caller, guard.Name, *parts.Ref, code)
	}
	if name := strings.ToLower(strings.TrimSpace(*parts.Tenant)); err == nil && name != "" {
		// The tenant's admins are not told the operator's own name.
		operator := auth.Principal{Tenant: store.Tenant(name), Actor: mess.Actor{ID: "operator"}, Role: s.caller.Role, Door: s.caller.Door}
		s.relay.Auth.Record(operator, guard.Name, "", "")
	}
	return out, err
}

func (s *Session) admitted(ctx context.Context, guard ops.Guard, run func(context.Context, *call.Call) (any, error)) (any, error) {
	if guard.Needs&auth.Operate != 0 {
		if err := s.caller.May(guard.Needs); err != nil {
			return nil, err
		}
		return run(ctx, s.newCall(nil))
	}
	t, err := s.tenant()
	if err != nil {
		return nil, err
	}
	if err := suspension(t); err != nil && !guard.WhileSuspended {
		return nil, err
	}
	ctx, leave, err := s.relay.Auth.Admit(ctx, s.caller, guard.Needs, guard.Waits, t.Config.Limits)
	if err != nil {
		return nil, err
	}
	defer leave()
	if guard.Needs&auth.Write != 0 {
		// A request made just after an expiry must not reach that token's webhook.
		s.relay.complain("cannot remove what an ended token set up", t.ClearEndedTokens(ctx))
	}
	out, err := run(ctx, s.newCall(t))
	if cause := context.Cause(ctx); err != nil && mess.CodeOf(cause) != "" {
		err = cause // The token has ended under a wait.
	}
	return out, err
}

func (s *Session) tenant() (*running.Tenant, error) { return s.relay.tenant(s.caller.Tenant) }

// current is the tenant for a call that goes on after a change, as a wait does.
func (s *Session) current() (*running.Tenant, error) {
	t, err := s.tenant()
	if err != nil {
		return nil, err
	}
	return t, suspension(t)
}

func suspension(t *running.Tenant) error {
	if t.Config.Suspended == "" {
		return nil
	}
	return directory.Suspended(string(t.Name), t.Config.Suspended)
}

func (s *Session) newCall(t *running.Tenant) *call.Call {
	return &call.Call{Tenant: t, Caller: s.caller, Directory: s.relay.directory, Warnings: s.Warnings, Current: s.current, Draining: s.relay.draining}
}

// Admit guards a read that a door answers by itself.
func (s *Session) Admit(ctx context.Context, name string, needs auth.Right) error {
	nothing := func(context.Context, *call.Call, any) (any, error) { return nil, nil }
	_, err := s.Do(ctx, &ops.Operation{Guard: ops.Guard{Name: name, Needs: needs}, Run: nothing}, &struct{}{})
	return err
}

// Present puts a view that the session has returned in the tenant's words. It counts as no call.
func (s *Session) Present(v requests.View) (requests.Presentation, error) {
	t, err := s.tenant()
	if err != nil {
		return requests.Presentation{}, err
	}
	return requests.Service{Call: s.newCall(t)}.Present(v)
}

// Zone is the tenant's time zone, or UTC once the tenant has gone.
func (s *Session) Zone() *time.Location {
	if t, err := s.tenant(); err == nil {
		return t.Config.Zone
	}
	return time.UTC
}
