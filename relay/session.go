package relay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// Session is the Exchange of one Caller, in this process.
type Session struct {
	relay  *Relay
	caller Caller
}

var _ Exchange = (*Session)(nil)

// As returns the relay as a caller sees it.
func (r *Relay) As(c Caller) *Session { return &Session{r, c} }

func (s *Session) tenant() (*running, error) {
	if s.relay.closing.Err() != nil {
		return nil, errClosing
	}
	s.relay.mu.RLock()
	defer s.relay.mu.RUnlock()
	if t := s.relay.tenants[s.caller.Tenant]; t != nil {
		return t, nil
	}
	return nil, mess.Refuse(mess.NotFound, "there is no tenant %q; set MESS_TENANT or --tenant to one in the config file", s.caller.Tenant)
}

// find returns the tenant, and the record that a ref in any of its forms names.
func (s *Session) find(ctx context.Context, name string) (*running, store.Record, error) {
	t, err := s.tenant()
	if err != nil {
		return nil, store.Record{}, err
	}
	r, _, err := s.resolve(ctx, t, name)
	return t, r, err
}

// stored returns a record as a commit left it.
func (t *running) stored(ctx context.Context, c store.Committed, ref mess.Ref) (store.Record, error) {
	for _, r := range c.Records {
		if r.Thread.Ref == ref {
			return r, nil
		}
	}
	return t.Store.Get(ctx, t.Name, ref)
}

// written returns the record that a commit was about. name finds it if the commit does not say.
func (s *Session) written(ctx context.Context, t *running, c store.Committed, ref mess.Ref, name string) (store.Record, error) {
	if ref != "" {
		return t.stored(ctx, c, ref)
	}
	_, r, err := s.findSent(ctx, name)
	return r, err
}

func (s *Session) get(ctx context.Context, l Lookup) (View, error) {
	t, r, err := s.find(ctx, l.Ref)
	if err != nil {
		return View{}, err
	}
	if l.MarkRead && r.Unread() && r.Thread.Requestor == s.caller.Actor.ID {
		r, err = t.Update(ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
			if !r.Unread() {
				return r, ledger.ErrUnchanged
			}
			r.Read = r.Revision
			return r, nil
		})
		if err != nil {
			return View{}, err
		}
	}
	return s.view(t, r), nil
}

const (
	defaultPage = 50
	largestPage = 200
)

func pageSize(asked int) int { return min(cmp.Or(max(asked, 0), defaultPage), largestPage) }

// filter is the part of a query that says which threads match, but for its Text,
// which is too slow to try on each change.
func (q Query) filter() store.Query {
	kind := store.Request
	if q.Notes {
		kind = store.AnyKind
	}
	return store.Query{Kind: kind, Set: q.Set, Statuses: q.Statuses, Executor: q.Executor, Since: q.Since}
}

func (s *Session) list(ctx context.Context, q Query) (Page, error) {
	t, err := s.tenant()
	if err != nil {
		return Page{}, err
	}
	read := s.visible
	if q.ByChange {
		read = s.visibleByChange
	}
	asked := q.filter()
	asked.Text, asked.Cursor, asked.Limit = strings.TrimSpace(q.Text), q.Cursor, pageSize(q.Limit)
	records, next, err := read(ctx, t, asked)
	if err != nil {
		return Page{}, err
	}
	return Page{Threads: s.views(t, records), Next: next, Problems: s.problems(t)}, nil
}

func (s *Session) upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error) {
	t, err := s.tenant()
	if err != nil {
		return mess.Attachment{}, err
	}
	return files.Save(ctx, t.Tenant, name, content)
}

func (s *Session) open(ctx context.Context, f File) (io.ReadCloser, error) {
	t, r, err := s.find(ctx, f.Ref)
	if err != nil {
		return nil, err
	}
	file, ok := s.view(t, r).WithWaiting().Attachment(f.Name)
	if !ok {
		return nil, mess.Refuse(mess.NotFound, "%s has no attachment %q; the thread lists those that it has", r.Thread.Ref, f.Name)
	}
	hash := file.SHA256
	if f.Preview {
		hash = file.Preview
	}
	blob, err := t.Store.OpenBlob(ctx, t.Name, hash)
	if errors.Is(err, store.ErrBlobDamaged) {
		return nil, mess.Refuse(mess.NotFound, "%q is damaged: its bytes have changed in the relay's storage; ask for the file again", f.Name)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, mess.Refuse(mess.NotFound, "this relay has only the description of %q, not its bytes", f.Name)
	}
	return blob, err
}
