package launch

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/daemon"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/drivers"
	"messrelay/internal/secret"
	"messrelay/store"
)

var errNotOurs = errors.New("the change is not one client's to make")

// mayChange says whether a client may move the daemon from one config to another.
// It may tune it, replace a token that is refused, and add a first chat or
// repository while that takes nobody's requests anywhere new.
func (l *local) mayChange(ctx context.Context, was, want config.Config, last rundir.Record, running bool) error {
	if !replacesOnlyDeadTokens(ctx, was, want) {
		return errNotOurs
	}
	if samePlaces(was, want) {
		return nil
	}
	trimmed, addsChat, addsRepository := withoutFirsts(was, want)
	if !samePlaces(was, trimmed) {
		return errNotOurs
	}
	use, err := useOf(ctx, was, last, running)
	if err == nil && (addsChat && use.Inbox || addsRepository && use.Threads) {
		return errNotOurs
	}
	return err
}

// samePlaces reports whether two configs take every request to the same people and files.
func samePlaces(a, b config.Config) bool { return reflect.DeepEqual(places(a), places(b)) }

// places leaves out the tokens, and what only tunes the daemon.
func places(c config.Config) config.Config {
	c.Listen, c.Connections, c.Tenants = "", maps.Clone(c.Connections), maps.Clone(c.Tenants)
	for name, connection := range c.Connections {
		connection.Secrets = nil
		c.Connections[name] = connection
	}
	for name, t := range c.Tenants {
		// How often to poll is tuning. Whether to poll is not, as answers come that way.
		t.Capabilities, t.GitHub.Token, t.GitHub.Poll = "", secret.Text{}, min(t.GitHub.Poll, 1)
		c.Tenants[name] = t
	}
	return c
}

// withoutFirsts takes from want a chat or a repository where was has none.
func withoutFirsts(was, want config.Config) (_ config.Config, chat, repository bool) {
	before, had := was.Tenants[config.DefaultTenant]
	t, has := want.Tenants[config.DefaultTenant]
	if !had || !has {
		return want, false, false
	}
	if chat = len(before.Channels) == 0 && len(t.Channels) > 0; chat {
		t.Channels, want.Connections = before.Channels, was.Connections
	}
	if repository = before.GitHub.Repo == "" && t.GitHub.Repo != ""; repository {
		t.GitHub, t.Folder = before.GitHub, before.Folder
	}
	want.Tenants = maps.Clone(want.Tenants)
	want.Tenants[config.DefaultTenant] = t
	return want, chat, repository
}

// replacesOnlyDeadTokens asks each service about the token that want would replace.
// One that works stays: the new one may be wrong, or another bot's, which cannot
// edit the cards that stand.
func replacesOnlyDeadTokens(ctx context.Context, was, want config.Config) bool {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout/3)
	defer cancel()
	for name, old := range was.Connections {
		if next, kept := want.Connections[name]; !kept || maps.EqualFunc(old.Secrets, next.Secrets, secret.Text.Equal) {
			continue
		}
		bot, err := drivers.Open(old, channels.Runtime{})
		if err == nil {
			_, err = bot.Identify(ctx)
		}
		if err == nil || bot != nil && channels.Classify(err).Kind != channels.Broken {
			return false
		}
	}
	for name, t := range was.Tenants {
		if t.GitHub.Repo == "" || t.GitHub.Token.Equal(want.Tenants[name].GitHub.Token) {
			continue
		}
		tree, err := daemon.NewRepository(t.GitHub, nil, nil)
		if err != nil {
			return false
		}
		_, err = tree.Describe(ctx)
		if tree.Close() != nil || store.FaultOf(err) != store.Broken {
			return false
		}
	}
	return true
}

// useOf asks the daemon or, if none runs, its store.
func useOf(ctx context.Context, cfg config.Config, last rundir.Record, running bool) (use api.Use, err error) {
	if running {
		err = control(last, func(client *api.Client) (err error) {
			use, err = client.Use(ctx)
			return err
		})
		if err != nil {
			return use, errNotOurs // An older daemon cannot say.
		}
		return use, nil
	}
	db, err := daemon.OpenStore(ctx, cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		return use, err
	}
	defer db.Close()
	// The clients of a daemon that crashed are on their way back.
	return daemon.Storage{Store: db, Connected: func() bool { return !last.Stopped }}.Use(ctx)
}
