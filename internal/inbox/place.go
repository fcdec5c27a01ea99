package inbox

import (
	"net/url"
	"strings"

	"messrelay/relay/requests"
	"messrelay/store"
)

// place is where in the lists a person is. Every link carries it along.
type place struct {
	// Tenant is set where there are several. They have the same refs, so an
	// address without it could open another's request after the next sign-in.
	Tenant   string
	Finished bool
	Only     requests.Filter
	Search   string
	Cursor   string
}

func (v Visit) place() place {
	query := v.URL.Query()
	return place{
		Tenant:   v.site.tenantInLinks(v.Pass.Tenant),
		Finished: query.Get("show") == "finished", Only: requests.Filter(query.Get("only")),
		Search: strings.TrimSpace(query.Get("q")), Cursor: query.Get("after"),
	}
}

// at returns the address of a path in this place. more adds to its query, as name, value, name, value.
func (p place) at(path string, more ...string) string {
	query := url.Values{}
	if p.Finished {
		query.Set("show", "finished")
	}
	for more = append(more, "tenant", p.Tenant, "only", string(p.Only), "q", p.Search, "after", p.Cursor); len(more) > 0; more = more[2:] {
		if more[1] != "" {
			query.Set(more[0], more[1])
		}
	}
	return (&url.URL{Opaque: path, RawQuery: query.Encode()}).String()
}

// requestPath is the page of a request, or with no ref the list.
func requestPath(ref string) string {
	if ref == "" {
		return "/"
	}
	return "/requests/" + url.PathEscape(ref)
}

// tenantInLinks is how addresses name a tenant: not at all, if it is the only one.
func (in *Inbox) tenantInLinks(tenant store.Tenant) string {
	if in.opts.Auth.Several() {
		return string(tenant)
	}
	return ""
}
