package inbox

import (
	"net/http"
	"net/url"
	"strings"

	"messrelay/relay/signup"
)

// The return address is the page that a browser wanted before it had to sign in. It is kept in
// a cookie, so that it outlasts a visit to a platform, and a link that opens in another tab.

// maxReturn leaves room for the name in a cookie of 4,096 bytes.
const maxReturn = 3900

var cookieSafe = strings.NewReplacer(`"`, "%22", ";", "%3B", `\`, "%5C", " ", "%20", ",", "%2C")

// localPath returns a path and query of this site, or "" for anything that could lead to another.
func localPath(address string) string {
	u, err := url.ParseRequestURI(address)
	if err != nil || len(address) > maxReturn || !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.Contains(u.Path, `\`) {
		return ""
	}
	return cookieSafe.Replace(u.RequestURI())
}

func (s site) rememberReturn(w http.ResponseWriter, r *http.Request, address string) {
	if path := localPath(address); path != "" {
		s.setCookie(w, r, "return", path, signup.FlowLife)
	}
}

func (s site) returnAddress(r *http.Request) string { return localPath(s.cookieValue(r, "return")) }

// worthReturningTo leaves out a page's pictures, and the steps of signing in.
func worthReturningTo(r *http.Request) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	kind := r.Header.Get("Sec-Fetch-Dest")
	return r.Method == http.MethodGet && (kind == "" || kind == "document") && r.RequestURI != "/" &&
		first != "signin" && first != string(signup.Login) && first != string(signup.Install)
}

// tenantIn is the tenant that a local address names, if any.
func tenantIn(address string) string {
	_, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query) // What can be read of it will do.
	return values.Get("tenant")
}
