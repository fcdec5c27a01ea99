package discordsim

import (
	"regexp"
	"strings"
)

// inlinePattern finds what changes how text reads. As in Discord's client, the
// match that starts first wins, so nothing is special inside code or a bare URL,
// and emphasis that starts before code can end inside it.
var inlinePattern = regexp.MustCompile(`(?s)` + strings.Join([]string{
	`\\[^0-9A-Za-z\s]`, // an escaped character
	"```(?:[\\w+.#-]+\n)?\n*(?P<block>[^\n].*?)\n*```",
	"``.+?``|`[^`]+`",
	`\*\*(?:\\.|[^\\])+?\*\*`,
	`~~.+?~~`,
	`<https?://[^\s>]+>`,              // a URL in brackets, which are not shown
	`https?://[^\s<]+[^<.,:;"')\]\s]`, // a bare URL
	`\[(?P<words>(?:\[[^\]]*\]|[^\[\]])*)\]\(\s*<?(?P<target>https?://[^\s>)]+)>?[^)]*\)`,
}, "|"))

// render undoes escapes and replaces each masked link with its words. Marks of
// emphasis and code, and widgets such as <@id>, stay as they were written.
func (p *page) render(markdown string) string {
	return inlinePattern.ReplaceAllStringFunc(markdown, func(found string) string {
		part := func(name string) string {
			return string(inlinePattern.ExpandString(nil, "${"+name+"}", found, inlinePattern.FindStringSubmatchIndex(found)))
		}
		switch found[0] {
		case '\\':
			return found[1:]
		case '<':
			return found[1 : len(found)-1]
		case '*', '~':
			return found[:2] + p.render(found[2:len(found)-2]) + found[:2]
		case '[':
			p.link(part("target"))
			return part("words")
		case '`':
			if block := part("block"); block != "" {
				p.code = append(p.code, block)
			}
		}
		return found
	})
}
