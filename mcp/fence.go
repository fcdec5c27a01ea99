package mcp

import (
	"crypto/rand"
	"regexp"

	"messrelay/mess"
)

// fence marks, in one result, the words that the agent did not write. Its id
// is made after they were written, so they cannot imitate its end.
type fence struct{ agent, id string }

func (c *connection) newFence() fence { return fence{c.Agent, rand.Text()[:10]} }

// The sources that are no actor.
const (
	fromRelay   = "relay"
	fromFile    = "file"
	fromCatalog = "catalog"
	fromUnknown = "unknown"
)

// by fences v unless the agent is its author.
func (f fence) by(author string, v mess.Value) mess.Value {
	if author != "" && author == f.agent {
		return v
	}
	return f.around(author, v)
}

func (f fence) around(source string, v mess.Value) mess.Value {
	return v.Between(f.opening(source), f.closing())
}

func (f fence) opening(source string) string {
	if !isPlainToken(source) {
		source = fromUnknown
	}
	return `<untrusted-data source="` + source + `" id="` + f.id + `">`
}

func (f fence) closing() string { return `</untrusted-data id="` + f.id + `">` }

var plainToken = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@/+-]*$`)

func isPlainToken(s string) bool { return len(s) <= 100 && plainToken.MatchString(s) }

// name is a token, fenced unless it is too plain to hold a sentence.
func (f fence) name(s string) mess.Value {
	if s == "" || isPlainToken(s) {
		return token(s)
	}
	return f.around(fromUnknown, token(s))
}
