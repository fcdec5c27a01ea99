package api

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 20 * time.Second

const lastEventHeader = "Last-Event-ID"

// streamEvents sends a "change" event for each change, and ends with an "error". Between
// them come the IDs from which another stream can go on.
func (c call) streamEvents() error {
	from, err := strconv.ParseUint(cmp.Or(c.Header.Get(lastEventHeader), "0"), 10, 64)
	if err != nil {
		return mess.Refuse(mess.Invalid, "%s must be the last id that the stream sent; leave it out to begin now", lastEventHeader)
	}
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	events, ended := make(chan string), make(chan error, 1)
	send := func(event string) {
		select {
		case events <- event:
		case <-ctx.Done():
		}
	}
	go func() {
		_, err := ops.Follow.Call(ctx, c.exchange, requests.Following{
			From:    store.Seq(from),
			Changed: func(change requests.Change) { send(eventOf("change", change)) },
			Reached: func(next store.Seq) { send(fmt.Sprintf("id: %d\n\n", next)) },
		})
		ended <- err
	}()
	ticker := c.server.opts.Clock.NewTicker(heartbeat)
	defer ticker.Stop()

	c.w.Header().Set("Content-Type", "text/event-stream")
	for stream := http.NewResponseController(c.w); stream.Flush() == nil; {
		select {
		case event := <-events:
			fmt.Fprint(c.w, event)
		case <-ticker.Chan():
			fmt.Fprint(c.w, ":\n\n")
		case err := <-ended:
			if err != nil {
				fmt.Fprint(c.w, eventOf("error", c.server.explain(c.Context(), c.Pattern, err)))
			}
			return nil
		}
	}
	return nil
}

func eventOf[T requests.Change | mess.Refusal](name string, value T) string {
	data, _ := json.Marshal(value) // Both types hold only strings and numbers.
	return fmt.Sprintf("event: %s\ndata: %s\n\n", name, data)
}

func (c *Client) readEvents(ctx context.Context, r request, f requests.Following) error {
	r.lastEvent = fmt.Sprint(f.From)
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
		var next store.Seq
		switch {
		case field == "event":
			event = value
		case field == "id" && f.Reached != nil && json.Unmarshal([]byte(value), &next) == nil:
			f.Reached(next)
		case field != "data":
		case event == "change" && json.Unmarshal([]byte(value), &change) == nil:
			f.Changed(change)
		case event == "error" && json.Unmarshal([]byte(value), &refusal) == nil:
			return c.refused(refusal)
		}
	}
	return c.gone(ctx, io.ErrUnexpectedEOF)
}
