package mcp

import (
	"bytes"
	"encoding/json"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"

	wire "github.com/mark3labs/mcp-go/mcp"

	"messrelay/mess"
	"messrelay/relay/auth"
)

const maxBatch = 100

// serveBatch answers a list of messages, as protocol 2025-03-26 asks and mcp-go does
// not. They run side by side, and their replies go out together.
func (h *HTTP) serveBatch(w *keptAlive, r *http.Request, client auth.Principal, e *endpoint, batch []json.RawMessage) error {
	switch version := r.Header.Get(wire.HeaderProtocolVersion); {
	case version > wire.ProtocolVersion20250326:
		return mess.Refuse(mess.Invalid, "protocols after %s have no batches; send each message by itself", wire.ProtocolVersion20250326)
	case len(batch) == 0 || len(batch) > maxBatch:
		return mess.Refuse(mess.Invalid, "a batch must have from 1 to %d messages", maxBatch)
	}
	replies := make([]wire.JSONRPCMessage, len(batch))
	var all sync.WaitGroup
	for i, message := range batch {
		all.Go(func() {
			head := headOf(message)
			defer func() {
				if cause := recover(); cause != nil {
					e.Log.Error("an MCP call panicked", "cause", cause, "stack", string(debug.Stack()))
					replies[i] = wire.NewJSONRPCError(head.ID, wire.INTERNAL_ERROR, ownBug, nil)
				}
			}()
			err := h.admit(r.Context(), client, head)
			if head.Method == wire.MethodInitialize {
				err = mess.Refuse(mess.Invalid, "initialize cannot be part of a batch; send it by itself")
			}
			if err == nil {
				part := &batchPart{whole: w, header: http.Header{}, id: head.ID}
				e.transport.ServeHTTP(part, withBody(r, message))
				replies[i] = part.reply
			} else if !head.ID.IsNil() {
				replies[i] = wire.NewJSONRPCError(head.ID, wire.INVALID_REQUEST, err.Error(), nil)
			}
		})
	}
	all.Wait()
	if replies = slices.DeleteFunc(replies, func(r wire.JSONRPCMessage) bool { return r == nil }); len(replies) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(replies) // A client that has gone needs no answer.
	return nil
}

// batchPart takes mcp-go's answer to one message of a batch. It keeps the reply, and
// passes notifications on at once.
type batchPart struct {
	whole  *keptAlive
	header http.Header
	id     wire.RequestId
	reply  wire.JSONRPCMessage
}

func (b *batchPart) Header() http.Header { return b.header }
func (b *batchPart) WriteHeader(int)     {}
func (b *batchPart) Flush()              {}

func (b *batchPart) Write(p []byte) (int, error) {
	switch message := bytes.TrimSpace(bytes.TrimPrefix(p, []byte(eventStart))); {
	case !json.Valid(message):
		b.reply = wire.NewJSONRPCError(b.id, wire.INVALID_REQUEST, string(message), nil)
	case headOf(message).Method != "":
		b.whole.event(message)
	default:
		b.reply = json.RawMessage(bytes.Clone(message))
	}
	return len(p), nil
}
