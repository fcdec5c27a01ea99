package api

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

// ErrGone is wrapped by the error of a call that found no daemon, or lost it.
// The call may have been carried out, so repeat a write only under its key.
var ErrGone = errors.New("the daemon does not answer")

// ClientOptions say which daemon to call, and as whom.
type ClientOptions struct {
	URL   string
	Token secret.Text
	// RunKey, if set, is the key that the server must prove on each connection
	// before it is sent anything.
	RunKey secret.Text
	// Tenant, Name and Connection may be left to the daemon.
	Tenant     store.Tenant
	Name       string
	Connection string
	// AsAgent is as in auth.Credentials.
	AsAgent bool
}

// Client calls one daemon, and repeats no call.
type Client struct {
	opts      ClientOptions
	base      string
	transport *http.Transport
}

// NewClient checks the address. It makes no network call.
func NewClient(opts ClientOptions) (*Client, error) {
	base, err := url.Parse(opts.URL)
	switch {
	case err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || (base.Scheme != "http" && base.Scheme != "https"):
		return nil, errors.New("MESS_URL is not a daemon's address: write it like https://mess.example.org")
	case base.Scheme == "http" && opts.RunKey.IsZero() && !isLoopback(base.Hostname()):
		return nil, fmt.Errorf("MESS_URL would send the token to %s unencrypted: use https", base.Host)
	case opts.Token.IsZero():
		return nil, errors.New("MESS_URL is set without MESS_TOKEN: set that to a token of the daemon")
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
	}
	if !opts.RunKey.IsZero() {
		transport.Proxy, transport.DialContext = nil, provenDialer{opts.RunKey}.dial
	}
	return &Client{opts: opts, base: strings.TrimRight(opts.URL, "/"), transport: transport}, nil
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Close drops the connections that no call is using.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

type request struct {
	method, path string
	query        url.Values
	key          string
	lastEvent    string
	body         io.Reader
}

// fetch decodes the answer into a pointer.
func (c *Client) fetch(ctx context.Context, r request, into any) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return c.gone(ctx, err)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s does not answer like a daemon (%w): check MESS_URL", c.base, err)
	}
	return nil
}

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// send goes straight to the transport, which follows no redirect.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, r.body)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.query.Encode()
	req.Header.Set("User-Agent", userAgent)
	req.Header.Set("Authorization", "Bearer "+c.opts.Token.Reveal())
	for name, value := range map[string]string{nameHeader: c.opts.Name, connectionHeader: c.opts.Connection, keyHeader: r.key, lastEventHeader: r.lastEvent} {
		if value != "" {
			req.Header.Set(name, url.PathEscape(value))
		}
	}
	if c.opts.AsAgent {
		req.Header.Set(roleHeader, string(mess.AgentRole))
	}
	resp, err := c.transport.RoundTrip(req)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%s is not trusted (%w): check MESS_URL and the daemon's certificate", c.base, err)
	}
	if err != nil {
		return nil, c.gone(ctx, err)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer resp.Body.Close()
	return nil, c.failure(ctx, resp)
}

func (c *Client) failure(ctx context.Context, resp *http.Response) error {
	var refusal mess.Refusal
	err := json.NewDecoder(io.LimitReader(resp.Body, maxBody)).Decode(&refusal)
	switch status := resp.StatusCode; {
	case err == nil && refusal.Code != "":
		return c.refused(refusal)
	case status < http.StatusBadRequest:
		return fmt.Errorf("%s redirects to %q, where the token is not sent: set MESS_URL to the final address", c.base, resp.Header.Get("Location"))
	case status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return c.gone(ctx, fmt.Errorf("HTTP status %d", status))
	default:
		return fmt.Errorf("%s does not answer like a daemon (HTTP status %d): check MESS_URL", c.base, status)
	}
}

func (c *Client) refused(refusal mess.Refusal) error {
	switch refusal.Code {
	case codeStopping:
		return fmt.Errorf("%w at %s: it is stopping", ErrGone, c.base)
	case codeInternal:
		return errors.New(refusal.Message)
	}
	return &refusal
}

func (c *Client) gone(ctx context.Context, cause error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return fmt.Errorf("%w at %s: %w", ErrGone, c.base, cause)
}
