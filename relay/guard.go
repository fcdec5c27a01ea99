package relay

import (
	"context"
	"io"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/gate"
	"messrelay/store"
)

// operation is what guard needs to know of a call.
type operation struct {
	// name and ref are for the journal.
	name, ref string
	writes    bool
	admin     bool
	// noted is set on a write that has no commit to journal its success with.
	noted bool
	// blocks is the longest that it waits.
	blocks time.Duration
}

// guard runs an operation if the caller may, and journals its refusal. Every
// exported method of Session that reads or writes the store goes through it.
func guard[T any](ctx context.Context, s *Session, op operation, run func(context.Context) (T, error)) (T, error) {
	result, err := admitted(ctx, s, op, run)
	s.noteOutcome(op, err)
	return result, err
}

func admitted[T any](ctx context.Context, s *Session, op operation, run func(context.Context) (T, error)) (result T, err error) {
	ctx, leave, err := s.admit(ctx, op)
	if err != nil {
		return result, err
	}
	defer leave()
	result, err = run(ctx)
	if cause := context.Cause(ctx); err != nil && mess.CodeOf(cause) != "" {
		err = cause
	}
	return result, err
}

func (s *Session) noteOutcome(op operation, err error) {
	if code := mess.CodeOf(err); code != "" || err == nil && op.noted {
		s.note(op, code)
	}
}

func (s *Session) admit(ctx context.Context, op operation) (_ context.Context, leave func(), err error) {
	t, err := s.tenant()
	if err != nil {
		return nil, nil, err
	}
	var tokenGate *gate.Gate
	if s.caller.Token != "" {
		if err := s.relay.checkToken(ctx, t.Name, s.caller.Token); err != nil {
			return nil, nil, err
		}
		tokenGate = s.relay.gateOf(t.Name, s.caller.Token)
		kind, perMinute := gate.Reads, t.Config.Limits.ReadsPerMinute
		if op.writes {
			kind, perMinute = gate.Writes, t.Config.Limits.WritesPerMinute
		}
		if err := tokenGate.Pass(kind, perMinute); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case op.writes && s.caller.ReadOnly:
		return nil, nil, mess.Refuse(mess.Forbidden, "this token is read-only; ask an admin for one made without --read-only")
	case op.admin && s.caller.Role != mess.AdminRole:
		return nil, nil, mess.Refuse(mess.Forbidden, "only the relay's owner or an admin may do this; use a token made with --role admin")
	case op.blocks > 0 && tokenGate != nil:
		return tokenGate.Hold(ctx, t.Config.Limits.Waits, op.blocks)
	case op.writes:
		// A request made just after an expiry must not reach that token's webhook.
		s.relay.complain("cannot remove what an ended token set up", t.clearEndedTokens(ctx))
		err = s.relay.turns.Take(ctx, t.Name)
	}
	return ctx, func() {}, err
}

// sees is the one rule for who may know of a thread. To anyone else it does not exist.
func (s *Session) sees(t *running, r store.Record) bool {
	switch c := s.caller; {
	case r.Kind == store.Mail:
		return false
	case s.approves(), r.Thread.Requestor == c.Actor.ID, c.Role == mess.AgentRole && c.Token == "":
		return true
	case r.Held():
		return false
	default:
		return !s.confined(t)
	}
}

// confined reports whether the caller sees only its own threads.
func (s *Session) confined(t *running) bool {
	return s.caller.Role == mess.AgentRole && s.caller.Token != "" && !t.Config.ShareThreads
}

func (s *Session) approves() bool { return s.caller.Role == mess.AdminRole || s.caller.Approves }

// visible is Store.List of what the caller sees. A cursor names the last record
// that was read, so each read stops where the page could be full.
func (s *Session) visible(ctx context.Context, t *running, q store.Query) (page []store.Record, next string, err error) {
	if s.confined(t) {
		q.Requestor = s.caller.Actor.ID
	}
	// For an approver, a finished thread is open while a message in it waits.
	widened := q.Set == store.Open && s.approves() && len(t.Config.Approval.Hold) > 0
	if widened {
		q.Kind, q.Set = store.AnyKind, store.Active
	}
	for limit := q.Limit; ; q.Cursor, q.Limit = next, limit-len(page) {
		var records []store.Record
		if records, next, err = t.Store.List(ctx, t.Name, q); err != nil {
			return nil, "", err
		}
		for _, r := range records {
			if s.sees(t, r) && (!widened || store.Open.Has(r) || len(r.Waiting()) > 0) {
				page = append(page, r)
			}
		}
		if next == "" || len(page) == limit {
			return page, next, nil
		}
	}
}

// roleIn is the role in which the caller sends a message to a thread that it sees.
func (s *Session) roleIn(t *running, thread mess.Thread, m mess.Message) mess.Role {
	cancels := m.Status() == mess.Cancelled
	switch c := s.caller; {
	case c.Role == mess.AgentRole && t.Config.ShareThreads && cancels && len(m.Items) == 1:
		return mess.AdminRole
	case c.Role == mess.ExecutorRole && c.Token != "" && c.Actor.ID == thread.Requestor && (cancels || m.Has(mess.AnswerKind, mess.ReplyKind)):
		// A robot may ask for things too.
		return mess.AgentRole
	}
	return s.caller.Role
}

// Send implements Exchange.
func (s *Session) Send(ctx context.Context, sending Sending) (Receipt, error) {
	return guardOnce(ctx, s, operation{name: "send", writes: true}, s.storedKey("send", sending.Key),
		func(ctx context.Context) (Receipt, error) { return s.send(ctx, sending) },
		func(ctx context.Context, t *running, first store.Committed) (Receipt, error) {
			return s.receiptAgain(ctx, t, first, sending)
		})
}

// Act implements Exchange. A refusal is in the tenant's words, for the person.
func (s *Session) Act(ctx context.Context, a Action) (Outcome, error) {
	op := operation{name: action.Name(a.Action), ref: a.Ref, writes: true}
	return guardOnce(ctx, s, op, s.storedKey("act", a.Key),
		func(ctx context.Context) (Outcome, error) { return s.act(ctx, a) },
		func(ctx context.Context, t *running, first store.Committed) (Outcome, error) {
			return s.outcome(ctx, t, first, a.Ref)
		})
}

// Get implements Exchange.
func (s *Session) Get(ctx context.Context, l Lookup) (View, error) {
	l.MarkRead = l.MarkRead && !s.caller.ReadOnly
	return guard(ctx, s, operation{name: "get", ref: l.Ref}, func(ctx context.Context) (View, error) { return s.get(ctx, l) })
}

// List implements Exchange.
func (s *Session) List(ctx context.Context, q Query) (Page, error) {
	return guard(ctx, s, operation{name: "list", blocks: q.Wait}, func(ctx context.Context) (Page, error) { return s.listOnceAny(ctx, q) })
}

// Wait implements Exchange.
func (s *Session) Wait(ctx context.Context, w Wait) (Waited, error) {
	return guard(ctx, s, operation{name: "wait", ref: w.Ref, blocks: w.Timeout}, func(ctx context.Context) (Waited, error) { return s.wait(ctx, w) })
}

// Follow implements Exchange.
func (s *Session) Follow(ctx context.Context, changed func(Change)) error {
	return s.guarded(ctx, operation{name: "follow", blocks: MaxWait}, func(ctx context.Context) error { return s.follow(ctx, changed) })
}

// Upload implements Exchange.
func (s *Session) Upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error) {
	op := operation{name: "upload", writes: true, noted: true}
	return guard(ctx, s, op, func(ctx context.Context) (mess.Attachment, error) { return s.upload(ctx, name, content) })
}

// Open implements Exchange. What it returns can also seek.
func (s *Session) Open(ctx context.Context, f File) (io.ReadCloser, error) {
	return guard(ctx, s, operation{name: "download", ref: f.Ref}, func(ctx context.Context) (io.ReadCloser, error) { return s.open(ctx, f) })
}

// Catalog implements Exchange.
func (s *Session) Catalog(ctx context.Context) (Catalog, error) {
	return guard(ctx, s, operation{name: "catalog"}, s.catalog)
}

// Health implements Exchange.
func (s *Session) Health(ctx context.Context) (Health, error) {
	return guard(ctx, s, operation{name: "health"}, s.health)
}

// Admit counts a read that a door answers by itself, or refuses it.
func (s *Session) Admit(ctx context.Context, name string) error {
	return s.guarded(ctx, operation{name: name}, func(context.Context) error { return nil })
}

// Administer runs an admin's write that a door makes by itself, and journals it.
func (s *Session) Administer(ctx context.Context, name string, write func(context.Context) error) error {
	return s.guarded(ctx, operation{name: name, writes: true, admin: true, noted: true}, write)
}

func (s *Session) guarded(ctx context.Context, op operation, run func(context.Context) error) error {
	_, err := guard(ctx, s, op, func(ctx context.Context) (struct{}, error) { return struct{}{}, run(ctx) })
	return err
}
