package discordsim

import (
	"regexp"
	"strings"
)

// inlinePattern finds what changes how text reads. As in Discord's client, the
// match that starts first wins, so nothing is special inside code or a bare URL.
var inlinePattern = regexp.MustCompile(`(?s)` + strings.Join([]string{
	`\\([^0-9A-Za-z\s])`,              // an escaped character
	"```.+?```|``.+?``|`[^`]+`",       // code
	`<https?://[^\s>]+>`,              // a URL in brackets, which are not shown
	`https?://[^\s<]+[^<.,:;"')\]\s]`, // a bare URL
	`\[((?:\[[^\]]*\]|[^\[\]])*)\]` + // a masked link: its words,
		`\(\s*<?(https?://[^\s>)]+)>?[^)]*\)`, // then its target and any title
}, "|"))

// render undoes escapes and replaces each masked link with its words. Marks of
// emphasis and widgets such as <@id> stay as they were written.
func render(markdown string) (visible string, hidden []string) {
	visible = inlinePattern.ReplaceAllStringFunc(markdown, func(found string) string {
		switch found[0] {
		case '\\':
			return found[1:]
		case '<':
			return found[1 : len(found)-1]
		case '[':
			link := inlinePattern.FindStringSubmatch(found)
			hidden = append(hidden, link[3])
			return link[2]
		}
		return found
	})
	return visible, hidden
}
