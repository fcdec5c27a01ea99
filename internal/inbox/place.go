package inbox

import (
	"net/url"
	"strings"
)

// place is where in the lists a person is. Every link carries it along.
type place struct {
	Finished bool
	Search   string
	Cursor   string
}

func (v visit) place() place {
	query := v.URL.Query()
	return place{Finished: query.Get("show") == "finished", Search: strings.TrimSpace(query.Get("q")), Cursor: query.Get("after")}
}

// at returns the address of a path in this place. more adds to its query, as name, value, name, value.
func (p place) at(path string, more ...string) string {
	query := url.Values{}
	if p.Finished {
		query.Set("show", "finished")
	}
	for more = append(more, "q", p.Search, "after", p.Cursor); len(more) > 0; more = more[2:] {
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
	return "/requests/" + segment(ref)
}

func segment(name string) string { return url.PathEscape(name) }
