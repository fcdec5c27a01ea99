package mcp

import (
	"context"
	"maps"
	"slices"
	"sync"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// subscriptions serves resources/updated, which mcp-go acknowledges but does not track.
type subscriptions struct {
	mu  sync.Mutex
	all map[subscriber]watched
}

type subscriber struct {
	session server.ClientSession
	uri     string
	// listen is the id of the subscriptions/listen call, from protocol 2026-07-28 on.
	listen wire.RequestId
}

type watched struct {
	ref      mess.Ref
	revision int
}

func (c *connection) subscriptionHooks() *server.Hooks {
	hooks := &server.Hooks{}
	hooks.AddAfterSubscribe(func(ctx context.Context, _ any, r *wire.SubscribeRequest, _ *wire.EmptyResult) {
		c.subscribe(ctx, subscriber{session: server.ClientSessionFromContext(ctx), uri: r.Params.URI})
	})
	hooks.AddAfterUnsubscribe(func(ctx context.Context, _ any, r *wire.UnsubscribeRequest, _ *wire.EmptyResult) {
		c.subscriptions.remove(subscriber{session: server.ClientSessionFromContext(ctx), uri: r.Params.URI})
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, id any, r *wire.SubscriptionsListenRequest) {
		for _, uri := range r.Params.Notifications.ResourceSubscriptions {
			who := subscriber{server.ClientSessionFromContext(ctx), uri, wire.NewRequestId(id)}
			c.subscribe(ctx, who)
			context.AfterFunc(ctx, func() { c.subscriptions.remove(who) })
		}
	})
	return hooks
}

func (c *connection) subscribe(ctx context.Context, who subscriber) {
	at, err := parseAddress(who.uri)
	if err != nil || at.scheme != threadScheme {
		return // Only threads change.
	}
	// Changes name a thread by its full ref. One that cannot be looked up now
	// is watched under the name given.
	thread := watched{ref: mess.Ref(at.ref)}
	if view, err := ops.Get.Call(ctx, c.Exchange, requests.Lookup{Ref: at.ref}); err == nil {
		thread = watched{view.Thread.Ref, view.Revision}
	}
	c.subscriptions.add(who, thread)
}

// reviewSubscriptions announces the changes that no stream was there to report.
func (c *connection) reviewSubscriptions(ctx context.Context) {
	c.subscriptions.mu.Lock()
	threads := slices.Collect(maps.Values(c.subscriptions.all))
	c.subscriptions.mu.Unlock()
	for _, thread := range threads {
		if view, err := ops.Get.Call(ctx, c.Exchange, requests.Lookup{Ref: string(thread.ref)}); err == nil {
			c.subscriptions.announce(requests.Change{Ref: view.Thread.Ref, Revision: view.Revision})
		}
	}
}

// maxSubscriptions bounds those of sessions that never said goodbye.
const maxSubscriptions = 10_000

func (s *subscriptions) add(who subscriber, thread watched) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[subscriber]watched{}
	}
	if len(s.all) < maxSubscriptions {
		s.all[who] = thread
	}
}

func (s *subscriptions) remove(who subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.all, who)
}

func (s *subscriptions) removeSession(session server.ClientSession) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.all, func(who subscriber, _ watched) bool { return who.session == session })
}

func (s *subscriptions) announce(change requests.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for who, thread := range s.all {
		if thread.ref != change.Ref || thread.revision >= change.Revision {
			continue
		}
		select {
		case who.session.NotificationChannel() <- who.updated():
			s.all[who] = watched{change.Ref, change.Revision}
		default: // A client that has stopped reading must not hold up the relay.
		}
	}
}

func (who subscriber) updated() wire.JSONRPCNotification {
	params := wire.NotificationParams{AdditionalFields: map[string]any{"uri": who.uri}}
	if !who.listen.IsNil() {
		params.Meta = map[string]any{wire.MetaKeySubscriptionID: who.listen.Value()}
	}
	return wire.JSONRPCNotification{
		JSONRPC:      wire.JSONRPC_VERSION,
		Notification: wire.Notification{Method: wire.MethodNotificationResourceUpdated, Params: params},
	}
}
