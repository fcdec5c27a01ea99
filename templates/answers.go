package templates

import "strings"

// YesAndNo lists the whole messages that agree and disagree. The buttons' labels are among them.
func (s *Set) YesAndNo() (yes, no []string) {
	list := func(name string) []string {
		words := s.text("words."+name, &data{}) + "," + s.text("button."+name, &data{})
		return strings.FieldsFunc(words, func(r rune) bool { return strings.ContainsRune(",，、،\n", r) })
	}
	return list("yes"), list("no")
}
