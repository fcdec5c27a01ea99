package slacksim

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"messrelay/internal/testing/sim"
)

const (
	installPath = "/oauth/v2/authorize"
	signInPath  = "/openid/connect/authorize"
	codeLife    = 10 * time.Minute
)

var signInScopes = []string{"openid", "profile", "email"}

// oauth is the app's side of installs and sign-ins.
type oauth struct {
	redirects []string
	codes     map[string]*grant
	// browser is who uses the next consent page, and in which workspace.
	browser grant
	// claims replace those of the next ID token.
	claims  result
	orgWide bool
}

// grant is what a person has allowed.
type grant struct {
	workspace *Server
	user      string
	signIn    bool
	query     url.Values
	issued    time.Time
}

// ClientSecret goes with ClientID.
func (s *Server) ClientSecret() string { return s.clientSecret }

// AllowRedirect registers a URL to which, or below which, browsers may be sent back.
func (s *Server) AllowRedirect(address string) {
	s.mu.Lock()
	defer s.unlock()
	s.oauth.redirects = append(s.oauth.redirects, address)
}

// BrowseAs says who gets Slack's consent pages from now on. Each has the links Allow and Cancel.
func (s *Server) BrowseAs(who sim.Person) {
	s.mu.Lock()
	defer s.unlock()
	s.oauth.browser = grant{workspace: s, user: who.ID}
}

// InstallForOrganisation makes the next install one for a whole Enterprise Grid.
func (s *Server) InstallForOrganisation() {
	s.mu.Lock()
	defer s.unlock()
	s.oauth.orgWide = true
}

// SpoilIDToken replaces a claim of the next ID token.
func (s *Server) SpoilIDToken(claim string, value any) {
	s.mu.Lock()
	defer s.unlock()
	s.oauth.claims = result{claim: value}
}

// Consent is a person at the consent page that the app sent them to. It returns the
// addresses to which Allow and Cancel lead back.
func (s *Server) Consent(who sim.Person, page string) (allow, cancel string, err error) {
	u, err := url.Parse(page)
	if err != nil || "http://"+u.Host != s.web.URL {
		return "", "", fmt.Errorf("%q is no page of Slack's", page)
	}
	s.mu.Lock()
	defer s.unlock()
	return s.consent(grant{workspace: s, user: who.ID}, u)
}

var consentPage = template.Must(template.New("").Parse(
	`<!DOCTYPE html><title>Slack</title><h1>MESS asks for access</h1><a href="{{index . 0}}">Allow</a> <a href="{{index . 1}}">Cancel</a>`))

func (s *Server) serveConsent(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.unlock()
	if s.oauth.browser.workspace == nil {
		serveSignInPage(w, r)
		return
	}
	allow, cancel, err := s.consent(s.oauth.browser, r.URL)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = consentPage.Execute(w, []string{allow, cancel}) // The browser has hung up.
}

func (s *Server) consent(g grant, page *url.URL) (allow, cancel string, err error) {
	g.signIn, g.query, g.issued = page.Path == signInPath, page.Query(), s.opts.Clock.Now()
	back := g.query.Get("redirect_uri")
	below := func(registered string) bool {
		return strings.HasPrefix(back+"/", strings.TrimSuffix(registered, "/")+"/")
	}
	switch {
	case page.Path != installPath && !g.signIn:
		return "", "", fmt.Errorf("there is no page %s", page.Path)
	case g.query.Get("client_id") != ClientID:
		return "", "", fmt.Errorf("invalid_client_id: %q", g.query.Get("client_id"))
	case !slices.ContainsFunc(s.oauth.redirects, below):
		return "", "", fmt.Errorf("bad_redirect_uri: %q is not registered", back)
	}
	if problem := g.problem(); problem != "" {
		s.Violate("%s: %s", page.Path, problem)
		return "", "", fmt.Errorf("%s: %s", page.Path, problem)
	}
	code, state := rand.Text(), g.query.Get("state")
	s.oauth.codes[code] = &g
	return back + "?" + url.Values{"code": {code}, "state": {state}}.Encode(),
		back + "?" + url.Values{"error": {"access_denied"}, "state": {state}}.Encode(), nil
}

func (g grant) scopes() []string {
	return strings.FieldsFunc(g.query.Get("scope"), func(r rune) bool { return r == ',' || r == ' ' })
}

func (g grant) problem() string {
	switch {
	case g.query.Get("state") == "":
		return "without a state, anyone can finish the flow in another's browser"
	case len(g.scopes()) == 0:
		return "no scope is asked for"
	case slices.ContainsFunc(g.scopes(), func(scope string) bool { return slices.Contains(signInScopes, scope) != g.signIn }):
		return "a sign-in and bot scopes cannot share a flow"
	case g.signIn && (g.query.Get("response_type") != "code" || g.query.Get("nonce") == ""):
		return "a sign-in needs response_type=code and a nonce"
	}
	return ""
}

// exchanges are the methods that take the app's credentials in place of a token.
var exchanges = map[string]func(*Server, args) (result, *refusal){
	"oauth.v2.access":      (*Server).access,
	"openid.connect.token": (*Server).identify,
}

// serveExchange counts a call for the workspace of its code or refresh token.
func (s *Server) serveExchange(w http.ResponseWriter, r *http.Request, body []byte, exchange func(*Server, args) (result, *refusal)) {
	name := r.PathValue("method")
	a, _, bad := parseCall(r, body, true)
	id, secret, _ := r.BasicAuth()
	s = s.holderOf(a.Get("refresh_token"))
	s.mu.Lock()
	if g := s.oauth.codes[a.Get("code")]; g != nil {
		s = g.workspace
	}
	s.mu.Unlock()
	s.serveWithFaults(w, r, []sim.Call{sim.Call(name)}, func(w http.ResponseWriter) {
		var res result
		switch {
		case bad != nil:
		case r.URL.RawQuery != "":
			bad = malformed("invalid_arguments", "secrets belong in the body")
		case cmp.Or(id, a.Get("client_id")) != ClientID:
			bad = refuse("invalid_client_id")
		case cmp.Or(secret, a.Get("client_secret")) != s.clientSecret:
			bad = refuse("bad_client_secret")
		default:
			res, bad = exchange(s, a)
		}
		s.writeAnswer(w, name, res, bad)
	})
}

func (s *Server) redeem(a args, signIn bool) (*grant, *refusal) {
	g := s.oauth.codes[a.Get("code")]
	delete(s.oauth.codes, a.Get("code"))
	switch {
	case cmp.Or(a.Get("grant_type"), "authorization_code") != "authorization_code":
		return nil, malformed("invalid_grant_type", "it is %q", a.Get("grant_type"))
	case g == nil || g.signIn != signIn || s.opts.Clock.Since(g.issued) > codeLife:
		return nil, refuse("invalid_code")
	case a.Get("redirect_uri") != g.query.Get("redirect_uri"):
		return nil, malformed("bad_redirect_uri", "it differs from that of the consent page")
	}
	return g, nil
}

func (s *Server) access(a args) (result, *refusal) {
	if a.Get("grant_type") == "refresh_token" {
		return s.refresh(a.Get("refresh_token"))
	}
	g, bad := s.redeem(a, false)
	if bad != nil {
		return nil, bad
	}
	res := result{"app_id": AppID, "token_type": "bot", "bot_user_id": s.botUser, "authed_user": result{"id": g.user}}
	if s.oauth.orgWide {
		s.oauth.orgWide = false
		maps.Copy(res, result{"access_token": "xoxb-" + rand.Text(), "team": nil, "enterprise": result{"id": otherTeamID}, "is_enterprise_install": true})
		return res, nil
	}
	s.revoked, s.scopes = false, appendNew(s.scopes, g.scopes()...)
	maps.Copy(res, s.issueTokens())
	maps.Copy(res, result{"scope": strings.Join(s.scopes, ","), "team": result{"id": s.teamID, "name": s.teamName}, "enterprise": nil, "is_enterprise_install": false})
	return res, nil
}

// identify answers with an ID token whose signature is no real one: there are no keys to fetch.
func (s *Server) identify(a args) (result, *refusal) {
	g, bad := s.redeem(a, true)
	if bad != nil {
		return nil, bad
	}
	now := s.opts.Clock.Now()
	claims := result{
		"iss": "https://slack.com", "aud": ClientID, "sub": g.user, "nonce": g.query.Get("nonce"),
		"iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(), "name": s.user(g.user).RealName,
		"https://slack.com/team_id": s.teamID, "https://slack.com/team_name": s.teamName, "https://slack.com/user_id": g.user,
	}
	maps.Copy(claims, s.oauth.claims)
	s.oauth.claims = nil
	part := base64.RawURLEncoding.EncodeToString
	token := part(encode(result{"alg": "RS256", "typ": "JWT"})) + "." + part(encode(claims)) + "." + part([]byte(rand.Text()))
	return result{"access_token": "xoxp-" + rand.Text(), "token_type": "Bearer", "id_token": token}, nil
}
