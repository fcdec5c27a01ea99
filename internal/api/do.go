package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"messrelay/internal/bounded"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// Do implements ops.Conn. Unless ctx has ended, it no longer reads an input's content once
// it has returned.
func (c *Client) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	r, err := c.requestOf(op, in)
	if err != nil {
		return nil, err
	}
	out := op.NewOutput()
	if op == ops.Follow.Operation {
		return out, c.readEvents(ctx, r, *in.(*requests.Following))
	}
	if file, isFile := out.(*io.ReadCloser); isFile {
		*file, err = c.open(ctx, r)
		return out, err
	}
	err = c.fetch(ctx, r, out)
	if lent, ok := r.body.(*lentReader); ok && ctx.Err() == nil {
		if readErr := lent.takeBack(); readErr != nil {
			err = fmt.Errorf("reading %s: %w", r.query.Get("name"), readErr)
		}
	}
	return out, err
}

// unnamed says what to do about a segment of a path that was left empty.
var unnamed = map[string]string{
	"ref":  `no ref was given: name a thread, or "last"`,
	"name": "no attachment was named: give its name as the thread shows it",
}

func (c *Client) requestOf(op *ops.Operation, in any) (request, error) {
	route, parts := routeOf(op), ops.PartsOf(in)
	r := request{query: queryOf(in), key: *parts.Key}
	r.method, r.path, _ = strings.Cut(route.Pattern(), " ")
	fill := func(name, value string) {
		// Dots are escaped too, so that no segment is taken for "..".
		r.path = strings.Replace(r.path, "{"+name+"}", strings.ReplaceAll(url.PathEscape(value), ".", "%2E"), 1)
	}
	for name, field := range ops.Tagged(in, "path") {
		value := *field.(*string)
		if value == "" && strings.Contains(route.Path, "{"+name+"}") {
			return r, mess.Refuse(mess.Invalid, "%s", cmp.Or(unnamed[name], "no "+name+" was named"))
		}
		fill(name, value)
	}
	fill("tenant", string(cmp.Or(c.opts.Tenant, anyTenant)))

	var data []byte
	var err error
	switch body := bodyOf(in).(type) {
	case nil:
	case *string:
		data = []byte(*body)
	default:
		data, err = json.Marshal(body)
	}
	switch {
	case *parts.Content != nil:
		r.body = &lentReader{content: *parts.Content}
	case len(data) > maxBody:
		err = bounded.ErrTooLarge
	case r.method != http.MethodGet:
		r.body = bytes.NewReader(data)
	}
	return r, err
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
