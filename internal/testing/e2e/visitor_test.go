package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

// publicSite is a public_url that only a visitor can find.
const publicSite = "http://relay.test"

// visitor is a person with a browser that runs no script. It follows redirects to loopback
// and to publicSite alone.
type visitor struct {
	*world
	client *http.Client
	// daemons take its requests to publicSite in turn.
	daemons []*world
	// tamper, if set, changes each address that it is redirected to.
	tamper func(*url.URL)
	// at is where it last ended up, or was told to go.
	at string
}

func (w *world) visitor(others ...*world) *visitor {
	v := &visitor{world: w, daemons: append(others, w)}
	jar, _ := cookiejar.New(nil)
	v.client = &http.Client{Transport: v, Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if v.tamper != nil {
			v.tamper(next.URL)
		}
		if v.at = next.URL.String(); !strings.HasPrefix(v.at, publicSite+"/") && next.URL.Hostname() != "127.0.0.1" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return v
}

// signedIn takes the arguments of `mess-relay open`.
func (h *hub) signedIn(arguments ...string) *visitor {
	v := h.visitor()
	v.load(h.url+"/signin", url.Values{"link": {h.signInLink(arguments...).URL}}).is(303)
	return v
}

func (v *visitor) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(v.ctx)
	if r.Close = true; "http://"+r.URL.Host == publicSite {
		v.daemons = append(v.daemons[1:], v.daemons[0])
		r.Host, r.URL.Host = r.URL.Host, strings.TrimPrefix(v.daemons[0].daemon().URL, "http://")
	}
	return http.DefaultTransport.RoundTrip(r)
}

// visit gets a page of publicSite.
func (v *visitor) visit(path string) response {
	v.t.Helper()
	v.at = publicSite + strings.TrimPrefix(path, publicSite)
	return v.read(v.client.Get(v.at))
}

var signInLink = regexp.MustCompile(`http\S+/signin/\S+#[\w.-]+`)

// useLink signs in to publicSite with the link in one of the bot's answers.
func (v *visitor) useLink(answer string) response {
	v.t.Helper()
	return v.read(v.client.PostForm(publicSite+"/signin", url.Values{"link": {signInLink.FindString(answer)}}))
}

// load gets a page or, given a form, posts it. It follows no redirect.
func (v *visitor) load(address string, form url.Values) response {
	v.t.Helper()
	client := *v.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if form == nil {
		return v.read(client.Get(address))
	}
	return v.read(client.PostForm(address, form))
}
