package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"sync"
	"sync/atomic"
	"time"

	wire "github.com/mark3labs/mcp-go/mcp"
)

// notificationQueue is how many notifications wait for a slow client before
// later ones are dropped.
const notificationQueue = 1024

// session is what mcp-go needs to know of the client on stdio.
type session struct {
	notifications chan wire.JSONRPCNotification
	// requests are ours to the client, and awaited has a channel for the result of each, by its ID.
	requests    chan wire.JSONRPCRequest
	awaited     sync.Map
	initialized atomic.Bool

	version      shared[string]
	info         shared[wire.Implementation]
	capabilities shared[wire.ClientCapabilities]
}

// shared is a value that many calls may use at once. It is zero until it is set.
type shared[T any] struct{ value atomic.Value }

func (h *shared[T]) set(v T) { h.value.Store(v) }

func (h *shared[T]) get() T {
	v, _ := h.value.Load().(T)
	return v
}

func newSession() *session {
	return &session{notifications: make(chan wire.JSONRPCNotification, notificationQueue), requests: make(chan wire.JSONRPCRequest)}
}

func (s *session) SessionID() string                                    { return "stdio" }
func (s *session) Initialize()                                          { s.initialized.Store(true) }
func (s *session) Initialized() bool                                    { return s.initialized.Load() }
func (s *session) NotificationChannel() chan<- wire.JSONRPCNotification { return s.notifications }
func (s *session) SetProtocolVersion(version string)                    { s.version.set(version) }
func (s *session) ProtocolVersion() string                              { return s.version.get() }
func (s *session) SetClientInfo(info wire.Implementation)               { s.info.set(info) }
func (s *session) GetClientInfo() wire.Implementation                   { return s.info.get() }
func (s *session) SetClientCapabilities(c wire.ClientCapabilities)      { s.capabilities.set(c) }
func (s *session) GetClientCapabilities() wire.ClientCapabilities       { return s.capabilities.get() }

// rootsTimeout is how long a client has to list its roots. One that does not has none.
const rootsTimeout = 5 * time.Second

func (s *session) ListRoots(ctx context.Context, r wire.ListRootsRequest) (*wire.ListRootsResult, error) {
	ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
	defer cancel()
	id, listed := wire.NewRequestId(rand.Text()), make(chan wire.ListRootsResult, 1)
	s.awaited.Store(id.String(), listed)
	defer s.awaited.Delete(id.String())
	for requests := s.requests; ; {
		select {
		case requests <- wire.JSONRPCRequest{JSONRPC: wire.JSONRPC_VERSION, ID: id, Request: r.Request}:
			requests = nil
		case roots := <-listed:
			return &roots, nil
		case <-ctx.Done():
			return &wire.ListRootsResult{}, nil
		}
	}
}

// settle takes the client's result, and reports whether a request of ours has that ID.
func (s *session) settle(id wire.RequestId, roots wire.ListRootsResult) bool {
	waiting, _ := s.awaited.LoadAndDelete(id.String())
	listed, ours := waiting.(chan wire.ListRootsResult)
	if ours {
		listed <- roots
	}
	return ours
}

// withRootsParams gives the empty params to a result that asks for roots. mcp-go leaves
// them out, and clients made with the official Go SDK fail without them.
type withRootsParams struct{ io.Writer }

func (w withRootsParams) Write(message []byte) (int, error) {
	const asks = `"inputRequests":{"` + rootsKey + `":{"method":"roots/list"`
	_, err := w.Writer.Write(bytes.Replace(message, []byte(asks), []byte(asks+`,"params":{}`), 1))
	return len(message), err
}
