package telegramsim

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// formatted is a text with its entities.
type formatted struct {
	text     string
	entities []entity
}

// entity counts in UTF-16 units.
type entity struct {
	Type     string `json:"type"`
	Offset   int    `json:"offset"`
	Length   int    `json:"length"`
	URL      string `json:"url,omitempty"`
	User     *user  `json:"user,omitempty"`
	Language string `json:"language,omitempty"`
}

var (
	entityTypes = strings.Fields("bold italic underline strikethrough spoiler code pre blockquote expandable_blockquote text_link text_mention")

	// Telegram finds these in any text.
	mention = regexp.MustCompile(`(?:^|[^\pL\pN_])(@\w{2,32})`)
	command = regexp.MustCompile(`(?:^|\s)(/\w+(?:@\w+)?)`)

	dropped = regexp.MustCompile(`[\r\x{2028}-\x{202e}]`)
	blanked = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f]`)
	blank   = regexp.MustCompile(`^[\s\p{Z}\p{Cc}\p{Cf}\x{2800}]*$`)
)

const maxEntities = 100

func units(text string) []uint16 { return utf16.Encode([]rune(text)) }

func (f formatted) under(e entity) string {
	return string(utf16.Decode(units(f.text)[e.Offset : e.Offset+e.Length]))
}

// read takes a text and its entities from a request.
func (s *Server) read(r request, words, entities string, longest int) (formatted, *refusal) {
	f := formatted{text: r.values[words]}
	if no := r.decode(entities, &f.entities); no != nil {
		return f, no
	}
	all := units(f.text)
	splitsPair := func(at int) bool { return at < len(all) && all[at]&0xfc00 == 0xdc00 }
	switch {
	case words == "text" && blank.MatchString(f.text):
		return f, malformed("message text is empty")
	case len(all) > longest:
		return f, malformed("message is too long")
	case len(f.entities) > maxEntities:
		return f, malformed("too many entities")
	}
	for _, e := range f.entities {
		target, err := url.Parse(e.URL)
		switch end := e.Offset + e.Length; {
		case !slices.Contains(entityTypes, e.Type):
			return f, malformed("unsupported entity type %q", e.Type)
		case e.Offset < 0 || e.Length < 1 || end > len(all) || splitsPair(e.Offset) || splitsPair(end):
			return f, malformed("entity %+v is outside the text, or inside a character", e)
		case e.Type == "text_link" && (err != nil || target.Host == ""):
			return f, malformed("entity URL %q is invalid", e.URL)
		case e.Type == "text_mention" && (e.User == nil || s.people[e.User.ID].ID == 0):
			return f, refuse(400, "user not found")
		}
	}
	return f, nil
}

// visible is the text as a reader sees it.
func (f formatted) visible() string {
	return strings.TrimSpace(strings.TrimSuffix(f.cleaned(), "\u200c"))
}

func (f formatted) cleaned() string {
	return blanked.ReplaceAllString(dropped.ReplaceAllString(f.text, ""), " ")
}

// detect returns an entity for each match that no code or link covers.
func (f formatted) detect(kind string, pattern *regexp.Regexp) (found []entity) {
	for _, at := range pattern.FindAllStringSubmatchIndex(f.text, -1) {
		e := entity{Type: kind, Offset: len(units(f.text[:at[2]])), Length: at[3] - at[2]}
		if !slices.ContainsFunc(f.entities, func(other entity) bool {
			opaque := slices.Contains([]string{"code", "pre", "text_link", "text_mention"}, other.Type)
			return opaque && other.Offset < e.Offset+e.Length && e.Offset < other.Offset+other.Length
		}) {
			found = append(found, e)
		}
	}
	return found
}

// mentioned lists whom the text notifies: by ID, or else by the name that it has for them.
func (f formatted) mentioned() (all []string) {
	for _, e := range f.entities {
		if e.Type == "text_mention" {
			all = append(all, text(e.User.ID))
		}
	}
	for _, e := range f.detect("mention", mention) {
		all = append(all, f.under(e))
	}
	return all
}

// hiddenLinks counts a command too, since a tap sends it. A link with no width cannot be tapped.
func (f formatted) hiddenLinks() (all []string) {
	for _, e := range f.entities {
		if e.Type == "text_link" && f.under(e) != e.URL && f.under(e) != "\u200c" {
			all = append(all, e.URL)
		}
	}
	for _, e := range f.detect("bot_command", command) {
		all = append(all, f.under(e))
	}
	return all
}

// typed is what a person's app makes of their text.
func typed(text string) formatted {
	f := formatted{text: strings.TrimSpace(text)}
	f.entities = append(f.detect("bot_command", command), f.detect("mention", mention)...)
	return f
}
