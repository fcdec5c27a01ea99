package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/zitadel/oidc/v3/pkg/oidc"

	"messrelay/internal/outbound"
	"messrelay/internal/throttle"
	"messrelay/mess"
)

const (
	fetchTimeout = 5 * time.Second
	maxDocuments = 1000
	// A document is kept for as long as its Cache-Control says, up to longestCache.
	usualCache   = 5 * time.Minute
	longestCache = 24 * time.Hour
)

// document is what a client publishes at the URL that is its ID.
type document struct {
	client
	ID          string            `json:"client_id"`
	AuthMethod  oidc.AuthMethod   `json:"token_endpoint_auth_method"`
	AuthMethods []oidc.AuthMethod `json:"token_endpoint_auth_methods_supported"`

	stale time.Time
}

type documents = *lru.Cache[string, document]

func newDocuments() documents {
	cache, _ := lru.New[string, document](maxDocuments) // It fails only for a size of zero.
	return cache
}

// publisher is the host of a client's document, or empty if the ID can be no document's.
func publisher(id string) string {
	u, err := url.Parse(id)
	if err != nil || u.Scheme != "https" || u.User != nil || u.Fragment != "" || len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return ""
	}
	return u.Host
}

func (s *Server) published(r *http.Request, id string) (client, error) {
	if publisher(id) == "" {
		return client{}, errUnknownClient
	}
	if d, cached := s.documents.Get(id); cached && s.Clock.Now().Before(d.stale) {
		return d.client, nil
	}
	if err := s.Strangers.Spend(r, throttle.Fetch); err != nil {
		return client{}, err
	}
	d, err := s.fetch(r.Context(), id)
	if err != nil {
		return client{}, mess.Refuse(mess.Invalid, "The app's description at %s cannot be used: %v.", id, err)
	}
	s.documents.Add(id, d)
	return d.client, nil
}

// fetch says little of a failure, since a stranger chose the address and reads the error.
func (s *Server) fetch(ctx context.Context, id string) (d document, _ error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return d, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "mess-relay")
	response, err := outbound.Client(true, s.AllowPrivate()).Do(request)
	switch {
	case errors.Is(err, outbound.ErrPrivate):
		return d, errors.New("it is on a private address, which the relay's allow_private_apps does not list")
	case err != nil:
		s.Log.Info("cannot fetch an app's description", "error", err)
		return d, errors.New("it cannot be reached; try again")
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		return d, fmt.Errorf("it answers with the status %d", response.StatusCode)
	case json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(&d) != nil:
		return d, errors.New("it is not a JSON object of up to 32 KB")
	case d.ID != id:
		return d, errors.New("its client_id is not its own address")
	case d.Name == "" || len(d.Redirects) == 0:
		return d, errors.New("it lacks client_name or redirect_uris")
	case d.AuthMethod != "" && !slices.Contains(append(d.AuthMethods, d.AuthMethod), oidc.AuthMethodNone):
		return d, errors.New("the app insists on a key or a secret, and this relay takes only the method none")
	}
	d.client, d.stale = d.tidy(), s.Clock.Now().Add(cacheLife(response.Header.Get("Cache-Control")))
	return d, nil
}

func cacheLife(control string) time.Duration {
	life := usualCache
	for directive := range strings.SplitSeq(strings.ToLower(control), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "no-store", "no-cache":
			return 0
		case "max-age":
			life, _ = time.ParseDuration(value + "s") // What cannot be read is not kept.
		}
	}
	return min(life, longestCache)
}
