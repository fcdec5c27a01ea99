package api

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"sync"
	"time"

	"messrelay/mess"
	"messrelay/relay"
)

var _ relay.Exchange = (*Client)(nil)

var errNoRef = mess.Refuse(mess.Invalid, `no ref was given: name a thread, or "last"`)

func send(c call) error {
	text, err := c.body()
	if err != nil {
		return err
	}
	return c.answer(c.exchange.Send(c.Context(), relay.Sending{Text: string(text), Key: c.key}))
}

func list(c call) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	return c.answer(c.exchange.List(c.Context(), q))
}

func getThread(c call) error {
	return c.answer(c.exchange.Get(c.Context(), relay.Lookup{Ref: c.PathValue("ref")}))
}

func readThread(c call) error {
	return c.answer(c.exchange.Get(c.Context(), relay.Lookup{Ref: c.PathValue("ref"), MarkRead: true}))
}

func act(c call) error {
	return answerBody(c, relay.Action{Ref: c.PathValue("ref"), Key: c.key}, c.exchange.Act)
}

func upload(c call) error {
	return c.answer(c.exchange.Upload(c.Context(), c.URL.Query().Get("name"), c.Body))
}

// download never names the file's own type, so no browser runs what a person sent.
func download(c call) error {
	file := relay.File{Ref: c.PathValue("ref"), Name: c.PathValue("name"), Preview: c.URL.Query().Get("preview") == "true"}
	content, err := c.exchange.Open(c.Context(), file)
	if err != nil {
		return err
	}
	defer content.Close()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	if _, err := io.Copy(c.w, content); err != nil {
		// Only a broken connection tells the client that this is not the whole file.
		panic(http.ErrAbortHandler)
	}
	return nil
}

type waitBody struct {
	relay.Wait
	// Seconds is nil for defaultWait.
	Seconds *float64 `json:"timeout_seconds,omitempty"`
}

const defaultWait = 50 * time.Second

func wait(c call) error {
	var body waitBody
	if err := c.decode(&body); err != nil {
		return err
	}
	body.Timeout = defaultWait
	if body.Seconds != nil {
		var err error
		if body.Timeout, err = waitOf(*body.Seconds); err != nil {
			return err
		}
	}
	return c.await(body.Wait)
}

func catalog(c call) error { return c.answer(c.exchange.Catalog(c.Context())) }

func health(c call) error { return c.answer(c.exchange.Health(c.Context())) }

// Send implements relay.Exchange.
func (c *Client) Send(ctx context.Context, s relay.Sending) (relay.Receipt, error) {
	return post[relay.Receipt](ctx, c, c.path("messages"), s.Key, []byte(s.Text))
}

// Act implements relay.Exchange.
func (c *Client) Act(ctx context.Context, a relay.Action) (relay.Outcome, error) {
	if a.Ref == "" {
		return relay.Outcome{}, errNoRef
	}
	return postJSON[relay.Outcome](ctx, c, c.path("threads", a.Ref, "actions"), a.Key, a)
}

// Get implements relay.Exchange.
func (c *Client) Get(ctx context.Context, l relay.Lookup) (relay.View, error) {
	switch {
	case l.Ref == "":
		return relay.View{}, errNoRef
	case l.MarkRead:
		return post[relay.View](ctx, c, c.path("threads", l.Ref, "read"), "", nil)
	}
	return fetch[relay.View](ctx, c, request{method: http.MethodGet, path: c.path("threads", l.Ref)})
}

// List implements relay.Exchange.
func (c *Client) List(ctx context.Context, q relay.Query) (relay.Page, error) {
	return fetch[relay.Page](ctx, c, request{method: http.MethodGet, path: c.path("threads"), query: encodeQuery(q)})
}

// Wait implements relay.Exchange.
func (c *Client) Wait(ctx context.Context, w relay.Wait) (relay.Waited, error) {
	return postJSON[relay.Waited](ctx, c, c.path("wait"), "", waitBody{Wait: w, Seconds: new(w.Timeout.Seconds())})
}

// Upload implements relay.Exchange. Unless ctx has ended, it no longer reads
// content once it has returned.
func (c *Client) Upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error) {
	body := &lentReader{content: content}
	file, err := fetch[mess.Attachment](ctx, c, request{method: http.MethodPost, path: c.path("uploads"), query: url.Values{"name": {name}}, body: body})
	if ctx.Err() == nil {
		if readErr := body.takeBack(); readErr != nil {
			return file, fmt.Errorf("reading %s: %w", name, readErr)
		}
	}
	return file, err
}

// lentReader can be taken back from the transport, which may go on reading a
// body after the call has failed.
type lentReader struct {
	mu      sync.Mutex
	content io.Reader
	err     error
}

func (l *lentReader) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.content == nil {
		return 0, io.ErrClosedPipe
	}
	n, err := l.content.Read(p)
	if err != io.EOF {
		l.err = err
	}
	return n, err
}

// takeBack returns the error that reading met, if any.
func (l *lentReader) takeBack() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.content = nil
	return l.err
}

// Open implements relay.Exchange.
func (c *Client) Open(ctx context.Context, f relay.File) (io.ReadCloser, error) {
	switch {
	case f.Ref == "":
		return nil, errNoRef
	case f.Name == "":
		return nil, mess.Refuse(mess.Invalid, "no attachment was named: give its name as the thread shows it")
	}
	r := request{method: http.MethodGet, path: c.path("threads", f.Ref, "attachments", f.Name)}
	if f.Preview {
		r.query = url.Values{"preview": {"true"}}
	}
	return c.open(ctx, r)
}

// Catalog implements relay.Exchange.
func (c *Client) Catalog(ctx context.Context) (relay.Catalog, error) {
	return fetch[relay.Catalog](ctx, c, request{method: http.MethodGet, path: c.path("catalog")})
}

// Health implements relay.Exchange.
func (c *Client) Health(ctx context.Context) (relay.Health, error) {
	return fetch[relay.Health](ctx, c, request{method: http.MethodGet, path: c.path("health")})
}
