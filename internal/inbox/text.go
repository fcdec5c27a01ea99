package inbox

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"messrelay/channels"
	"messrelay/internal/markdown"
	"messrelay/internal/plaintext"
)

// span is a run of text. A link shows its whole address, so it hides nothing.
type span struct {
	Text string
	Link bool
}

// plainHost takes ASCII alone, and no user name, since either could pass for another host.
var plainHost = regexp.MustCompile(`^(?i:https?)://[\[\]A-Za-z0-9.:-]+(?:[/?#]|$)`)

func spans(text string) []span {
	text = plaintext.Clean(text)
	var all []span
	from := 0
	for _, at := range channels.Links(text) {
		if link := text[at.Start:at.End]; plainHost.MatchString(link) {
			all = append(all, span{Text: text[from:at.Start]}, span{Text: link, Link: true})
			from = at.End
		}
	}
	return append(all, span{Text: text[from:]})
}

// exact is code with nothing left out, and nothing in it that a reader could miss.
func exact(code string) string {
	if plaintext.Clean(code) != code {
		return plaintext.Reveal(code)
	}
	return code
}

var styles = map[string]markdown.Style{"bold": markdown.Bold, "italic": markdown.Italic, "struck": markdown.Struck, "mono": markdown.Mono}

func styled(s markdown.Span, style string) bool { return s.Style.Has(styles[style]) }

func size(bytes int64) string {
	switch {
	case bytes >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	case bytes >= 1e3:
		return fmt.Sprintf("%d kB", bytes/1e3)
	}
	return fmt.Sprintf("%d B", bytes)
}

// moment is a time, which the script puts in the reader's zone.
type moment struct{ time.Time }

func (m moment) Machine() string { return m.UTC().Format(time.RFC3339) }

func (m moment) String() string { return m.Format("2 Jan 15:04 MST") }

// timed is a sentence that may hold a time.
type timed struct {
	Before string
	At     moment
	After  string
}

// timeIn finds where a sentence spells a time, so that the page can show it in the reader's zone.
func timeIn(sentence, spelling string, at moment) timed {
	if before, after, found := strings.Cut(sentence, spelling); found && !at.IsZero() {
		return timed{before, at, after}
	}
	return timed{Before: sentence}
}

var machineTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)`)

func (v Visit) timed(sentence string) timed {
	spelling := machineTime.FindString(sentence)
	at, _ := time.Parse(time.RFC3339, spelling) // Without one it is zero.
	return timeIn(sentence, spelling, v.moment(at))
}

func capitalized(text string) string {
	first, width := utf8.DecodeRuneInString(text)
	if width == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[width:]
}
