package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	api "github.com/slack-go/slack"
)

const (
	callTimeout     = 20 * time.Second
	transferTimeout = 10 * time.Minute
	maxAnswer       = 32 << 20
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: time.Minute,
		MaxIdleConnsPerHost:   32,
		IdleConnTimeout:       10 * time.Minute,
		ForceAttemptHTTP2:     true,
		// Pings find a dead connection before a card is sent into it.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// apiClient carries Web API calls, for which slack-go sets no timeout.
type apiClient struct{ client *http.Client }

func newAPIClient(wire http.RoundTripper) apiClient {
	return apiClient{&http.Client{
		Transport: wire,
		// The token is in the body, which a redirect would take elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Do reads each answer to its end, which keeps the connection alive.
func (c apiClient) Do(req *http.Request) (*http.Response, error) {
	timeout := callTimeout
	if strings.HasPrefix(req.Header.Get("Content-Type"), "multipart/") {
		timeout = transferTimeout
	}
	ctx, cancel := context.WithTimeout(req.Context(), timeout)
	defer cancel()

	resp, err := c.client.Do(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(path.Base(req.URL.Path), "chat.") {
		body = withoutEcho(body)
	}
	whole := *resp
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}

// withoutEcho keeps, of the copy of our own message in an answer, only where it stands.
// slack-go takes longer to decode its blocks than the whole post took.
func withoutEcho(answer []byte) []byte {
	var fields map[string]json.RawMessage
	var place struct {
		TS       string `json:"ts"`
		ThreadTS string `json:"thread_ts"`
	}
	if json.Unmarshal(answer, &fields) != nil || json.Unmarshal(fields["message"], &place) != nil {
		return answer
	}
	// Both have just been decoded.
	fields["message"], _ = json.Marshal(place)
	answer, _ = json.Marshal(fields)
	return answer
}

// call goes round slack-go, which leaves out some of a message's and a file's fields,
// and for which one unknown component in anyone's message makes a whole page unreadable.
func (p *Platform) call(ctx context.Context, method string, query url.Values, answer any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, p.base.String()+method, strings.NewReader(query.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Authorization", "Bearer "+p.opts.BotToken.Reveal())
	resp, err := p.caller().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	var outcome api.SlackResponse
	if err := cmp.Or(statusError(resp), err, decode(body, &outcome), outcome.Err()); err != nil {
		return err
	}
	if !outcome.Ok {
		return errors.New("the answer is empty")
	}
	return decode(body, answer)
}

// mayHaveToken reports whether an address is Slack's own.
func (p *Platform) mayHaveToken(u *url.URL) bool {
	return within(u, "slack.com") || (u.Scheme == p.base.Scheme && strings.EqualFold(u.Host, p.base.Host))
}

func within(u *url.URL, domain string) bool {
	return u.Scheme == "https" && strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domain)
}
