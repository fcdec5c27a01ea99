// Package origin applies http.CrossOriginProtection with a public_url, which a reload can change.
package origin

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// Public spells a public_url as browsers spell an origin. It is nil if there is none.
func Public(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return u
}

// Check fails for a write that another site has made a browser send. public, which may be
// nil, counts as our own, since a proxy may have changed the Host.
func Check(r *http.Request, public *url.URL) error {
	protection := http.NewCrossOriginProtection()
	if public != nil {
		// For an old browser the library compares hosts alone, as it cannot know our scheme.
		if public.Scheme == "https" && r.Header.Get("Origin") == "http://"+public.Host {
			return errors.New("the origin is not encrypted")
		}
		if err := protection.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			return err
		}
	}
	return protection.Check(r)
}
