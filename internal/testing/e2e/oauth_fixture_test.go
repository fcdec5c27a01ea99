package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// front is the proxy at a relay's public_url. It gives each call to the next daemon in turn.
type front struct {
	*httptest.Server
	daemons atomic.Pointer[[]string]
}

func newFront(t *testing.T) *front {
	f, turn := &front{}, atomic.Int64{}
	f.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			daemons := *f.daemons.Load()
			r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
			r.Out.URL.Scheme, r.Out.URL.Host = "http", strings.TrimPrefix(daemons[int(turn.Add(1))%len(daemons)], "http://")
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(func() { f.CloseClientConnections(); f.Close() })
	return f
}

// config puts the front's address before a config.
func (f *front) config(rest string) string { return "public_url: " + f.URL + "\n" + rest }

// before returns the hub as the world reaches it.
func (f *front) before(h *hub, replicas ...string) *hub {
	f.daemons.Store(new(append(replicas, h.url)))
	return &hub{h.world, f.URL, h.server}
}

// beforeAll returns the first replica as the world reaches them all.
func (f *front) beforeAll(replicas []*replica) *hub {
	var others []string
	for _, r := range replicas[1:] {
		others = append(others, r.daemon().URL)
	}
	return f.before(&hub{replicas[0].world, replicas[0].daemon().URL, replicas[0].process}, others...)
}

// input is the value of a page's field.
func (r response) input(name string) string {
	r.t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(r.body)
	if found == nil {
		r.t.Fatalf("no field %s in:\n%s", name, r.body)
	}
	return found[1]
}

// connect presses Connect on a consent page, having typed a name unless it is empty.
func (v *visitor) connect(address, name string) response {
	v.t.Helper()
	page := v.load(address, nil).is(200)
	return v.load(address, url.Values{"token": {page.input("token")}, "name": {cmp.Or(name, page.input("name"))}, "answer": {"connect"}})
}

// sent is the query of a redirect.
func (r response) sent() url.Values {
	r.t.Helper()
	to, err := url.Parse(r.is(303).header.Get("Location"))
	if err != nil {
		r.t.Fatal(err)
	}
	return to.Query()
}

// app is an OAuth client that is driven by hand. Nothing listens at its redirect.
type app struct {
	h                      *hub
	id, redirect, verifier string
}

const appCallback = "http://127.0.0.1:1/callback"

func (h *hub) app(name string, redirects ...string) app {
	h.t.Helper()
	redirects = append(redirects, appCallback)
	body, err := json.Marshal(args{"client_name": name, "redirect_uris": redirects})
	h.must(err)
	return app{h, h.http("", "POST", "/oauth/register", string(body)).is(201).field("client_id"), redirects[0], oauth2.GenerateVerifier()}
}

// amend sets keys to values, and removes those whose value is empty.
func amend(form url.Values, changes []string) url.Values {
	for ; len(changes) > 0; changes = changes[2:] {
		if form.Set(changes[0], changes[1]); changes[1] == "" {
			form.Del(changes[0])
		}
	}
	return form
}

func (a app) consentPage(changes ...string) string {
	return a.h.url + "/oauth/authorize?" + amend(url.Values{
		"response_type": {"code"}, "client_id": {a.id}, "redirect_uri": {a.redirect}, "state": {"a b&c"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(a.verifier)}, "code_challenge_method": {"S256"},
	}, changes).Encode()
}

func (a app) post(path string, fields ...string) response {
	a.h.t.Helper()
	return a.h.http("", "POST", path, amend(url.Values{"client_id": {a.id}}, fields).Encode(), "Content-Type", "application/x-www-form-urlencoded")
}

func (a app) exchange(code string, changes ...string) response {
	a.h.t.Helper()
	return a.post("/oauth/token", append([]string{"grant_type", "authorization_code", "code", code, "redirect_uri", a.redirect, "code_verifier", a.verifier}, changes...)...)
}

type tokenPair struct{ access, refresh string }

func (r response) pair() tokenPair {
	r.t.Helper()
	return tokenPair{r.is(200).field("access_token"), r.field("refresh_token")}
}

func (a app) refresh(old tokenPair, changes ...string) response {
	a.h.t.Helper()
	return a.post("/oauth/token", append([]string{"grant_type", "refresh_token", "refresh_token", old.refresh}, changes...)...)
}

func (a app) grantedBy(v *visitor, name string) tokenPair {
	a.h.t.Helper()
	return a.exchange(v.connect(a.consentPage(), name).sent().Get("code")).pair()
}

// tryMCP makes the first call of a session.
func (h *hub) tryMCP(token string) response {
	h.t.Helper()
	const hello = `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "e2e", "version": "1"}}}`
	return h.http(token, "POST", "/mcp", hello, "Content-Type", "application/json")
}

// assistant is the official client, connected by OAuth.
type assistant struct {
	*agent
	// accessToken is the first that it was given.
	accessToken string
}

// assistant is given only the address. consent is its user, who gets the consent page's
// address and returns the query that the app is sent.
func (h *hub) assistant(address string, config sdkauth.AuthorizationCodeHandlerConfig, consent func(page string) url.Values) *assistant {
	h.t.Helper()
	a := &assistant{}
	config.RequestRefreshToken = true
	config.AuthorizationCodeFetcher = func(_ context.Context, asked *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
		answer := consent(asked.URL)
		return &sdkauth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
	}
	// With the first access token out of date, the client shows that it can refresh too.
	config.NewTokenSource = func(ctx context.Context, c *oauth2.Config, first *oauth2.Token) (oauth2.TokenSource, error) {
		a.accessToken = first.AccessToken
		return c.TokenSource(ctx, &oauth2.Token{RefreshToken: first.RefreshToken}), nil
	}
	handler, err := sdkauth.NewAuthorizationCodeHandler(&config)
	h.must(err)
	transport := &sdk.StreamableClientTransport{Endpoint: address, OAuthHandler: handler}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, nil).Connect(h.ctx, transport, nil)
	h.must(err)
	a.agent = &agent{w: h.world, session: session}
	h.t.Cleanup(a.leave)
	return a
}
