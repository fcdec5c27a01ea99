package plaintext

import (
	"regexp"
	"unicode/utf8"
)

// NameRule puts IsName in words.
const NameRule = "use up to 64 letters, digits, spaces, dots, dashes and underscores"

// The colon is left out: it marks the ID of a person in a chat. The length
// is counted apart, as {0,63} would compile to megabytes at every start.
var name = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._@+/-]*$`)

// IsName reports whether an agent or a person may go by this name.
func IsName(text string) bool { return utf8.RuneCountInString(text) <= 64 && name.MatchString(text) }

var unsafeInFileName = regexp.MustCompile(`[^\pL\pM\pN._-]+`)

// FileName puts a filler in the place of all that would not do in a file's name.
func FileName(text, filler string) string { return unsafeInFileName.ReplaceAllString(text, filler) }
