package mess

import "regexp"

// The MESS web client puts what people wrote into its page as HTML, where a script
// could take its GitHub token. An invisible word joiner after "<" keeps a tag text.
var (
	tagStart     = regexp.MustCompile("<(\u2060*[A-Za-z/!?])")
	defusedStart = regexp.MustCompile("<\u2060(\u2060*[A-Za-z/!?])")
)

func defuseTags(text string) string { return tagStart.ReplaceAllString(text, "<\u2060$1") }

func restoreTags(text string) string { return defusedStart.ReplaceAllString(text, "<$1") }
