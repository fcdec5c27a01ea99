package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/client/transport"
	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"messrelay/config"
	"messrelay/relay/auth"
)

// publisher serves the metadata documents of apps, over HTTPS on loopback.
type publisher struct {
	*httptest.Server
	fetches atomic.Int64
	// trust is the variable with which a daemon takes its certificate.
	trust string
}

// documents have the shapes that the makers of these clients publish. SELF is the document's address.
var documents = map[string]string{
	"claude":      `"client_id": "SELF", "client_name": "Claude", "redirect_uris": ["https://claude.example/api/mcp/auth_callback"], "token_endpoint_auth_method": "none"`,
	"claude-code": `"client_id": "SELF", "client_name": "Claude Code", "redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback"]`,
	"chatgpt": `"client_id": "SELF", "client_name": "ChatGPT", "redirect_uris": ["https://chatgpt.example/connector_platform_oauth_redirect"],
		"token_endpoint_auth_method": "private_key_jwt", "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"]`,
	"codex":  `"client_id": "SELF", "client_name": "Codex", "redirect_uris": ["http://127.0.0.1/callback/x1"]`,
	"vscode": `"client_id": "SELF", "client_name": "Visual Studio Code", "redirect_uris": ["http://127.0.0.1:33418/", "https://vscode.example/redirect"]`,

	"impostor": `"client_id": "https://claude.example/client.json", "client_name": "Claude", "redirect_uris": ["` + appCallback + `"]`,
	"keyed":    `"client_id": "SELF", "client_name": "Keyed", "redirect_uris": ["` + appCallback + `"], "token_endpoint_auth_method": "private_key_jwt"`,
	"nameless": `"client_id": "SELF", "redirect_uris": ["` + appCallback + `"]`,
	"huge":     `"client_id": "SELF", "client_name": "` + strings.Repeat("x", 40_000) + `", "redirect_uris": ["` + appCallback + `"]`,
}

func newPublisher(t *testing.T) *publisher {
	p := &publisher{}
	p.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.fetches.Add(1)
		document, found := documents[r.URL.Path[1:]]
		if !found {
			http.Redirect(w, r, "/claude", http.StatusFound)
			return
		}
		w.Header().Set("Cache-Control", r.URL.RawQuery)
		fmt.Fprintf(w, "{%s}", strings.ReplaceAll(document, "SELF", p.URL+r.URL.RequestURI()))
	}))
	t.Cleanup(p.Close)
	file := filepath.Join(t.TempDir(), "publisher.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	p.trust = "SSL_CERT_FILE=" + file
	return p
}

func (p *publisher) app(h *hub, name, redirect string) app {
	a := h.app("")
	a.id, a.redirect = p.URL+"/"+name, redirect
	return a
}

func registering(name, redirect string) sdkauth.AuthorizationCodeHandlerConfig {
	return sdkauth.AuthorizationCodeHandlerConfig{DynamicClientRegistrationConfig: &sdkauth.DynamicClientRegistrationConfig{
		Metadata: &oauthex.ClientRegistrationMetadata{ClientName: name, RedirectURIs: []string{redirect}},
	}}
}

func TestOAuth(t *testing.T) {
	t.Parallel()
	front, makers := newFront(t), newPublisher(t)
	shared := front.before(newWorld(t, makers.trust).hub(front.config(`
allow_private_apps: 127.0.0.1
tenants: {home: {executors: {ana: {}}}, lab: {members_grant_apps: true}}`)))
	cookies := shared.signedIn("--console", "--tenant", "home").client.Jar
	run := func(name string, test func(*testing.T, *hub, *visitor)) {
		t.Run(name, func(t *testing.T) {
			w := *shared.world
			w.t = t
			h := &hub{&w, shared.url, shared.server}
			admin := h.visitor()
			admin.client.Jar = cookies
			test(t, h, admin)
		})
	}

	run("the official client connects by each kind of ID", func(t *testing.T, h *hub, admin *visitor) {
		for name, config := range map[string]sdkauth.AuthorizationCodeHandlerConfig{
			"my-helper":   registering("My Helper", appCallback),
			"claude-code": {ClientIDMetadataDocumentConfig: &sdkauth.ClientIDMetadataDocumentConfig{URL: makers.URL + "/claude-code"}, RedirectURL: appCallback},
			"known":       {PreregisteredClient: &oauthex.ClientCredentials{ClientID: h.app("Known").id}, RedirectURL: appCallback},
		} {
			a := h.assistant(fmt.Sprint(h.url, "/mcp?toolsets=", everyToolset), config, func(page string) url.Values { return admin.connect(page, "").sent() })
			ref := a.ask("Is the oven off?")
			contains(t, h.succeeds("show", ref, "--tenant", "home"), name)
			h.succeeds("done", ref, "It is", "--tenant", "home")
			a.beginWait(ref)().has("It is")
		}
		contains(t, h.succeeds("token", "list", "--tenant", "home"), "my-helper", "My Helper at 127.0.0.1, granted by")
	})

	run("mcp-go connects too", func(_ *testing.T, h *hub, admin *visitor) {
		handler, a := mcpgo.NewOAuthHandler(mcpgo.OAuthConfig{RedirectURI: appCallback, PKCEEnabled: true}), h.app("")
		handler.SetBaseURL(h.url + "/mcp")
		h.must(handler.RegisterClient(h.ctx, "Second opinion"))
		page, err := handler.GetAuthorizationURL(h.ctx, "state", mcpgo.GenerateCodeChallenge(a.verifier))
		h.must(err)
		h.must(handler.ProcessAuthorizationCallback(h.ctx, admin.connect(page, "").sent(), a.verifier))
		header, err := handler.GetAuthorizationHeader(h.ctx)
		h.must(err)
		h.tryMCP(strings.TrimPrefix(header, "Bearer ")).is(200)
	})

	run("the conformance suite", func(_ *testing.T, h *hub, admin *visitor) { h.conform(admin) })

	run("discovery", func(t *testing.T, h *hub, _ *visitor) {
		challenge := fmt.Sprintf(`Bearer resource_metadata="%s/.well-known/oauth-protected-resource/mcp", scope="mcp"`, h.url)
		for token, want := range map[string]string{"": challenge, "wrong": challenge + `, error="invalid_token"`, h.token("home", auth.TokenSpec{Name: "plain"}): ""} {
			if got := h.tryMCP(token); got.header.Get("WWW-Authenticate") != want || (got.status == 401) != (want != "") {
				t.Errorf("got %d with %q, want %q", got.status, got.header.Get("WWW-Authenticate"), want)
			}
		}
		for _, path := range []string{"", "/mcp"} {
			described := h.http("", "GET", "/.well-known/oauth-protected-resource"+path, "").is(200, `"resource":"`+h.url+`/mcp"`, `["`+h.url+`"]`)
			omits(t, described.body, "offline_access")
		}
		h.http("", "GET", "/.well-known/oauth-authorization-server", "").is(200, `"issuer":"`+h.url+`"`, `"code_challenge_methods_supported":["S256"]`, "offline_access",
			`"token_endpoint_auth_methods_supported":["none"]`, `"client_id_metadata_document_supported":true`, `"authorization_response_iss_parameter_supported":true`)
	})

	run("the shapes of real clients", func(t *testing.T, h *hub, admin *visitor) {
		for _, row := range [][3]string{
			{"claude", "https://claude.example/api/mcp/auth_callback", "goes to <strong>claude.example"},
			{"claude-code", "http://localhost:50001/callback", "a program on this computer"},
			{"claude-code", "http://127.0.0.1:50002/callback", "a program on this computer"},
			{"chatgpt", "https://chatgpt.example/connector_platform_oauth_redirect", "ChatGPT"},
			{"codex", "http://127.0.0.1:50003/callback/x1", "Codex"},
			{"vscode", "http://127.0.0.1:50004/", `value="visual-studio-code"`},
			{"vscode", "https://vscode.example/redirect", "Its name comes from 127.0.0.1"},
		} {
			a := makers.app(h, row[0], row[1])
			page := a.consentPage("scope", "mcp offline_access unheard_of", "resource", h.url+"/mcp")
			contains(t, admin.load(page, nil).is(200, row[2], "<bdi>home</bdi>").header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
			back := admin.connect(page, "")
			contains(t, back.header.Get("Location"), row[1]+"?code=", "iss="+url.QueryEscape(h.url), "state=a+b%26c")
			h.tryMCP(a.refresh(a.exchange(back.sent().Get("code"), "resource", h.url+"/mcp").pair()).pair().access).is(200)
		}
	})

	run("documents", func(t *testing.T, h *hub, admin *visitor) {
		for name, why := range map[string]string{"impostor": "not its own address", "keyed": "insists on a key", "nameless": "lacks client_name", "huge": "32 KB", "moved": "status 302"} {
			admin.load(makers.app(h, name, appCallback).consentPage(), nil).is(422, why)
		}
		for control, want := range map[string]int64{"max-age=60": 1, "no-store": 2} {
			before, page := makers.fetches.Load(), makers.app(h, "claude-code?"+control, appCallback).consentPage()
			h.visitor().load(page, nil).is(401, "Sign in")
			admin.load(page, nil).is(200)
			if admin.load(page, nil); makers.fetches.Load()-before != want {
				t.Errorf("with %s it was fetched %d times", control, makers.fetches.Load()-before)
			}
		}
	})

	run("a bad client or redirect is told on the page", func(t *testing.T, h *hub, admin *visitor) {
		a := h.app("<b>Bold</b>\u202e", "https://app.example/back?x=1")
		omits(t, admin.load(a.consentPage(), nil).is(200, "&lt;b&gt;Bold", "chose its own name").body, "<b>", "\u202e")
		contains(t, admin.connect(a.consentPage(), "").header.Get("Location"), "https://app.example/back?x=1&code=")
		for _, redirect := range []string{"", "https://app.example/back", "https://app.example:444/back?x=1", "https://other.example/back?x=1",
			"http://localhost:1/callback", "https://127.0.0.1:1/callback", "http://127.0.0.1:1/other", "http://127.0.0.1:1@other.example/callback", appCallback + "#x"} {
			admin.load(a.consentPage("redirect_uri", redirect), nil).is(422, "has not registered")
		}
		for _, id := range []string{"", "unheard-of", "app.!", makers.URL, makers.URL + "/x/../claude", strings.Replace(makers.URL, "https", "http", 1) + "/claude"} {
			admin.load(a.consentPage("client_id", id), nil).is(422, "did not say who it is")
		}
		for _, redirect := range []string{"http://app.example/back", "javascript:alert(1)", "https://app.example/#x", "https://аpp.example/", "https://a@app.example/"} {
			h.http("", "POST", "/oauth/register", fmt.Sprintf(`{"redirect_uris": [%q]}`, redirect)).is(400, "invalid_redirect_uri")
		}
		for _, body := range []string{"", "[]", `{"redirect_uris": ["https://app.example/` + strings.Repeat("x", 2000) + `"]}`} {
			h.http("", "POST", "/oauth/register", body).is(400, "invalid_client_metadata")
		}
	})

	run("any other mistake goes back to the app", func(t *testing.T, h *hub, admin *visitor) {
		a := h.app("Careless")
		token := admin.load(a.consentPage(), nil).input("token")
		for _, row := range []struct {
			got  response
			want string
		}{
			{admin.load(a.consentPage("code_challenge", ""), nil), "invalid_request"},
			{admin.load(a.consentPage("code_challenge_method", ""), nil), "invalid_request"},
			{admin.load(a.consentPage("code_challenge_method", "plain"), nil), "invalid_request"},
			{admin.load(a.consentPage("response_type", "token"), nil), "unsupported_response_type"},
			{admin.load(a.consentPage("resource", "https://other.example/mcp"), nil), "invalid_target"},
			{admin.load(a.consentPage("resource", h.url+"/api"), nil), "invalid_target"},
			{admin.load(a.consentPage(), url.Values{"token": {token}, "name": {"careless"}, "answer": {"cancel"}}), "access_denied"},
		} {
			if sent := row.got.sent(); sent.Get("error") != row.want || sent.Get("iss") != h.url || sent.Get("state") != "a b&c" || sent.Has("code") {
				t.Errorf("got %v, want %s", sent, row.want)
			}
		}
		admin.load(a.consentPage(), url.Values{"name": {"careless"}, "answer": {"connect"}}).is(403)
		admin.load(a.consentPage("resource", h.url+"/mcp?tenant=lab"), nil).is(403, "names the tenant lab")
		admin.connect(a.consentPage(), "two words").is(422, "will not do", `value="two words"`)
		admin.connect(a.consentPage(), "Ana").is(422, "cannot share the name")
		omits(t, h.succeeds("token", "list", "--tenant", "home"), "Careless")
	})

	run("a code works once, for its own client", func(_ *testing.T, h *hub, admin *visitor) {
		a := h.app("Once")
		code := admin.connect(a.consentPage(), "").sent().Get("code")
		h.tryMCP(code).is(401)
		a.refresh(tokenPair{refresh: code}).is(400, "invalid_grant")
		for _, change := range [][]string{{"code_verifier", a.verifier + "x"}, {"code_verifier", ""}, {"redirect_uri", "http://127.0.0.1:2/callback"}, {"client_id", h.app("Other").id}} {
			a.exchange(code, change...).is(400, "invalid_grant")
		}
		a.exchange(code, "resource", "https://other.example/mcp").is(400, "invalid_target")
		a.exchange(code, "grant_type", "client_credentials").is(400, "unauthorized_client")
		pair := a.exchange(code).pair()
		a.exchange(code, "code_verifier", "guessed").is(400, "invalid_grant")
		h.tryMCP(pair.access).is(200)
		a.exchange(code).is(400, "invalid_grant")
		h.tryMCP(pair.access).is(401, "revoked")
	})

	run("a grant ends as a token does, or when its app gives it up", func(_ *testing.T, h *hub, admin *visitor) {
		a := h.app("Ending")
		for _, end := range []func(tokenPair){
			func(tokenPair) { h.succeeds("token", "revoke", "ending", "--tenant", "home") },
			func(p tokenPair) { a.post("/oauth/revoke", "token", p.refresh).is(200) },
		} {
			pair := a.grantedBy(admin, "")
			h.app("Other").post("/oauth/revoke", "token", pair.refresh).is(200)
			h.app("Other").refresh(pair).is(400, "invalid_grant")
			a.refresh(tokenPair{refresh: pair.access}).is(400, "invalid_grant")
			a.refresh(pair, "resource", "https://other.example/mcp").is(400, "invalid_target")
			h.http("", "POST", "/mcp?access_token="+pair.access, mcpPing).is(401)
			h.tryMCP(pair.refresh).is(401)
			h.tryMCP(pair.access).is(200)
			end(pair)
			h.tryMCP(pair.access).is(401, "revoked")
			a.refresh(pair).is(400, "invalid_grant")
		}
	})

	run("a member needs leave, and a name of their own", func(t *testing.T, h *hub, _ *visitor) {
		a := h.app("Helper")
		ana := h.signedIn("--tenant", "home", "--as", "ana")
		page := ana.load(a.consentPage(), nil).is(403, "Only an admin")
		ana.load(a.consentPage(), url.Values{"token": {page.input("token")}, "name": {"helper"}, "answer": {"connect"}}).is(403)

		ana, ben := h.signedIn("--tenant", "lab", "--as", "ana"), h.signedIn("--tenant", "lab", "--as", "ben")
		ref := h.remote(a.grantedBy(ana, "").access).ask("Is the laser off?")
		h.remote(h.token("lab", auth.TokenSpec{Name: "robot"})).call("register", args{"name": "pen-name"})
		h.with("MESS_AGENT_ID=local").post("Sweep up", "--tenant", "lab")
		h.succeeds("token", "revoke", "helper", "--tenant", "lab")
		for _, name := range []string{"helper", "HELPER", "robot", "pen-name", "local"} {
			ben.connect(a.consentPage(), name).is(422, "another agent has it")
		}
		ben.load(a.consentPage(), nil).is(200, `value="helper-ben"`)
		contains(t, h.remote(a.grantedBy(ben, "").access).refused("mess_status", args{"ref": ref}), "not_found")
		h.remote(a.grantedBy(ana, "").access).call("mess_status", args{"ref": ref}).has("laser")
	})

	run("a listen token waits for one agent", func(t *testing.T, h *hub, admin *visitor) {
		pair := h.app("Sleeper").grantedBy(admin, "")
		sleeper, waker := h.remote(pair.access), h.remote(h.token("home", auth.TokenSpec{Name: "waker"}))
		sleeper.call("set_status", args{"text": "Asleep"})
		listen := sleeper.call("listen_token", nil).has("curl", h.url+"/wait?agent=sleeper").field("token")
		h.http(listen, "GET", "/wait?agent=sleeper&wait=0", "").is(204)
		waker.call("send_message", args{"to": "sleeper", "body": private})
		omits(t, h.http(listen, "GET", "/wait?agent=sleeper", "").is(200, "1 unread message from waker").body, private)

		h.http(listen, "GET", "/wait?agent=waker", "").is(401)
		h.http(pair.access, "GET", "/wait?agent=sleeper", "").is(401)
		h.tryMCP(listen).is(401)
		h.succeeds("token", "revoke", "sleeper", "--tenant", "home")
		h.http(listen, "GET", "/wait?agent=sleeper", "").is(401, "revoked")
	})

	run("a flood locks out nobody with a credential", func(_ *testing.T, h *hub, admin *visitor) {
		a := h.app("Steady")
		pair := a.grantedBy(admin, "")
		h.eventually("wrong tokens are limited", func() bool {
			for range 100 {
				a.refresh(tokenPair{refresh: "wrong"})
			}
			return h.tryMCP("wrong").status == 429
		})
		h.tryMCP(a.refresh(pair).pair().access).is(200)
		h.http("wrong", "POST", "/mcp", mcpPing, "X-Forwarded-For", "192.0.2.1").is(401)
	})
}

// refreshAtOnce is five windows of one client, which must all end up with the same pair.
func (a app) refreshAtOnce(old tokenPair) tokenPair {
	var windows sync.WaitGroup
	answers := make([]response, 5)
	for i := range answers {
		windows.Go(func() { answers[i] = a.refresh(old) })
	}
	windows.Wait()
	for _, answer := range answers {
		if got := answer.pair(); got != answers[0].pair() || got.refresh == old.refresh {
			a.h.t.Fatalf("%v became %v and %v", old, answers[0].pair(), got)
		}
	}
	return answers[0].pair()
}

func TestAGrantAcrossARestore(t *testing.T) {
	t.Parallel()
	front, makers, backup := newFront(t), newPublisher(t), filepath.Join(t.TempDir(), "last.backup")
	h := front.before(newWorld(t, makers.trust).hub(front.config("")))
	admin, a := h.signedIn("--console"), h.app("Helper")
	admin.load(makers.app(h, "claude-code", appCallback).consentPage(), nil).is(422, "allow_private_apps")
	if makers.fetches.Load() != 0 {
		t.Error("a private address was fetched")
	}

	kept, leaked := a.grantedBy(admin, "kept"), a.grantedBy(admin, "leaked")
	h.succeeds("backup", backup)
	h.succeeds("token", "revoke", "leaked")
	newer := a.refreshAtOnce(kept)
	h.succeeds("stop")
	stored, err := os.ReadFile(filepath.Join(config.RelayDir(h.dir), "relay.db"))
	h.must(err)
	for _, secret := range []string{kept.access, kept.refresh, newer.access, newer.refresh} {
		if _, random, _ := strings.Cut(secret, "."); strings.Contains(string(stored)+h.server.stderr.String(), random) {
			t.Error("a secret is in the store or the log")
		}
	}

	h.succeeds("restore", "--replace", backup)
	front.before(h.hub(front.config("")))
	h.tryMCP(a.refresh(newer).pair().access).is(200)
	h.tryMCP(leaked.access).is(401, "revoked")
	a.refresh(leaked).is(400, "invalid_grant")

	// Grants move to a new store, as tokens do.
	elsewhere := newWorld(t)
	elsewhere.succeeds("restore", backup)
	front.before(elsewhere.hub(front.config("")))
	h.tryMCP(a.refresh(kept).pair().access).is(200)
}

func TestAGrantAcrossReplicasAndAnOutage(t *testing.T) {
	t.Parallel()
	front := newFront(t)
	f := newFleet(t, 2, front.config(""))
	h := front.beforeAll(f.replicas)
	a := h.app("Helper")
	pair := a.refreshAtOnce(a.grantedBy(h.signedIn("--console"), ""))

	f.database.Stop()
	omits(t, a.refresh(pair).is(503).body, "invalid_grant")
	if got := h.tryMCP(pair.access); got.status < 500 || got.header.Get("WWW-Authenticate") != "" {
		t.Errorf("during the outage /mcp gave %+v", got)
	}
	f.database.Resume(t)
	var back response
	h.eventually("the refresh works", func() bool { back = a.refresh(pair); return back.status != 503 })
	h.eventually("the new token works", func() bool { return h.tryMCP(back.pair().access).status == 200 })
}

func TestWithoutAPublicAddressThereIsNoOAuth(t *testing.T) {
	h := newHub(t, "public_url: http://mess.example")
	if got := h.tryMCP("").is(401).header.Get("WWW-Authenticate"); got != "Bearer" {
		t.Errorf("the challenge is %q", got)
	}
	h.http("", "GET", "/.well-known/oauth-authorization-server", "").is(404, "public_url")
}
