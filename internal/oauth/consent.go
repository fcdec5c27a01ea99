package oauth

import (
	"embed"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/zitadel/oidc/v3/pkg/oidc"

	"messrelay/internal/inbox"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

//go:embed pages
var embedded embed.FS

var pages = inbox.Parse(embedded, nil)

// consent is an app's request, put to someone who is signed in. The page posts to its own
// address, so the request is checked again and need not be stored.
type consent struct {
	inbox.Visit
	admin.AppOffer
	App auth.App
	// Publisher is the host that vouches for the app's name, if any.
	Publisher string
	Loopback  bool
	// Problem says why the agent's name will not do, and Refusal why this person cannot connect the app.
	Problem, Refusal string

	issuer   string
	query    url.Values
	redirect *url.URL
}

// authorize comes after the sign-in, so that a stranger can neither make the relay fetch
// an address nor use it to redirect others.
func (s *Server) authorize(v inbox.Visit) error {
	c := consent{Visit: v, issuer: s.issuer(), query: v.URL.Query()}
	if c.issuer == "" {
		return mess.Refuse(mess.NotFound, switchedOff)
	}
	id := c.query.Get("client_id")
	app, err := s.client(v.Request, id)
	if err != nil {
		return err
	}
	if c.redirect = app.redirect(c.query.Get("redirect_uri")); c.redirect == nil {
		return mess.Refuse(mess.Invalid, "The app wants its answer at an address that it has not registered, or that is neither HTTPS nor on this computer. Nothing was connected.")
	}
	c.App, c.Publisher, c.Loopback = auth.App{Name: app.Name, Host: c.redirect.Hostname()}, publisher(id), isLoopback(c.redirect)

	switch refused := s.checkRequest(c.query); {
	case refused != nil:
		return c.refuse(refused)
	case v.Method == http.MethodPost && v.PostFormValue("answer") != "connect":
		return c.refuse(oidc.ErrAccessDenied().WithDescription("the person did not connect the app"))
	}
	return c.ask(s.As(v.Pass.Managing()))
}

func (s *Server) checkRequest(query url.Values) *oidc.Error {
	const sha256Bytes = 32
	switch challenge, err := base64.RawURLEncoding.DecodeString(query.Get("code_challenge")); {
	case query.Get("response_type") != string(oidc.ResponseTypeCode):
		return &oidc.Error{ErrorType: "unsupported_response_type", Description: "response_type must be code"}
	case query.Get("code_challenge_method") != string(oidc.CodeChallengeMethodS256) || err != nil || len(challenge) != sha256Bytes:
		return oidc.ErrInvalidRequest().WithDescription("a code_challenge with the code_challenge_method S256 is required")
	}
	return s.checkResources(query["resource"])
}

// ask shows the page or, when that is posted, makes the grant.
func (c consent) ask(relay ops.Conn) (err error) {
	c.AppOffer, err = ops.OfferGrant.Call(c.Context(), relay, c.App)
	if err == nil {
		err = c.checkTenant()
	}
	switch {
	case mess.CodeOf(err) == mess.Forbidden:
		c.Refusal = err.Error()
		return c.show(http.StatusForbidden)
	case err != nil:
		return err
	case c.Method != http.MethodPost:
		return c.show(http.StatusOK)
	}

	c.Agent = strings.TrimSpace(c.PostFormValue("name"))
	grant, err := ops.GrantApp.Call(c.Context(), relay, auth.Consent{Name: c.Agent, App: c.App,
		Binding: auth.Binding{Client: c.query.Get("client_id"), Redirect: c.query.Get("redirect_uri"), Challenge: c.query.Get("code_challenge")}})
	switch {
	case mess.CodeOf(err) == mess.Invalid:
		c.Problem = err.Error()
		return c.show(http.StatusUnprocessableEntity)
	case err != nil:
		return err
	}
	return c.leave(url.Values{"code": {grant.Secret}})
}

// checkTenant spares the person a grant that the app's address for /mcp would refuse.
func (c consent) checkTenant() error {
	resource, _ := url.Parse(c.query.Get("resource")) // It has been checked.
	if wanted := resource.Query().Get("tenant"); wanted != "" && wanted != string(c.Pass.Tenant) {
		return mess.Refuse(mess.Forbidden, "The app's address names the tenant %.64s. Sign in to that one.", wanted)
	}
	return nil
}

func (c consent) show(status int) error {
	c.LetFormsLeave()
	c.Render(status, pages, "consent", c)
	return nil
}

func (c consent) refuse(why *oidc.Error) error {
	return c.leave(url.Values{"error": {string(why.ErrorType)}, "error_description": {why.Description}})
}

// leave sends the browser back to the app.
func (c consent) leave(answer url.Values) error {
	if answer.Set("iss", c.issuer); c.query.Has("state") {
		answer.Set("state", c.query.Get("state"))
	}
	to := *c.redirect
	to.RawQuery = strings.TrimPrefix(to.RawQuery+"&"+answer.Encode(), "&")
	c.W.Header().Set("Location", to.String())
	c.W.WriteHeader(http.StatusSeeOther)
	return nil
}
