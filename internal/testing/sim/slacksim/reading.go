package slacksim

import (
	"cmp"
	"regexp"
	"strings"

	"messrelay/internal/testing/sim"
)

var (
	escaper   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

	controlSequence = regexp.MustCompile(`<([@#!][^<>|]+|[A-Za-z][A-Za-z0-9+.-]*:[^<>|]+)(?:\|([^<>]*))?>`)
	bareMention     = regexp.MustCompile(`\B@[\w.-]*\w`)
	emphases        = []*regexp.Regexp{emphasis("```"), emphasis("`"), emphasis(`\*`), emphasis("_"), emphasis("~")}
)

func emphasis(mark string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s(])` + mark + `(\S|\S.*?\S)` + mark + `($|[\s.,:;!?)])`)
}

func isBroadcast(name string) bool { return name == "here" || name == "channel" || name == "everyone" }

// reading is what a message shows and sets off.
type reading struct {
	s                    *Server
	lines, buttons, code []string
	pings, hiddenLinks   []string
	// accidents holds mentions that Slack made out of bare words.
	accidents []string
}

func (s *Server) read(body content) *reading {
	r := &reading{s: s}
	// Under blocks the text is only the notification, but it still pings.
	if text := r.mrkdwn(body.Text, true); len(body.Blocks) == 0 {
		r.show(text)
	}
	for _, a := range body.Attachments {
		r.show(a.Title)
		r.show(r.mrkdwn(a.Text, true))
	}
	for _, block := range body.allBlocks() {
		r.block(block)
	}
	for _, c := range controls(body.allBlocks()) {
		r.buttons = append(r.buttons, c.label)
		if c.element.URL != "" {
			r.link(c.element.URL, c.label)
		}
	}
	return r
}

func (r *reading) message() sim.Message {
	return sim.Message{Text: strings.Join(r.lines, "\n"), Code: r.code, Buttons: r.buttons, HiddenLinks: r.hiddenLinks}
}

func (r *reading) show(line string) {
	if line != "" {
		r.lines = append(r.lines, line)
	}
}

func (r *reading) block(n *node) {
	if n == nil {
		return
	}
	switch n.Type {
	case "plain_text":
		r.show(n.Text.literal)
	case "mrkdwn":
		r.show(r.mrkdwn(n.Text.literal, n.Verbatim))
	case "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		var line strings.Builder
		for _, leaf := range n.Elements {
			line.WriteString(r.richLeaf(leaf))
		}
		if r.show(line.String()); n.Type == "rich_text_preformatted" {
			r.code = append(r.code, line.String())
		}
	case "actions":
	default:
		for _, parts := range [][]*node{{n.Title, n.Label, n.Text.object}, n.Fields, n.Elements} {
			for _, part := range parts {
				r.block(part)
			}
		}
	}
}

func (r *reading) richLeaf(n *node) string {
	switch n.Type {
	case "link":
		return r.link(n.URL, n.Text.literal)
	case "emoji":
		return emojiFor(n.Name)
	case "user":
		return r.sequence("@"+n.UserID, "")
	case "usergroup":
		return r.sequence("!subteam^"+n.UsergroupID, "")
	case "channel":
		return r.sequence("#"+n.ChannelID, "")
	case "broadcast":
		return r.sequence("!"+n.Range, "")
	case "date":
		return r.link(n.URL, cmp.Or(n.Fallback, n.Format))
	}
	return n.Text.literal
}

// mrkdwn splits on control sequences first and undoes the escapes after.
func (r *reading) mrkdwn(text string, verbatim bool) string {
	var shown strings.Builder
	split(controlSequence, text, func(words string) {
		if !verbatim {
			r.bareMentions(words)
		}
		shown.WriteString(unescaper.Replace(words))
	}, func(match []string) {
		shown.WriteString(r.sequence(unescaper.Replace(match[1]), unescaper.Replace(match[2])))
	})
	out := shown.String()
	for _, marked := range emphases {
		// Twice, because neighbours share the space between them.
		out = marked.ReplaceAllString(marked.ReplaceAllString(out, "$1$2$3"), "$1$2$3")
	}
	return out
}

func (r *reading) bareMentions(words string) {
	for _, mention := range bareMention.FindAllString(words, -1) {
		if target := r.s.mentionTarget(mention[1:]); target != "" {
			r.sequence(target, "")
			r.accidents = append(r.accidents, mention)
		}
	}
}

// mentionTarget is the control sequence that @name stands for, if any.
func (s *Server) mentionTarget(name string) string {
	if isBroadcast(name) {
		return "!" + name
	}
	if u := first(s.users, func(u *user) bool { return strings.EqualFold(u.Name, name) }); u != nil {
		return "@" + u.ID
	}
	return ""
}

// sequence notes the effect of <target|label> and returns how it looks.
func (r *reading) sequence(target, label string) string {
	id := target[1:]
	switch {
	case target[0] == '@':
		r.pings = appendNew(r.pings, id)
		if u := r.s.user(id); u != nil {
			return "@" + u.RealName
		}
		return target
	case target[0] == '#':
		if c := r.s.channel(id); c != nil {
			return "#" + c.Name
		}
		return target
	case target[0] != '!':
		return r.link(target, label)
	case isBroadcast(id):
		r.pings = appendNew(r.pings, "everyone")
		return "@" + id
	}
	switch parts := strings.Split(id, "^"); {
	case parts[0] == "subteam" && len(parts) == 2:
		r.pings = appendNew(r.pings, parts[1])
		return cmp.Or(label, "@"+parts[1])
	case parts[0] == "date" && len(parts) == 4:
		return r.link(parts[3], label)
	}
	return cmp.Or(label, "<"+id+">")
}

func (r *reading) link(target, label string) string {
	_, address, _ := strings.Cut(target, ":")
	if target != "" && label != "" && label != target && label != strings.TrimPrefix(address, "//") {
		r.hiddenLinks = appendNew(r.hiddenLinks, target)
	}
	return cmp.Or(label, target)
}

// split walks text in order, through the matches of a pattern and the words between them.
func split(pattern *regexp.Regexp, text string, words func(string), match func([]string)) {
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		words(text[done:at[0]])
		groups := make([]string, len(at)/2)
		for i := range groups {
			if at[2*i] >= 0 {
				groups[i] = text[at[2*i]:at[2*i+1]]
			}
		}
		match(groups)
		done = at[1]
	}
	words(text[done:])
}
