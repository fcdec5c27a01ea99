package inbox

import (
	"context"
	"io"
	"net/http"
	"time"

	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// heartbeat keeps a quiet stream open. It also has the page look again, for what
// no thread's change announces, such as a destination that has broken.
const heartbeat = 25 * time.Second

// streamChanges tells the script when to fetch its page again. The events carry
// nothing, so all that it shows comes through the same checks and templates.
func (v Visit) streamChanges() error {
	ctx, cancel := context.WithCancel(v.Context())
	defer cancel()
	changed := make(chan struct{}, 1)
	go func() {
		defer cancel()
		_, _ = ops.Follow.Call(ctx, v.exchange, requests.Following{Changed: func(requests.Change) { // However it ends, the browser connects again.
			select {
			case changed <- struct{}{}:
			default:
			}
		}})
	}()
	ticker := v.site.opts.Clock.NewTicker(heartbeat)
	defer ticker.Stop()

	v.W.Header().Set("Content-Type", "text/event-stream")
	v.W.Header().Set("X-Accel-Buffering", "no")
	for stream := http.NewResponseController(v.W); v.stillSignedIn(); {
		_, _ = io.WriteString(v.W, "retry: 1000\ndata: look\n\n")
		_ = stream.Flush() // A browser that has gone ends ctx.
		select {
		case <-changed:
		case <-ticker.Chan():
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
