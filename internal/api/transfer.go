package api

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"messrelay/relay"
)

const (
	archivePath = "archive"
	// fileFormat asks for a thread file in place of a zip.
	fileFormat = "file"
)

func importArchive(c call) error {
	return c.answer(c.session().Import(c.Context(), c.URL.Query().Get("name"), c.Body))
}

func exportArchive(c call) error {
	query := c.URL.Query()
	c.w.Header().Set("Content-Type", "application/octet-stream")
	body := &begunWriter{Writer: c.w}
	err := c.session().Export(c.Context(), relay.Export{Ref: query.Get("ref"), OneFile: query.Get("format") == fileFormat}, body)
	if err != nil && body.begun {
		c.server.opts.Log.Warn("an export was cut short", "error", err)
		// Only a broken connection tells the client that this is not all.
		panic(http.ErrAbortHandler)
	}
	return err
}

type begunWriter struct {
	io.Writer
	begun bool
}

func (w *begunWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

// Import sends a zip or a thread file. The client's token must be the owner's.
func (c *Client) Import(ctx context.Context, name string, content io.Reader) (relay.Imported, error) {
	return fetch[relay.Imported](ctx, c, request{method: http.MethodPost, path: c.path(archivePath), query: url.Values{"name": {name}}, body: content})
}

// Export returns the bytes of a zip or a thread file.
func (c *Client) Export(ctx context.Context, e relay.Export) (io.ReadCloser, error) {
	query := url.Values{"ref": {e.Ref}}
	if e.OneFile {
		query.Set("format", fileFormat)
	}
	return c.open(ctx, request{method: http.MethodGet, path: c.path(archivePath), query: query})
}
