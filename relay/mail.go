package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/office"
	"messrelay/relay/mail"
	"messrelay/store"
)

var _ mail.Service = (*Session)(nil)

// atOffice runs one of the mail's operations, if the caller may.
func atOffice[In, Out any](ctx context.Context, s *Session, op operation, run func(*office.Office, context.Context, In) (Out, error), in In) (Out, error) {
	return guard(ctx, s, op, inOffice(s, run, in))
}

func inOffice[In, Out any](s *Session, run func(*office.Office, context.Context, In) (Out, error), in In) func(context.Context) (Out, error) {
	return func(ctx context.Context) (none Out, err error) {
		t, err := s.tenant()
		if err != nil {
			return none, err
		}
		c := s.caller
		if c.Shared() {
			c.Connection = ""
		}
		return run(&office.Office{
			Ledger: t.Ledger, Actor: c.Actor, Role: c.Role, Connection: c.Connection, Door: c.Door, ReadOnly: c.ReadOnly,
			CheckName: func(ctx context.Context, name string) error { return s.checkMailName(ctx, t, name) },
			Commit: func(ctx context.Context, action, key string, w store.Write) (store.Committed, error) {
				return s.commit(ctx, t, s.once(t, action, key, s.journalled(action, w)))
			},
		}, ctx, in)
	}
}

// checkMailName lets the holder of an admin's token have mail under the token's name.
func (s *Session) checkMailName(ctx context.Context, t *running, name string) error {
	tokens, err := s.relay.tokens(ctx, t.Name, "")
	tokens = slices.DeleteFunc(tokens, func(token storedToken) bool { return token.Name == s.caller.Actor.ID })
	return cmp.Or(err, s.checkName(t, name, mess.AgentRole, tokens))
}

// RegisterAgent implements mail.Service.
func (s *Session) RegisterAgent(ctx context.Context, r mail.Registration) (mail.Agent, error) {
	return atOffice(ctx, s, operation{name: "register", writes: true}, (*office.Office).RegisterAgent, r)
}

// UnregisterAgent implements mail.Service.
func (s *Session) UnregisterAgent(ctx context.Context, r mail.Registration) (mail.Agent, error) {
	return atOffice(ctx, s, operation{name: "unregister", writes: true}, (*office.Office).UnregisterAgent, r)
}

// SetStatus implements mail.Service.
func (s *Session) SetStatus(ctx context.Context, text string) (mail.Agent, error) {
	return atOffice(ctx, s, operation{name: "set_status", writes: true}, (*office.Office).SetStatus, text)
}

// Agents implements mail.Service.
func (s *Session) Agents(ctx context.Context, p mail.Paging) (mail.Page[mail.Agent], error) {
	return atOffice(ctx, s, operation{name: "agents"}, (*office.Office).Agents, p)
}

// Agent implements mail.Service.
func (s *Session) Agent(ctx context.Context, name string) (mail.Agent, error) {
	return atOffice(ctx, s, operation{name: "agents"}, (*office.Office).Agent, name)
}

// SendMail implements mail.Service.
func (s *Session) SendMail(ctx context.Context, l mail.Letter) (mail.Posted, error) {
	action := "mail"
	if l.Room != "" {
		action = "post"
	}
	return guardOnce(ctx, s, operation{name: "mail", writes: true}, s.storedKey(action, l.Key), inOffice(s, (*office.Office).SendMail, l),
		func(_ context.Context, _ *running, first store.Committed) (posted mail.Posted, err error) {
			err = json.Unmarshal(first.Result, &posted)
			return posted, err
		})
}

// ReadMail implements mail.Service.
func (s *Session) ReadMail(ctx context.Context, q mail.Query) (mail.Page[mail.Message], error) {
	return atOffice(ctx, s, operation{name: "read_mail"}, (*office.Office).ReadMail, q)
}

// MarkRead implements mail.Service. For a read-only caller it does nothing.
func (s *Session) MarkRead(ctx context.Context, ids []mess.Ref) error {
	_, err := atOffice(ctx, s, operation{name: "read_mail"}, func(o *office.Office, ctx context.Context, ids []mess.Ref) (none struct{}, err error) {
		if !s.caller.ReadOnly {
			err = o.MarkRead(ctx, ids)
		}
		return none, err
	}, ids)
	return err
}

// Rooms implements mail.Service.
func (s *Session) Rooms(ctx context.Context, p mail.Paging) (mail.Page[mail.Room], error) {
	return atOffice(ctx, s, operation{name: "rooms"}, (*office.Office).Rooms, p)
}

// SetMember implements mail.Service.
func (s *Session) SetMember(ctx context.Context, room string, member bool) (mail.Room, error) {
	return atOffice(ctx, s, operation{name: "membership", writes: true}, func(o *office.Office, ctx context.Context, room string) (mail.Room, error) {
		return o.SetMember(ctx, room, member)
	}, room)
}

// WaitForMail implements mail.Service.
func (s *Session) WaitForMail(ctx context.Context, w mail.Wait) (mail.Waited, error) {
	return atOffice(ctx, s, operation{name: "wait_for_mail", blocks: w.Timeout}, func(o *office.Office, ctx context.Context, w mail.Wait) (mail.Waited, error) {
		return s.waitForMail(ctx, o, w)
	}, w)
}

func (s *Session) waitForMail(ctx context.Context, o *office.Office, w mail.Wait) (mail.Waited, error) {
	timeout := o.Clock.NewTimer(min(max(w.Timeout, 0), MaxWait))
	defer timeout.Stop()
	defer s.attend()()
	watch, err := o.Watch(ctx, w)
	if err != nil {
		return mail.Waited{}, err
	}
	changed := feed.NewSignal()
	defer s.relay.feed.Subscribe(o.Name, "", func(r store.Record) {
		if watch.Concerns(r) {
			changed.Raise()
		}
	})()
	for timedOut := false; ; {
		waited, err := watch.Look(ctx)
		if err != nil || waited != (mail.Waited{}) || timedOut {
			return waited, err
		}
		if timedOut, err = s.block(ctx, changed, nil, timeout.Chan()); err != nil {
			return mail.Waited{}, err
		}
	}
}
