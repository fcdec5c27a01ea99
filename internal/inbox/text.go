package inbox

import (
	"fmt"
	"regexp"
	"time"
	"unicode"
	"unicode/utf8"

	"messrelay/channels"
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

func capitalized(text string) string {
	first, width := utf8.DecodeRuneInString(text)
	if width == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[width:]
}
