package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 20 * time.Second

// streamEvents sends a "change" event for each change, and ends with an "error".
func (c call) streamEvents() error {
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	changes, ended := make(chan requests.Change), make(chan error, 1)
	go func() {
		_, err := ops.Follow.Call(ctx, c.exchange, func(change requests.Change) {
			select {
			case changes <- change:
			case <-ctx.Done():
			}
		})
		ended <- err
	}()
	ticker := c.server.opts.Clock.NewTicker(heartbeat)
	defer ticker.Stop()

	c.w.Header().Set("Content-Type", "text/event-stream")
	for stream := http.NewResponseController(c.w); stream.Flush() == nil; {
		select {
		case change := <-changes:
			writeEvent(c.w, "change", change)
		case <-ticker.Chan():
			fmt.Fprint(c.w, ":\n\n")
		case err := <-ended:
			if err != nil {
				writeEvent(c.w, "error", c.server.explain(c.Context(), c.Pattern, err))
			}
			return nil
		}
	}
	return nil
}

func writeEvent[T requests.Change | mess.Refusal](w io.Writer, name string, value T) {
	data, _ := json.Marshal(value) // Both types hold only strings and numbers.
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data)
}

func (c *Client) readEvents(ctx context.Context, r request, changed func(requests.Change)) error {
	stream, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer stream.Close()

	var event string
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		field, value, _ := strings.Cut(lines.Text(), ": ")
		var change requests.Change
		var refusal mess.Refusal
		switch {
		case field == "event":
			event = value
		case field != "data":
		case event == "change" && json.Unmarshal([]byte(value), &change) == nil:
			changed(change)
		case event == "error" && json.Unmarshal([]byte(value), &refusal) == nil:
			return c.refused(refusal)
		}
	}
	return c.gone(ctx, io.ErrUnexpectedEOF)
}
