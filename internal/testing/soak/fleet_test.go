//go:build linux

package soak

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/testing/pgtest"
	"messrelay/mess"
)

// fleet is one host with a bbolt store, or several on PostgreSQL.
type fleet struct {
	hosts []*host
	// front is the load balancer at the public_url.
	front *httptest.Server
	// stored returns all that the store holds.
	stored func() string
}

func newFleet(t testing.TB, replicas int) *fleet {
	f := &fleet{}
	for range max(replicas, 1) {
		f.hosts = append(f.hosts, newHost(t))
	}
	f.stored = func() string {
		data, err := os.ReadFile(filepath.Join(config.RelayDir(f.hosts[0].dir), "relay.db"))
		must(t, err)
		return string(data)
	}
	if replicas > 1 {
		database := pgtest.Start(t)
		url := database.NewDatabase(t)
		f.stored = func() string { return database.Dump(t, url) }
		for _, h := range f.hosts {
			h.env = append(h.env, "MESS_STORE="+url, "MESS_SECRET_KEY=a key that all the replicas share")
		}
	}
	f.front = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
			if d := f.anyAlive(); d != nil {
				r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(d.record.URL, "http://")
			}
		},
		Transport:    &http.Transport{DisableKeepAlives: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(func() { f.front.CloseClientConnections(); f.front.Close() })
	return f
}

func (h *host) isDown() bool { d := h.latest(); return d == nil || d.life.Err() != nil }

// revive starts a daemon on each host that has none.
func (f *fleet) revive() {
	for _, h := range f.hosts {
		if h.isDown() {
			h.start()
		}
	}
}

func (f *fleet) anyAlive() *daemon {
	up := slices.DeleteFunc(slices.Clone(f.hosts), (*host).isDown)
	if len(up) == 0 {
		return nil
	}
	return up[rand.IntN(len(up))].latest()
}

// call repeats a call until a daemon has answered it.
func call[T any](ctx context.Context, f *fleet, as api.ClientOptions, do func(*api.Client) (T, error)) (result T, err error) {
	gaveUp := until(ctx, func() bool {
		d := f.anyAlive()
		if d == nil {
			return false
		}
		client := d.client(as)
		defer client.Close()
		result, err = do(client)
		return !errors.Is(err, api.ErrGone) && (len(f.hosts) == 1 || mess.CodeOf(err) != mess.Unavailable)
	})
	return result, errors.Join(err, gaveUp)
}
