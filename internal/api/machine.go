package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

// This file has the routes for the daemon's own machine. They take the RunKey, and no other token.

const (
	stopPath   = "/api/v1/stop"
	backupPath = "/api/v1/backup"
	purgePath  = "/api/v1/purge"
	usePath    = "/api/v1/use"
)

// Storage is the whole store, as the person at the daemon's machine uses it.
type Storage interface {
	Backup(ctx context.Context, w io.Writer) error
	// Purge erases a tenant that is no longer in the config.
	Purge(ctx context.Context, tenant store.Tenant) error
	Use(ctx context.Context) (Use, error)
}

// Use says whose requests a first chat or repository of the default tenant would get.
type Use struct {
	// Threads is set if the tenant has any request.
	Threads bool `json:"threads"`
	// Inbox is set if someone asks in the web inbox alone: such a request is open,
	// or is the newest while a client is connected.
	Inbox bool `json:"inbox"`
}

// MountStorage serves a Storage to whoever has the RunKey.
func (s *Server) MountStorage(mux *http.ServeMux, storage Storage) {
	mount := func(pattern string, handle func(http.ResponseWriter, *http.Request) error) {
		mux.Handle(pattern, s.handler(func(w http.ResponseWriter, r *http.Request) error {
			if !auth.SameToken(bearer(r), s.opts.RunKey) {
				return mess.Refuse(mess.Unauthenticated, "only its own machine can do this: run the command there")
			}
			return handle(w, r)
		}))
	}
	mount("GET "+backupPath, func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Trailer", failureTrailer)
		w.WriteHeader(http.StatusOK)
		if err := storage.Backup(r.Context(), w); err != nil {
			w.Header().Set(failureTrailer, url.PathEscape(err.Error()))
		}
		return nil
	})
	mount("GET "+usePath, func(w http.ResponseWriter, r *http.Request) error {
		use, err := storage.Use(r.Context())
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, use)
	})
	mount("POST "+purgePath, func(_ http.ResponseWriter, r *http.Request) error {
		return storage.Purge(r.Context(), store.Tenant(r.URL.Query().Get("tenant")))
	})
}

const failureTrailer = "Mess-Failure"

// Backup implements Storage.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	resp, err := c.send(ctx, request{method: http.MethodGet, path: backupPath})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(w, resp.Body); err != nil {
		return err
	}
	if failure, _ := url.PathUnescape(resp.Trailer.Get(failureTrailer)); failure != "" {
		return errors.New(failure)
	}
	return nil
}

// Use implements Storage.
func (c *Client) Use(ctx context.Context) (use Use, err error) {
	err = c.fetch(ctx, request{method: http.MethodGet, path: usePath}, &use)
	return use, err
}

// Purge implements Storage.
func (c *Client) Purge(ctx context.Context, tenant store.Tenant) error {
	return c.order(ctx, request{method: http.MethodPost, path: purgePath, query: url.Values{"tenant": {string(tenant)}}})
}

func (s *Server) stop(w http.ResponseWriter, r *http.Request) error {
	if !auth.SameToken(bearer(r), s.opts.RunKey) {
		return mess.Refuse(mess.Unauthenticated, "only its own machine can stop the daemon: run `mess-relay stop` there")
	}
	s.opts.Stop()
	w.WriteHeader(http.StatusAccepted)
	return nil
}

// Stop asks the daemon to shut down.
func (c *Client) Stop(ctx context.Context) error {
	return c.order(ctx, request{method: http.MethodPost, path: stopPath})
}

// order makes a call whose answer has no body.
func (c *Client) order(ctx context.Context, r request) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	return body.Close()
}
