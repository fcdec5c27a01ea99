package mess

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// SameName reports whether a reader would take two names, or two tags, for one.
func SameName(a, b string) bool {
	return strings.EqualFold(norm.NFKC.String(strings.TrimSpace(a)), norm.NFKC.String(strings.TrimSpace(b)))
}
