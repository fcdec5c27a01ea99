package oauth

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	httphelper "github.com/zitadel/oidc/v3/pkg/http"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// client is what an app says of itself. Every client is public: it has no secret.
type client struct {
	Name      string   `json:"client_name,omitempty"`
	Redirects []string `json:"redirect_uris"`
}

// tidy makes the name fit to show, and drops the redirects that could leak a code or mislead
// the person who reads their host.
func (c client) tidy() client {
	c.Name = cmp.Or(strings.TrimSpace(fmt.Sprintf("%.64s", plaintext.Line(c.Name))), "An app")
	c.Redirects = slices.DeleteFunc(c.Redirects, func(redirect string) bool {
		u, err := url.Parse(redirect)
		return err != nil || !isSecure(u) || u.User != nil || strings.Contains(redirect, "#") ||
			strings.ContainsFunc(u.Host, func(r rune) bool { return r > unicode.MaxASCII })
	})
	return c
}

// redirect returns one that the client has registered, or nil. Only on loopback may the
// port differ, as a program there takes any that is free.
func (c client) redirect(asked string) *url.URL {
	if !slices.ContainsFunc(c.Redirects, func(known string) bool { return anyLoopbackPort(known) == anyLoopbackPort(asked) }) {
		return nil
	}
	u, _ := url.Parse(asked)
	return u
}

func anyLoopbackPort(redirect string) string {
	if u, err := url.Parse(redirect); err == nil && isLoopback(u) {
		return strings.Replace(redirect, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
	}
	return redirect
}

// A registered client's ID is its registration. Anyone may register anything, so there is
// nothing to sign, and nothing to store, cap or expire.
const (
	registeredPrefix = "app."
	maxClientID      = 1500
)

func register(w http.ResponseWriter, r *http.Request) {
	refuse := func(code, why string) {
		httphelper.MarshalJSONWithStatus(w, map[string]string{"error": code, "error_description": why}, http.StatusBadRequest)
	}
	var c client
	if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
		refuse("invalid_client_metadata", "the body must be a JSON object of up to 32 KB, with redirect_uris and client_name")
		return
	}
	c = c.tidy()
	registration, _ := json.Marshal(c) // Strings always encode.
	switch id := registeredPrefix + base64.RawURLEncoding.EncodeToString(registration); {
	case len(c.Redirects) == 0:
		refuse("invalid_redirect_uri", "give a redirect URI that is HTTPS or on loopback, without a fragment")
	case len(id) > maxClientID:
		refuse("invalid_client_metadata", "the name and the redirect URIs may have 1000 bytes together")
	default:
		httphelper.MarshalJSONWithStatus(w, struct {
			client
			ID            string              `json:"client_id"`
			AuthMethod    oidc.AuthMethod     `json:"token_endpoint_auth_method"`
			GrantTypes    []oidc.GrantType    `json:"grant_types"`
			ResponseTypes []oidc.ResponseType `json:"response_types"`
		}{c, id, oidc.AuthMethodNone, grantTypes, []oidc.ResponseType{oidc.ResponseTypeCode}}, http.StatusCreated)
	}
}

var errUnknownClient = mess.Refuse(mess.Invalid, "The app did not say who it is. Remove this relay from the app, and add it again.")

// client finds the one with an ID. If its document must be fetched, that counts against the limit of r.
func (s *Server) client(r *http.Request, id string) (c client, err error) {
	if len(id) > maxClientID {
		return c, errUnknownClient
	}
	registration, registered := strings.CutPrefix(id, registeredPrefix)
	if !registered {
		return s.published(r, id)
	}
	if data, err := base64.RawURLEncoding.DecodeString(registration); err != nil || json.Unmarshal(data, &c) != nil {
		return c, errUnknownClient
	}
	return c.tidy(), nil
}
