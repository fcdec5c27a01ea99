package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"github.com/jonboulle/clockwork"
	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/config"
	"messrelay/internal/bounded"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/store"
)

// HTTPOptions are all required.
type HTTPOptions struct {
	Relay   *relay.Relay
	Version string
	// PublicURL returns the running config's, which may be empty.
	PublicURL func() string
	Clock     clockwork.Clock
	Log       *slog.Logger
}

// HTTP speaks MCP over streamable HTTP, to callers that have been authenticated.
//
// Each client has a server of its own, so neither its cursor nor its request IDs
// reach another's calls, even one with the same token.
type HTTP struct {
	opts      HTTPOptions
	mu        sync.Mutex
	endpoints map[visitor]*endpoint
}

// NewHTTP makes an HTTP, to be closed.
func NewHTTP(o HTTPOptions) *HTTP { return &HTTP{opts: o, endpoints: map[visitor]*endpoint{}} }

// Serve answers one request, unless it returns an error. The door that calls it
// must have checked the request's Origin and Host.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, caller auth.Principal) error {
	toolsets, err := config.ParseToolsets(r.URL.Query().Get("toolsets"))
	if err != nil {
		return mess.Refuse(mess.Invalid, "%v", err)
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	head := headOf(body)
	if err := h.admit(r.Context(), caller, head); err != nil {
		return err
	}
	client, session, err := h.identify(r, caller, head)
	if err != nil {
		return err
	}
	if r.Method == http.MethodDelete && session != "" {
		h.forget(func(who visitor) bool { return who.Principal == client })
		return h.opts.Relay.EndClient(r.Context(), caller, session)
	}
	e, leave := h.enter(client, session, toolsets)
	defer leave()
	e.checkedIn.Do(e.checkIn)

	switch {
	case head.Method == wire.MethodNotificationCancelled && session == "":
		// Without a session, an ID could be that of another window's call. Such clients cancel by hanging up.
		w.WriteHeader(http.StatusAccepted)
		return nil
	case r.Method == http.MethodGet || head.Method == wire.MethodSubscriptionsListen:
		ctx, end := e.whileAlive(r.Context())
		defer end()
		go func() {
			// The stream ends as any other does: with the token, over its limit, or with the relay.
			defer end()
			_ = e.stream(ctx, new(store.Seq), e.subscriptions.announce)
		}()
		r = r.WithContext(ctx)
	}
	kept := keepAlive(w, r, e.Clock)
	defer kept.stop()
	var batch []json.RawMessage
	if bytes.HasPrefix(body, []byte("[")) && json.Unmarshal(body, &batch) == nil {
		return h.serveBatch(kept, r, client, e, batch)
	}
	e.transport.ServeHTTP(kept, withBody(r, body))
	return nil
}

// admit counts a message against the token's rate, unless the relay will when it gets there.
func (h *HTTP) admit(ctx context.Context, caller auth.Principal, head head) error {
	if head.Method == wire.MethodToolsCall || head.Method == wire.MethodResourcesRead {
		return nil
	}
	return h.opts.Relay.As(caller).Admit(ctx, "mcp", auth.Read)
}

// identify returns the caller as the one client that is calling, and its session if it has one.
func (h *HTTP) identify(r *http.Request, caller auth.Principal, head head) (client auth.Principal, session string, err error) {
	meta := head.Params.Meta
	switch session = r.Header.Get(wire.HeaderSessionID); {
	case wire.IsModernProtocol(r.Header.Get(wire.HeaderProtocolVersion)) || wire.IsModernProtocol(meta.ProtocolVersion()):
		application := ""
		if info := meta.ClientInfo(); info != nil {
			application = prefix(info.Name, maxNameBytes)
		}
		return caller.Stateless(application), "", nil
	case head.Method == wire.MethodInitialize:
		session, err = h.opts.Relay.OpenClient(r.Context(), caller)
	case session == "":
		err = mess.Refuse(mess.Invalid, "the header %s is missing; send the one that initialize returned", wire.HeaderSessionID)
	default:
		err = h.opts.Relay.ResumeClient(r.Context(), caller, session)
	}
	return caller.InSession(session), session, err
}

// head is the part of a message that decides how it is served.
type head struct {
	ID     wire.RequestId `json:"id"`
	Method wire.MCPMethod `json:"method"`
	Params struct {
		Meta *wire.Meta `json:"_meta"`
	} `json:"params"`
}

func headOf(message []byte) (h head) {
	_ = json.Unmarshal(message, &h) // The server says what is wrong with it.
	return h
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.Method != http.MethodPost {
		return nil, nil
	}
	body, err := bounded.Body(w, r)
	if err != nil {
		return nil, err
	}
	return bytes.TrimSpace(body), bounded.CheckJSON(body, maxValues)
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return r
}

// Close ends every stream and wait. Sessions are in the store, and go on.
func (h *HTTP) Close() { h.forget(func(visitor) bool { return true }) }
