package slacksim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// emojiNames holds the emoji that are known by name. Others stay as typed, and
// a reaction with another name reads as :name:.
var emojiNames = map[string]string{
	"✅": "white_check_mark", "👀": "eyes", "👍": "+1", "👎": "-1", "❌": "x", "❓": "question",
	"⚠️": "warning", "✔️": "heavy_check_mark", "⏳": "hourglass_flowing_sand", "🚫": "no_entry_sign",
	"⛔": "no_entry", "🎉": "tada", "🙏": "pray", "👌": "ok_hand", "🙂": "slightly_smiling_face",
	"📨": "incoming_envelope", "📬": "mailbox_with_mail", "💬": "speech_balloon", "🚪": "door", "📷": "camera",
}

func emojiFor(name string) string {
	for emoji, known := range emojiNames {
		if known == name || name == "thumbsup" && known == "+1" {
			return emoji
		}
	}
	return ":" + name + ":"
}

var typedToken = regexp.MustCompile(strings.Join([]string{
	`\[([^\[\]]+)\]\((https?://[^\s()<>|]+)\)`,
	`(https?://[^\s<>|]*[^\s<>|.,;:!?)])`,
	`\b(www\.[^\s<>|]*[^\s<>|.,;:!?)])`,
	`([\w.+-]+@[\w-]+(?:\.[\w-]+)+)`,
	`\B@([\w.-]*\w)`,
	`\B#([\w-]+)`,
	strings.Join(slices.Sorted(maps.Keys(emojiNames)), "|"),
}, "|"))

// typed encodes what a person typed as Slack's composer does: into escaped text
// and a rich_text block. [label](url) makes a link under other words.
func (s *Server) typed(input string) content {
	if input == "" {
		return content{}
	}
	var text strings.Builder
	section := &node{Type: "rich_text_section"}
	add := func(encoded string, leaf *node) {
		text.WriteString(encoded)
		section.Elements = append(section.Elements, leaf)
	}
	words := func(words string) {
		if words != "" {
			add(escaper.Replace(words), &node{Type: "text", Text: textMember{literal: words}})
		}
	}
	split(typedToken, input, words, func(match []string) {
		if encoded, leaf := s.encodeToken(match); leaf != nil {
			add(encoded, leaf)
		} else {
			words(match[0])
		}
	})
	return content{Text: text.String(), Blocks: []*node{{Type: "rich_text", Elements: []*node{section}}}}
}

func (s *Server) encodeToken(match []string) (string, *node) {
	whole, label, target, address, site, email, mention, channelName :=
		match[0], match[1], match[2], match[3], match[4], match[5], match[6], match[7]
	switch {
	case target != "":
		return encodeLink(target, label)
	case address != "":
		return encodeLink(address, "")
	case site != "":
		return encodeLink("http://"+site, site)
	case email != "":
		return encodeLink("mailto:"+email, email)
	case isBroadcast(mention):
		return "<!" + mention + ">", &node{Type: "broadcast", Range: mention}
	case mention != "":
		if target := s.mentionTarget(mention); target != "" {
			return "<" + target + ">", &node{Type: "user", UserID: target[1:]}
		}
	case channelName != "":
		if c := first(s.channels, func(c *channel) bool { return c.Name == channelName }); c != nil {
			return "<#" + c.ID + "|" + c.Name + ">", &node{Type: "channel", ChannelID: c.ID}
		}
	default:
		var points []string
		for _, r := range whole {
			points = append(points, fmt.Sprintf("%x", r))
		}
		return ":" + emojiNames[whole] + ":", &node{Type: "emoji", Name: emojiNames[whole], Unicode: strings.Join(points, "-")}
	}
	return "", nil
}

func encodeLink(target, label string) (string, *node) {
	inside := target
	if label != "" {
		inside += "|" + label
	}
	return "<" + escaper.Replace(inside) + ">", &node{Type: "link", URL: target, Text: textMember{literal: label}}
}
