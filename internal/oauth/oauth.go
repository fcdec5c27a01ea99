// Package oauth is the authorization server for /mcp: discovery, clients, the consent page
// and the token endpoint. It keeps nothing, so any replica can serve any step. Grants and
// their secrets are in package auth.
package oauth

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/jonboulle/clockwork"
	"github.com/mark3labs/mcp-go/server"
	httphelper "github.com/zitadel/oidc/v3/pkg/http"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"messrelay/internal/inbox"
	"messrelay/internal/origin"
	"messrelay/internal/throttle"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
)

const (
	mcpPath       = "/mcp"
	resourcePath  = "/.well-known/oauth-protected-resource"
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	revokePath    = "/oauth/revoke"
	registerPath  = "/oauth/register"

	// scope is the only one, and is granted whatever a client asks for.
	scope   = "mcp"
	maxBody = 32 << 10
)

var grantTypes = []oidc.GrantType{oidc.GrantTypeCode, oidc.GrantTypeRefreshToken}

// Options are all required.
type Options struct {
	Auth *auth.Service
	As   func(auth.Principal) ops.Conn
	// PublicURL and AllowPrivate return those of the running config.
	PublicURL    func() string
	AllowPrivate func() []netip.Prefix
	Strangers    *throttle.Limiter
	Clock        clockwork.Clock
	Log          *slog.Logger
}

// Server serves OAuth while public_url allows it.
type Server struct {
	Options
	documents documents
}

// New makes a Server, to be mounted.
func New(o Options) *Server { return &Server{Options: o, documents: newDocuments()} }

// Mount adds the endpoints to mux, and the consent page to the site.
func (s *Server) Mount(mux *http.ServeMux, site *inbox.Inbox) {
	// The library writes its routes and every refusal to the default log, past the daemon's own.
	slog.SetLogLoggerLevel(slog.LevelError + 1)
	tokens := op.RegisterServer(tokenServer{Server: s},
		op.Endpoints{Token: op.NewEndpoint(tokenPath), Revocation: op.NewEndpoint(revokePath)}, op.WithServerCORSOptions(nil))
	for pattern, handle := range map[string]http.HandlerFunc{
		"GET " + resourcePath:                             s.describeResource,
		"GET " + resourcePath + mcpPath:                   s.describeResource,
		"GET " + oidc.AuthorizationServerMetadataEndpoint: s.describeServer,
		"POST " + registerPath:                            register,
		"POST " + tokenPath:                               tokens.ServeHTTP,
		"POST " + revokePath:                              tokens.ServeHTTP,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			if s.issuer() == "" {
				httphelper.MarshalJSONWithStatus(w, oidc.ErrInvalidRequest().WithDescription("%s", switchedOff), http.StatusNotFound)
				return
			}
			http.MaxBytesHandler(handle, maxBody).ServeHTTP(w, r)
		})
	}
	site.Handle("GET "+authorizePath, s.authorize)
	site.Handle("POST "+authorizePath, s.authorize)
}

const switchedOff = "OAuth is off until the relay's public_url is an https:// address without a path."

// issuer is empty while OAuth is off.
func (s *Server) issuer() string {
	public := origin.Public(s.PublicURL())
	if public == nil || !isSecure(public) || public.Path != "" {
		return ""
	}
	return public.String()
}

// isSecure takes HTTPS, and HTTP that does not leave the machine.
func isSecure(u *url.URL) bool { return u.Scheme == "https" && u.Host != "" || isLoopback(u) }

func isLoopback(u *url.URL) bool {
	_, loopback := op.HTTPLoopbackOrLocalhost(u.String())
	return loopback
}

// Challenge is the WWW-Authenticate of a call that /mcp refuses.
func (s *Server) Challenge(r *http.Request) string {
	if s.issuer() == "" {
		return "Bearer"
	}
	challenge := fmt.Sprintf("Bearer resource_metadata=%q, scope=%q", s.issuer()+resourcePath+mcpPath+queryOf(r), scope)
	if r.Header.Get("Authorization") != "" {
		challenge += `, error="invalid_token"`
	}
	return challenge
}

// queryOf is passed on because clients want the resource to be the very address that they
// were given, which may pick toolsets.
func queryOf(r *http.Request) string { return strings.TrimSuffix("?"+r.URL.RawQuery, "?") }

func (s *Server) describeResource(w http.ResponseWriter, r *http.Request) {
	httphelper.MarshalJSON(w, server.ProtectedResourceMetadataConfig{
		Resource: s.issuer() + mcpPath + queryOf(r), ResourceName: "mess-relay", AuthorizationServers: []string{s.issuer()},
		ScopesSupported: []string{scope}, BearerMethodsSupported: []string{"header"},
	})
}

func (s *Server) describeServer(w http.ResponseWriter, _ *http.Request) {
	issuer, public := s.issuer(), []oidc.AuthMethod{oidc.AuthMethodNone}
	httphelper.MarshalJSON(w, oidc.DiscoveryConfiguration{
		Issuer:                issuer,
		AuthorizationEndpoint: issuer + authorizePath,
		TokenEndpoint:         issuer + tokenPath,
		RevocationEndpoint:    issuer + revokePath,
		RegistrationEndpoint:  issuer + registerPath,

		ScopesSupported:               []string{scope, oidc.ScopeOfflineAccess},
		ResponseTypesSupported:        []string{string(oidc.ResponseTypeCode)},
		ResponseModesSupported:        []string{string(oidc.ResponseModeQuery)},
		GrantTypesSupported:           grantTypes,
		CodeChallengeMethodsSupported: []oidc.CodeChallengeMethod{oidc.CodeChallengeMethodS256},

		TokenEndpointAuthMethodsSupported:          public,
		RevocationEndpointAuthMethodsSupported:     public,
		ClientIDMetadataDocumentSupported:          true,
		AuthorizationResponseIssParameterSupported: true,
	})
}

// checkResources refuses any audience but /mcp, which is also the default. The relay's
// bare address means the same.
func (s *Server) checkResources(resources []string) *oidc.Error {
	for _, resource := range resources {
		u := origin.Public(resource)
		if u == nil || u.Scheme+"://"+u.Host != s.issuer() || u.Fragment != "" || !slices.Contains([]string{"", mcpPath}, strings.TrimSuffix(u.Path, "/")) {
			return oidc.ErrInvalidTarget().WithDescription("the only resource here is %s", s.issuer()+mcpPath)
		}
	}
	return nil
}
