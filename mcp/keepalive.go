package mcp

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/jonboulle/clockwork"
)

const (
	eventStream = "text/event-stream"
	eventStart  = "event: message\ndata: "
)

// keptAlive keeps proxies from dropping a call that blocks, of which mcp-go
// sends no byte until it ends. It turns a late answer into an event stream, and
// fills the silence with comments. mcp-go writes each message in one piece.
type keptAlive struct {
	w http.ResponseWriter
	// header is mcp-go's own, as it may set that while a beat is being written.
	header http.Header

	mu    sync.Mutex
	timer clockwork.Timer
	// begun is set once the status has gone out, and ended once the handler has returned.
	begun, streaming, ended bool
}

func keepAlive(w http.ResponseWriter, r *http.Request, clock clockwork.Clock) *keptAlive {
	k := &keptAlive{w: w, header: http.Header{}}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ended = !strings.Contains(r.Header.Get("Accept"), eventStream)
	k.timer = clock.AfterFunc(progressEvery, k.beat)
	return k
}

func (k *keptAlive) beat() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ended || k.begun && !k.streaming {
		return
	}
	k.begin(http.StatusOK, http.Header{"Content-Type": {eventStream}})
	_, _ = k.w.Write([]byte(":\n\n")) // A client that has gone ends the call.
	_ = http.NewResponseController(k.w).Flush()
	k.timer.Reset(progressEvery)
}

// event sends a message ahead of the answer, which makes that an event stream.
func (k *keptAlive) event(message []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.begin(http.StatusOK, http.Header{"Content-Type": {eventStream}})
	_, _ = fmt.Fprintf(k.w, "%s%s\n\n", eventStart, message) // A client that has gone ends the call.
	_ = http.NewResponseController(k.w).Flush()
}

func (k *keptAlive) begin(status int, header http.Header) {
	if k.begun {
		return
	}
	maps.Copy(k.w.Header(), header)
	if k.begun, k.streaming = true, header.Get("Content-Type") == eventStream; k.streaming {
		k.w.Header().Set("X-Accel-Buffering", "no")
	}
	k.w.WriteHeader(status)
}

func (k *keptAlive) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ended = true
	k.timer.Stop()
}

func (k *keptAlive) Header() http.Header { return k.header }

func (k *keptAlive) WriteHeader(status int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.begin(status, k.header)
}

func (k *keptAlive) Write(p []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.begin(http.StatusOK, k.header)
	if k.streaming && k.header.Get("Content-Type") != eventStream {
		_, err := fmt.Fprintf(k.w, "%s%s\n\n", eventStart, bytes.TrimSpace(p))
		return len(p), err
	}
	return k.w.Write(p)
}

func (k *keptAlive) Flush() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.begin(http.StatusOK, k.header)
	_ = http.NewResponseController(k.w).Flush()
}
