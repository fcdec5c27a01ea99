package daemon

import (
	"context"
	"log/slog"

	"github.com/jonboulle/clockwork"

	"messrelay/config"
	"messrelay/store"
	"messrelay/store/bolt"
	"messrelay/store/github"
	"messrelay/store/postgres"
)

// NewRepository makes the tree of a tenant's repository. Clock and log may be nil.
func NewRepository(g config.GitHub, clock clockwork.Clock, log *slog.Logger) (store.Tree, error) {
	return github.New(github.Options{Repo: g.Repo, Token: g.Token, APIURL: g.APIURL, WebhookSecret: g.WebhookSecret, AllowPublic: g.AllowPublic, Clock: clock, Log: log})
}

func openBackend(ctx context.Context, cfg config.Config, log *slog.Logger) (store.Store, error) {
	if cfg.Store.IsZero() {
		return bolt.Open(bolt.Options{Dir: config.RelayDir(cfg.Dir), Log: log})
	}
	return postgres.Open(ctx, postgres.Options{URL: cfg.Store, Log: log})
}
