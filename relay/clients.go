package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/mail"
	"messrelay/store"
)

// MCP clients over HTTP may share a token, so each gets a Connection of its own.
// Their sessions are in the store, where every replica and the next run find them.

const (
	clientsPrefix = "client/"
	// clientLife is how long an unused session lasts. Its use is noted once in clientNoteEvery.
	clientLife      = 30 * 24 * time.Hour
	clientNoteEvery = time.Hour
	// maxClients bounds a caller's sessions, which few clients ever end.
	maxClients = 1024
)

// client is a stored session.
type client struct {
	Used time.Time `json:"used"`
	// MailKey is where State has the name under which it has registered, if it has.
	MailKey string `json:"mail_key"`
}

func clientKey(c auth.Principal, id string) string { return clientsPrefix + c.Credential() + id }

func (r *Relay) clients(ctx context.Context, tenant store.Tenant, prefix string) (map[string]client, error) {
	state, err := r.services.Store.State(ctx, tenant, prefix)
	return decodeClients(state), err
}

func decodeClients(state map[string][]byte) map[string]client {
	all := make(map[string]client, len(state))
	for key, data := range state {
		var c client
		_ = json.Unmarshal(data, &c) // One that does not read has lapsed.
		all[key] = c
	}
	return all
}

func (r *Relay) lapsed(c client) bool { return r.services.Clock.Since(c.Used) > clientLife }

// OpenClient starts a session and returns its ID. Past the caller's limit, it ends
// the one that has been unused for longest.
func (r *Relay) OpenClient(ctx context.Context, c auth.Principal) (id string, err error) {
	state, err := r.services.Store.State(ctx, c.Tenant, clientKey(c, ""))
	if err != nil {
		return "", err
	}
	if len(state) >= maxClients {
		others := decodeClients(state)
		oldest := slices.MinFunc(slices.Collect(maps.Keys(others)), func(a, b string) int { return others[a].Used.Compare(others[b].Used) })
		if err := r.endClients(ctx, c.Tenant, map[string]client{oldest: others[oldest]}); err != nil {
			return "", err
		}
	}
	id = rand.Text()
	return id, r.noteClient(ctx, c, id, true)
}

// noteClient stores that a session is in use, unless it has ended meanwhile.
func (r *Relay) noteClient(ctx context.Context, c auth.Principal, id string, isNew bool) error {
	key := clientKey(c, id)
	_, err := r.services.Store.Commit(ctx, c.Tenant, store.Write{StateKeys: []string{key}, Decide: func(s store.Snapshot) (store.Change, error) {
		if !isNew && s.State[key] == nil {
			return store.Change{}, errNoClient
		}
		data, err := json.Marshal(client{r.services.Clock.Now(), mail.SessionKey(c.Actor.ID, c.InSession(id).Connection)})
		return store.Change{State: map[string][]byte{key: data}}, err
	}})
	return err
}

var (
	clientID    = regexp.MustCompile(`^[A-Z2-7]{26,64}$`)
	errNoClient = mess.Refuse(mess.NotFound, "this MCP session has ended, or is not this token's; start another with initialize")
)

// ResumeClient refuses, as not found, a session that the caller does not have.
func (r *Relay) ResumeClient(ctx context.Context, c auth.Principal, id string) error {
	if !clientID.MatchString(id) {
		return errNoClient
	}
	found, err := r.clients(ctx, c.Tenant, clientKey(c, id))
	switch session := found[clientKey(c, id)]; {
	case err != nil:
		return err
	case r.lapsed(session):
		return errNoClient
	case r.services.Clock.Since(session.Used) > clientNoteEvery:
		// A store that cannot be written must not stop the client from reading.
		r.complain("cannot note the use of an MCP session", r.noteClient(ctx, c, id, false))
	}
	return nil
}

// EndClient ends a session that ResumeClient has accepted.
func (r *Relay) EndClient(ctx context.Context, c auth.Principal, id string) error {
	found, err := r.clients(ctx, c.Tenant, clientKey(c, id))
	return cmp.Or(err, r.endClients(ctx, c.Tenant, found))
}

func (r *Relay) endLapsedClients(ctx context.Context, tenant store.Tenant) error {
	all, err := r.clients(ctx, tenant, clientsPrefix)
	maps.DeleteFunc(all, func(_ string, c client) bool { return !r.lapsed(c) })
	return cmp.Or(err, r.endClients(ctx, tenant, all))
}

func (r *Relay) endClients(ctx context.Context, tenant store.Tenant, ended map[string]client) error {
	if len(ended) == 0 {
		return nil
	}
	removal := map[string][]byte{}
	for key, c := range ended {
		if removal[key] = nil; c.MailKey != "" {
			removal[c.MailKey] = nil
		}
	}
	_, err := r.services.Store.Commit(ctx, tenant, store.Change{State: removal}.Write())
	return err
}
