package mcp

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"messrelay/internal/plaintext"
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

const maxNameBytes = 200

// token shows an identifier, which thread files can fill with anything. An
// empty one is null.
func token(s string) mess.Value {
	if s == "" {
		return mess.Value{}
	}
	return mess.Text(plaintext.Line(cut(s, maxNameBytes)))
}

// name is a token, fenced unless it is too plain to hold a sentence.
func (f fence) name(s string) mess.Value {
	if s == "" || isPlainToken(s) {
		return token(s)
	}
	return f.around(fromUnknown, token(s))
}

// prose shows up to limit bytes of text. Empty text is null.
func prose(s string, limit int) mess.Value {
	if s == "" {
		return mess.Value{}
	}
	return mess.Text(plaintext.Clean(cut(s, limit)))
}

func cut(s string, limit int) string {
	kept := prefix(s, limit)
	if len(kept) == len(s) {
		return s
	}
	return fmt.Sprintf("%s… [cut: %d more bytes]", kept, len(s)-len(kept))
}

// prefix returns the whole characters in the first limit bytes of s.
func prefix(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

func field(key string, v mess.Value) mess.Field { return mess.Field{Key: key, Value: v} }

// present makes a map of the fields that hold something.
func present(fields ...mess.Field) mess.Value { return extend(mess.Map(), fields...) }

// extend adds to a map the fields that hold something.
func extend(v mess.Value, fields ...mess.Field) mess.Value {
	if !slices.ContainsFunc(fields, func(f mess.Field) bool { return !isEmpty(f.Value) }) {
		return v
	}
	all := append(make([]mess.Field, 0, len(v.Fields())+len(fields)), v.Fields()...)
	for _, f := range fields {
		switch i := slices.IndexFunc(all, func(had mess.Field) bool { return had.Key == f.Key }); {
		case isEmpty(f.Value):
		case i >= 0:
			all[i] = f
		default:
			all = append(all, f)
		}
	}
	return mess.Map(all...)
}

func isEmpty(v mess.Value) bool {
	return v.IsZero() || v.Shape() == mess.ListShape && len(v.Items()) == 0
}

func sentence(format string, args ...any) mess.Value { return mess.Text(fmt.Sprintf(format, args...)) }
