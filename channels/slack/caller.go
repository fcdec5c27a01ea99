package slack

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"

	api "github.com/slack-go/slack"
)

// standInToken is what slack-go, which takes one token for good, is given for a
// workspace whose token changes.
const standInToken = "stored"

type doer interface {
	Do(*http.Request) (*http.Response, error)
}

func (a *app) client(token string, through doer) *api.Client {
	return api.New(token, api.OptionAppLevelToken(a.opts.AppToken.Reveal()), api.OptionAPIURL(a.base.String()), api.OptionHTTPClient(through))
}

// caller is what carries the workspace's calls.
func (p *Platform) caller() doer {
	if p.distributed() {
		return installCaller{p}
	}
	return p.http
}

// installCaller gives each call the token, and the channel IDs, that the install has now.
type installCaller struct{ *Platform }

func (c installCaller) Do(req *http.Request) (*http.Response, error) {
	var refused string
	for {
		in, err := c.authorize(req.Context(), refused)
		if err != nil {
			return nil, err
		}
		resp, err := c.http.Do(in.sign(req))
		if err != nil {
			return nil, err
		}
		switch code := refusalIn(resp); {
		case code == "account_inactive":
			// The event that said so was missed. Suspending the tenant waits for this very call.
			go c.removeLater(in)
			return nil, in.askAgain("has removed the app")
		case meaningOf(code) != meaningOf("invalid_auth"):
			return resp, nil
		case refused != "":
			return nil, in.askAgain("refuses the app's token (" + code + ")")
		}
		refused = in.Token
	}
}

func (c installCaller) removeLater(ended install) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	if err := c.remove(ctx, ended); err != nil {
		c.opts.Log.Warn("the removal of the Slack app was not stored", "workspace", c.team, "error", err)
	}
}

// sign copies a call of slack-go's, which has the token in its form or in a header.
func (in install) sign(call *http.Request) *http.Request {
	req := call.Clone(call.Context())
	req.Header.Set("Authorization", "Bearer "+in.Token)
	if req.Method == http.MethodGet {
		req.URL.RawQuery = in.rewrite(req.URL.RawQuery)
	}
	if call.GetBody == nil {
		return req // An upload is sent once, and Slack's answer to it has no code.
	}
	// Both read from memory.
	copied, _ := call.GetBody()
	body, _ := io.ReadAll(copied)
	if req.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		body = []byte(in.rewrite(string(body)))
	}
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return req
}

func (in install) rewrite(encoded string) string {
	form, _ := url.ParseQuery(encoded) // It has just been encoded.
	form.Del("token")
	for _, name := range []string{"channel", "channel_id"} {
		if form.Has(name) {
			form.Set(name, in.Moved.current(form.Get(name)))
		}
	}
	return form.Encode()
}

// refusalIn returns the error code in an answer, which stays readable.
func refusalIn(resp *http.Response) string {
	body, _ := io.ReadAll(resp.Body) // apiClient has it in memory.
	resp.Body = io.NopCloser(bytes.NewReader(body))
	var outcome struct {
		Error string `json:"error"`
	}
	_ = decode(body, &outcome) // What is no JSON has no code.
	return outcome.Error
}
