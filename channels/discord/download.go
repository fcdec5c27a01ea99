package discord

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

var fileHosts = []string{"cdn.discordapp.com", "media.discordapp.net"}

// fileOf notes a file's link and, after a #, the message that can renew it.
// A form's upload stands in no message.
func fileOf(file attachment, in channels.Spot) channels.File {
	source := file.URL
	if in.ID != "" {
		source += "#" + strings.Join([]string{in.In, in.ID, file.ID}, "/")
	}
	return channels.File{Name: file.name(), Size: file.Size, Source: source}
}

// uploadAt reads the link by which an embed or a component shows an uploaded file.
// Such a file is not among its message's attachments.
func (p *Platform) uploadAt(address string) (attachment, bool) {
	link, err := url.Parse(address)
	if err != nil || !p.servesFiles(link) {
		return attachment{}, false
	}
	return attachment{ID: path.Base(path.Dir(link.Path)), URL: address, Filename: path.Base(link.Path)}, true
}

// Download implements channels.Platform.
func (p *Platform) Download(ctx context.Context, file channels.File) (io.ReadCloser, error) {
	link, home, _ := strings.Cut(file.Source, "#")
	ids := strings.Split(home, "/")
	renewable := len(ids) == 3 && isSnowflake(ids[0]) && isSnowflake(ids[1])
	if !renewable || !p.hasExpired(link) {
		body, err := p.fetch(ctx, link, file)
		if !renewable || !errors.Is(err, errLinkDead) {
			return body, err
		}
	}

	m, err := p.message(ctx, ids[0], ids[1])
	if err = except(err, codeUnknownMessage, codeUnknownChannel); err != nil {
		return nil, err
	}
	r := reading{Platform: p, ctx: ctx, Reply: channels.Reply{Spot: channels.Spot{In: ids[0], ID: ids[1]}}}
	r.quote("", m.content)
	for _, forward := range m.Forwards {
		r.quote("", forward.Message)
	}
	for _, renewed := range r.Files {
		if link, ok := strings.CutSuffix(renewed.Source, "#"+home); ok {
			return p.fetch(ctx, link, file)
		}
	}
	return nil, adapter.Fail(channels.Rejected, "%q has been deleted from Discord", file.Name)
}

var (
	errLinkDead    error = adapter.Fail(channels.Rejected, "Discord no longer has the file: its link has expired or it was deleted")
	errForeignHost error = adapter.Fail(channels.Rejected, "the file's link leads away from Discord")
)

func (p *Platform) hasExpired(link string) bool {
	_, query, _ := strings.Cut(link, "?")
	values, _ := url.ParseQuery(query)
	expiry, err := strconv.ParseInt(values.Get("ex"), 16, 64)
	return err == nil && p.clock.Now().Unix() >= expiry
}

func (p *Platform) servesFiles(link *url.URL) bool {
	return link.Scheme == "https" && slices.Contains(fileHosts, link.Host) ||
		link.Scheme == p.api.base.Scheme && link.Host == p.api.base.Host
}

// fetch opens a link. It is signed, so the bot's token stays out of it.
func (p *Platform) fetch(ctx context.Context, link string, file channels.File) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil || !p.servesFiles(req.URL) {
		return nil, errForeignHost
	}
	req.Header.Set("User-Agent", userAgent)
	cdn := http.Client{Transport: p.api.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > adapter.MaxRedirects || !p.servesFiles(next.URL) {
			return errForeignHost
		}
		return nil
	}}
	resp, err := cdn.Do(req)
	if errors.Is(err, errForeignHost) {
		return nil, errForeignHost
	} else if err != nil {
		// Unwrapped, it does not quote the signed link.
		return nil, adapter.Fail(channels.Temporary, "downloading %q: %v", file.Name, errors.Unwrap(err))
	}

	if err := p.refusedDownload(resp, file); err != nil {
		resp.Body.Close()
		return nil, err
	}
	body, err := adapter.OpenFile(resp, file.Name, file.Size)
	switch {
	case errors.Is(err, adapter.ErrWebPage):
		return nil, adapter.Fail(channels.Temporary, "a web page came in place of %q: a proxy or a sign-in page is in the way", file.Name)
	case err != nil:
		return nil, adapter.Fail(channels.Temporary, "downloading %q: %v", file.Name, err)
	}
	return body, nil
}

func (p *Platform) refusedDownload(resp *http.Response, file channels.File) error {
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusForbidden, http.StatusNotFound, http.StatusGone:
		return errLinkDead
	case http.StatusTooManyRequests:
		limited := adapter.Fail(channels.RateLimited, "Discord limits the rate of downloads")
		limited.RetryAfter = adapter.RetryAfter(resp.Header, p.clock.Now())
		return limited
	}
	return adapter.Fail(channels.Temporary, "downloading %q: HTTP %d", file.Name, resp.StatusCode)
}
