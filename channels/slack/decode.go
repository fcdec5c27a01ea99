package slack

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/yuin/goldmark-emoji/definition"
)

var (
	markup   = regexp.MustCompile(`<[^<>]+>`)
	entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	// Code is matched so that the names in it are left alone.
	emojiOrCode = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`|:[a-z0-9_+-]+:")
)

// decodeText turns Slack's markup back into what the person saw.
func decodeText(text string, nameOf func(user string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range markup.FindAllStringIndex(text, -1) {
		out.WriteString(decodeWords(text[done:at[0]]))
		target, label, _ := strings.Cut(text[at[0]+1:at[1]-1], "|")
		out.WriteString(decodeMarkup(entities.Replace(target), entities.Replace(label), nameOf))
		done = at[1]
	}
	out.WriteString(decodeWords(text[done:]))
	return out.String()
}

func decodeMarkup(target, label string, nameOf func(string) string) string {
	switch {
	case strings.HasPrefix(target, "@"):
		return "@" + nameOf(target[1:])
	case strings.HasPrefix(target, "#"):
		return "#" + cmp.Or(label, target[1:])
	case strings.HasPrefix(target, "!date^"):
		return label
	case strings.HasPrefix(target, "!"):
		return "@" + cmp.Or(strings.TrimPrefix(label, "@"), strings.TrimPrefix(target[1:], "subteam^"))
	case label == "":
		return target
	}
	// Slack adds the scheme to an address that was typed without one.
	for _, scheme := range []string{"", "http://", "https://", "mailto:", "tel:"} {
		if target == scheme+label {
			return label
		}
	}
	return label + " (" + target + ")"
}

func decodeWords(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range emojiOrCode.FindAllStringIndex(text, -1) {
		// The middle of 1:100:5 or a:b:c is no emoji.
		if text[at[0]] != ':' || (alphanumericAt(text, at[0]-1) && alphanumericAt(text, at[1])) {
			continue
		}
		if emoji, known := emojiNamed(text[at[0]+1 : at[1]-1]); known {
			out.WriteString(text[done:at[0]] + emoji)
			done = at[1]
		}
	}
	return entities.Replace(out.String() + text[done:])
}

func alphanumericAt(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// slackEmoji holds the common names in which Slack differs from GitHub.
var slackEmoji = map[string]string{
	"skin-tone-2": "🏻", "skin-tone-3": "🏼", "skin-tone-4": "🏽", "skin-tone-5": "🏾", "skin-tone-6": "🏿",
	"thinking_face": "🤔", "hugging_face": "🤗", "robot_face": "🤖", "face_palm": "🤦", "simple_smile": "🙂",
	"face_with_rolling_eyes": "🙄", "rolling_on_the_floor_laughing": "🤣", "star-struck": "🤩",
	"large_green_circle": "🟢", "large_yellow_circle": "🟡", "large_orange_circle": "🟠", "octagonal_sign": "🛑",
}

func emojiNamed(name string) (string, bool) {
	if emoji, known := slackEmoji[name]; known {
		return emoji, true
	}
	if emoji, known := definition.Github().Get(name); known && emoji.IsUnicode() {
		return string(emoji.Unicode), true
	}
	return "", false
}

var (
	leadingMention  = regexp.MustCompile(`^\s*<@(\w+)(?:\|[^<>]*)?>[\s\pZ,:，：、]*`)
	trailingMention = regexp.MustCompile(`[\s\pZ,，、]*<@(\w+)(?:\|[^<>]*)?>[\s\pZ]*$`)
)

// withoutMention drops a mention of the bot from either end of a text in Slack's markup.
func (id *identity) withoutMention(text string) string {
	if found := leadingMention.FindStringSubmatch(text); found != nil && found[1] == id.User {
		text = text[len(found[0]):]
	}
	if found := trailingMention.FindStringSubmatch(text); found != nil && found[1] == id.User {
		text = text[:len(text)-len(found[0])]
	}
	return text
}
