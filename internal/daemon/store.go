package daemon

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/backup"
	"messrelay/mess"
	"messrelay/relay/directory"
	"messrelay/store"
)

// Storage implements api.Storage, in a daemon or in its absence.
type Storage struct {
	Store store.Store
	// Config is the one that runs, or would.
	Config func() config.Config
	// Connected reports whether the daemon has clients. Only Use needs it.
	Connected func() bool
}

// Backup implements api.Storage.
func (s Storage) Backup(ctx context.Context, w io.Writer) error {
	return backup.Write(ctx, w, s.Store, time.Now())
}

// Use implements api.Storage.
func (s Storage) Use(ctx context.Context) (api.Use, error) {
	newest, _, err := s.Store.List(ctx, config.DefaultTenant, store.Query{Limit: 1})
	if err != nil {
		return api.Use{}, err
	}
	current, _, err := s.Store.List(ctx, config.DefaultTenant, store.Query{Set: store.Open})
	if s.Connected != nil && s.Connected() {
		current = append(current, newest...)
	}
	hasNoCard := func(r store.Record) bool { return len(r.Deliveries) == 0 }
	return api.Use{Threads: len(newest) > 0, Inbox: slices.ContainsFunc(current, hasNoCard)}, err
}

// Purge implements api.Storage.
func (s Storage) Purge(ctx context.Context, tenant store.Tenant) error {
	if err := directory.MayPurge(ctx, s.Store, tenant); err != nil {
		return err
	}
	cfg := s.Config()
	if _, served := cfg.Tenants[string(tenant)]; served {
		return mess.Refuse(mess.Forbidden, "the tenant %s is still served; take it out of %s first", tenant, cfg.File)
	}
	err := s.Store.Erase(ctx, tenant)
	if errors.Is(err, store.ErrNotFound) {
		return mess.Refuse(mess.NotFound, "the store holds nothing of a tenant %q; check the name", tenant)
	} else if err != nil {
		return err
	}
	return s.Store.Compact(ctx)
}
