package mcp

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
)

const (
	// An idle endpoint is dropped after endpointLife, or to keep within maxEndpoints.
	// Its client goes on, and is at worst shown a change again.
	endpointLife = 24 * time.Hour
	maxEndpoints = 1024
	// pingEvery makes a client that only listens use its session.
	pingEvery = time.Hour
)

// visitor is a client, with the toolsets that it asks for.
type visitor struct {
	auth.Principal
	toolsets string
}

// endpoint is one client's server in this process.
type endpoint struct {
	*connection
	end       context.CancelFunc
	checkedIn sync.Once
	// HTTP.mu guards these.
	calls int
	// transport stays the same while there is a call.
	transport *server.StreamableHTTPServer
	lastSeen  time.Time
}

func (h *HTTP) enter(client auth.Principal, session string, toolsets []config.Toolset) (_ *endpoint, leave func()) {
	toolsets = slices.Compact(slices.Sorted(slices.Values(toolsets)))
	h.mu.Lock()
	defer h.mu.Unlock()
	who := visitor{client, fmt.Sprint(toolsets)}
	e := h.endpoints[who]
	if e == nil {
		h.makeRoom()
		e = h.newEndpoint(client, toolsets)
		h.endpoints[who] = e
	}
	if e.calls++; e.transport == nil {
		e.transport = e.newTransport(session)
	}
	return e, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		e.calls, e.lastSeen = e.calls-1, h.opts.Clock.Now()
		// It is most of an endpoint's memory, and without a session it has nothing to remember.
		if e.calls == 0 && session == "" {
			e.transport = nil
		}
	}
}

func (h *HTTP) newEndpoint(client auth.Principal, toolsets []config.Toolset) *endpoint {
	o := h.opts
	log := o.Log.With("tenant", client.Tenant, "agent", client.Actor.ID)
	life, end := context.WithCancel(context.Background())
	e := &endpoint{end: end, connection: newConnection(life, Options{
		Exchange: o.Relay.As(client), Version: o.Version, Agent: client.Actor.ID, ReadOnly: client.ReadOnly,
		Toolsets: toolsets, Clock: o.Clock, Log: log,
	})}
	if client.Token != "" {
		e.PublicURL = o.PublicURL()
	}
	if client.Shared() {
		e.handles = &handles{o.Relay, client}
	}
	return e
}

func (e *endpoint) newTransport(session string) *server.StreamableHTTPServer {
	s := e.server(server.WithRecovery(), server.WithResourceRecovery())
	s.GetHooks().AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) { e.subscriptions.removeSession(session) })
	return server.NewStreamableHTTPServer(s,
		server.WithDisableLocalhostProtection(true), // The door knows the public address.
		server.WithMaxRequestBodyBytes(mess.MaxBytes),
		server.WithSessionIdManager(checkedSession(session)),
		server.WithHeartbeatInterval(pingEvery),
		server.WithStreamableHTTPLogger(e.Log),
	)
}

// checkedSession gives mcp-go the one session of an endpoint, which the relay has checked.
type checkedSession string

func (id checkedSession) Generate() string            { return string(id) }
func (checkedSession) Validate(string) (bool, error)  { return false, nil }
func (checkedSession) Terminate(string) (bool, error) { return false, nil }

func (h *HTTP) makeRoom() {
	var idle []visitor
	for who, e := range h.endpoints {
		if e.calls == 0 {
			idle = append(idle, who)
		}
	}
	slices.SortFunc(idle, func(a, b visitor) int { return h.endpoints[a].lastSeen.Compare(h.endpoints[b].lastSeen) })
	for _, who := range idle {
		if len(h.endpoints) >= maxEndpoints || h.opts.Clock.Since(h.endpoints[who].lastSeen) > endpointLife {
			h.drop(who)
		}
	}
}

func (h *HTTP) forget(gone func(visitor) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for who := range h.endpoints {
		if gone(who) {
			h.drop(who)
		}
	}
}

func (h *HTTP) drop(who visitor) {
	e := h.endpoints[who]
	if e.end(); e.transport != nil {
		_ = e.transport.Shutdown(context.Background()) // It has no listener that could fail.
	}
	delete(h.endpoints, who)
}
