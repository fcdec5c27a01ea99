package adapter

import (
	"errors"
	"regexp"
	"strings"
)

// IDSyntax is what a platform's IDs look like, and what to say of anything else.
type IDSyntax struct {
	Valid  *regexp.Regexp
	Advice string
}

// In returns a parser that takes an ID alone, or from whichever group of wrapper matches.
func (s IDSyntax) In(wrapper string) func(text string) (string, error) {
	pattern := regexp.MustCompile(wrapper)
	return func(text string) (string, error) {
		if found := pattern.FindStringSubmatch(text); found != nil {
			text = strings.Join(found[1:], "")
		}
		if !s.Valid.MatchString(text) {
			return "", errors.New(s.Advice)
		}
		return text, nil
	}
}
