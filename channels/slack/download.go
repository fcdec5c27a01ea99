package slack

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	api "github.com/slack-go/slack"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

var (
	errSignIn = &channels.Error{Kind: channels.Temporary,
		Message: "Slack sent its sign-in page in place of the file: if this lasts, " + addScope("files:read")}
	errElsewhere = &channels.Error{Kind: channels.Rejected,
		Message: "the file is kept outside Slack: upload it to Slack itself"}
)

// Download opens a file that a person sent.
func (p *Platform) Download(ctx context.Context, attachment channels.File) (io.ReadCloser, error) {
	source, _ := url.ParseQuery(attachment.Source) // what cannot be read is refused below
	known := file{ID: source.Get("id"), URL: source.Get("url")}
	known.Size, _ = strconv.ParseInt(source.Get("size"), 10, 64)

	content, err := p.fetch(ctx, known)
	if known.ID != "" && (known.URL == "" || isGone(err)) {
		if known, err = p.fileInfo(ctx, known.ID); err == nil {
			content, err = p.fetch(ctx, known)
		}
	}
	return content, p.failed("download a file from Slack", err)
}

func isGone(err error) bool {
	status, _ := errors.AsType[api.StatusCodeError](err)
	return status.Code == http.StatusNotFound || status.Code == http.StatusGone || status.Code == http.StatusForbidden
}

// fetch does not use slack-go's GetFile, which cannot stream and takes a
// sign-in page for the file.
func (p *Platform) fetch(ctx context.Context, f file) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, f.URL, nil)
	if err != nil || !p.mayHaveToken(req.URL) {
		return nil, errElsewhere
	}
	in, err := p.authorize(ctx, "")
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+in.Token)
	client := http.Client{Transport: p.wire, Timeout: transferTimeout, CheckRedirect: p.followFile}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	if err := statusError(resp); err != nil {
		resp.Body.Close()
		return nil, err
	}
	body, err := adapter.OpenFile(resp, f.Name, f.Size)
	if errors.Is(err, adapter.ErrWebPage) {
		return nil, errSignIn
	}
	return body, err
}

func (p *Platform) followFile(next *http.Request, via []*http.Request) error {
	switch {
	case next.URL.Query().Has("redir"):
		return errSignIn
	case len(via) > adapter.MaxRedirects:
		return errors.New("too many redirects")
	case p.mayHaveToken(next.URL):
		// Go drops the header between hosts, and Slack's other file host wants it too.
		next.Header.Set("Authorization", via[0].Header.Get("Authorization"))
		return nil
	case within(next.URL, "slack-edge.com"), within(next.URL, "slack-files.com"):
		next.Header.Del("Authorization")
		return nil
	}
	return errElsewhere
}
