package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"time"

	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/peer"
	"messrelay/relay/internal/running"
	"messrelay/store"
)

func (r *Relay) answerReplica(ctx context.Context, data []byte) []byte {
	ctx, cancel := context.WithTimeout(ctx, running.CommitTimeout)
	defer cancel()
	var q peer.Question
	var answer peer.Reply
	switch err := json.Unmarshal(data, &q); {
	case err != nil || !r.serving():
	case q.Task != nil:
		answer.Task = r.router.Run(ctx, *q.Task)
	case q.Hook != nil:
		answer.Hook = r.hookHere(ctx, *q.Hook)
	case q.Rescan != nil:
		if m := r.ownMirror(q.Rescan.Tenant); m != nil {
			m.Rescan(ctx)
			answer.NextSerial = m.NextSerial(q.Rescan.Day)
		}
	case q.Flush != nil:
		if m := r.ownMirror(q.Flush.Tenant); m != nil {
			answer.Flushed = m.Flush(ctx, q.Flush.Seqs)
		}
	}
	data, _ = json.Marshal(answer) // Plain structs always encode.
	return data
}

// serving is false before the first Setup and during Close, when no tenant would seem to exist.
func (r *Relay) serving() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.tenants != nil && r.closing.Err() == nil
}

// ownMirror is a tenant's home mirror, if this replica runs it.
func (r *Relay) ownMirror(name store.Tenant) *mirror.Mirror {
	if t, err := r.tenant(name); err == nil && !t.Standby() {
		return t.HomeMirror()
	}
	return nil
}

// hookTimeout is how long a platform waits for an answer.
const hookTimeout = 3 * time.Second

// Hook returns the handler of a connection's signed requests, given its platform's
// own. What that has checked and cannot take goes to the replica that runs it.
func (r *Relay) Hook(connection string, platform http.Handler) http.Handler {
	if r.replica.cluster == nil {
		return platform
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var body bytes.Buffer
		req.Body = io.NopCloser(io.TeeReader(req.Body, &body))
		answer := peer.Record(platform, req)
		if answer.Status == http.StatusServiceUnavailable {
			ctx, cancel := context.WithTimeout(req.Context(), hookTimeout)
			defer cancel()
			q := peer.Question{Hook: &peer.Hook{Connection: connection, Header: req.Header, Body: body.Bytes()}}
			if theirs := peer.Ask(ctx, r.replica.cluster, peer.ConnectionLease(connection), q).Hook; theirs.Status != 0 {
				answer = theirs
			}
		}
		maps.Copy(w.Header(), answer.Headers)
		w.WriteHeader(answer.Status)
		_, _ = w.Write(answer.Body) // The platform has hung up.
	})
}

func (r *Relay) hookHere(ctx context.Context, q peer.Hook) peer.Response {
	r.mu.RLock()
	link := r.links[q.Connection]
	r.mu.RUnlock()
	if link == nil {
		return peer.Response{}
	}
	platform, ok := link.Platform.(http.Handler)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "/", bytes.NewReader(q.Body))
	if !ok || err != nil {
		return peer.Response{}
	}
	req.Header = q.Header
	return peer.Record(platform, req)
}
